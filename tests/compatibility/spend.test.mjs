// The database beside this file has the spend of the four usage recordings, as format 4 stored it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { fixture } from "../bundles/support/bundles.mjs";
import { cleanSpend } from "../spend/support/transcripts.mjs";
import { CHECKOUT, readText, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";

const DATABASE = gunzipSync(readFileSync(join(CHECKOUT, "tests/compatibility/spend-format-4.sqlite.gz")));

async function assertWhole(daemon) {
  const { groups } = (await cleanSpend(daemon, "&days=3660&by=session")).tables[0];
  const sessions = groups.map(({ kind, output, project }) => [kind, output, project]);
  const expected = [
    ["claude", 10],
    ["claude", 90],
    ["codex", 10],
    ["codex", 70],
  ];
  assert.deepEqual(
    sessions.sort(),
    expected.map((session) => [...session, "/home/me/proj"]),
  );
  const reported = groups.filter(({ costIsListPrice }) => !costIsListPrice);
  assert.deepEqual(
    reported.map(({ costUsd }) => costUsd),
    [0.002016, 0.000224],
  );
}

subject("the spend of format 4", () => {
  scenario("it is whole without its transcripts, and counts once with them", async (world) => {
    writeFile(world.path("state/mainstay.sqlite"), DATABASE);
    const daemon = await world.serve();
    await assertWhole(daemon);

    for (const [kind, folder] of Object.entries({ claude: "projects", codex: "sessions" })) {
      for (const name of [`usage-${kind}-fork.jsonl`, `usage-${kind}.jsonl`]) {
        writeFile(join(world.env.HOME, `.${kind}`, folder, name), readText(fixture("recordings", name)));
      }
    }

    await assertWhole(daemon);
  });

  scenario(
    "a migration that was cut short once the ledger was written loses and doubles nothing",
    async (world) => {
      writeFile(world.path("state/mainstay.sqlite"), DATABASE);
      await (await world.serve()).kill("SIGTERM");

      writeFile(world.path("state/mainstay.sqlite"), DATABASE);

      await assertWhole(await world.serve());
    },
  );
});
