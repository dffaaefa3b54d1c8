// Spend probes under supervision: cursors, changing files, and probes that misbehave.

import assert from "node:assert/strict";
import { renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { readJsonLines, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { assertCost, entry, Ledger, refreshedSpend } from "./support/ledger.mjs";
import { DAY, jsonLines, MINUTE } from "./support/text.mjs";

const FILE = "alpha/a.jsonl";

/** Starts a daemon that has read one transcript with entries of 1 and 2 dollars. */
async function serveRead(world) {
  const ledger = new Ledger(world);
  ledger.append(FILE, entry(1), entry(2));
  const daemon = await world.serve();
  await assertCost(daemon, 3);
  return { ledger, daemon };
}

function backdate(path, age) {
  const time = new Date(Date.now() - age);
  utimesSync(path, time, time);
}

subject("transcripts", () => {
  scenario("a file that grew is read from its cursor", async (world) => {
    const { ledger, daemon } = await serveRead(world);
    ledger.append(FILE, entry(4));
    await assertCost(daemon, 7);
    assert.deepEqual(ledger.cursors(FILE), [null, { line: 2 }]);
  });

  scenario("an unchanged file is not probed again, even by the next daemon", async (world) => {
    const { ledger, daemon } = await serveRead(world);
    await assertCost(daemon, 3);

    await daemon.kill("SIGKILL");
    ledger.append("alpha/b.jsonl", entry(4));

    await assertCost(await world.serve(), 7);
    assert.deepEqual(ledger.cursors(FILE), [null]);
  });

  scenario("a file that shrank replaces its entries", async (world) => {
    const { ledger, daemon } = await serveRead(world);
    ledger.replace(FILE, entry(4));
    await assertCost(daemon, 4);
    assert.deepEqual(ledger.cursors(FILE), [null, null]);
  });

  scenario("a file of the same size with another time replaces its entries", async (world) => {
    const { ledger, daemon } = await serveRead(world);
    const { size } = statSync(ledger.path(FILE));

    ledger.replace(FILE, entry(4), entry(8));
    backdate(ledger.path(FILE), MINUTE);

    assert.equal(statSync(ledger.path(FILE)).size, size);
    await assertCost(daemon, 12);
  });

  scenario("a renamed file counts once, and a deleted one still counts", async (world) => {
    const { ledger, daemon } = await serveRead(world);
    ledger.append("alpha/b.jsonl", entry(4));

    renameSync(ledger.path(FILE), ledger.path("alpha/moved.jsonl"));
    await assertCost(daemon, 7);

    rmSync(ledger.path("alpha/moved.jsonl"));
    await assertCost(daemon, 7);
  });

  scenario("a file that grows while it is probed loses and doubles nothing", async (world) => {
    const { ledger, daemon } = await serveRead(world);
    const extra = writeFile(world.scratch("extra"), jsonLines([entry(8)]));
    ledger.misbehave(`rm mischief.sh; trap 'cat "${extra}" >>"$file"' EXIT`);

    ledger.append(FILE, entry(4));
    await refreshedSpend(daemon);

    await assertCost(daemon, 15);
  });

  scenario("a file untouched for over 367 days is not probed", async (world) => {
    const ledger = new Ledger(world);
    ledger.append(FILE, entry(1));
    ledger.append("alpha/old.jsonl", entry(2));
    backdate(ledger.path(FILE), 366 * DAY);
    backdate(ledger.path("alpha/old.jsonl"), 368 * DAY);

    await assertCost(await world.serve(), 1);

    assert.deepEqual(ledger.cursors("alpha/old.jsonl"), []);
  });

  scenario("globs match by segment and case, once each, and follow no links", async (world) => {
    const globs = [
      "~/.mybot/flat/*.jsonl",
      "~/.mybot/flat/?.jsonl",
      "~/.mybot/deep/**/[xy].log",
      "~/[",
      "own/*",
    ];
    const ledger = new Ledger(world, { transcripts: { globs } });
    const matching = ["flat/a.jsonl", "flat/.hidden.jsonl", "deep/x.log", "deep/1/2/y.log"];
    const others = ["flat/below/a.jsonl", "flat/b.JSONL", "deep/z.log", "elsewhere/x.log"];
    for (const [index, name] of matching.entries()) ledger.append(name, entry(2 ** index));
    for (const [index, name] of others.entries()) ledger.append(name, entry(32 * 2 ** index));
    writeFile(`${ledger.bundle}/own/relative`, jsonLines([entry(16)]));
    writeFile(ledger.path("deep/link"), { link: ledger.path("elsewhere") });
    writeFile(ledger.path("deep/loop"), { link: ledger.path("deep") });

    await assertCost(await world.serve(), 31);
  });

  scenario(
    "an entry with an unreadable timestamp is skipped, and equal entries both count",
    async (world) => {
      const ledger = new Ledger(world);
      const twice = entry(1);
      ledger.append(FILE, twice, entry(8, { timestamp: "yesterday" }), twice);
      await assertCost(await world.serve(), 2);
    },
  );

  scenario("many files are all read, by no more than 8 probes at once", async (world) => {
    const ledger = new Ledger(world);
    for (let index = 0; index < 40; index++) ledger.append(`alpha/${index}.jsonl`, entry(1));
    ledger.misbehave(`
      mkdir -p busy && : >busy/$$ && trap 'rm busy/$$' EXIT
      sleep 0.1
      set -- busy/*
      echo $# >>crowd`);

    await assertCost(await world.serve(), 40);

    const crowd = readJsonLines(`${ledger.bundle}/crowd`);
    assert.ok(Math.max(...crowd) <= 8, `Probes at once: ${crowd}`);
  });
});

/** What the probe does, the commands that do it, and what the cause must mention. */
const FAILURES = [
  ["exits 3", "echo 'disk on fire' >&2; exit 3", "disk on fire"],
  ["answers and then exits 1", "trap 'exit 1' EXIT", /\b1\b/],
  ["is killed", "kill -9 $$", /SIGKILL|signal/],
  ["prints half a reply", `printf '{"entries":['; exit`, /JSON|EOF/],
  ["mistypes a field", `echo '{"entries":[{"timestamp":5}]}'; exit`, /timestamp|string/],
  ["hangs and ignores SIGTERM", "trap '' TERM; sleep 600", /3 ?s|timed out/],
  ["forks and hangs", "setsid sleep 600 & (sleep 600 &); sleep 600", /3 ?s|timed out/],
  ["floods stdout", "yes", /1 MiB|1048576/],
  ["floods stderr", "yes noise | head -c 4000000 >&2; exit 1", "noise"],
];

subject("a spend probe", () => {
  scenario("it is a child in status, idle between runs, and needs no asking", async (world) => {
    const ledger = new Ledger(world);
    ledger.append(FILE, entry(1));
    const daemon = await world.serve();

    await eventually("the first scan", async () => (await daemon.get("/spend")).total.costUsd === 1);

    assertHas(await daemon.reaches(ledger.probeId, "idle"), { kind: "probe" });
    assertMentions(await world.output(["status"]), ledger.probeId);
  });

  for (const [behaviour, commands, cause] of FAILURES) {
    scenario(`one that ${behaviour} fails with the cause, and no cent is lost or doubled`, async (world) => {
      const { ledger, daemon } = await serveRead(world);
      ledger.misbehave(commands);
      ledger.append(FILE, entry(4));

      const { total, problems } = await refreshedSpend(daemon);

      assert.equal(total.costUsd, 3);
      assertMentions(JSON.stringify(problems), cause);
      const { lastExit } = await daemon.reaches(ledger.probeId, "failed");
      assertMentions(JSON.stringify(lastExit), cause);
      assert.ok(JSON.stringify(lastExit).length < 64 * 1024);

      ledger.behave();
      await assertCost(daemon, 7);
      await daemon.reaches(ledger.probeId, "idle");
      assert.deepEqual(ledger.cursors(FILE).at(-1), { line: 2 });
      assert.deepEqual(world.grandchildren(), []);
    });
  }

  scenario(
    "one that answers and leaves a process behind is believed, and the process is ended",
    async (world) => {
      const { ledger, daemon } = await serveRead(world);
      ledger.misbehave("setsid sleep 600 &");
      ledger.append(FILE, entry(4));

      await assertCost(daemon, 7);

      await eventually("the process to end", () => world.grandchildren().length === 0);
    },
  );

  scenario("a failure on a truncated file keeps the old entries until a run succeeds", async (world) => {
    const { ledger, daemon } = await serveRead(world);
    ledger.misbehave("exit 1");
    ledger.replace(FILE, entry(4));
    await assertCost(daemon, 3);

    ledger.behave();

    await assertCost(daemon, 4);
  });

  scenario("a truncation is remembered when the file regrows before a run succeeds", async (world) => {
    const { ledger, daemon } = await serveRead(world);
    ledger.misbehave("exit 1");
    ledger.replace(FILE, entry(4));
    await refreshedSpend(daemon);

    ledger.append(FILE, entry(8), entry(16));
    ledger.behave();

    await assertCost(daemon, 28);
  });

  scenario("one that keeps no cursor and always reads the whole file doubles nothing", async (world) => {
    const ledger = new Ledger(world);
    ledger.misbehave(`echo "{\\"entries\\":[$(paste -sd, "$file")]}"; exit`);
    ledger.append(FILE, entry(1));
    const daemon = await world.serve();
    await assertCost(daemon, 1);

    ledger.append(FILE, entry(2));

    await assertCost(daemon, 3);
  });

  scenario("one bad file holds up neither other files nor other kinds", async (world) => {
    const ledger = new Ledger(world);
    for (const name of ["a", "bad", "c"]) ledger.append(`alpha/${name}.jsonl`, entry(1));
    ledger.misbehave("case $file in */bad.jsonl) exit 1 ;; esac");
    new Ledger(world, { kind: "other" }).append(FILE, entry(4));

    const { total, problems } = await refreshedSpend(await world.serve());

    assert.equal(total.costUsd, 6);
    assertMentions(JSON.stringify(problems), "bad.jsonl");
  });

  scenario("a daemon that is killed during a run leaves no probe and loses nothing", async (world) => {
    const { ledger, daemon } = await serveRead(world);
    ledger.misbehave("setsid sleep 600 & wait");
    ledger.append(FILE, entry(4));
    const interrupted = refreshedSpend(daemon).catch(() => "interrupted");
    await eventually("the probe to start", () => world.grandchildren().length > 0);

    await daemon.kill("SIGKILL");
    await interrupted;

    await eventually("the probe to end", () => world.processes().length === 0);
    ledger.behave();
    await assertCost(await world.serve(), 7);
  });

  scenario("refreshes that overlap all see the new entries, once", async (world) => {
    const { ledger, daemon } = await serveRead(world);
    ledger.append(FILE, entry(4));
    await Promise.all(Array.from({ length: 6 }, () => assertCost(daemon, 7)));
    assert.deepEqual(ledger.cursors(FILE), [null, { line: 2 }]);
  });
});
