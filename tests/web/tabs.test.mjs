// Many tabs of one browser.

import { addServer } from "../support/cast.mjs";
import { inBrowser, press, sees, visit } from "./support/browser.mjs";

/** More than the six connections that a browser opens to one port. */
const TABS = 7;

inBrowser("tabs", () => {
  visit("each follow a log of their own, and actions still go through", async (world, visitor) => {
    const servers = Array.from({ length: TABS }, (_, at) => addServer(world, `lab${at}`));
    const daemon = await world.serveWith(...servers);
    const first = await visitor.open("calls");
    const pages = [];
    for (const { id } of servers) {
      const page = await visitor.tabBeside(first);
      await page.goto(`${daemon.info.endpoint}/#/overview/${encodeURIComponent(id)}`);
      await sees(page.getByRole("log"), /Generation 1/i);
      pages.push(page);
    }
    for (const page of [pages.at(-1), pages[0]]) {
      await press(page.getByRole("complementary"), "Restart");
      await sees(page.getByRole("log"), /Generation 2/i);
    }
    await daemon.call("mcp__lab3__echo", { text: "Ahoy" });
    await sees(first.getByRole("region", { name: "Calls" }), "lab3");
  });
});
