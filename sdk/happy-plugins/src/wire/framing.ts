// Text as the daemon reads and writes it: JSON that is valid UTF-8, and lines that only a line feed ends.

import type { Readable } from "node:stream";

/**
 * Half of a surrogate pair, as left by cutting a string through an emoji, becomes U+FFFD:
 * the daemon's strings are UTF-8, so it would refuse the whole message.
 */
export function encodeJson(value: unknown): string {
  return JSON.stringify(value).replace(/\\\\|\\ud[89a-f][0-9a-f]{2}/g, (found) =>
    found === "\\\\" ? found : "\ufffd",
  );
}

/**
 * `readline` would also end a line at U+2028 and U+2029 on Node 24, and JSON allows those inside a string.
 * Skips empty lines, which are heartbeats. A throw leaves the loop, and that destroys the stream.
 */
export async function readLines(
  stream: Readable,
  onLine: (line: string) => unknown,
  limitMib = Number.POSITIVE_INFINITY,
): Promise<void> {
  let unfinished = "";
  for await (const chunk of stream.setEncoding("utf8") as AsyncIterable<string>) {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) if (line.trim() !== "") await onLine(line);
    if (unfinished.length > limitMib * 2 ** 20) throw new Error(`an event is larger than ${limitMib} MiB.`);
  }
}
