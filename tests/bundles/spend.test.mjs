// `spend`: totals, periods and groupings.

import assert from "node:assert/strict";
import {
  assertExit,
  assertHas,
  assertMentions,
  assertPlainText,
  assertStatus,
} from "../support/assertions.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { entry, Ledger, refreshedSpend } from "./support/ledger.mjs";
import { DAY, fromNow, HOSTILE_TEXT, lineWith } from "./support/text.mjs";

/** Two kinds, models, projects and days, each of which has a sum of its own. */
function addHistory(world) {
  world.env.TZ = "UTC";
  const [earlier, later] = [fromNow(-5 * DAY), fromNow(-2 * DAY)];
  const mybot = new Ledger(world);
  mybot.append("alpha/a.jsonl", entry(1, { timestamp: earlier }), entry(2, { timestamp: later }));
  mybot.append("beta/b.jsonl", entry(4, { timestamp: later, model: "large" }));
  const other = new Ledger(world, { kind: "other" });
  other.append("alpha/c.jsonl", entry(8, { timestamp: earlier, model: "large" }));
  return [earlier.slice(0, 10), later.slice(0, 10)];
}

subject("spend", () => {
  scenario("input includes cache writes, and cache reads stand apart", async (world) => {
    const tokens = { input_tokens: 1200, output_tokens: 300, cache_read: 400, cache_write: 100 };
    new Ledger(world).append("alpha/a.jsonl", entry(0.25, tokens), entry(0.5, tokens));

    const { days, total, problems } = await world.json(["spend", "--refresh"]);

    assert.deepEqual([days, problems], [30, []]);
    assertHas(total, { input: 2600, output: 600, cacheRead: 800, cacheWrite: 200, tokens: 3200 });
    assertHas(total, { costUsd: 0.75, costIsPartial: false, sessions: 1 });
  });

  scenario("there is a row for each day, kind, model and project", async (world) => {
    const [earlier, later] = addHistory(world);

    const { rows } = await refreshedSpend(await world.serve());

    assert.deepEqual(rows.map((row) => [row.costUsd, row.day, row.kind, row.model, row.project]).sort(), [
      [1, earlier, "mybot", "small", "/projects/alpha"],
      [2, later, "mybot", "small", "/projects/alpha"],
      [4, later, "mybot", "large", "/projects/beta"],
      [8, earlier, "other", "large", "/projects/alpha"],
    ]);
  });

  scenario("each grouping shows its sums and the total, with a chart", async (world) => {
    const [earlier, later] = addHistory(world);
    await refreshedSpend(await world.serve());
    const groupings = {
      day: { [earlier]: 9, [later]: 6 },
      kind: { mybot: 7, other: 8 },
      model: { small: 3, large: 12 },
      project: { alpha: 11, beta: 4 },
    };

    for (const [by, sums] of Object.entries(groupings)) {
      const report = await world.output(["spend", "--by", by]);
      assertPlainText(report);
      assertMentions(report, "$15.00", /[▁-▏]/);
      for (const [name, sum] of Object.entries(sums)) {
        assertMentions(report, new RegExp(`${name} .*\\$${sum}\\.00`));
      }
    }
  });

  scenario("a day is the user's own, not that of UTC", async (world) => {
    world.env.TZ = "AHEAD-10";
    const day = fromNow(-3 * DAY).slice(0, 10);
    new Ledger(world).append("alpha/a.jsonl", entry(1, { timestamp: `${day}T01:00:00+10:00` }));

    const { rows } = await refreshedSpend(await world.serve());

    assert.equal(rows[0].day, day);
  });

  scenario("a daemon in the background has the time zone of the user's profile", async (world) => {
    world.writeProfile("export TZ=AHEAD-5:45");
    const day = fromNow(-3 * DAY).slice(0, 10);
    new Ledger(world).append("alpha/a.jsonl", entry(1, { timestamp: `${day}T00:00:00+05:45` }));

    const { rows, utcOffsetMins } = await world.json(["spend", "--refresh"]);

    assert.deepEqual([rows[0].day, utcOffsetMins], [day, 345]);
  });

  scenario("--days sets how far back it looks", async (world) => {
    const entries = [3, 20, 200, 400].map((age, index) =>
      entry(2 ** index, { timestamp: fromNow(-age * DAY) }),
    );
    new Ledger(world).append("alpha/a.jsonl", ...entries);
    await refreshedSpend(await world.serve());
    const cost = async (...flags) => (await world.json(["spend", ...flags])).total.costUsd;

    assert.deepEqual([await cost("--days", "7"), await cost(), await cost("--days", "365")], [1, 3, 7]);
  });

  scenario("many small costs add up without drift", async (world) => {
    new Ledger(world).append("alpha/a.jsonl", ...Array(1000).fill(entry(0.00007)));
    const { total } = await refreshedSpend(await world.serve());
    assert.ok(Math.abs(total.costUsd - 0.07) < 1e-9, String(total.costUsd));
  });

  scenario("sessions are counted by thread id across files, else by file", async (world) => {
    const ledger = new Ledger(world);
    ledger.append("alpha/a.jsonl", entry(1, { thread_id: "one" }), entry(1, { thread_id: "two" }));
    ledger.append("alpha/b.jsonl", entry(1, { thread_id: " one " }));
    ledger.append("alpha/c.jsonl", entry(1), entry(1, { thread_id: " " }));
    ledger.append("alpha/d.jsonl", entry(1));
    assertHas((await refreshedSpend(await world.serve())).total, { sessions: 4 });
  });

  scenario("with session-dir a folder is one session, its subagents included", async (world) => {
    const transcripts = { globs: ["~/.mybot/**/*.jsonl"], "thread-key": "session-dir" };
    const ledger = new Ledger(world, { transcripts });
    for (const name of ["one/a", "one/b", "one/subagents/c", "two/a"])
      ledger.append(`${name}.jsonl`, entry(1));
    assertHas((await refreshedSpend(await world.serve())).total, { costUsd: 4, sessions: 2 });
  });

  scenario("the first project that is learned for a file sticks", async (world) => {
    const ledger = new Ledger(world);
    ledger.append("alpha/a.jsonl", entry(1));
    const daemon = await world.serve();
    await refreshedSpend(daemon);

    ledger.misbehave(`echo '${JSON.stringify({ entries: [entry(2)], origin: "/elsewhere" })}'; exit`);
    ledger.append("alpha/a.jsonl", entry(2));
    const { rows, total } = await refreshedSpend(daemon);

    assert.equal(total.costUsd, 3);
    assert.deepEqual([...new Set(rows.map((row) => row.project))], ["/projects/alpha"]);
  });

  scenario("absurd token counts do not break the report", async (world) => {
    const ledger = new Ledger(world);
    ledger.append("alpha/a.jsonl", ...Array(3).fill(entry(1, { input_tokens: 1e19, cache_write: 1e19 })));
    new Ledger(world, { kind: "other" }).append("alpha/a.jsonl", entry(4));
    await world.serve();

    assertMentions(lineWith(await world.output(["spend", "--refresh", "--by", "kind"]), "other"), "$4.00");
  });

  scenario("a failed probe is named, and escape codes from probes are not shown", async (world) => {
    new Ledger(world).append("alpha/a.jsonl", entry(1, { model: HOSTILE_TEXT }));
    const failing = new Ledger(world, { kind: "other" });
    failing.append("alpha/a.jsonl", entry(2));
    failing.misbehave(`echo 'no ledger ${HOSTILE_TEXT}' >&2; exit 1`);
    await world.serve();

    const { stdout, stderr } = await world.run(["spend", "--refresh", "--by", "model"]);

    assertMentions(stdout, /before.*\$1\.00/);
    assertMentions(stdout + stderr, "other", "no ledger");
    assertPlainText(stdout + stderr);
  });

  scenario("with nothing to read there are no rows", async (world) => {
    const { rows, total } = await world.json(["spend", "--refresh"]);
    assert.deepEqual([rows, total.tokens], [[], 0]);
  });

  scenario("a bad period or grouping is refused", async (world) => {
    const daemon = await world.serve();
    assertExit(await world.run(["spend", "--days", "0"]), 2, "--days");
    assertExit(await world.run(["spend", "--by", "mood"]), 2, "mood");
    assertStatus(await daemon.request("GET", "/spend?days=many"), 400);
  });
});
