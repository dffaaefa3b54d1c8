// The names under which agents see a plugin's tools.

import assert from "node:assert/strict";
import { test } from "node:test";
import { sdk } from "./support/sdk.mjs";

const cases = [
  ["Project Tools", "Catalog", "list_projects", "mcp__Project_Tools___Catalog__list_projects"],
  ["Go🚀", "café", "a.b", "mcp__Go_____caf___a_b"],
  ["a  b", "Keep-Case", "x/y", "mcp__a__b___Keep-Case__x_y"],
  ["p", "s", "t".repeat(300), `mcp__p___s__${"t".repeat(300)}`],
];

test("a tool's name joins its three normalised parts", () => {
  for (const [plugin, server, tool, expected] of cases) {
    assert.equal(sdk.createHappyMcpToolName(plugin, server, tool), expected);
  }
});

test("each UTF-16 unit outside the alphabet becomes one underscore", () => {
  assert.equal(sdk.normalizeHappyMcpName("Az09_- é🚀\n"), "Az09_-_____");
});
