// The user is told of a limit that is nearly used: once for each window and period.

import assert from "node:assert/strict";
import { providerOf, showStatus, status, tokenCount, writeRollout } from "../bundles/support/limits.mjs";
import { HOUR, MINUTE } from "../bundles/support/text.mjs";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { readJsonLines, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { Desktop } from "./support/desktop.mjs";

subject("a limit that is nearly used", () => {
  scenario("it is told of once a period, also across a restart", async (world) => {
    const desktop = await Desktop.open(world);
    let daemon = await world.serve();
    async function report(fields) {
      await showStatus(world, status(fields));
      assert.equal((await providerOf(daemon, "claude")).windows[0].usedPercent, fields.used);
    }

    await report({ used: 89 });
    await report({ used: 91 });
    assertMentions((await desktop.shows(/91%/)).text, /resets in 5\dm/);
    await report({ used: 95, session: "s2" });
    await daemon.kill("SIGKILL");
    daemon = await world.serve();
    await report({ used: 100 });
    await report({ used: 92, resetsIn: 5 * HOUR, session: "s3" });

    await desktop.shows(/92%/);
    assert.deepEqual(
      desktop.titles,
      [91, 92].map((used) => `Claude Code has used ${used}% of its 5h limit`),
    );
  });

  scenario("each window counts by itself, and one that has reset is no news", async (world) => {
    const told = writeFile(world.scratch("told"), "");
    world.write(
      "config/mainstay.toml",
      `notify_command = "cat >> ${told}"\nnotifications.command = ["limit"]`,
    );
    const secondary = { used_percent: 97, window_minutes: 10_080, resets_in_seconds: 86_400 };
    const small = tokenCount(94, { limit_id: "codex_small", limit_name: "Small" });
    writeRollout(world, "a", [tokenCount(99, { ago: HOUR, resetsIn: -MINUTE, secondary }), small]);

    await world.serve();

    await eventually("two notices", () => readJsonLines(told).length >= 2);
    const notices = readJsonLines(told).sort((left, right) => right.usedPercentage - left.usedPercentage);
    assert.deepEqual(
      notices.map(({ window }) => window),
      ["7d", "Small 5h"],
    );
    const resetsAt = small.payload.rate_limits.primary.resets_at * 1000;
    assertHas(notices[1], { kind: "codex", usedPercentage: 94, resetsAt });
  });
});
