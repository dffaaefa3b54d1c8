// 500 children and a transcript of 5,000 elements: the document stays small, and everything can be reached.
// Times are reported and never asserted.

import assert from "node:assert/strict";
import { openStage } from "../sessions/support/stage.mjs";
import { addPlugin, unrulyServer } from "../support/cast.mjs";
import { PROMPT_ONLY } from "../support/plugins.mjs";
import { eventually } from "../support/wait.mjs";
import {
  elementCount,
  go,
  gone,
  inBrowser,
  press,
  rowOf,
  sees,
  transcriptOf,
  visit,
} from "./support/browser.mjs";

const ELEMENTS_LIMIT = 4000;
const TURNS = 25;
/** With its prompt and its end, a turn of this many pairs of a thought and an answer has 202 elements. */
const PAIRS = 100;

/** Returns a function that reports an action's time, and the processor time of the page's thread, this test's looks included. */
async function stopwatch(page, t) {
  const tools = await page.context().newCDPSession(page);
  await tools.send("Performance.enable", { timeDomain: "threadTicks" });
  const read = async () => {
    const { metrics } = await tools.send("Performance.getMetrics");
    return [performance.now(), metrics.find(({ name }) => name === "TaskDuration").value * 1000];
  };
  return async (what, action) => {
    const before = await read();
    await action();
    const [wall, busy] = (await read()).map((ms, at) => Math.round(ms - before[at]));
    t.diagnostic(`${what}: ${wall} ms, of which ${busy} ms in the page`);
  };
}

async function assertSmall(page, t) {
  const count = await elementCount(page);
  t.diagnostic(`${count} elements in the document`);
  assert.ok(count < ELEMENTS_LIMIT, `${count} elements`);
}

inBrowser("at scale", () => {
  visit("500 children", async (world, visitor, t) => {
    const plugin = addPlugin(world, "a-real-one");
    for (let n = 0; n < 60; n++) world.preinstall(`prompt-${n}`, { manifest: PROMPT_ONLY });
    const { entry } = unrulyServer(world, "template");
    const names = Array.from({ length: 439 }, (_, n) => `server-${n}`);
    world.configureServers(Object.fromEntries(names.map((name) => [name, entry])));
    world.write("config/mainstay.toml", names.map((name) => `[servers.${name}]\nlazy = true\n`).join(""));
    const daemon = await world.serveWith(plugin);
    await eventually("500 children", async () => (await daemon.children()).length === 500);

    const [page, link] = [await visitor.tab(), await visitor.link()];
    const timed = await stopwatch(page, t);
    await timed("sign in and draw", async () => {
      await page.goto(link);
      await sees(page.locator(".figures"), "of 500 children");
    });
    await assertSmall(page, t);
    await timed("see a restart", async () => {
      await daemon.killChild(plugin.id);
      await sees(rowOf(page, plugin.id), /Running\s+Generation\s+2/);
    });
    await timed("filter", async () => {
      await page.getByLabel("Filter children").fill("server-99");
      await gone(rowOf(page, plugin.id));
    });
    await press(page, "Stop server-99");
    await sees(rowOf(page, "mcp/server-99"), "Stopped");

    await page.getByLabel("Filter children").fill("");
    await sees(rowOf(page, plugin.id), "Running");
    for (let shown = 100; shown < 500; ) {
      await page
        .getByRole("button", { name: /^Show \d+ more/ })
        .first()
        .click();
      shown = await eventually("more rows", async () => {
        const rows = await page.locator(".leaf").count();
        return rows > shown && rows;
      });
    }
    assert.equal(await page.locator(".leaf").count(), 500);
    await timed("see a restart with every row shown", async () => {
      await daemon.killChild(plugin.id);
      await sees(page.locator(`[aria-label="${plugin.id}"]`), /Running\s+Generation\s+3/);
    });
  });

  visit("a transcript of 5,000 elements", async (world, visitor, t) => {
    const chat = await (await openStage(world)).create();
    const page = await visitor.open(`sessions/${chat.id}`);
    const timed = await stopwatch(page, t);
    const transcript = transcriptOf(page);
    const lastLine = `Line ${TURNS * PAIRS - 1}.`;
    const numbers = async () =>
      (await page.locator(".entry-agent_text").allTextContents()).map((text) => Number(text.match(/\d+/)[0]));
    await sees(transcript, "Nothing has been said");
    await timed("stream them all", async () => {
      for (let turn = 0; turn < TURNS; turn++) {
        const lines = Array.from({ length: PAIRS }, (_, n) => `@think Hm.\n@say Line ${turn * PAIRS + n}.`);
        await chat.turn(lines, { displayText: `Turn ${turn}` });
      }
      await sees(page.locator(".entry-agent_text").last(), lastLine);
    });
    await assertSmall(page, t);

    await go(page, "sessions");
    await gone(transcript);
    await timed("open it", async () => {
      await go(page, `sessions/${chat.id}`);
      await sees(page.locator(".entry-agent_text").last(), lastLine);
    });

    // Scrolling to the top of the window slides it, and at last fetches the older turns.
    const seen = new Set(await numbers());
    await timed("scroll back to the start", async () => {
      while (!seen.has(0)) {
        const [first] = await numbers();
        await transcript.evaluate((pane) => pane.scrollTo(0, 0));
        const shown = await eventually("earlier lines", async () => {
          const now = await numbers();
          return now[0] < first && now;
        });
        for (const number of shown) seen.add(number);
      }
    });
    assert.equal(seen.size, TURNS * PAIRS);
    await assertSmall(page, t);

    const before = await numbers();
    await chat.turn("@title Moved on\n@say Line 9999.");
    await sees(page.locator(".chat-head"), "Moved on", "Done");
    assert.deepEqual(await numbers(), before);
    await timed("jump to the end", async () => {
      await press(page, "Jump to latest");
      await sees(page.locator(".entry-agent_text").last(), "Line 9999.");
    });
  });
});
