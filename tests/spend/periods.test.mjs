// Days, weeks, months, blocks, sessions and projects.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { DAY, HOUR, lineWith, MINUTE } from "../bundles/support/text.mjs";
import { git, repository } from "../sessions/support/git.mjs";
import { openStage } from "../sessions/support/stage.mjs";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { cleanSpend, costsBy, response, writeClaude } from "./support/transcripts.mjs";

/** Gives the daemon a time zone in which it is now about noon, and returns that day's start. */
function atNoon(world) {
  const behind = new Date().getUTCHours() - 12;
  world.env.TZ = `NOON${behind}`;
  const local = Date.now() - behind * HOUR;
  const midnight = local - (local % DAY) + behind * HOUR;
  return { midnight, dateOf: (at) => new Date(at - behind * HOUR).toISOString().slice(0, 10) };
}

const respondAt = (times) => times.map((at) => response(`at-${at}`, { at }));

subject("the periods of spend", () => {
  scenario("seven days are seven whole local days", async (world) => {
    const { midnight, dateOf } = atNoon(world);
    const first = midnight - 6 * DAY;
    writeClaude(world, "s", respondAt([first - 1, first, first + DAY - 1, midnight]));
    const daemon = await world.serve();

    assert.deepEqual(await costsBy(daemon, "day", "&days=7"), [
      [dateOf(first), 10],
      [dateOf(midnight), 5],
    ]);
    assertHas(await daemon.get("/spend?days=7"), { days: 7, firstDay: dateOf(first) });
    assertMentions(await world.output(["spend", "--days", "1"]), /\$5\.00.* today/);
  });

  scenario("what is dated in the future counts on the day when it is read", async (world) => {
    const { midnight, dateOf } = atNoon(world);
    writeClaude(world, "s", respondAt([midnight + 400 * DAY]));

    assert.deepEqual(await costsBy(await world.serve(), "day"), [[dateOf(midnight), 5]]);
  });

  scenario("weeks and months are whole, unless --days cuts one, which is then marked", async (world) => {
    const { midnight, dateOf } = atNoon(world);
    const today = new Date(dateOf(midnight));
    const monday = midnight - (((today.getUTCDay() + 6) % 7) + 7) * DAY;
    writeClaude(world, "s", respondAt([monday - 1, monday, monday + 7 * DAY - 1]));
    const daemon = await world.serve();

    assert.deepEqual(await costsBy(daemon, "week"), [
      [dateOf(monday - 7 * DAY), 5],
      [dateOf(monday), 10],
    ]);
    const byMonth = await daemon.get("/spend?by=month");
    assert.equal(
      byMonth.firstDay,
      new Date(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() - 11)).toISOString().slice(0, 10),
    );
    assertHas(byMonth.tables[0].groups[0], { name: dateOf(monday - 1).slice(0, 7), isCut: false });
    const cut = await world.output(["spend", "--by", "week", "--days", `${(midnight - monday) / DAY}`]);
    assertMentions(lineWith(cut, dateOf(monday)), `(from ${dateOf(monday + DAY)})`, "$5.00");
  });

  scenario(
    "a block lasts five hours from its first response, even if that was before the period",
    async (world) => {
      const { midnight, dateOf } = atNoon(world);
      const hours = [-1.5, 2.9, 3, 11.5];
      writeClaude(world, "s", respondAt(hours.map((hour) => midnight + hour * 60 * MINUTE)));

      const { groups } = (await cleanSpend(await world.serve(), "&by=block&days=1")).tables[0];

      const shown = groups.map(({ startsAt, endsAt, isCut }) => [
        (startsAt - midnight) / HOUR,
        (endsAt - midnight) / HOUR,
        isCut,
      ]);
      assert.deepEqual(shown, [
        [-2, 3, true],
        [3, 8, false],
        [11, 16, false],
      ]);
      assertMentions(
        await world.output(["spend", "--by", "block"]),
        new RegExp(`${dateOf(midnight)} 11:00 \\(\\dh\\d+m left\\) +claude`),
      );
    },
  );

  scenario("sessions come dearest first, with their kind and project", async (world) => {
    writeClaude(world, "cheap", [response("old", { at: Date.now() - 40 * DAY }), response("a")]);
    writeClaude(world, "dear", [response("b"), response("c")]);

    const text = await world.output(["spend", "--refresh", "--by", "session"]);

    assertMentions(text, /dear +claude +\/work\/shop +~\$10\.00.*\ncheap \(from .*~\$5\.00/);
  });

  scenario("a worktree and a subfolder count to their project, also once they are gone", async (world) => {
    const project = repository(world);
    const worktree = world.scratch("elsewhere/shop");
    git(project, "worktree", "add", "-q", worktree);
    const namesake = world.scratch("other/shop");
    for (const [name, cwd] of Object.entries({ project, worktree, below: join(project, "src"), namesake })) {
      writeClaude(world, name, [response(name, { cwd })]);
    }
    const daemon = await world.serve();
    assert.deepEqual(await costsBy(daemon, "project"), [
      [project, 15],
      [namesake, 5],
    ]);

    rmSync(worktree, { recursive: true });
    writeClaude(
      world,
      "worktree",
      ["worktree", "more"].map((id) => response(id, { cwd: worktree })),
    );

    assert.deepEqual(await costsBy(daemon, "project"), [
      [project, 20],
      [namesake, 5],
    ]);
  });

  scenario("so does a workspace that was archived before its transcript was read", async (world) => {
    const stage = await openStage(world);
    const project = await stage.project();
    const { id, path } = await stage.workspace(project, { name: "fix" });
    await world.output(["workspaces", "archive", id]);
    await stage.workspaceReaches(id, "archived");

    writeClaude(world, "s", [response("a", { cwd: path })]);

    assert.deepEqual(await costsBy(stage.daemon, "project"), [[stage.cwd, 5]]);
  });
});
