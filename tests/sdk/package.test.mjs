// The package that `npm pack` makes, installed in a plain Node project.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { assertMentions } from "../support/assertions.mjs";
import { CHECKOUT, readText, writeTree } from "../support/files.mjs";
import { installPackage, typeErrors } from "./support/package.mjs";
import { scratch, sdk } from "./support/sdk.mjs";

const PLUGIN = `import { defineMcpTool, happy, Type } from "happy-plugins";
const execute = ({ word }) => ({ content: [{ type: "text", text: word.toUpperCase() }] });
const inputSchema = Type.Object({ word: Type.String() });
await happy.mcp.startServer({ name: "S", tools: [defineMcpTool({ name: "shout", description: "Shouts.", inputSchema, execute })] });
await happy.ready("Ready.");`;

function project(files) {
  const folder = writeTree(scratch(), { "package.json": '{"type":"module"}', ...files });
  const bin = installPackage(folder);
  const run = (...args) => execFileSync(args[0], args.slice(1), { cwd: folder, encoding: "utf8" });
  return { folder, bin, run };
}

test("it has every export, and its test host serves a plugin", () => {
  const { run } = project({
    "index.js": PLUGIN,
    "check.js": `import * as all from "happy-plugins";
      import "happy-plugins/internal";
      const host = await all.createHappyPluginTestHost();
      Object.assign(process.env, host.environment);
      await import("./index.js");
      const { content } = await host.mcp.callTool("S", "shout", { word: "ahoy" });
      await host.close();
      console.log(JSON.stringify([Object.keys(all), content[0].text]));`,
  });
  assert.deepEqual(JSON.parse(run(process.execPath, "check.js")), [Object.keys(sdk), "AHOY"]);
});

test("its program is the dev runner", () => {
  const { run, bin } = project({ "index.js": PLUGIN });
  assertMentions(
    run(bin, "dev", "index.js", "--call", "S/shout", "--arguments", '{"word":"ahoy"}'),
    '"AHOY"',
  );
});

test("its types hold without skipLibCheck, and catch a mistake", () => {
  const config = JSON.parse(readText(join(CHECKOUT, "sdk/template/tsconfig.json")));
  const { folder } = project({
    "tsconfig.json": JSON.stringify({ compilerOptions: { ...config.compilerOptions, skipLibCheck: false } }),
    "index.ts": readText(join(CHECKOUT, "sdk/template/index.ts")),
    "index.test.ts": readText(join(CHECKOUT, "sdk/template/index.test.ts")),
    "wrong.ts": 'import { happy } from "happy-plugins";\nawait happy.workspaces.create({ name: "x" });',
  });
  const complaints = typeErrors(folder)
    .split("\n")
    .filter((line) => / error /.test(line));
  assert.equal(complaints.length, 1, complaints.join("\n"));
  assertMentions(complaints[0], "wrong.ts(2,", "projectId");
});
