// Run with `mainstay plugins run index.test.ts`. The test host stands in for the daemon.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createHappyPluginTestHost } from "happy-plugins";

test("greet names the person and counts the projects", async (t) => {
  const host = await createHappyPluginTestHost({
    projects: [{ id: "shop", name: "Shop", path: "/projects/shop" }],
  });
  t.after(() => host.close());

  // The plugin finds its host through the environment, as it does when it is installed.
  Object.assign(process.env, host.environment);
  await import("./index.ts");

  const result = await host.mcp.callTool("Tools", "greet", { name: "world" });
  assert.deepEqual(result.content, [{ type: "text", text: "Hello, world! Projects: 1." }]);
});
