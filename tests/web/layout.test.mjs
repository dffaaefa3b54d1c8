// The page by keyboard, at phone width and in both themes.

import assert from "node:assert/strict";
import { openStage } from "../sessions/support/stage.mjs";
import { addPlugin, addServer } from "../support/cast.mjs";
import { eventually } from "../support/wait.mjs";
import { go, gone, inBrowser, PHONE, press, rowOf, sees, visit } from "./support/browser.mjs";
import { skipSpendInterval, writeTurns } from "./support/spending.mjs";

const LONG = "Supercalifragilistic".repeat(12);

function hasFocus(locator) {
  return eventually(`${locator} to have the focus`, () =>
    locator.evaluate((element) => element === document.activeElement),
  );
}

/** The elements that reach past the right edge of the window, unless something above them cuts them off. */
function overflowing() {
  const isCut = (element) =>
    element && (getComputedStyle(element).overflowX === "hidden" || isCut(element.parentElement));
  return [...document.querySelectorAll("body *")]
    .filter(
      (element) => element.getBoundingClientRect().right > innerWidth + 1 && !isCut(element.parentElement),
    )
    .map((element) => element.outerHTML.slice(0, 100));
}

inBrowser("the layout", () => {
  visit("a child is found, opened, stopped and closed by keyboard alone", async (world, visitor) => {
    const daemon = await world.serveWith(
      addServer(world, "alpha"),
      addServer(world, "beta-1"),
      addServer(world, "beta-2"),
    );
    const page = await visitor.open();
    const keys = async (...names) => {
      for (const name of names) await page.keyboard.press(name);
    };
    await sees(rowOf(page, "mcp/alpha"), "Running");
    await keys("/");
    await page.keyboard.type("beta");
    await gone(rowOf(page, "mcp/alpha"));
    await keys("Tab", "Tab", "ArrowDown");
    const link = rowOf(page, "mcp/beta-2").getByRole("link");
    await hasFocus(link);

    await keys("Enter");
    await hasFocus(page.getByRole("complementary", { name: "beta-2" }));
    await keys("Tab", "Tab", "Tab", "Enter");
    await daemon.reaches("mcp/beta-2", "stopped");
    await hasFocus(page.getByRole("complementary").getByRole("button", { name: "Start", exact: true }));
    await keys("Escape");
    await gone(page.getByRole("complementary"));
    await hasFocus(link);
  });

  visit("at phone width every view fits, long words included", async (world, visitor) => {
    const plugin = addPlugin(world, "sample");
    const broken = addServer(world, "a-server-with-a-name-that-goes-on-and-on-and-on", ["crash-at-start"]);
    writeTurns(world, "a1", [{ input: 50_000, model: LONG.slice(0, 60), cwd: `/${LONG}` }]);
    const stage = await openStage(world);
    await stage.daemon.reaches(broken.id, "failed");
    await stage.daemon.call(plugin.tool("fail"), { text: LONG });
    const chat = await stage.create();
    await chat.send([`@title ${LONG}`, `@say ${LONG}`, `@use execute ${LONG}`, `@ask ${LONG} | ${LONG}`]);
    await chat.question();
    const page = await visitor.open(undefined, PHONE);
    for (const [view, text] of [
      ["overview", "Needs attention"],
      [`overview/${encodeURIComponent(broken.id)}`, "Generation 6"],
      ["sessions", "Needs you"],
      [`sessions/${chat.id}`, "Send answer"],
      ["sessions/~new", "Start session"],
      ["timeline", "Ended in failure"],
      ["tools", "surroundings"],
      [`tools/${plugin.tool("echo")}`, "Run tool"],
      ["calls", "Latency and errors"],
      [`calls/${(await stage.daemon.get("/calls")).calls[0].id}`, "Arguments"],
      ["usage", "By model"],
      ["apps", "No applications"],
    ]) {
      await go(page, view);
      await sees(page.getByRole("main"), text);
      assert.deepEqual(await page.evaluate(overflowing), [], view);
    }
  });

  visit("at phone width the timeline's labels fit, however long a turn has run", async (world, visitor) => {
    const chat = await (await openStage(world)).create();
    await chat.send(["@ask Which? | This"]);
    await chat.question();
    const page = await visitor.open(undefined, PHONE);
    const began = Date.now();
    for (let seconds = 10; seconds <= 30; seconds++) {
      await page.clock.setFixedTime(began + seconds * 1000);
      await go(page, "apps");
      await sees(page.getByRole("main"), "No applications");
      await go(page, "timeline");
      await sees(page.locator(".tick"), /\d:\d\d/);
      assert.deepEqual(await page.evaluate(overflowing), [], `after ${seconds} s`);
    }
  });

  visit("the theme follows the system until one is chosen, which is remembered", async (world, visitor) => {
    await world.serve();
    const page = await visitor.open(undefined, { colorScheme: "dark" });
    const isDark = () =>
      page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]) < 128);
    assert.equal(await isDark(), true);
    await press(page, "Use the light theme");
    await page.reload();
    await sees(page.getByRole("main"), "Nothing is supervised yet");
    assert.equal(await isDark(), false);
  });

  visit("a view says so when it could not be brought up to date", async (world, visitor) => {
    await openStage(world);
    const page = await visitor.open(undefined, { fakeClock: true });
    const main = page.getByRole("main");
    for (const [view, text, route] of [
      ["overview", "0 tokens", "**/spend?*"],
      ["usage", "Nothing spent", "**/spend?*"],
      ["tools", "No plugins", "**/skills"],
      ["timeline", "Nothing ran", "**/workflows"],
      ["sessions/~new", "Start session", "**/agent-kinds"],
    ]) {
      await go(page, view);
      await sees(main, text);
      await page.route(route, (request) => request.abort());
      await page.evaluate(() => dispatchEvent(new Event("focus")));
      if (route.includes("/spend")) await skipSpendInterval(page);
      await sees(main, "The daemon did not answer.");
      await page.unroute(route);
    }
  });
});
