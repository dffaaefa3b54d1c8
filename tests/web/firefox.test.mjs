// The page's main paths in Firefox. Every other test here drives Chromium.

import assert from "node:assert/strict";
import { join } from "node:path";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { openDay } from "./support/day.mjs";
import { inFirefox } from "./support/firefox.mjs";
import { BIG } from "./support/schemas.mjs";

const PICTURES = process.env.MAINSTAY_SCREENSHOTS;

subject("Firefox", () => {
  inFirefox("every view opens, and the main things can be done", async (world, signIn) => {
    const { stage, views } = await openDay(world);
    const { daemon } = stage;
    const tab = await signIn();
    const open = (wanted) => tab.go(views.find(([name]) => name === wanted)[1]);
    for (const [name, address, text] of views) {
      await tab.go(address);
      await tab.sees("main", text);
      if (PICTURES) await tab.page.screenshot({ path: join(PICTURES, `${name}-firefox.png`) });
    }

    // The last view is an application.
    await eventually("the application to show a reading", async () => {
      const frame = await (await tab.page.$("iframe")).contentFrame();
      return (await frame.evaluate(() => document.body.textContent)).includes("Make Believe");
    });

    await tab.go("overview/mcp%2Fmemory");
    await tab.sees(".log", "Generation 1");
    await tab.click(".panel button", "Restart");
    await tab.sees(".log", "Generation 2");

    await open("session");
    await tab.type("[aria-label=Message]", "@stream 3\n");
    await tab.sees("[aria-label=Transcript]", "1 2 3");

    await open("review");
    await tab.click(".question button", "Deny");
    await tab.sees("[aria-label=Transcript]", "Denied", "Finished in");

    await open("form");
    await tab.click(".choice", "Asia");
    await tab.click(".question button", "Send answer");
    await tab.sees("[aria-label=Transcript]", "Finished in");
    const { session } = await daemon.get(`/${views.find(([name]) => name === "form")[1]}`);
    assert.deepEqual(session.inboxItems[0].answers, { replicas: ["3"], region: ["Asia"], notify: ["Yes"] });

    await tab.go("tools/mcp__shop__look_up");
    await tab.type(".panel [type=number]", BIG);
    await tab.click(".panel button", "Run tool");
    await tab.sees(".result", "Succeeded", `{"id":${BIG}}`, `"id": ${BIG}`);

    await open("tools");
    await tab.click("button", "Trust this server");
    await tab.sees("article[aria-label=drafts]", "Trusted in this folder", "surroundings");

    await open("timeline");
    await tab.click("button", "Zoom in");
    await tab.click("button", "Earlier");
    await eventually("the axis to leave the present", () =>
      tab.page.$eval(".zoom p", ({ textContent }) => !textContent.endsWith("now")),
    );
  });
});
