// The builders of strings that must match a pattern.

import { boolean, literal, literals, number, string, union } from "./build.js";
import { KIND, make, type Node, nodeOf, SPELLINGS, typed } from "./marks.js";
import type { Joined, Options, StringOptions, TRespelt, TSchema } from "./types.js";

export const ANY_TEXT = "(.*)";
export const WHOLE_NUMBER = "(0|[1-9][0-9]*)";

/** JSON Schema has no place for flags, so those that change what matches become an inline modifier. */
export function patternOf(source: string, flags: string): string {
  const modifiers = flags.replace(/[^ims]/g, "");
  return modifiers ? `(?${modifiers}:${source})` : source;
}

/** By code point, as in the daemon. Undoes `patternOf`, since Node 20 cannot read inline modifiers. */
export function matches(pattern: string, text: string): boolean {
  const [, flags = "", source = pattern] = /^\(\?([ims]+):(.*)\)$/s.exec(pattern) ?? [];
  try {
    return new RegExp(source, `${flags}u`).test(text);
  } catch {
    // That flag also forbids needless escapes, such as `\@`.
    return new RegExp(source, flags).test(text);
  }
}

export function regExp(expression: RegExp | string, options?: StringOptions): TSchema<string> {
  const { source, flags } = new RegExp(expression);
  return string({ ...options, pattern: patternOf(source, flags) });
}

/** A string made of these parts, given as schemas or as text with `${string}`, `${number}` and `${a|b}`. */
export function templateLiteral<const Parts extends readonly TSchema[] | string>(
  parts: Parts,
  options?: Options,
): TSchema<Parts extends readonly TSchema[] ? Joined<Parts> : string> {
  const schemas: readonly TSchema[] = typeof parts === "string" ? parseTemplate(parts) : parts;
  const pattern = `^${schemas.map(nodeOf).map(fragment).join("")}$`;
  // Deferred, because the list grows with the product of the parts and only `Record` keys need it.
  const spell = () => joinedSpellings(schemas.map(nodeOf));
  return make("TemplateLiteral", options, { type: "string", pattern, [SPELLINGS]: spell });
}

/** The values of a literal, a boolean, or a union or template of them; `undefined` for anything else. */
export function spellings(node: Node): string[] | undefined {
  if ("const" in node) return [String(node.const)];
  if (node.type === "boolean") return ["true", "false"];
  if (!node.anyOf) return node[SPELLINGS]?.();
  const members = node.anyOf.map(spellings);
  return members.every((member) => member !== undefined) ? members.flat() : undefined;
}

/** The literals that a template stands for, if there is an end to them. */
export function literalsOf(node: Node): Node[] | undefined {
  return node[SPELLINGS]?.()?.map((spelling) => nodeOf(literal(spelling)));
}

/** Respells the string literals of a schema, a union or a finite template, and leaves anything else. */
function respelt<Result extends TSchema>(
  schema: TSchema,
  change: (text: string) => string,
  options?: Options,
): Result {
  function visit(node: Node): TSchema {
    if (node.anyOf) return union(node.anyOf.map(visit));
    if (typeof node.const === "string") return literal(change(node.const));
    const members = literalsOf(node);
    return members ? templateLiteral([union(members.map(visit))]) : typed(node);
  }
  return typed({ ...nodeOf(visit(nodeOf(schema))), ...options });
}

export function uppercase<S extends TSchema>(schema: S, options?: Options): TRespelt<S, "upper"> {
  return respelt(schema, (text) => text.toUpperCase(), options);
}

export function lowercase<S extends TSchema>(schema: S, options?: Options): TRespelt<S, "lower"> {
  return respelt(schema, (text) => text.toLowerCase(), options);
}

export function capitalize<S extends TSchema>(schema: S, options?: Options): TRespelt<S, "capital"> {
  return respelt(schema, (text) => text.charAt(0).toUpperCase() + text.slice(1), options);
}

export function uncapitalize<S extends TSchema>(schema: S, options?: Options): TRespelt<S, "small"> {
  return respelt(schema, (text) => text.charAt(0).toLowerCase() + text.slice(1), options);
}

function joinedSpellings(parts: Node[]): string[] | undefined {
  const choices = parts.map(spellings);
  if (!choices.every((choice) => choice !== undefined)) return undefined;
  return choices.reduce((starts, ends) => starts.flatMap((start) => ends.map((end) => start + end)), [""]);
}

function parseTemplate(template: string): TSchema[] {
  // Splitting on a group leaves the placeholders at the odd positions.
  return template.split(/\$\{([^}]*)\}/).map((piece, position) => {
    if (position % 2 === 0) return literal(piece);
    const name = piece.trim();
    if (name === "string") return string();
    if (name === "number") return number();
    if (name === "boolean") return boolean();
    return literals(name.split("|").map((choice) => choice.trim()));
  });
}

function fragment(part: Node): string {
  if ("const" in part) return String(part.const).replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
  if (part.anyOf) return `(${part.anyOf.map(fragment).join("|")})`;
  if (part.type === "string")
    return part[KIND] === "TemplateLiteral" ? (part.pattern ?? "").slice(1, -1) : ANY_TEXT;
  if (part.type === "number" || part.type === "integer") return WHOLE_NUMBER;
  if (part.type === "boolean") return "(true|false)";
  throw new TypeError("Type.TemplateLiteral takes literals, strings, numbers, booleans and unions of them.");
}
