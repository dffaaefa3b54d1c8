// `Type`: the builders under TypeBox's names, several of which would shadow globals as function names.

import * as build from "./build.js";
import * as compare from "./compare.js";
import * as derive from "./derive.js";
import * as text from "./text.js";

/** Builds plain JSON Schema that also carries a TypeScript type; see `Static`. */
export const Type = {
  Any: build.any,
  Array: build.array,
  Boolean: build.boolean,
  Capitalize: text.capitalize,
  Composite: derive.composite,
  Const: build.constant,
  Enum: build.enumeration,
  Exclude: compare.exclude,
  Extends: compare.conditional,
  Extract: compare.extract,
  Index: derive.index,
  Integer: build.integer,
  Intersect: build.intersect,
  KeyOf: derive.keyOf,
  Literal: build.literal,
  Lowercase: text.lowercase,
  Mapped: derive.mapped,
  Module: build.namespace,
  Never: build.never,
  Not: build.not,
  Null: build.nil,
  Number: build.number,
  Object: build.object,
  Omit: derive.omit,
  Optional: build.optional,
  Partial: derive.partial,
  Pick: derive.pick,
  Readonly: build.readonly,
  ReadonlyOptional: build.readonlyOptional,
  Record: derive.record,
  Recursive: build.recursive,
  Ref: build.ref,
  RegExp: text.regExp,
  Required: derive.required,
  Rest: derive.rest,
  String: build.string,
  TemplateLiteral: text.templateLiteral,
  Transform: build.transform,
  Tuple: build.tuple,
  Uncapitalize: text.uncapitalize,
  Union: build.union,
  Unknown: build.unknown,
  Unsafe: build.unsafe,
  Uppercase: text.uppercase,
} as const;
