// What a form asks for, and how that is read from a JSON Schema.
//
// The schema is a stranger's and may be anything, an endless loop of references included. So what lies below a list or
// an object is read only when it is asked for. Whatever has no plainer shape is typed as JSON.

import { isRecord, textOf } from "../ui/json.ts";

const PROPERTIES_LIMIT = 100;
const CHOICES_LIMIT = 500;
/** How many references, `allOf`s and nullable wrappers are followed for one shape. */
const STEPS_LIMIT = 32;

export interface Choice {
  label: string;
  help?: string;
  value: unknown;
}

export interface Property {
  name: string;
  label: string;
  isRequired: boolean;
  shape: Shape;
}

export interface ObjectShape {
  kind: "object";
  properties(): Property[];
}

/** `minimum` and `maximum` bound a number, or the length of a text. */
export type Shape = { help?: string; default?: unknown } & (
  | { kind: "text" | "number" | "integer"; minimum?: number; maximum?: number }
  | { kind: "choice" | "choices"; choices: Choice[] }
  | { kind: "switch" | "lines" | "json" }
  | { kind: "list"; item(): Shape }
  | ObjectShape
  | { kind: "variants"; variants: (ObjectShape & { label: string })[] }
);

type Schema = Record<string, unknown>;

const YES_OR_NO: Choice[] = [
  { label: "Yes", value: true },
  { label: "No", value: false },
];

const recordOf = (value: unknown): Schema => (isRecord(value) ? value : {});
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const stringOf = (value: unknown) => (typeof value === "string" ? value : undefined);
const numberOf = (value: unknown) => (typeof value === "number" ? value : undefined);

/** A checkbox cannot be left unset, so it needs a default to stand for that. */
export function booleanShape(byDefault: unknown): Shape {
  return typeof byDefault === "boolean"
    ? { kind: "switch", default: byDefault }
    : { kind: "choice", choices: YES_OR_NO };
}

/** The arguments of a tool are an object, whatever else its schema says. */
export function argumentsShape(inputSchema: unknown): ObjectShape {
  const root = recordOf(inputSchema);
  return objectShape(flattened(root, root), root);
}

/** Only a pointer into the same document is followed. The page fetches no schema. */
function target(reference: string, root: Schema): Schema {
  if (!/^#(\/|$)/.test(reference)) return {};
  try {
    const steps = decodeURIComponent(reference).split("/").slice(1);
    const follow = (at: unknown, step: string) =>
      Object(at)[step.replaceAll("~1", "/").replaceAll("~0", "~")];
    return recordOf(steps.reduce(follow, root));
  } catch {
    return {};
  }
}

function alternativesOf(schema: Schema): Schema[] {
  return listOf(schema.anyOf ?? schema.oneOf)
    .map(recordOf)
    .filter(({ type }) => type !== "null");
}

/** The schema with all that it refers to merged in. A value that may also be null has the shape of the value. */
function flattened(schema: Schema, root: Schema): Schema {
  let whole: Schema = {};
  const waiting = [schema];
  for (let step = 0; step < Math.min(waiting.length, STEPS_LIMIT); step++) {
    const { $ref, allOf, anyOf, oneOf, ...own } = waiting[step] ?? {};
    const alternatives = alternativesOf({ anyOf, oneOf });
    if (typeof $ref === "string") waiting.push(target($ref, root));
    waiting.push(...listOf(allOf).slice(0, STEPS_LIMIT).map(recordOf));
    if (alternatives.length === 1) waiting.push(...alternatives);
    whole = {
      anyOf: alternatives.length > 1 ? alternatives : undefined,
      ...own,
      ...whole,
      properties: { ...recordOf(whole.properties), ...recordOf(own.properties) },
      required: [...listOf(whole.required), ...listOf(own.required)],
    };
    if (!whole.anyOf) delete whole.anyOf;
  }
  const types = [whole.type].flat().filter((type) => type !== "null");
  return { ...whole, type: types.length === 1 ? types[0] : undefined };
}

function choicesOf(schema: Schema): Choice[] {
  const alternatives = alternativesOf(schema);
  const isTitled = alternatives.length > 0 && alternatives.every((alternative) => "const" in alternative);
  const values = "const" in schema ? [schema.const] : listOf(schema.enum);
  const choices = isTitled
    ? alternatives.map(({ const: value, title, description }) => ({
        label: stringOf(title) ?? textOf(value),
        help: stringOf(description),
        value,
      }))
    : values.map((value) => ({ label: textOf(value), value }));
  return choices.length <= CHOICES_LIMIT ? choices : [];
}

function hasProperties({ properties }: Schema): boolean {
  return Object.keys(recordOf(properties)).length > 0;
}

function objectShape(schema: Schema, root: Schema): ObjectShape {
  const property = ([name, own]: [string, unknown]): Property => ({
    name,
    label: name,
    isRequired: listOf(schema.required).includes(name),
    shape: shapeOf(own, root),
  });
  return {
    kind: "object",
    properties: () => Object.entries(recordOf(schema.properties)).slice(0, PROPERTIES_LIMIT).map(property),
  };
}

function listShape(items: unknown, root: Schema): Shape {
  const item = flattened(recordOf(items), root);
  const choices = choicesOf(item);
  if (choices.length > 0) return { kind: "choices", choices };
  if (item.type === "string") return { kind: "lines" };
  return isRecord(items) ? { kind: "list", item: () => shapeOf(items, root) } : { kind: "json" };
}

function bareShape(schema: Schema, root: Schema): Shape {
  const choices = choicesOf(schema);
  if (choices.length > 0) return { kind: "choice", choices };
  const { type } = schema;
  if (type === "boolean") return booleanShape(schema.default);
  if (type === "string") {
    return { kind: "text", minimum: numberOf(schema.minLength), maximum: numberOf(schema.maxLength) };
  }
  if (type === "number" || type === "integer") {
    return { kind: type, minimum: numberOf(schema.minimum), maximum: numberOf(schema.maximum) };
  }
  if (type === "array") return listShape(schema.items, root);
  if (hasProperties(schema)) return objectShape(schema, root);
  const alternatives = alternativesOf(schema)
    .slice(0, PROPERTIES_LIMIT)
    .map((alternative) => flattened(alternative, root));
  if (alternatives.length === 0 || !alternatives.every(hasProperties)) return { kind: "json" };
  const variants = alternatives.map((alternative, index) => ({
    ...objectShape(alternative, root),
    label: stringOf(alternative.title) ?? `Variant ${index + 1}`,
  }));
  return { kind: "variants", variants };
}

function shapeOf(given: unknown, root: Schema): Shape {
  const schema = flattened(recordOf(given), root);
  return {
    ...bareShape(schema, root),
    help: stringOf(schema.description),
    default: schema.default ?? undefined,
  };
}
