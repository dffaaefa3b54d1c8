// Makes sure that a schema holds whatever it refers to.

import { type Node, TARGET } from "./marks.js";

export function* descendants(value: unknown): Generator<Node> {
  if (typeof value !== "object" || value === null) return;
  yield value as Node;
  for (const child of Object.values(value)) yield* descendants(child);
}

/** Adds the missing targets under `$defs`. `Partial` of a recursive schema, say, refers to the original and lacks it. */
export function selfContained(schema: object): Node {
  const root = schema as Node;
  const nodes = [...descendants(root)];
  const present = new Set(nodes.map(({ $id }) => $id));
  const target = nodes.find((node) => node[TARGET] && !present.has(node.$ref))?.[TARGET]?.();
  if (target?.$id === undefined || present.has(target.$id)) return root;
  return selfContained({ ...root, $defs: { ...root.$defs, [target.$id]: target } });
}
