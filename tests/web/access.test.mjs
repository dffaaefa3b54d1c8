// Every view, with a day's worth of work in it: for assistive software, and on a phone with large text.
//
// With MAINSTAY_SCREENSHOTS set to a folder, each view is also saved there as a picture.

import assert from "node:assert/strict";
import { join } from "node:path";
import { seriousFindings } from "./support/axe.mjs";
import { drawn, go, gone, inBrowser, PHONE, sees, visit } from "./support/browser.mjs";
import { openDay } from "./support/day.mjs";

const PICTURES = process.env.MAINSTAY_SCREENSHOTS;

/** The texts that lie on another, reach past the window's edge or have a few letters a line. Clipped ones do not count. */
function misplacedTexts() {
  const clip = (box, element) => {
    if (!element) return box;
    const style = getComputedStyle(element);
    const edges = element.getBoundingClientRect();
    if (style.overflowX === "visible") return clip(box, element.parentElement);
    const [left, top] = ["left", "top"].map((side) => Math.max(box[side], edges[side]));
    // Only an ellipsis tells the reader that the rest of a line is missing.
    const right =
      style.textOverflow === "ellipsis" ||
      (style.overflowX === "auto" && !element.matches(".page")) ||
      edges.width <= 1
        ? Math.min(box.right, edges.right)
        : box.right;
    return clip({ left, top, right, bottom: Math.min(box.bottom, edges.bottom) }, element.parentElement);
  };
  const texts = [];
  const squeezed = [];
  const walker = document.createTreeWalker(document.querySelector("#root"), NodeFilter.SHOW_TEXT);
  // On a phone, a panel covers its page.
  const covered = document.querySelector("main:has(.panel) .page");
  while (walker.nextNode()) {
    const { currentNode: node } = walker;
    const element = node.parentElement;
    if (
      !node.data.trim() ||
      covered?.contains(node) ||
      !element.checkVisibility({ visibilityProperty: true })
    )
      continue;
    const range = new Range();
    range.selectNode(node);
    const lines = range.getClientRects().length;
    if (lines > 4 && lines > node.data.length / 3) squeezed.push(`${JSON.stringify(node.data)} is squeezed`);
    for (const { left, right, top, height } of range.getClientRects()) {
      // The box of a line is taller than its letters.
      const box = clip({ left, right, top: top + height / 5, bottom: top + height * 0.8 }, element);
      if (box.right - box.left > 1 && box.bottom - box.top > 1) texts.push({ ...box, node });
    }
  }
  const meet = (a, b) =>
    a.node !== b.node && a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom && b.top < a.bottom;
  const name = ({ node }) => JSON.stringify(node.data.slice(0, 30));
  const misplaced = texts.flatMap((text, index) => [
    ...(text.right > innerWidth + 1 ? [`${name(text)} is past the edge`] : []),
    ...texts
      .slice(0, index)
      .flatMap((other) => (meet(text, other) ? `${name(text)} is on ${name(other)}` : [])),
  ]);
  return [...squeezed, ...misplaced];
}

/** Runs `inspect` on each view, and returns all that it found. */
async function tour(page, views, label, inspect) {
  const found = [];
  for (const [name, address, text] of views) {
    await go(page, address);
    await sees(page.getByRole("main"), text);
    await gone(page.locator(".loading"));
    await drawn(page);
    if (PICTURES) await page.screenshot({ path: join(PICTURES, `${name}-${label}.png`) });
    found.push(...(await inspect(page)).map((finding) => `${name}, ${label}: ${finding}`));
  }
  return found;
}

inBrowser("every view", () => {
  visit(
    "axe finds nothing serious in either theme, and no labels overlap on a phone",
    async (world, visitor) => {
      const { views } = await openDay(world);
      const found = [];
      for (const colorScheme of ["light", "dark"]) {
        const page = await visitor.open(undefined, { colorScheme, reducedMotion: "reduce" });
        found.push(...(await tour(page, views, colorScheme, seriousFindings)));
        await page.close();
      }

      // A tall window, so that what would have to be scrolled to is looked at too.
      const phone = await visitor.open(undefined, { ...PHONE, viewport: { width: 360, height: 2400 } });
      const overlaps = (page) => page.evaluate(misplacedTexts);
      found.push(
        ...(await tour(phone, views, "phone", async (page) => [
          ...(await overlaps(page)),
          ...(await seriousFindings(page)),
        ])),
      );
      // The browser's own setting, which media queries in `em` follow too.
      const browser = await phone.context().newCDPSession(phone);
      await browser.send("Page.setFontSizes", { fontSizes: { standard: 32, fixed: 26 } });
      found.push(...(await tour(phone, views, "large", overlaps)));
      assert.ok(found.length === 0, found.join("\n"));
    },
  );
});
