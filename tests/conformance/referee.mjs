// Runs `@modelcontextprotocol/conformance`, as scripts/test-conformance installed it, and judges its results.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { CHECKOUT, readText } from "../support/files.mjs";

export const REVISIONS = ["2025-11-25", "2026-07-28"];

const INSTALLED = join(CHECKOUT, "target/tools/conformance");
const PACKAGE = join(INSTALLED, "node_modules/@modelcontextprotocol/conformance");
const RESULTS = join(CHECKOUT, "target/conformance");

/** Loads one of the packages in this folder's package.json. */
export const load = createRequire(join(INSTALLED, "package.json"));

/** The scenarios that a revision lists for `side` ("server" or "client"), as `{name, required}`. */
export function scenariosOf(revision, side) {
  const listed = load("yaml").parse(readText(join(PACKAGE, "requirements", `${revision}.yaml`)));
  const optional = listed.not_scored.filter(({ leg }) => leg === side);
  return [
    ...listed[side].map((name) => ({ name, required: true })),
    ...optional.map(({ scenario }) => ({ name: scenario, required: false })),
  ];
}

/** Runs the referee, which bounds each scenario's time. Returns a function from a scenario to its folder. */
export async function referee(world, resultsName, args) {
  const results = join(RESULTS, resultsName);
  rmSync(results, { recursive: true, force: true });
  const command = [join(PACKAGE, "dist/index.js"), ...args, "--output-dir", results];
  const program = world.spawn(process.execPath, command, { env: { MAINSTAY_BIN: world.binary } });
  await once(program.process, "close");
  return (scenario) => {
    const pattern = new RegExp(`^(server-)?${scenario}-\\d{4}-[^/]*$`);
    const folder = readdirSync(results, { recursive: true }).find((name) => pattern.test(name));
    assert.ok(folder, `No result for ${scenario}:\n${program.stderr}`);
    return join(results, folder);
  };
}

/**
 * Asserts that exactly the `expected` checks of a scenario failed. This is stricter than the referee: a
 * warning fails, and so does a check that it passed although the tool's result was an error.
 */
export function assertVerdict(folder, expected = []) {
  const checks = JSON.parse(readText(join(folder, "checks.json")));
  const failed = checks.filter(
    ({ id, status, details }) =>
      ["FAILURE", "WARNING"].includes(status) || (details?.result?.isError && id !== "tools-call-error"),
  );
  const ids = [...new Set(failed.map(({ id }) => id))].sort();
  const report = failed.map((check) => `${check.id}: ${check.errorMessage ?? check.description}`);
  assert.deepEqual(
    ids,
    [...expected].sort(),
    [`Expected to fail: ${expected.join(", ") || "nothing"}. Failed:`, ...report, `See ${folder}`].join("\n"),
  );
  const judged = checks.some(({ id, status }) => status === "SUCCESS" && !id.startsWith("wire-schema"));
  assert.ok(judged || failed.length > 0, `The scenario checked nothing. See ${folder}`);
}

/** The name of a scenario's test, which says so when passing means failing as known. */
export function title({ name, required }, failure) {
  return `${name}${required ? "" : " (optional)"}${failure ? ` fails as known: ${failure.reason}` : ""}`;
}
