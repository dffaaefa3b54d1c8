// The chart of spend and the meters of rate limits.

import assert from "node:assert/strict";
import { join } from "node:path";
import { addScriptbot, script } from "../bundles/support/bundles.mjs";
import { tokenCount, writeRollout } from "../bundles/support/limits.mjs";
import { DAY, HOUR } from "../bundles/support/text.mjs";
import { openStage } from "../sessions/support/stage.mjs";
import { response, writeClaude } from "../spend/support/transcripts.mjs";
import { assertMentions } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { eventually } from "../support/wait.mjs";
import { go, gone, inBrowser, press, sees, transcriptOf, visit } from "./support/browser.mjs";
import { skipSpendInterval, writeTurns } from "./support/spending.mjs";

inBrowser("usage", () => {
  visit(
    "spend is shown by day, model and project, and limits with their pace and reset",
    async (world, visitor) => {
      addScriptbot(world);
      await world.serve();
      const page = await visitor.open("usage", { fakeClock: true });
      await sees(page.getByRole("main"), "Nothing spent in 30 days");

      writeTurns(world, "a1", [{ daysAgo: 20, input: 400_000 }]);
      writeTurns(world, "b2", [{ input: 50_000 }]);
      writeTurns(world, "c3", [{ input: 25_000, model: "script-small", cwd: "/home/me/blog" }]);
      const scanned = page.waitForResponse("**/spend?refresh=true");
      await press(page, "Refresh");
      await scanned;
      await skipSpendInterval(page);
      const spend = page.getByRole("region", { name: "Spend" });
      await sees(spend, "$4.55", "475k tokens");
      await sees(
        page.getByRole("region", { name: "By model" }),
        /script-large.*\$4\.50.*script-small.*\$0\.05/s,
      );
      await sees(page.getByRole("region", { name: "By project" }), /shop.*\$4\.50.*blog.*\$0\.05/s);
      const heights = await spend
        .locator(".column i")
        .evaluateAll((bars) => bars.map((bar) => bar.style.height));
      assert.deepEqual(heights, ["100%", "12.5%", "1.25%"]);

      await spend.getByRole("group", { name: /Spend by day/ }).focus();
      await sees(spend.locator(".readout"), "$0.55", /script-small\s+\$0\.05/);
      await page.keyboard.press("ArrowLeft");
      await sees(spend.locator(".readout"), "$0.00");
      await press(page, "7 days");
      await sees(spend, "Last 7 days", "$0.55");

      const provider = page.getByRole("article", { name: "ScriptBot" });
      await sees(provider, /5 hours\s+75% used\s+[\d.]+× pace, runs out early\s+Resets in [45]h/);
    },
  );

  visit("a limit shows its age, and turns unknown at its reset", async (world, visitor) => {
    writeRollout(world, "a", [tokenCount(42, { ago: 3 * HOUR })]);
    await world.output(["hooks", "install", "claude"]);
    await world.serve();
    const page = await visitor.open("usage", { fakeClock: true });
    const codex = page.getByRole("article", { name: "Codex" });
    await sees(codex, "Pro", "42% used", "Read 3h ago");
    await sees(
      page.getByRole("article", { name: "Claude Code" }),
      "mainstay hooks install claude --status-line",
    );

    const askedAgain = page.waitForRequest("**/providers");
    await page.clock.fastForward(HOUR);
    await askedAgain;

    await sees(codex, "Use unknown", "Not read since its reset", "Read 4h ago");
    await gone(codex.getByText("% used"));
    await gone(codex.getByRole("meter"));
    assert.doesNotMatch(await codex.ariaSnapshot(), /meter|progressbar|\b0%/);
  });

  visit(
    "a probe that starts to fail, and a file that becomes invalid, show by themselves",
    async (world, visitor) => {
      const bundle = addScriptbot(world);
      writeTurns(world, "a1", [{ input: 50_000 }]);
      const daemon = await world.serve();
      const page = await visitor.open("usage", { fakeClock: true });
      const main = page.getByRole("main");
      const soonShows = (text) =>
        eventually(`the page to show ${text}`, async () => {
          await skipSpendInterval(page);
          return (await main.innerText()).includes(text);
        });
      await sees(main, "$0.50", "50% used");

      for (const probe of ["account", "spend"]) {
        writeFile(join(bundle, "probes", probe), script(`echo 'no ${probe} today' >&2; exit 1`), 0o755);
        if (probe === "spend") writeTurns(world, "b2", [{ input: 1 }]);
        await daemon.request("POST", `/supervisor/probe/scriptbot/${probe}/restart`);
        await soonShows(`no ${probe} today`);
      }
      world.write("config/mainstay.toml", "[prices");
      await soonShows("mainstay.toml");
      writeFile(join(bundle, "agent.toml"), "protocol = ");
      await soonShows("scriptbot/agent.toml");
    },
  );

  visit(
    "sums are marked as in the CLI, and two projects with one name are told apart",
    async (world, visitor) => {
      const unpriced = response("c", { cwd: "/home/me/shop", model: "own" });
      writeClaude(world, "first-session", [response("a", { cwd: "/work/shop", at: Date.now() - 3 * DAY })]);
      writeClaude(world, "second-session", [response("b", { cwd: "/home/me/shop" }), unpriced]);
      await world.serve();
      const page = await visitor.open("usage");
      await press(page, "7 days");

      const spend = page.getByRole("region", { name: "Spend" });
      await sees(spend, "Last 7 days", "~$10.00+", "list prices", "without own");
      assertMentions(await world.output(["spend", "--days", "7"]), "~$10.00+", /me\/shop +~\$5\.00\+/);
      assert.equal(await spend.locator(".column").count(), 7);
      await sees(
        page.getByRole("region", { name: "By project" }),
        /me\/shop.*~\$5\.00\+.*work\/shop.*~\$5\.00$/s,
      );
      await sees(page.getByRole("region", { name: "By model" }), /own.*Unknown/s);
      const breakdown = page.getByRole("region", { name: "Breakdown" });
      await sees(breakdown, "me/shop · claude · second-s");
      await press(page, "5 hours");
      await sees(breakdown, /claude · .* left/);
    },
  );

  visit("today is the daemon's, and counts a turn that ended under another view", async (world, visitor) => {
    // It is noon for the daemon, and another date for the browser.
    const hour = new Date().getUTCHours();
    world.env.TZ = `NOON${hour - 12}`;
    const timezoneId = hour < 11 ? "Etc/GMT+12" : "Etc/GMT-14";
    const stage = await openStage(world);
    const page = await visitor.open(undefined, { timezoneId });
    await sees(page.getByRole("main"), "0 tokens");
    await go(page, "sessions");
    await gone(page.getByText("Spent today"));

    writeTurns(world, "a1", [{ input: 50_000 }]);
    const chat = await stage.create();
    await go(page, `sessions/${chat.id}`);
    await chat.turn("@say Done.");
    await sees(transcriptOf(page), "Finished in");
    await go(page, "overview");

    await sees(page.getByRole("main"), /Spent today\s+\$0\.50/i);
  });
});
