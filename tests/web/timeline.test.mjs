// Subagents and workflows: on the timeline, in the tree, and beside the session that started them.

import assert from "node:assert/strict";
import { call, openStage } from "../sessions/support/stage.mjs";
import { assertStatus } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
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

const AGENT = { provider: "scriptbot", model: "script-small", effort: "low" };

async function runWorkflow({ world, daemon, cwd }, body) {
  const source = `export default async ({ agent, log, phase }) => { const options = ${JSON.stringify(AGENT)}; ${body} };`;
  const file = writeFile(world.scratch("voyage.mjs"), source);
  return assertStatus(await daemon.request("POST", "/workflows", { file, cwd }), 202).workflow;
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
      await sees(page.getByRole("region", { name: "Supervision tree" }), /Sound\s+for Survey/);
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
