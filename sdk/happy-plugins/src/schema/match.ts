// Tells which member of a union a valid value belongs to, so that the right transform decodes it.
// This is no validator: a keyword that it does not know, such as `format`, counts as met.

import { isRecord } from "../wire/shape.js";
import type { Node } from "./marks.js";
import { matches, patternOf } from "./text.js";

/** The schemas that a `$ref` can name, by `$id`. */
export type Targets = Map<string | undefined, Node>;

export function schemaOfItem({ items }: Node, position: number): Node | undefined {
  return Array.isArray(items) ? items[position] : items;
}

export function schemaOfProperty(node: Node, key: string): Node | undefined {
  if (node.properties && Object.hasOwn(node.properties, key)) return node.properties[key];
  const patterned = Object.entries(node.patternProperties ?? {}).find(([pattern]) => matches(pattern, key));
  return patterned?.[1] ?? (isRecord(node.additionalProperties) ? node.additionalProperties : undefined);
}

export function fits(node: Node | undefined, value: unknown, targets: Targets): boolean {
  if (!node) return true;
  const fit = (other: Node | undefined) => fits(other, value, targets);
  return (
    hasType(node, value) &&
    (!("const" in node) || node.const === value) &&
    (!Array.isArray(node.enum) || typeof value === "object" || node.enum.includes(value)) &&
    (!isRecord(node.not) || !fit(node.not)) &&
    fit(targets.get(node.$ref)) &&
    (node.anyOf?.some(fit) ?? true) &&
    (node.allOf?.every(fit) ?? true) &&
    contentFits(node, value, targets)
  );
}

function hasType({ type }: Node, value: unknown): boolean {
  const actual = value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
  return [type ?? actual].flat().some((name) => {
    if (name === "integer") return Number.isInteger(value);
    return (name === "RegExp" ? "string" : name) === actual;
  });
}

function contentFits(node: Node, value: unknown, targets: Targets): boolean {
  if (typeof value === "number") {
    return (
      within(value, node.minimum, node.maximum) &&
      within(value, node.exclusiveMinimum, node.exclusiveMaximum) &&
      value !== node.exclusiveMinimum &&
      value !== node.exclusiveMaximum
    );
  }
  if (typeof value === "string") {
    const pattern =
      node.type === "RegExp" ? patternOf(String(node.source), String(node.flags)) : node.pattern;
    return within([...value].length, node.minLength, node.maxLength) && matches(pattern ?? "", value);
  }
  if (Array.isArray(value)) {
    return (
      within(value.length, node.minItems, node.maxItems) &&
      value.every((item, position) => fits(schemaOfItem(node, position), item, targets))
    );
  }
  if (!isRecord(value)) return true;
  return (
    (node.required ?? []).every((key) => Object.hasOwn(value, key)) &&
    Object.entries(value).every(([key, field]) => {
      const schema = schemaOfProperty(node, key);
      return schema ? fits(schema, field, targets) : node.additionalProperties !== false;
    })
  );
}

function within(value: number, min: unknown, max: unknown): boolean {
  return !(typeof min === "number" && value < min) && !(typeof max === "number" && value > max);
}
