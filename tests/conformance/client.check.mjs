// The client scenarios: the referee is a remote server, and Mainstay its client. See driver.mjs.

import assert from "node:assert/strict";
import { join } from "node:path";
import { readText, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { CLIENT_FAILURES, reasonToSkip } from "./expected-failures.mjs";
import { assertVerdict, REVISIONS, referee, scenariosOf, title } from "./referee.mjs";

/** The scenarios in which the client has to give up, and what it must then tell its user. */
const REFUSALS = {
  // After three refusals the referee answers only 410, and restarts may get that far before the driver looks.
  "auth/scope-retry-limit": /more permissions|HTTP 410|the handshake/,
  "auth/resource-mismatch": /resource mismatch/,
  "auth/iss-supported-missing": /missing required issuer/,
  "auth/iss-wrong-issuer": /issuer mismatch/,
  "auth/iss-unexpected": /issuer mismatch/,
  "auth/iss-normalized": /issuer mismatch/,
  "auth/metadata-issuer-mismatch": /issuer mismatch/,
};

async function check(world, revision, name, failure) {
  // The referee splits its command at spaces, which the checkout's path may hold.
  writeFile(world.scratch("driver.mjs"), { link: join(import.meta.dirname, "driver.mjs") });
  const options = ["client", "--command", "node driver.mjs", "--scenario", name, "--timeout", "60000"];
  // Without --force it skips extensions, which belong to no revision.
  const results = `client/${revision}/${name}`;
  const folderOf = await referee(world, results, [...options, "--spec-version", revision, "--force"]);
  const output = (file) => readText(join(folderOf(name), file));
  assertVerdict(folderOf(name), failure?.checks);
  if (REFUSALS[name]) assert.match(output("stderr.txt"), REFUSALS[name]);
  else if (!failure) assert.equal(output("stdout.txt"), "Finished.\n", output("stderr.txt"));
}

for (const revision of REVISIONS) {
  const defineScenarios = () => {
    for (const listed of scenariosOf(revision, "client")) {
      const failure = CLIENT_FAILURES[listed.name];
      const options = { skip: reasonToSkip(listed.name) };
      scenario(title(listed, failure), (world) => check(world, revision, listed.name, failure), options);
    }
  };
  // One at a time, because `sse-retry` measures a delay.
  subject(`client scenarios of ${revision}`, defineScenarios, { concurrency: 1 });
}
