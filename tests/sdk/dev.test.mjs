// The dev runner, on JavaScript entries. tests/platform has it behind `mainstay plugins dev`.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { assertExit, assertMentions, assertOmits } from "../support/assertions.mjs";
import { writeTree } from "../support/files.mjs";
import { manifestText } from "../support/plugins.mjs";
import { Program } from "../support/processes.mjs";
import { runtimeUrl, scratch } from "./support/sdk.mjs";

const IMPORT = 'import { happy } from "happy-plugins";';
const TOOLS = `${IMPORT}
const tool = (name, execute) => ({ name, description: "A tool.", inputSchema: { type: "object" }, execute });
await happy.mcp.startServer({ name: "First", tools: [tool("fail", () => Promise.reject(new Error("boom")))] });
const count = async (input) => ({ content: [], structuredContent: { input, count: (await happy.projects.list()).length } });
await happy.mcp.startServer({ name: "v1.2/Second", tools: [tool("count", count)] });
await happy.ready("Ready.");`;
const APP = {
  id: "board",
  title: "Board",
  root: "app",
  page: "index.html",
  sidebar: { label: "Board", order: 0 },
};

function dev(t, files, ...flags) {
  const env = { TMPDIR: scratch(), PATH: scratch() };
  const args = [fileURLToPath(runtimeUrl("dev/main.js")), "dev", Object.keys(files)[0], ...flags];
  const program = new Program(process.execPath, args, { cwd: writeTree(scratch(), files), env });
  t.after(async () => {
    await program.kill("SIGTERM");
    assert.deepEqual(readdirSync(env.TMPDIR), [], "the host's folder is removed");
  });
  return program;
}

/** The indented objects in the output, merged. */
function printed({ stdout }) {
  return Object.assign({}, ...stdout.match(/^\{$.*?^\}$/gms).map((json) => JSON.parse(json)));
}

test("it prints each request and the tools of every server", async (t) => {
  const outcome = await dev(t, { "index.mjs": TOOLS }, "--list-tools").finished();
  assertExit(outcome, 0);
  assertMentions(
    outcome.stdout,
    '[fake Happy] POST /ready {"status":"Ready."}\n',
    /\[fake Happy\] GET \S+\/events\n/,
  );
  const described = { description: "A tool.", inputSchema: { type: "object" } };
  assert.deepEqual(printed(outcome), {
    tools: [
      { server: "First", tool: "fail", ...described },
      { server: "v1.2/Second", tool: "count", ...described },
    ],
  });
});

test("it calls a tool with its arguments, and reads a seed only when it is named", async (t) => {
  const files = {
    "index.mjs": TOOLS,
    "happy.plugin.dev.json": '{"projects":[{"id":"p","name":"P","path":"/p"}]}',
  };
  const answer = async (...flags) =>
    printed(await dev(t, files, ...flags).finished()).result.structuredContent;
  assert.deepEqual(await answer("--call", "v1.2/Second.count"), { input: {}, count: 0 });
  assert.deepEqual(
    await answer("--call", "v1.2/Second/count", "--arguments", '{"a":1}', "--seed", "happy.plugin.dev.json"),
    { input: { a: 1 }, count: 1 },
  );
});

test("a tool's own error is printed, and is no failure of the run", async (t) => {
  const outcome = await dev(t, { "index.mjs": TOOLS }, "--call", "First/fail").finished();
  assertExit(outcome, 0);
  assert.deepEqual(printed(outcome).result, { content: [{ type: "text", text: "boom" }], isError: true });
});

test("a plugin that ignores SIGTERM is killed", async (t) => {
  const files = { "index.mjs": `process.on("SIGTERM", () => console.log("No.")); ${TOOLS}` };
  const outcome = await dev(t, files, "--list-tools").finished();
  assertExit(outcome, 0);
  assertMentions(outcome.stdout, "No.");
});

test("without a tool flag it passes on the plugin's exit code", async (t) => {
  assertExit(await dev(t, { "index.mjs": "process.exit(7);" }).finished(), 7);
});

test("a service lives until the runner is interrupted", async (t) => {
  const program = dev(t, {
    "index.mjs": `${IMPORT} await happy.ready("Ready.");
      process.once("beforeExit", () => setImmediate(() => console.log("idle")));
      await new Promise((resolve) => process.once("SIGTERM", resolve));
      console.log("stopping");`,
  });
  await program.prints(/idle/);
  const outcome = await program.kill("SIGINT");
  assertExit(outcome, 0);
  assertMentions(outcome.stdout, "stopping");
});

const plain = { "index.mjs": TOOLS };
const withManifest = (fields, files) => ({ ...plain, "happy.plugin.json": manifestText(fields), ...files });
const withApp = (files) => withManifest({ apps: [APP] }, { "app/index.html": "", ...files });

// Name, files, flags, what stderr must mention.
const mistakes = [
  ["an unknown tool", plain, ["--call", "First/nope"], "First/fail, v1.2/Second/count"],
  [
    "arguments that are not JSON",
    plain,
    ["--call", "First/fail", "--arguments", "{"],
    "--arguments is not JSON",
  ],
  ["arguments without a call", plain, ["--arguments", "{}"], "--call"],
  ["an unknown flag", plain, ["--tools"], "--tools"],
  ["a missing entry", { "gone.mjs": undefined }, [], "gone.mjs"],
  ["a missing seed", plain, ["--seed", "gone.json"], "gone.json"],
  ["a bad seed", { ...plain, "s.json": '{"projects":[{}]}' }, ["--seed", "s.json"], "seed.projects[0].id"],
  ["a plugin that dies first", { "index.mjs": "process.exit(3);" }, ["--list-tools"], "exit code 3"],
  ["an unknown manifest key", withManifest({ permissions: [] }), [], /happy\.plugin\.json.*"permissions"/],
  ["a manifest key that is not supported", withManifest({ docker: {} }), [], "docker is not supported"],
  ["a Dockerfile", { ...withManifest({}), Dockerfile: "FROM node" }, [], /Dockerfile.*not supported/],
  ["a bad version", withManifest({ version: "v1.0.0" }), [], "manifest.version"],
  ["an app without its root", withManifest({ apps: [APP] }), [], /board.*folder/],
  ["an app without its page", withApp({ "app/index.html": undefined, "app/a.js": "" }), [], "index.html"],
  ["an app with a strange file", withApp({ "app/deep/a.txt": "" }), [], "deep/a.txt"],
  ["an app with a link", withApp({ "app/a.js": { link: "../index.mjs" } }), [], "ordinary file"],
];

for (const [name, files, flags, fact] of mistakes) {
  test(`${name} is reported with exit 1`, async (t) => {
    const outcome = await dev(t, files, ...flags).finished();
    assertExit(outcome, 1, fact);
    assertOmits(outcome.stderr, "    at ");
  });
}

test("a valid manifest with an app passes", async (t) => {
  assertExit(await dev(t, withApp({ "app/.hidden.txt": "" }), "--list-tools").finished(), 0);
});

test("TypeScript runs if Node can strip it, and otherwise the way out is named", async (t) => {
  const outcome = await dev(t, { "index.ts": "const code: number = 7; process.exit(code);" }).finished();
  if (process.allowedNodeEnvironmentFlags.has("--experimental-strip-types")) assertExit(outcome, 7);
  else assertExit(outcome, 1, "22.6", "mainstay");
});
