// What a schema knows beyond its JSON. The symbols are the registered ones that TypeBox uses,
// so schemas from either builder can be nested in the other's.

import type { TSchema } from "./types.js";

export const KIND = Symbol.for("TypeBox.Kind");
export const OPTIONAL = Symbol.for("TypeBox.Optional");
export const READONLY = Symbol.for("TypeBox.Readonly");
export const TRANSFORM = Symbol.for("TypeBox.Transform");

/** Ours alone: lists every string that a template literal matches, if there is an end to them. */
export const SPELLINGS = Symbol("spellings");
/** Ours alone: gives the schema that a reference was made from. */
export const TARGET = Symbol("target");

export interface Codec {
  Decode(value: unknown): unknown;
  Encode(value: unknown): unknown;
}

/** A schema as the code that walks it sees it: the keywords it reads, and no static type. */
export interface Node {
  [KIND]?: string;
  [OPTIONAL]?: string;
  [READONLY]?: string;
  [TRANSFORM]?: Codec;
  [SPELLINGS]?: () => string[] | undefined;
  [TARGET]?: () => Node;
  $defs?: Record<string, Node>;
  $id?: string;
  $ref?: string;
  type?: string | string[];
  const?: unknown;
  pattern?: string;
  required?: string[];
  properties?: Record<string, Node>;
  patternProperties?: Record<string, Node>;
  additionalProperties?: Node | boolean;
  unevaluatedProperties?: Node | boolean;
  propertyNames?: Node | boolean;
  dependentRequired?: Record<string, string[]>;
  dependentSchemas?: Record<string, Node | boolean>;
  items?: Node | Node[];
  prefixItems?: (Node | boolean)[];
  additionalItems?: Node | boolean;
  contains?: Node | boolean;
  enum?: unknown[];
  anyOf?: Node[];
  allOf?: Node[];
  oneOf?: Node[];
  not?: Node | boolean;
  if?: Node | boolean;
  then?: Node | boolean;
  else?: Node | boolean;
  [keyword: string]: unknown;
}

export function nodeOf(schema: TSchema): Node {
  return schema as unknown as Node;
}

/** Static types exist only for the compiler, so this is where a builder's result takes on its own. */
export function typed<T extends TSchema>(node: Node): T {
  return node as unknown as T;
}

export function make<T extends TSchema>(kind: string, options: object | undefined, keywords: object): T {
  return typed({ ...options, [KIND]: kind, ...keywords });
}

/** A copy of `schema` with a mark set or cleared. */
export function marked<T extends TSchema>(schema: TSchema, mark: symbol, value: string | false): T {
  const copy: Record<symbol, unknown> = { ...nodeOf(schema) };
  if (value) copy[mark] = value;
  else delete copy[mark];
  return typed(copy as Node);
}

export function mapValues<T, U>(
  record: Record<string, T>,
  change: (value: T, key: string) => U,
): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));
}
