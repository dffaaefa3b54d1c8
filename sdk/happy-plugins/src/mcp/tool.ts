// A tool's definition: its type, its check, and its description on the wire.

import { toJsonSchema } from "../schema/export.js";
import type { Input } from "../schema/types.js";
import { callable, distinct, list, oneOf, openObject, optional, text } from "../wire/shape.js";
import type { HappyMcpToolResult } from "./result.js";

export type Audience = "model" | "app";

/** Who makes a call. Rig tells a plugin neither. */
export interface HappyMcpCaller {
  /** The real path of the caller's folder. An application's page has none, nor has a client that names none. */
  cwd?: string | undefined;
  /** The id of the calling session, if Mainstay drives it. */
  sessionId?: string | undefined;
}

export interface HappyMcpToolContext extends HappyMcpCaller {
  /** Aborts when the caller gives up, the call times out, or the server is closed or lost. */
  signal: AbortSignal;
}

export interface HappyMcpTool<Schema extends object = object> {
  name: string;
  description: string;
  /** JSON Schema of type `object`. The daemon refuses arguments that do not match it. */
  inputSchema: Schema;
  /** Who may call the tool; both by default. */
  visibility?: readonly Audience[] | undefined;
  execute(
    input: Input<Schema, Record<string, unknown>>,
    context: HappyMcpToolContext,
  ): HappyMcpToolResult | PromiseLike<HappyMcpToolResult>;
}

/** A tool of any input, as a server's list holds them. */
export interface AnyTool extends Omit<HappyMcpTool, "execute"> {
  execute(input: never, context: HappyMcpToolContext): ReturnType<HappyMcpTool["execute"]>;
}

export const audiences = distinct(list(oneOf("model", "app"), 1, 2), String);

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
