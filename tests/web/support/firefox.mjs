// Firefox as its distribution builds it, driven over WebDriver BiDi. Playwright drives only its own build.

import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import puppeteer from "puppeteer-core";
import { scenario } from "../../support/scenario.mjs";
import { DEADLINE_MS, eventually } from "../../support/wait.mjs";
import { findProgram } from "./browser.mjs";

const PROGRAM = process.env.MAINSTAY_FIREFOX || findProgram("firefox-esr") || findProgram("firefox");

/** What the tests do in a tab. An element is named by a selector, and by a text that it has in it. */
class Tab {
  constructor(page) {
    this.page = page;
  }

  go(view) {
    return this.page.evaluate((hash) => location.assign(hash), `#/${view}`);
  }

  sees(selector, ...texts) {
    return eventually(`${selector} to show ${texts.join(", ")}`, async () => {
      const shown = await this.page.$$eval(selector, (all) =>
        all.map(({ textContent }) => textContent).join("\n"),
      );
      assert.ok(shown !== "" && texts.every((text) => shown.includes(text)), shown.slice(0, 2000));
      return true;
    });
  }

  /** Waits until it would take a press. */
  async click(selector, text = "") {
    const find = (wanted, part) =>
      [...document.querySelectorAll(wanted)].find((element) => {
        if (!(element.ariaLabel ?? element.textContent).includes(part)) return false;
        element.scrollIntoView({ block: "nearest" });
        return element.ariaDisabled !== "true";
      });
    await (await this.page.waitForFunction(find, { polling: 50 }, selector, text)).click();
  }

  async type(selector, text) {
    await (await this.page.waitForSelector(selector)).type(text);
  }
}

/** A `scenario` whose body also gets a function that signs a tab in. The page must throw nothing meanwhile. */
export function inFirefox(name, body) {
  const skip = !PROGRAM && !process.env.CI && "there is no Firefox on PATH";
  const run = async (world) => {
    assert.ok(PROGRAM, "There is no Firefox on PATH, and under CI the browser tests are not skipped.");
    const home = world.scratch("firefox");
    mkdirSync(home, { recursive: true });
    const env = { PATH: process.env.PATH, HOME: home };
    const browser = await puppeteer.launch({
      browser: "firefox",
      executablePath: PROGRAM,
      env,
      timeout: 4 * DEADLINE_MS,
    });
    const faults = [];
    try {
      await body(world, async () => {
        const page = await browser.newPage();
        page.setDefaultTimeout(DEADLINE_MS);
        page.on("pageerror", (error) => faults.push(error.stack));
        await page.setViewport({ width: 1360, height: 860 });
        await page.goto((await world.output(["open", "--print"])).trim());
        const tab = new Tab(page);
        await tab.sees("#root", "Live");
        return tab;
      });
    } finally {
      await browser.close();
    }
    assert.deepEqual(faults, []);
  };
  scenario(name, run, { skip });
}
