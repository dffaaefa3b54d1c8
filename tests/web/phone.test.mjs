// Pairing with a phone from the overview.

import assert from "node:assert/strict";
import { startRelay } from "../happy/support/paired.mjs";
import { scanModules } from "../happy/support/scanner.mjs";
import { gone, inBrowser, PHONE, press, sees, visit } from "./support/browser.mjs";

/** Runs in the page. Says of each module whether the drawing covers its middle. */
function modulesOf(svg) {
  const middles = Array.from({ length: svg.viewBox.baseVal.width }, (_, at) => at + 0.5);
  const path = svg.querySelector("path");
  return middles.map((y) => middles.map((x) => path.isPointInFill(new DOMPoint(x, y))));
}

inBrowser("the phone's card", () => {
  visit("shows a code that pairs, follows the connection, and unpairs", async (world, visitor) => {
    const { relay, phone } = await startRelay(world);
    const daemon = await world.serve();
    const page = await visitor.open("overview", PHONE);
    const card = page.getByRole("region", { name: "Phone" });
    const code = card.getByRole("img", { name: "Pairing code" });
    await sees(card, "Not paired");
    assert.deepEqual(relay.heard, []);

    await press(card, "Pair");
    await press(card, "Cancel");
    await gone(code);
    await press(card, "Pair");
    await sees(card, "last 7 days", relay.url);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    await phone.scan(scanModules(await code.evaluate(modulesOf)));

    await sees(card, "Connected", "0 sessions");
    await gone(code);
    relay.interfere = () => 503;
    relay.cut();
    await sees(card, "Offline", "503");

    await press(card, "Unpair");
    await press(card, "Forget the keys");
    await sees(card, "Not paired");
    assert.equal((await daemon.get("/happy")).state, "unpaired");
  });
});
