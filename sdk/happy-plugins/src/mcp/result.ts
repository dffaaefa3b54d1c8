// What a tool may answer, and the completion that carries an answer or a failure to the daemon.

import { anything, boolean, list, object, optional, rule, string, tagged } from "../wire/shape.js";

/** An image's `data` is base64. */
export type HappyMcpContent =
  { type: "text"; text: string } | { type: "image"; data: string; mimeType: string };

export interface HappyMcpToolResult {
  content: readonly HappyMcpContent[];
  isError?: boolean | undefined;
  structuredContent?: unknown;
}

export type HappyMcpCompletion = { result: HappyMcpToolResult } | { error: string };

const imageType = rule(
  'a media type that starts with "image/"',
  (value): value is string => typeof value === "string" && value.startsWith("image/"),
);

export const toolResult = object({
  content: list(tagged({ text: { text: string }, image: { data: string, mimeType: imageType } }), 0, 128),
  isError: optional(boolean),
  structuredContent: anything,
});

/** The result that the caller of a tool sees for this completion. */
export function happyMcpCompletionToResult(completion: HappyMcpCompletion): HappyMcpToolResult {
  if ("result" in completion) return completion.result;
  return { content: [{ type: "text", text: completion.error }], isError: true };
}
