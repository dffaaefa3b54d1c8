// Chromium, driven against a world's daemon. Every visit also checks that the page threw nothing, broke none of
// its own policy and asked no other host for anything.

import assert from "node:assert/strict";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { scenario, subject } from "../../support/scenario.mjs";
import { DEADLINE_MS, eventually } from "../../support/wait.mjs";

export function findProgram(name) {
  return process.env.PATH.split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
}

const PROGRAM = process.env.MAINSTAY_BROWSER || findProgram("chromium");

export const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true };

/** Would run a script and add an element, if it were ever taken for markup. */
export const MARKUP = `<img class="injected" src="x" onerror="window.injected = true"><b class="injected">bold</b>`;

let launched;

async function launch() {
  assert.ok(PROGRAM, "There is no chromium on PATH, and under CI the browser tests are not skipped.");
  const home = mkdtempSync(join(tmpdir(), "mainstay-browser-"));
  const env = { PATH: process.env.PATH, HOME: home };
  const args = ["--disable-gpu", "--disable-quic"];
  return { home, browser: await chromium.launch({ executablePath: PROGRAM, env, args }) };
}

export async function closeBrowser() {
  const { browser, home } = (await launched?.catch(() => undefined)) ?? {};
  launched = undefined;
  await browser?.close();
  if (home) rmSync(home, { recursive: true, force: true, maxRetries: 5 });
}

/** A `subject` whose tests share one browser, and run one at a time. */
export function inBrowser(name, body) {
  const tests = () => {
    after(closeBrowser);
    body();
  };
  subject(name, tests, { concurrency: 1 });
}

/** A `scenario` whose body also gets a `Visitor`. */
export function visit(name, body, options = {}) {
  const skip = (!PROGRAM && !process.env.CI && "there is no chromium on PATH") || options.skip;
  const run = async (world, t) => {
    const visitor = new Visitor(world);
    try {
      await body(world, visitor, t);
    } finally {
      for (const fault of new Set(visitor.faults)) t.diagnostic(fault);
    }
    assert.deepEqual(visitor.faults, []);
  };
  scenario(name, run, { skip });
}

export class Visitor {
  faults = [];
  /** The address of every request that a page has made. */
  requests = [];
  #world;

  constructor(world) {
    this.#world = world;
  }

  /** A new sign-in link. */
  async link() {
    return (await this.#world.output(["open", "--print"])).trim();
  }

  /** An empty tab of a new browser profile. */
  async tab(options) {
    launched ??= launch();
    const { browser } = await launched;
    const context = await browser.newContext({
      viewport: { width: 1360, height: 860 },
      locale: "en-US",
      ...options,
    });
    this.#world.onClose(() => context.close());
    context.setDefaultTimeout(DEADLINE_MS);
    return this.#watched(await context.newPage());
  }

  /** An empty tab of the same browser profile. */
  async tabBeside(page) {
    return this.#watched(await page.context().newPage());
  }

  async #watched(page) {
    page.on("pageerror", (error) => this.faults.push(error.stack));
    page.on("request", (request) => {
      if (request.frame() !== page.mainFrame()) return;
      this.requests.push(request.url());
      if (!/^(blob:|data:|file:|http:\/\/127\.0\.0\.1:)/.test(request.url())) this.faults.push(request.url());
    });
    await page.exposeFunction("reportViolation", (text) => this.faults.push(text));
    await page.addInitScript(() => {
      if (window !== window.top) return;
      addEventListener("securitypolicyviolation", ({ violatedDirective, sourceFile }) => {
        window.reportViolation(`${violatedDirective} in ${sourceFile}`);
      });
    });
    return page;
  }

  /** Signs a new tab in, and goes to a view such as `tools` or `sessions/<id>`. A fake clock runs, and can be advanced. */
  async open(view, { fakeClock = false, ...options } = {}) {
    const page = await this.tab(options);
    if (fakeClock) await page.clock.install();
    await page.goto(await this.link());
    await sees(page.getByRole("banner"), "Live");
    if (view) await go(page, view);
    return page;
  }
}

export function go(page, view) {
  return page.evaluate((hash) => location.assign(hash), `#/${view}`);
}

/** Waits until what the locator finds shows every one of the texts. */
export async function sees(locator, ...texts) {
  await eventually(`${locator} to show ${texts.join(", ")}`, async () => {
    const shown = (await locator.allInnerTexts()).join("\n");
    const isThere = (text) => (text instanceof RegExp ? text.test(shown) : shown.includes(text));
    assert.ok(shown !== "" && texts.every(isThere), shown.slice(0, 2000));
    return true;
  });
}

export function gone(locator) {
  return eventually(`${locator} to go`, async () => (await locator.count()) === 0);
}

export function press(within, name) {
  return within.getByRole("button", { name, exact: true }).click();
}

/** Chooses from a menu such as Permissions or Model. */
export async function pick(page, label, name) {
  await page.getByRole("button", { name: new RegExp(`^${label}: `) }).click();
  await page.getByRole("menuitemradio", { name }).first().click();
}

export function holds(field, text) {
  return eventually(`${field} to hold its text`, async () => {
    assert.equal(await field.inputValue(), text);
    return true;
  });
}

export async function write(page, text) {
  await page.getByLabel("Message").fill(text);
  await page.keyboard.press("Enter");
}

/** Keeps the page's requests to an address from the daemon until `release()`. */
export async function hold(page, address) {
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  await page.route(address, (route) => released.then(() => route.continue()));
  return { release };
}

/** Waits until the page has drawn whatever was due. */
export function drawn(page) {
  return page.evaluate(() => new Promise(requestAnimationFrame));
}

/** The row of a child in the supervision tree. */
export function rowOf(page, id) {
  return page.getByRole("group", { name: id, exact: true });
}

export function transcriptOf(page) {
  return page.getByRole("log", { name: "Transcript" });
}

export function elementCount(page) {
  return page.evaluate(() => document.querySelectorAll("*").length);
}

/** Asserts that `MARKUP` has made no element and run no script. */
export async function assertInert(page) {
  assert.equal(await page.locator(".injected").count(), 0);
  assert.equal(await page.evaluate(() => window.injected), undefined);
}
