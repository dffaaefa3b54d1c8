// Reviews on the page, and the pointer and the clock that decide whether their buttons take a press.

import assert from "node:assert/strict";
import { eventually } from "../../support/wait.mjs";
import { drawn } from "./browser.mjs";

export function reviewOf(page, text) {
  return page.getByRole("region", { name: "Permission needed" }).filter({ hasText: text });
}

export function buttonOf(card, name) {
  return card.getByRole("button", { name, exact: true });
}

export function armed(button) {
  return eventually(`${button} to be armed`, () => button.isEnabled());
}

/** The middle of an element, as the arguments of `page.mouse`. */
export async function middleOf(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return [x + width / 2, y + height / 2];
}

/**
 * Stops the page's `performance.now()` until `resume()`, so that whatever happens meanwhile has only just happened,
 * however slow the machine is. Playwright's own clock would stop the drawing as well.
 */
export async function stopClock(page) {
  await page.evaluate(() => {
    const stoppedAt = performance.now();
    performance.now = () => stoppedAt;
  });
  return { resume: () => page.evaluate(() => delete performance.now) };
}

/** The page marks a card that is answered as soon as it draws, and then removes it. */
export async function assertUnanswered(card) {
  await drawn(card.page());
  assert.equal(await card.count(), 1, `${card} was answered`);
  assert.equal(await card.page().locator("[aria-busy]").locator(card).count(), 0, `${card} was answered`);
}

/** Clicks where the button is, as someone does who aimed at something else, and asserts that nothing came of it. */
export async function assertTakesNoClick(card, name) {
  const button = buttonOf(card, name);
  await card.page().mouse.click(...(await middleOf(button)));
  await assertUnanswered(card);
  assert.equal(await button.getAttribute("aria-disabled"), "true");
}
