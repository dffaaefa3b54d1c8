// The accounts and limits of Claude Code and Codex, from their own files.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { providerOf, showStatus, status, summary, tokenCount, writeRollout } from "./support/limits.mjs";
import { tryFeed } from "./support/sessions.mjs";
import { DAY, HOUR, jsonLines, lineWith, MINUTE } from "./support/text.mjs";

const SMALL_MODEL = { limit_id: "codex_small_model", limit_name: "Small" };
const SECRET = "sk-made-up-secret";

async function assertHasNoTimer(daemon, probe) {
  assert.equal((await daemon.reaches(probe, "idle")).nextStartAt, undefined);
}

subject("the limits of Codex", () => {
  scenario("they come with no hooks, with the plan, account, version and their age", async (world) => {
    const daemon = await world.serve();
    assert.equal(await providerOf(daemon, "codex", false), undefined);
    const reading = tokenCount(42.9, { ago: 8 * HOUR });
    writeRollout(world, "a", [tokenCount(30, { ago: 9 * HOUR }), reading]);
    // Whoever opened this would wait for ever.
    execFileSync("mkfifo", [join(world.env.HOME, ".codex/auth.json")]);

    const provider = await providerOf(daemon, "codex", false);

    assertHas(provider, { status: "ok", plan: "Pro", accountId: "account-1", version: "0.177.3" });
    assert.deepEqual(summary(provider), ["5h normal 42"]);
    assert.equal(provider.windows[0].observedAt, Date.parse(reading.timestamp));
    assertMentions(lineWith(await world.output(["providers"]), "5h  "), "42%", "8h00m ago");
    await assertHasNoTimer(daemon, "probe/codex/account");
  });

  scenario("one model's bucket is a window of its own, and never the account's", async (world) => {
    writeRollout(world, "a", [tokenCount(98, { ago: MINUTE }), tokenCount(0, SMALL_MODEL)]);
    const daemon = await world.serve();

    const provider = await providerOf(daemon, "codex");

    assert.deepEqual(summary(provider), ["5h normal 98", "Small 5h normal 0"]);
    assertMentions(lineWith(await world.output(["providers"]), "Small 5h  "), "0%");
    const [{ usage }] = (await daemon.get("/provider-usage")).providers;
    assert.equal(usage.windows.fiveHour.usedPercent, 98);
  });

  scenario("the same holds for a session that is known by its hooks alone", async (world) => {
    const lines = [tokenCount(98, { ago: MINUTE }), tokenCount(100, SMALL_MODEL)];
    const transcript_path = writeFile(world.scratch("rollout.jsonl"), jsonLines(lines));
    const daemon = await world.serve();

    await tryFeed(world, { session_id: "s1", hook_event_name: "Stop", transcript_path }, { source: "codex" });

    assert.deepEqual(summary(await providerOf(daemon, "codex")), ["5h normal 98", "Small 5h spent 100"]);
    assertHas((await daemon.get("/provider-usage")).providers[0].usage, { exhausted: false });
  });

  scenario("the account's reading is found behind many sessions that have none", async (world) => {
    writeRollout(world, "first", [tokenCount(98, { ago: HOUR })]);
    for (let count = 0; count < 20; count++) {
      writeRollout(world, count, [tokenCount(5, count % 2 ? SMALL_MODEL : { primary: null })]);
    }
    const provider = await providerOf(await world.serve(), "codex");
    assert.deepEqual(summary(provider), ["5h normal 98", "Small 5h normal 5"]);
  });

  scenario("the latest reading wins, even if it is lower or its file is older", async (world) => {
    const chatter = { timestamp: new Date().toISOString(), type: "event_msg", payload: { type: "other" } };
    writeRollout(world, "a", [tokenCount(80, { ago: HOUR }), chatter]);
    const daemon = await world.serve();
    assert.deepEqual(summary(await providerOf(daemon, "codex")), ["5h normal 80"]);

    writeRollout(world, "b", [tokenCount(40, { ago: MINUTE })]);

    assert.deepEqual(summary(await providerOf(daemon, "codex")), ["5h normal 40"]);
  });

  scenario("a reading from before the reset is unknown, also in an older release's form", async (world) => {
    const primary = { used_percent: 70, window_minutes: 300, resets_in_seconds: 3600 };
    const secondary = { used_percent: 30, window_minutes: 10_080, resets_in_seconds: 86_400 };
    writeRollout(world, "a", [tokenCount(0, { ago: 2 * HOUR, limit_id: undefined, primary, secondary })]);
    assert.deepEqual(summary(await providerOf(await world.serve(), "codex")), [
      "5h unknown -",
      "7d normal 30",
    ]);
  });

  scenario("another account's limits are left behind", async (world) => {
    writeRollout(world, "a", [tokenCount(98, { ago: HOUR }), tokenCount(50, { ago: HOUR, ...SMALL_MODEL })]);
    const daemon = await world.serve();
    await providerOf(daemon, "codex");

    writeRollout(world, "b", [tokenCount(7, { plan_type: "team" })], { creator_account_id: "account-2" });

    const provider = await providerOf(daemon, "codex");
    assertHas(provider, { plan: "Team", accountId: "account-2" });
    assert.deepEqual(summary(provider), ["5h normal 7"]);
  });

  scenario("a reset that is no time costs only itself", async (world) => {
    writeRollout(world, "a", [tokenCount(20, { resetsIn: 1e15 * DAY })]);
    const provider = await providerOf(await world.serve(), "codex");
    const [{ usedPercent, resetsAt }] = provider.windows;
    assert.deepEqual([usedPercent, resetsAt], [20, undefined]);
  });
});

subject("the account of Claude Code", () => {
  function logIn(folder, login) {
    const oauthAccount = { emailAddress: "me@example.com", organizationType: "claude_max", ...login };
    return writeFile(join(folder, ".claude.json"), JSON.stringify({ primaryApiKey: SECRET, oauthAccount }));
  }

  function serve(world) {
    const lines = [
      { type: "user", version: "2.1.300" },
      { type: "user", version: "2.1.358" },
      { type: "summary" },
    ];
    const folder = world.env.CLAUDE_CONFIG_DIR ?? join(world.env.HOME, ".claude");
    writeFile(join(folder, "projects/-shop/s1.jsonl"), jsonLines(lines));
    execFileSync("mkfifo", [join(folder, ".credentials.json")]);
    return world.serve();
  }

  scenario("it has a plan and a version, and says how to get the limits", async (world) => {
    logIn(world.env.HOME, { organizationRateLimitTier: "default_claude_max_20x" });
    const daemon = await serve(world);

    const provider = await providerOf(daemon, "claude", false);

    assertHas(provider, { status: "ok", plan: "Max 20x", accountId: "me@example.com", version: "2.1.358" });
    assertMentions(await world.output(["providers"]), "unknown", "hooks install claude --status-line");
    await world.output(["hooks", "install", "--status-line"]);
    assertMentions((await providerOf(daemon, "claude")).advice, "subscription");
    await showStatus(world, status());
    assert.equal((await providerOf(daemon, "claude")).advice, undefined);
  });

  scenario("CLAUDE_CONFIG_DIR says where it is, and a tier does not rename the plan", async (world) => {
    world.env.CLAUDE_CONFIG_DIR = world.scratch("elsewhere");
    const login = { organizationType: "claude_team", organizationRateLimitTier: "default_claude_max_5x" };
    logIn(world.env.CLAUDE_CONFIG_DIR, login);
    assertHas(await providerOf(await serve(world), "claude"), { plan: "Team" });
  });

  scenario("a file that cannot be read keeps the last facts, and is not quoted", async (world) => {
    const file = logIn(world.env.HOME);
    const daemon = await serve(world);
    await providerOf(daemon, "claude");

    writeFile(file, JSON.stringify({ oauthAccount: SECRET }));

    const provider = await providerOf(daemon, "claude");
    assertHas(provider, { status: "unavailable", plan: "Max" });
    assertMentions(provider.error, file);
    assertOmits(provider.error + (await world.output(["logs", "probe/claude/account"])), SECRET);
    await assertHasNoTimer(daemon, "probe/claude/account");
  });

  scenario("after a change of account, an open session's old limits do not come back", async (world) => {
    logIn(world.env.HOME);
    const daemon = await serve(world);
    await showStatus(world, status({ used: 80 }));
    assertMentions(summary(await providerOf(daemon, "claude"))[0], "80");

    logIn(world.env.HOME, { emailAddress: "work@example.com" });
    assert.deepEqual((await providerOf(daemon, "claude")).windows, []);
    await showStatus(world, status({ session: "s2", used: 30 }));

    assert.equal(summary(await providerOf(daemon, "claude"))[0], "5h normal 30");
  });
});
