// The SDK as JavaScript, laid out as the daemon lays it out, so that it can be tested without a daemon.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { CHECKOUT } from "../../support/files.mjs";

const root = realpathSync(mkdtempSync(join(tmpdir(), "mainstay-sdk-")));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));

/** A new empty folder that is removed when the tests end. */
export function scratch() {
  return mkdtempSync(join(root, "case-"));
}

const runtime = scratch();
const sources = join(CHECKOUT, "sdk/happy-plugins/src");
const files = readdirSync(sources, { recursive: true }).filter((file) => file.endsWith(".ts"));
execFileSync(join(CHECKOUT, "node_modules/.bin/tsc"), [
  ...["--ignoreConfig", "--noCheck", "--target", "es2023", "--module", "nodenext", "--verbatimModuleSyntax"],
  ...["--rootDir", sources, "--outDir", runtime],
  ...files.map((file) => join(sources, file)),
]);
writeFileSync(join(runtime, "package.json"), '{"type":"module"}');

export function runtimeUrl(file) {
  return pathToFileURL(join(runtime, file)).href;
}

export const sdk = await import(runtimeUrl("index.js"));
