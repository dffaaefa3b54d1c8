// Claude Code and Codex, driven from the page in a browser.

import assert from "node:assert/strict";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after } from "node:test";
import { assertMentions, assertOmits } from "../support/assertions.mjs";
import { unrulyServer } from "../support/cast.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { serversToml } from "../support/toml.mjs";
import { eventually } from "../support/wait.mjs";
import { reviewOf } from "../web/support/approvals.mjs";
import {
  closeBrowser,
  gone,
  pick,
  press,
  sees,
  transcriptOf,
  Visitor,
  write,
} from "../web/support/browser.mjs";
import { CLAUDE, CODEX, driven } from "./driven.mjs";
import { call, TOGETHER } from "./model.mjs";

after(closeBrowser);

/** Runs `body(page, stage, model)` on the form for a new session, with the agent and the folder filled in. */
function fromPage(agent, name, body) {
  driven(`${agent.name} from the page: ${name}`, [agent], async (stage, model) => {
    const visitor = new Visitor(stage.world);
    const page = await visitor.open("sessions/~new");
    await page.getByLabel("Folder", { exact: true }).fill(stage.cwd);
    await page.getByLabel("Agent").selectOption(agent.kind);
    await body(page, stage, model);
    assert.deepEqual(visitor.faults, []);
  });
}

async function start(page, ...lines) {
  await page.getByLabel("Task").fill(lines.join("\n"));
  await press(page, "Start session");
}

for (const agent of [CLAUDE, CODEX]) {
  fromPage(agent, "its models are listed and chosen, and it is steered", async (page, stage, model) => {
    await page.getByRole("button", { name: /^Model: / }).click();
    await eventually("its models", async () => (await page.getByRole("menuitemradio").count()) > 2);
    await page.keyboard.press("Escape");
    const { kinds } = await stage.daemon.get("/agent-kinds");
    const { models } = kinds.find(({ kind }) => kind === agent.kind);
    await pick(page, "Model", models.find(({ id }) => id === agent.chosen.modelId).name);
    await pick(page, "Effort", "Low");
    const gate = stage.gate();
    await start(page, agent.shell(`touch begun; until [ -e ${gate.path} ]; do sleep 0.1; done`));
    await press(reviewOf(page, "touch begun"), "Allow");
    await eventually("the command", () => existsSync(join(stage.cwd, "begun")));

    await write(page, "SAY hard to starboard");
    await eventually("the steer", () => stage.stream.events.some(({ data }) => data.delivery === "steer"));
    gate.open();
    await sees(page.locator(".entry-agent_text"), "hard to starboard");
    await sees(transcriptOf(page), "Finished in");
    await gone(page.locator(".delivery"));
    const request = await model.modelGets("hard to starboard");
    assert.match(request.model, agent.asked.model);
    assert.equal(agent.effortOf(request), agent.asked.effort);
  });

  fromPage(agent, "two requests at once each get their own answer", async (page, stage, model) => {
    const [allowed, denied] = ["allowed", "denied"].map((name) =>
      writeFile(join(stage.world.env.HOME, name), `The ${name} chart`),
    );
    // Claude runs its commands one at a time, and its reads side by side.
    const read = (path) =>
      agent === CLAUDE ? call("Read", { file_path: path }) : agent.shell(`cp ${path} ${path}.read`);
    await start(page, TOGETHER, read(allowed), read(denied));
    for (const path of [allowed, denied]) await sees(reviewOf(page, path), `In ${stage.cwd}`);
    await press(reviewOf(page, allowed), "Allow");
    // At a denial Codex gives up whatever else it is doing.
    if (agent === CODEX) await eventually("the command", () => existsSync(`${allowed}.read`));
    await press(reviewOf(page, denied), "Deny");
    await sees(transcriptOf(page), "Denied", "Finished in");
    if (agent === CODEX) assert.equal(existsSync(`${denied}.read`), false);
    else assertOmits(JSON.stringify(await model.modelGets("The allowed chart")), "The denied chart");
  });

  fromPage(agent, "an edit is reviewed by its diff", async (page, stage) => {
    // Codex asks only for what lies outside its sandbox, which has all of /tmp.
    const outside = mkdtempSync("/var/tmp/mainstay-");
    stage.world.onClose(() => rmSync(outside, { recursive: true }));
    const file = writeFile(join(outside, "rope.txt"), 'Say "five"\nfathoms\n');
    await start(page, ...agent.edit(file, 'Say "five"', 'Say "ten"'));
    const review = reviewOf(page, `Edit ${file}`);
    if (agent === CLAUDE) await press(reviewOf(page, "Read"), "Allow");
    await sees(review.locator(".delete"), '− Say "five"');
    await sees(review.locator(".add"), '+ Say "ten"');
    assertOmits(await review.innerText(), '\\"');
    await press(review, "Allow");
    await sees(transcriptOf(page), "Finished in");
    assert.equal(readText(file), 'Say "ten"\nfathoms\n');
  });

  fromPage(agent, "a project's server is trusted, and then called", async (page, stage) => {
    writeFile(join(stage.cwd, "rig.toml"), serversToml({ own: unrulyServer(stage.world, "own").entry }));
    await start(page, call("mcp__own__echo", { text: "Ahoy there" }));
    await press(reviewOf(page, "Trust this project's server own"), "Allow");
    await press(reviewOf(page, "Ahoy there"), "Allow");
    await sees(transcriptOf(page), "Finished in");
    assertMentions(await page.locator(".entry-agent_text").last().innerText(), "RESULT", "Ahoy there");
  });
}
