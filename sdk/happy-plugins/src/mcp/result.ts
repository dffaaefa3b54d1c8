// What a tool may answer, and the completion that carries an answer or a failure to the daemon.

import { messageOf } from "../errors.js";
import { anything, boolean, list, object, optional, rule, string, tagged } from "../wire/shape.js";

export type HappyMcpContent =
  { type: "text"; text: string } | { type: "image" /** Base64. */; data: string; mimeType: string };

export interface HappyMcpToolResult {
  content: readonly HappyMcpContent[];
  isError?: boolean | undefined;
  structuredContent?: unknown;
}

export type HappyMcpCompletion = { result: HappyMcpToolResult } | { error: string };

/** The daemon's limit on a request body. */
const MAX_COMPLETION_BYTES = 1024 * 1024;

/** Stays under that limit even if every character needs a six-byte escape. */
const MAX_ERROR_LENGTH = 128 * 1024;

const imageType = rule(
  'a media type that starts with "image/"',
  (value): value is string => typeof value === "string" && value.startsWith("image/"),
);

const toolResult = object({
  content: list(tagged({ text: { text: string }, image: { data: string, mimeType: imageType } }), 0, 128),
  isError: optional(boolean),
  structuredContent: anything,
});

/** Throws if `value` could not be delivered, so that the caller gets the reason instead of silence. */
export function succeeded(value: unknown): HappyMcpCompletion {
  const completion = { result: toolResult(value, "The tool's result") };
  const bytes = Buffer.byteLength(JSON.stringify(completion));
  if (bytes > MAX_COMPLETION_BYTES) {
    throw new RangeError(`The tool's result is ${bytes} bytes of JSON; the limit is 1 MiB.`);
  }
  return completion;
}

export function failed(thrown: unknown): HappyMcpCompletion {
  return { error: messageOf(thrown).slice(0, MAX_ERROR_LENGTH) };
}

/** The result that the caller of a tool sees for this completion. */
export function happyMcpCompletionToResult(completion: HappyMcpCompletion): HappyMcpToolResult {
  if ("result" in completion) return completion.result;
  return { content: [{ type: "text", text: completion.error }], isError: true };
}
