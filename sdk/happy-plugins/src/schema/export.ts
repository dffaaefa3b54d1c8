// Turns a built schema into JSON Schema 2020-12, the dialect that MCP clients and model APIs expect.
// Only two forms need it. Schemas written by hand carry no kind and pass through untouched.

import { isRecord } from "../wire/shape.js";
import { KIND, type Node } from "./marks.js";
import { selfContained } from "./references.js";
import { patternOf } from "./text.js";

export function toJsonSchema(schema: object): unknown {
  // A schema that names its dialect is read in that one, and the older ones have no `prefixItems`.
  const { $schema } = schema as Node;
  const modern = typeof $schema !== "string" || $schema.includes("2020-12");

  return JSON.parse(
    JSON.stringify(selfContained(schema), (_key, value: unknown) => {
      if (!isRecord(value)) return value;
      const node: Node = value;
      if (node[KIND] === "RegExp") {
        const { source, flags, ...rest } = node;
        return { ...rest, type: "string", pattern: patternOf(String(source), String(flags)) };
      }
      if (node[KIND] === "Tuple" && node.items && modern) {
        // `maxItems` already says what `additionalItems` did.
        const { items, additionalItems, ...rest } = node;
        return { ...rest, prefixItems: items };
      }
      return node;
    }),
  );
}
