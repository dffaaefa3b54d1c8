// The npm package's `mainstay` command, with a script in the place of the platform's program.

import assert from "node:assert/strict";
import { join } from "node:path";
import { assertExit, assertHas } from "../support/assertions.mjs";
import { CHECKOUT, readText, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";

const LAUNCHER = readText(join(CHECKOUT, "scripts/packaging/launcher"));
const PLATFORM = `mainstay-${process.platform}-${process.arch}`;

/** Lays out a global install, and returns the link that is on `PATH`. */
function install(world, programsIn) {
  const modules = world.scratch("my prefix/lib/node_modules");
  writeFile(join(modules, "mainstay/bin/mainstay"), LAUNCHER, 0o755);
  if (programsIn !== undefined) {
    const program = `#!/bin/sh\nprintf '%s|' $$ "$@"; read -r line; echo "$line"; exit 7\n`;
    writeFile(join(modules, programsIn, PLATFORM, "bin/mainstay"), program, 0o755);
  }
  return writeFile(world.scratch("my prefix/bin/mainstay"), {
    link: "../lib/node_modules/mainstay/bin/mainstay",
  });
}

subject("the npm launcher", () => {
  for (const [where, folder] of Object.entries({ beside: ".", inside: "mainstay/node_modules" })) {
    scenario(`becomes the program of a package ${where} its own, with nothing on PATH`, async (world) => {
      const launched = world.spawn(install(world, folder), ["a b", "", "*"], { env: { PATH: "" } });
      launched.process.stdin.end("typed\n");

      assertHas(await launched.finished(), { code: 7, stdout: `${launched.pid}|a b||*|typed\n`, stderr: "" });
    });
  }

  scenario("names the package that is missing", async (world) => {
    const outcome = await world.spawn(install(world), ["status"]).finished();

    assertExit(outcome, 1, PLATFORM);
    assert.equal(outcome.stdout, "");
  });
});
