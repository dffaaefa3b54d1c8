// Subagents and workflows: on the timeline, in the tree, and beside the session that started them.

import assert from "node:assert/strict";
import { addBundle } from "../bundles/support/bundles.mjs";
import { envelope, spoolAt } from "../bundles/support/sessions.mjs";
import { HOUR } from "../bundles/support/text.mjs";
import { call, openStage } from "../sessions/support/stage.mjs";
import { eventually } from "../support/wait.mjs";
import {
  assertInert,
  go,
  gone,
  inBrowser,
  MARKUP,
  press,
  rowOf,
  sees,
  transcriptOf,
  visit,
} from "./support/browser.mjs";
import { AGENT, runWorkflow, writeWorkflow } from "./support/workflows.mjs";

const laneOf = (page, name) => page.locator(".lanes").getByRole("group", { name, exact: true });

/** Waits until the axis says this of its range. */
function shows(page, text) {
  return sees(page.locator(".zoom p"), text);
}

/** Waits until the lanes are these, each as its label and its depth. */
function hasLanes(page, ...expected) {
  const describe = (all) => all.map((lane) => `${lane.ariaLabel} ${lane.style.getPropertyValue("--depth")}`);
  return eventually("the lanes", async () => {
    assert.deepEqual(await page.locator(".lane[role]").evaluateAll(describe), expected);
    return true;
  });
}

inBrowser("subagents and workflows", () => {
  visit(
    "a subagent goes by its label, under its parent, and its question is answered",
    async (world, visitor) => {
      const stage = await openStage(world);
      const page = await visitor.open("timeline");
      await sees(page.getByRole("main"), "Nothing ran");
      const parent = await stage.create({ permissionMode: "full_access" });
      const task = "@ask depth = How deep? | Shallow | Deep\n@say {{depth}} water.";
      const sent = await parent.send([
        "@title Survey",
        call("spawn_agent", { ...AGENT, task, label: "Sound", background: false }),
      ]);
      await hasLanes(page, "Survey 0", "Sound 1");

      await go(page, "overview");
      await sees(page.getByRole("region", { name: "Supervision tree" }), /Sound\s+Needs you · for Survey/);
      await sees(page.getByRole("region", { name: "Needs attention" }), "How deep?", "Sound · for Survey");

      await go(page, `sessions/${parent.id}`);
      await page.getByText("1 recent subagent").click();
      await page.getByRole("region", { name: "Survey" }).getByRole("link", { name: "Sound" }).click();
      await page.getByRole("radio", { name: "Deep" }).check();
      await press(page, "Send answer");
      await sees(transcriptOf(page), "Deep water.");
      await parent.finished(sent);
      await page.getByRole("link", { name: "Parent" }).click();
      await sees(transcriptOf(page), /spawn_agent\s+Sound/, "Finished in");
    },
  );

  visit("a workflow is followed from the tree to its agents, and stopped", async (world, visitor) => {
    const stage = await openStage(world);
    const page = await visitor.open();
    const { id, name } = await runWorkflow(
      stage,
      `phase("Harbour"); log("Casting off"); await agent("@wait", { ...options, label: "Inspect" });`,
    );
    const row = rowOf(page, `workflow/${id}`);
    await sees(row, name, "Harbour");
    await sees(page.getByRole("main"), "1 agent at work", new RegExp(`Inspect\\s+for ${name}`));
    await row.getByRole("link").click();
    await page.getByRole("link", { name: "Progress" }).click();
    await hasLanes(page, `${name} 0`, "Inspect 1");

    const panel = page.getByRole("complementary");
    await sees(panel, "Harbour", "Inspect", "Casting off");
    await panel.getByRole("link", { name: "Inspect" }).click();
    await page.getByRole("link", { name: "Workflow", exact: true }).click();
    await press(panel, "Stop");
    await sees(panel, "Stopped");
    await go(page, "overview");
    await sees(page.getByRole("main"), "0 agents at work");
    await gone(row);
  });

  visit("a finished workflow keeps its agents, and its log and result stay text", async (world, visitor) => {
    const stage = await openStage(world);
    const page = await visitor.open("timeline");
    const markup = JSON.stringify(MARKUP);
    const { name } = await runWorkflow(
      stage,
      `log(${markup}); return agent("@say Found " + ${markup}, { ...options, label: "Look" });`,
    );
    await page.getByRole("link", { name }).click();
    await sees(page.getByRole("complementary"), "Done", `Found ${MARKUP}`, `  ${MARKUP}`);
    await assertInert(page);
    await hasLanes(page, `${name} 0`, "Look 1");
    await page.reload();
    await hasLanes(page, `${name} 0`, "Look 1");
  });

  visit(
    "agents that wait or are queued say so, in the order of their calls, and so do those above",
    async (world, visitor) => {
      const stage = await openStage(world);
      const gate = stage.gate();
      const labels = Array.from({ length: 10 }, (_, index) => `Hand ${index + 1}`);
      const file = writeWorkflow(
        world,
        `await Promise.all(${JSON.stringify(labels)}.map((label, index) =>
         agent(index === 1 ? "@wait ${gate.path}\\n@ask Which? | This" : "@wait", { ...options, label })));`,
      );
      const parent = await stage.create({ permissionMode: "full_access" });
      await parent.send(["@title Captain", call("workflow_run", { path: file }), "@wait"]);
      const page = await visitor.open("timeline");
      await hasLanes(page, "Captain 0", "voyage 1", ...labels.map((label) => `${label} 2`));
      await sees(laneOf(page, "Hand 8"), "Working");
      await sees(laneOf(page, "Hand 9"), "Queued");
      await sees(laneOf(page, "voyage"), "Working", "2 queued");

      gate.open();

      for (const name of ["Hand 2", "voyage", "Captain"]) await sees(laneOf(page, name), "Needs you");
      await sees(laneOf(page, "Hand 1"), "Working");
      await laneOf(page, "voyage").getByRole("link").click();
      await sees(
        page.getByRole("complementary"),
        /Needs you\s+Stop/,
        /Hand 2\s+Needs you/,
        /Hand 10\s+Queued/,
      );
      await go(page, `sessions/${parent.id}`);
      await sees(page.locator(".chat-head"), "Needs you");
      await sees(page.locator("a.session", { hasText: "Captain" }), "Needs you");
      await go(page, "overview");
      await sees(
        page.getByRole("region", { name: "Supervision tree" }),
        /voyage\s+Needs you/,
        /Captain\s+Needs you/,
      );
    },
  );

  visit("only the work within what is shown counts, and the axis zooms and stays", async (world, visitor) => {
    addBundle(world);
    await world.serve();
    const now = Date.now();
    for (const [hoursAgo, event, fields] of [
      [5.255, "turn_start", { prompt: "Long haul" }],
      [4.55, "awaiting_input", { ask: "question", question: "Go on?" }],
      [0.75, "tool_use", { tool_name: "write" }],
      [0.245, "turn_end"],
    ]) {
      await spoolAt(world, Math.round(now - hoursAgo * HOUR), envelope(event, fields));
    }
    const page = await visitor.open(undefined, { viewport: { width: 1360, height: 260 } });
    await page.clock.setFixedTime(now);
    await go(page, "timeline");
    const worked = page.locator(".worked");
    await sees(page.locator(".lane-state"), "Done", "1h 12m");
    await press(page, "Hour");
    await sees(worked, /^(30m|29m 59s)/);

    await press(page, "Zoom in");
    await sees(worked, /^15m/);
    await press(page, "Earlier");
    await sees(worked, /^(30m|29m 59s)/);
    await shows(page, /M to .*M$/);
    await go(page, "apps");
    await gone(worked);
    await go(page, "timeline");
    await shows(page, /M to .*M$/);
    await press(page, "Reset");
    await shows(page, "to now");

    const track = page.locator(".lane[role] .track");
    await track.scrollIntoViewIfNeeded();
    const { x, y, width, height } = await track.boundingBox();
    await page.mouse.move(x + width * 0.625, y + height - 2);
    await page.mouse.down();
    await page.mouse.move(x + width * 0.875, y + height - 2);
    await page.mouse.up();
    await sees(worked, /^7m/);

    await page.locator(".page").evaluate((scroller) => scroller.scrollTo(0, scroller.scrollHeight));
    assert.ok((await page.locator(".axis").boundingBox()).y >= 0);
    await page.reload();
    await page.getByRole("button", { name: "Hour", pressed: true }).waitFor();
  });

  visit("a workflow's log says that it is cut", async (world, visitor) => {
    const stage = await openStage(world);
    const { id } = await runWorkflow(stage, `for (let line = 1; line <= 201; line++) log("Line " + line);`);
    const page = await visitor.open(`timeline/${id}`);
    await sees(page.getByRole("complementary"), "Line 201", "cut to its last 200 lines");
  });

  visit("the period moves on with the clock", async (world, visitor) => {
    await (await (await openStage(world)).create()).turn("@title Survey\n@say Done.");
    const page = await visitor.tab();
    await page.clock.install();
    await page.goto(await visitor.link());
    await page.getByRole("link", { name: "Timeline" }).click();
    await press(page, "Hour");
    await page.getByRole("button", { name: "Hour", pressed: true }).waitFor();
    await hasLanes(page, "Survey 0");
    await page.clock.fastForward("02:00:00");
    await sees(page.getByRole("main"), "Nothing ran");
  });
});
