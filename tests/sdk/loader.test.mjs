// The loader, run as the daemon runs it. Which hooks it uses depends on the Node that runs this file.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { writeFile } from "../support/files.mjs";
import { Program } from "../support/processes.mjs";
import { runtimeUrl, scratch } from "./support/sdk.mjs";

/** Starts the first of `files`. A `.ts` file on disk is unloadable, so only the table can have served it. */
function start(t, files) {
  const folder = join(scratch(), "my plugin #1");
  const table = {};
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    const typed = /\.[cm]?ts$/i.test(name);
    if (typed) table[path] = typeof content === "string" ? { source: content } : content;
    writeFile(path, typed ? "not the stripped text" : content);
  }
  const modules = writeFile(join(scratch(), "modules.json"), JSON.stringify(table));

  const args = ["--import", runtimeUrl("loader.js"), join(folder, Object.keys(files)[0])];
  const program = new Program(process.execPath, args, {
    cwd: scratch(),
    env: { MAINSTAY_PLUGIN_MODULES: modules },
  });
  t.after(() => program.kill("SIGKILL"));
  return program;
}

/** The outcome of a program that printed `stdout` and ended well. */
const quietly = (stdout) => ({ code: 0, signal: null, stdout, stderr: "" });

const ESM = 'import { Type } from "happy-plugins"; await 0; console.log(Type.String().type);';
const CJS = 'console.log(require("happy-plugins").Type.String().type);';

// Each prints "string".
const loadable = {
  "a .ts main": { "index.ts": ESM },
  "an upper-case extension": { "INDEX.TS": ESM },
  "a .mts main": { "index.mts": ESM },
  "a .mjs main": { "index.mjs": ESM },
  "a .js main in a module package": { "index.js": ESM, "package.json": '{"type":"module"}' },
  "a .js main that is a module by its syntax": { "index.js": ESM },
  "a .cts main": { "index.cts": CJS },
  "a .cjs main": { "index.cjs": CJS },
  "a CommonJS .js main": { "index.js": CJS },
  "a CommonJS .ts main": { "index.ts": CJS },
  "a hashbang": { "index.ts": `#!/usr/bin/env node\n${ESM}` },
  "a .ts module in a CommonJS package": { "index.ts": ESM, "package.json": '{"type":"commonjs"}' },
  "a .ts file that only mentions require, in a module package": {
    "src/index.ts": 'console.log(typeof require === "undefined" ? "string" : "CommonJS");',
    "package.json": '{"type":"module"}',
  },
  "relative imports": {
    "index.ts": 'import { word } from "./lib/word.ts"; import {} from "./types.ts"; console.log(word);',
    "lib/word.ts": 'export const word = "string";',
    "types.ts": "   \n",
  },
  "a module that imports a .cts file": {
    "index.ts": 'import old from "./old.cts"; console.log(old.word);',
    "old.cts": 'exports.word = require("./older.cts");',
    "older.cts": 'module.exports = "string";',
  },
  "a CommonJS file that imports the SDK": {
    "index.cts": 'import("happy-plugins").then(({ Type }) => console.log(Type.String().type));',
  },
  "the internal entry": {
    "index.ts":
      'import * as all from "happy-plugins/internal"; console.log(all.normalizeHappyMcpName("string"));',
  },
  "a worker thread": {
    "index.ts":
      'import { Worker } from "node:worker_threads"; new Worker(new URL("./job.ts", import.meta.url));',
    "job.ts": ESM,
  },
  "a plugin with a broken file that it never imports": { "index.ts": ESM, "unused.ts": { error: "broken" } },
};

for (const [name, files] of Object.entries(loadable)) {
  test(`loads ${name}`, async (t) => {
    assert.deepEqual(await start(t, files).finished(), quietly("string\n"));
  });
}

test("importing a broken file fails with the daemon's message", async (t) => {
  const files = { "index.ts": 'import "./bad.ts";', "bad.ts": { error: "bad.ts:3:1: enum is not erasable" } };
  const { code, stderr } = await start(t, files).finished();
  assert.equal(code, 1);
  assert.match(stderr, /bad\.ts:3:1: enum is not erasable/);
});

for (const main of ["index.ts", "index.cts"]) {
  test(`a stack trace names the line and column in ${main}`, async (t) => {
    const { code, stderr } = await start(t, { [main]: '\n\n    throw new Error("here");' }).finished();
    assert.equal(code, 1);
    assert.ok(stderr.includes(`/${main}:3:11`), stderr);
  });
}

test("a plugin that awaits only a signal lives until it comes", async (t) => {
  const program = start(t, {
    "index.ts": `process.once("beforeExit", () => setImmediate(() => console.log("idle")));
      await new Promise((resolve) => process.once("SIGTERM", resolve));
      console.log("stopping");`,
  });
  await program.prints(/^idle\n$/);
  assert.deepEqual(await program.kill("SIGTERM"), quietly("idle\nstopping\n"));
});
