// The answers of the routes that the Connect client has no calls for.

import type * as generated from "../sdk/connect/src/wire/generated.ts";

export type {
  Agent,
  AgentKind as Kind,
  CallDetails,
  CallList,
  LimitWindow,
  Provider,
  RecordedCall,
  Rule,
  Server,
  Skills,
  Spend,
  SpendGroup,
  SpendGrouping,
  SpendRow,
  Workflow,
  WorkflowDetails,
} from "../sdk/connect/src/wire/generated.ts";

export type Sum = Pick<generated.SpendRow, "costUsd" | "costIsPartial" | "costIsListPrice" | "tokens">;

/** The part of JSON Schema from which the page makes a tool's form. */
export interface Schema {
  type?: string | string[];
  description?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  enum?: unknown[];
  const?: unknown;
  anyOf?: Schema[];
  oneOf?: Schema[];
  default?: unknown;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
}

export interface Tool extends Pick<generated.Tool, "name" | "description"> {
  inputSchema: Schema;
}

export interface ToolListing extends Omit<generated.ToolListing, "tools"> {
  tools: Tool[];
}
