// Applies the `Decode` functions of `Type.Transform` to input that has already been validated.

import { isRecord } from "../wire/shape.js";
import { mapValues, type Node, TRANSFORM } from "./marks.js";
import { descendants, selfContained } from "./references.js";
import { schemaOfItem, schemasOfProperty, Validator } from "./validate.js";

type Schema = Node | boolean | undefined;

export function decoderFor(schema: object): (value: unknown) => unknown {
  const root = selfContained(schema);
  if (![...descendants(root)].some((node) => node[TRANSFORM])) return (value) => value;
  return (value) => decode([root], value, new Validator(root));
}

/**
 * Inside out: a transform receives a value whose parts are already decoded. All the schemas of a value are
 * taken together, so that a field which two parts of an intersection share is decoded once.
 */
function decode(schemas: Schema[], value: unknown, validator: Validator): unknown {
  const nodes = [...new Set(schemas.flatMap((schema) => partsOf(schema, value, validator)))];
  let result = value;
  if (Array.isArray(value) && nodes.some((node) => node.items)) {
    const at = (position: number) => nodes.map((node) => schemaOfItem(node, position));
    result = value.map((item, position) => decode(at(position), item, validator));
  } else if (isRecord(value) && nodes.some((node) => node.properties || node.patternProperties)) {
    const at = (key: string) => nodes.map((node) => schemasOfProperty(node, key)[0]);
    result = mapValues(value, (field, key) => decode(at(key), field, validator));
  }
  for (const codec of new Set(nodes.flatMap((node) => node[TRANSFORM] ?? []))) result = codec.Decode(result);
  return result;
}

/** The schemas that describe this very value, innermost first. Of a union, that is the first member that fits. */
function partsOf(schema: Schema, value: unknown, validator: Validator): Node[] {
  if (typeof schema !== "object") return [];
  const inner = [
    schema.$ref === undefined ? undefined : validator.target(schema.$ref),
    schema.anyOf?.find((member) => validator.fits(member, value)),
    ...(schema.allOf ?? []),
  ];
  return [...inner.flatMap((part) => partsOf(part, value, validator)), schema];
}
