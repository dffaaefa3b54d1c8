// An agent in a terminal, as the page follows it: silent, ended, and with subagents.

import { addBundle } from "../bundles/support/bundles.mjs";
import { envelope, post, spoolAt } from "../bundles/support/sessions.mjs";
import { MINUTE } from "../bundles/support/text.mjs";
import { openStage } from "../sessions/support/stage.mjs";
import { go, inBrowser, sees, transcriptOf, visit } from "./support/browser.mjs";

/** Opens the page on a session whose turn began at the time `at`. */
async function watch(world, visitor, at) {
  addBundle(world);
  const { daemon, cwd } = await openStage(world);
  const page = await visitor.open("sessions");
  await spoolAt(world, at(), envelope("turn_start", { cwd, prompt: "Deploy it" }));
  await page.locator("a.session").click();
  await sees(transcriptOf(page), "Deploy it");
  const reads = async (label) => {
    await sees(page.locator("a.session"), label);
    await sees(page.locator(".chat-head").getByRole("status"), label);
  };
  return { daemon, page, reads };
}

inBrowser("an observed session", () => {
  visit("an open page sees it go stale, stir, end and come back", async (world, visitor) => {
    // It is stale after ten minutes, so no event but the daemon's own timer makes it so.
    const { daemon, page, reads } = await watch(world, visitor, () => Date.now() - 10 * MINUTE + 2000);
    await reads("Stale");
    await sees(transcriptOf(page), "No sign of life");

    await post(daemon, envelope("tool_use", { tool_name: "write" }));
    await reads("Working");

    await post(daemon, envelope("turn_end"), envelope("session_end"));
    await reads(/Ended$/m);
    await sees(page.locator(".chat-foot"), "This agent has ended.");

    await post(daemon, envelope("turn_start", { prompt: "Again" }));
    await reads("Working");

    await post(daemon, envelope("session_end"));
    await reads("Ended in failure");
  });

  visit("its subagents are below its transcript and under it in the timeline", async (world, visitor) => {
    const { daemon, page } = await watch(world, visitor, Date.now);
    const subagents = page.locator("details.plan");

    await post(daemon, ...["scout", "mason"].map((agent_id) => envelope("subagent_start", { agent_id })));
    await sees(subagents, "2 recent subagents", "2 at work");
    await post(daemon, envelope("subagent_end", { agent_id: "scout" }));
    await sees(subagents, "1 at work");

    await subagents.locator("summary").click();
    await subagents.getByRole("link", { name: "scout" }).click();
    await sees(page.locator(".chat-head"), "scout", "Done", "Parent");
    await go(page, "timeline");
    await sees(page.locator(".lane-name.nested"), "scout", "mason");
  });
});
