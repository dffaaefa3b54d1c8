// Applies the `Decode` functions of `Type.Transform` to input that has already been validated.

import { isRecord } from "../wire/shape.js";
import { mapValues, type Node, TRANSFORM } from "./marks.js";
import { descendants, schemaOfItem, schemasOfProperty, Validator } from "./validate.js";

export function decoderFor(schema: object): (value: unknown) => unknown {
  if (![...descendants(schema)].some((node) => node[TRANSFORM])) return (value) => value;
  const validator = new Validator(schema);
  return (value) => decode(schema as Node, value, validator);
}

/** Inside out: a transform receives a value whose parts are already decoded. */
function decode(node: Node | boolean | undefined, value: unknown, validator: Validator): unknown {
  if (typeof node !== "object") return value;
  let result = value;
  if (node.$ref !== undefined) result = decode(validator.target(node.$ref), result, validator);
  if (node.anyOf) {
    const member = node.anyOf.find((each) => validator.fits(each, value));
    result = decode(member, result, validator);
  }
  for (const part of node.allOf ?? []) result = decode(part, result, validator);

  if (Array.isArray(result) && node.items) {
    result = result.map((item, position) => decode(schemaOfItem(node, position), item, validator));
  } else if (isRecord(result) && (node.properties || node.patternProperties)) {
    result = mapValues(result, (field, key) => decode(schemasOfProperty(node, key)[0], field, validator));
  }
  const codec = node[TRANSFORM];
  return codec ? codec.Decode(result) : result;
}
