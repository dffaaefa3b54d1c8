// Applies the `Decode` functions of `Type.Transform` to arguments that the daemon has already validated.

import { isRecord } from "../wire/shape.js";
import { mapValues, type Node, TRANSFORM } from "./marks.js";
import { fits, schemaOfItem, schemaOfProperty, type Targets } from "./match.js";

export function decoderFor(schema: object): (value: unknown) => unknown {
  const nodes = [...descendants(schema)];
  if (!nodes.some((node) => node[TRANSFORM])) return (value) => value;
  const targets: Targets = new Map(nodes.map((node) => [node.$id, node]));
  targets.delete(undefined);
  return (value) => decode(schema as Node, value, targets);
}

function* descendants(value: unknown): Generator<Node> {
  if (typeof value !== "object" || value === null) return;
  yield value as Node;
  for (const child of Object.values(value)) yield* descendants(child);
}

/** Inside out: a transform receives a value whose parts are already decoded. */
function decode(node: Node | undefined, value: unknown, targets: Targets): unknown {
  if (!node) return value;
  let result = value;
  if (node.$ref !== undefined) result = decode(targets.get(node.$ref), result, targets);
  if (node.anyOf) {
    const member = node.anyOf.find((each) => fits(each, value, targets));
    result = decode(member, result, targets);
  }
  for (const part of node.allOf ?? []) result = decode(part, result, targets);

  if (Array.isArray(result) && node.items) {
    result = result.map((item, position) => decode(schemaOfItem(node, position), item, targets));
  } else if (isRecord(result) && (node.properties || node.patternProperties)) {
    result = mapValues(result, (field, key) => decode(schemaOfProperty(node, key), field, targets));
  }
  const codec = node[TRANSFORM];
  return codec ? codec.Decode(result) : result;
}
