// A tool's definition: its type, its check, and its description on the wire.

import { toJsonSchema } from "../schema/export.js";
import type { StaticDecode } from "../schema/types.js";
import { callable, list, oneOf, openObject, optional, type Shape, text } from "../wire/shape.js";
import type { HappyMcpToolResult } from "./result.js";

type Audience = "model" | "app";

export interface HappyMcpToolContext {
  /** Aborts when the caller gives up, the call times out, or the server is closed or lost. */
  signal: AbortSignal;
}

/** A schema from `Type` or TypeBox says what the input is; one written by hand does not. */
type Input<Schema> = Schema extends { static: unknown } ? StaticDecode<Schema> : Record<string, unknown>;

export interface HappyMcpTool<Schema extends object = object> {
  name: string;
  description: string;
  /** JSON Schema of type `object`. The daemon refuses arguments that do not match it. */
  inputSchema: Schema;
  /** Who may call the tool; both by default. */
  visibility?: readonly Audience[] | undefined;
  execute(
    input: Input<Schema>,
    context: HappyMcpToolContext,
  ): HappyMcpToolResult | PromiseLike<HappyMcpToolResult>;
}

/** A tool of any input, as a server's list holds them. */
export interface AnyTool extends Omit<HappyMcpTool, "execute"> {
  execute(input: never, context: HappyMcpToolContext): ReturnType<HappyMcpTool["execute"]>;
}

const audiences: Shape<Audience[]> = (value, path) => {
  const found = list(oneOf("model", "app"), 1, 2)(value, path);
  if (found[0] === found[1]) throw new TypeError(`${path} must not repeat an audience.`);
  return found;
};

export const toolDefinition = openObject({
  name: text,
  description: text,
  inputSchema: openObject({ type: oneOf("object") }),
  visibility: optional(audiences),
  execute: callable,
});

/** Checks a tool and returns it unchanged, with the type of `input` inferred from `inputSchema`. */
export function defineMcpTool<Schema extends object>(tool: HappyMcpTool<Schema>): HappyMcpTool<Schema> {
  toolDefinition(tool, "tool");
  return tool;
}

export function describeTool({ name, description, inputSchema, visibility }: AnyTool): object {
  return {
    name,
    description,
    inputSchema: toJsonSchema(inputSchema),
    ...(visibility && { _meta: { ui: { visibility } } }),
  };
}
