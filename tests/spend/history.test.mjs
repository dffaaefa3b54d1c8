// What was spent stays, and counts once, whatever becomes of the transcripts.

import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { assertCost, entry, Ledger } from "../bundles/support/ledger.mjs";
import { tryFeed } from "../bundles/support/sessions.mjs";
import { DAY, fromNow, HOUR, MINUTE } from "../bundles/support/text.mjs";
import { assertExit, assertHas, assertMentions, assertStatus } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { cleanSpend, costsBy, MILLION, response, runningCost, writeClaude } from "./support/transcripts.mjs";

const BEGAN = Date.now() - HOUR;
const at = (minute) => ({ at: BEGAN + minute * MINUTE });
const SHARED = [response("a", at(1)), response("b", at(2))];

subject("the history of spend", () => {
  scenario("a report says that it is behind while its scan is stopped", async (world) => {
    writeClaude(world, "old", [response("a")]);
    const daemon = await world.serve();
    await assertCost(daemon, 5);

    await daemon.control("probe/claude/spend", "stop");
    writeClaude(world, "new", [response("b")]);

    assertMentions((await daemon.get("/spend")).problems.join(), "probe/claude/spend is stopped");
    assertHas((await cleanSpend(daemon)).total, { costUsd: 10 });
  });

  scenario("it outlasts a folder that is away, a deleted transcript and a restart", async (world) => {
    const file = writeClaude(world, "old", [response("a", { at: Date.now() - 20 * DAY })]);
    writeClaude(world, "new", [response("b")]);
    const daemon = await world.serve();
    await assertCost(daemon, 10);

    const folder = dirname(dirname(file));
    renameSync(folder, `${folder}.away`);
    await assertCost(daemon, 10);
    renameSync(`${folder}.away`, folder);
    await assertCost(daemon, 10);
    rmSync(join(world.env.HOME, ".claude"), { recursive: true });
    await daemon.kill("SIGKILL");

    assertHas((await cleanSpend(await world.serve())).total, { costUsd: 10, sessions: 2 });
    assert.equal(statSync(world.path("state/spend.sqlite")).mode & 0o777, 0o600);
  });

  scenario("a transcript of years ago counts", async (world) => {
    const then = Date.now() - 800 * DAY;
    utimesSync(writeClaude(world, "s", [response("a", { at: then })]), new Date(then), new Date(then));
    assertHas((await cleanSpend(await world.serve(), "&days=1000")).total, { costUsd: 5 });
  });

  scenario("forks count once, though their parent went before they were made", async (world) => {
    const parent = writeClaude(world, "parent", [...SHARED, runningCost(BEGAN, 2, 3)]);
    const daemon = await world.serve();
    await assertCost(daemon, 3);
    rmSync(parent);
    await assertCost(daemon, 3);

    const first = [...SHARED, response("c", at(3))];
    writeClaude(world, "first", [...first, runningCost(BEGAN, 3, 5)]);
    await assertCost(daemon, 5);
    writeClaude(world, "second", [...SHARED, response("d", at(4)), runningCost(BEGAN, 3, 11)]);
    writeClaude(world, "of-first", [...first, response("e", at(5)), runningCost(BEGAN, 4, 6)]);

    const costs = await costsBy(daemon, "session");
    assert.deepEqual(costs, [
      ["second", 8],
      ["parent", 3],
      ["first", 2],
      ["of-first", 1],
    ]);
  });

  scenario("a fork that is read before its parent gives the same total", async (world) => {
    writeClaude(world, "fork", [...SHARED, response("c", at(3)), runningCost(BEGAN, 3, 5)]);
    const daemon = await world.serve();
    await assertCost(daemon, 5);

    const later = [response("d", at(9)), runningCost(BEGAN, 3, 4)];
    writeClaude(world, "parent", [...SHARED, runningCost(BEGAN, 2, 3), ...later]);

    await assertCost(daemon, 6);
  });

  scenario(
    "a fork is not charged for what it copied, before or after its parent gives a cost",
    async (world) => {
      writeClaude(world, "parent", SHARED);
      const daemon = await world.serve();
      await assertCost(daemon, 10);

      writeClaude(world, "fork", [...SHARED, response("c", at(3)), runningCost(BEGAN, 3, 3)]);
      await assertCost(daemon, 15);
      writeClaude(world, "parent", [...SHARED, runningCost(BEGAN, 2, 2)]);

      assert.deepEqual(await costsBy(daemon, "session"), [
        ["parent", 2],
        ["fork", 1],
      ]);
    },
  );

  scenario("a transcript that is cut back and grows again between two scans loses nothing", async (world) => {
    writeClaude(world, "s", [response("a"), { type: "user", text: "x".repeat(900) }]);
    const daemon = await world.serve();
    await assertCost(daemon, 5);

    writeClaude(
      world,
      "s",
      [..."abcd"].map((id) => response(id)).concat({ type: "user", text: "y".repeat(900) }),
    );

    await assertCost(daemon, 20);
  });

  scenario("of the copies of a response, the fullest counts, at the earliest time", async (world) => {
    const early = { at: Date.now() - 10 * DAY };
    writeClaude(world, "copy", [response("a", { output_tokens: 1 })]);
    const daemon = await world.serve();
    await cleanSpend(daemon);

    writeClaude(world, "original", [response("a", { ...early, output_tokens: 2 }), response("a", early)]);

    assertHas((await cleanSpend(daemon)).total, { output: MILLION, sessions: 1 });
    assertHas((await cleanSpend(daemon, "&days=7")).total, { output: 0 });
  });

  scenario("a bundle's file counts once if it is away, or is copied and then deleted", async (world) => {
    const ledger = new Ledger(world);
    ledger.append("alpha/a.jsonl", entry(1), entry(2));
    const daemon = await world.serve();
    await assertCost(daemon, 3);

    renameSync(ledger.folder, `${ledger.folder}.away`);
    await assertCost(daemon, 3);
    renameSync(`${ledger.folder}.away`, ledger.folder);
    ledger.append("alpha/a.jsonl", entry(4));
    await assertCost(daemon, 7);

    mkdirSync(ledger.path("archive"));
    copyFileSync(ledger.path("alpha/a.jsonl"), ledger.path("archive/a.jsonl"));
    await cleanSpend(daemon);
    rmSync(ledger.path("alpha/a.jsonl"));
    await assertCost(daemon, 7);
  });

  scenario("a bundle's new file does not replace a deleted one of its name", async (world) => {
    const ledger = new Ledger(world);
    ledger.append("alpha/a.jsonl", entry(1, { timestamp: fromNow(-DAY) }), entry(2));
    const daemon = await world.serve();
    await assertCost(daemon, 3);
    rmSync(ledger.path("alpha/a.jsonl"));
    await assertCost(daemon, 3);

    ledger.append("alpha/a.jsonl", entry(4));

    await assertCost(daemon, 7);
  });

  scenario(
    "a session in a terminal shows its cost as it works, with nobody asking for spend",
    async (world) => {
      await world.serve();
      const lines = [];
      for (const dollars of ["5.00", "10.00"]) {
        lines.push(response(dollars));
        const event = {
          session_id: "s",
          transcript_path: writeClaude(world, "s", lines),
          hook_event_name: "PostToolUse",
        };
        assertExit(await tryFeed(world, event, { source: "claude" }), 0);
        await eventually("its cost", async () =>
          (await world.output(["agents", "list"])).includes(`~$${dollars}`),
        );
      }
    },
  );

  scenario("a damaged ledger costs only spend, and is named", async (world) => {
    writeClaude(world, "s", [response("a")]);
    writeFile(world.path("state/spend.sqlite"), "not a database".repeat(100));
    const daemon = await world.serve();

    assertStatus(await daemon.request("GET", "/agents"), 200);
    assertMentions((await world.run(["spend"])).stderr, "spend.sqlite");
    assertMentions((await world.run(["doctor"])).stdout, /fail.*spend\.sqlite/i);
  });
});
