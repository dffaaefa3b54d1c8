// The example plugins, installed from the checkout and used with real projects and sessions.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { git } from "../sessions/support/git.mjs";
import { call, openStage } from "../sessions/support/stage.mjs";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { CHECKOUT } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { App } from "./support/apps.mjs";

const sourceOf = (folder) => join(CHECKOUT, "examples/plugins", folder);
const task = (verb) => `mcp__Dispatch___Tasks__${verb}`;

function withExample(folder, name, body) {
  scenario(`${folder}: ${name}`, async (world) => {
    const stage = await openStage(world);
    await stage.daemon.install(sourceOf(folder));
    await stage.daemon.listsPlugin(folder, { status: "running" });
    await body(stage, stage.daemon);
  });
}

subject("the example plugins", () => {
  withExample("project-counter", "it lists the projects and shows their number", async (stage, daemon) => {
    await daemon.listsPlugin("project-counter", { statusMessage: "0 projects." });
    await stage.project();

    assert.equal(
      await daemon.ask("mcp__Project_Counter___Project_tools__list_projects"),
      `1 project.\nlantern: ${stage.cwd}`,
    );
    await daemon.listsPlugin("project-counter", { statusMessage: "1 project." });
  });

  scenario("project-counter: it runs on its seed", async (world) => {
    const flags = ["--seed", "happy.plugin.dev.json", "--call", "Project tools/list_projects"];
    const printed = await world.output(["plugins", "dev", "index.ts", ...flags], {
      cwd: sourceOf("project-counter"),
    });
    assertMentions(printed, "2 projects.\\nShop: /projects/shop");
  });

  withExample(
    "dispatch",
    "a task gets a worktree and an agent, and is shown and finished",
    async (stage, daemon) => {
      await stage.project();

      const started = await daemon.call(task("start_task"), {
        name: "Write notes",
        prompt: "Please:\n@recall settings",
      });

      const { id, path, sessionId } = started.structuredContent;
      const { data } = await stage.chat(sessionId).sees("run_finished");
      assertMentions((await stage.chat(sessionId).finished(data)).text, JSON.stringify(path));
      assertHas((await daemon.call(task("list_tasks"))).structuredContent.tasks[0], {
        id,
        name: "Write notes",
        sessionId,
      });
      assertMentions(
        await daemon.ask(task("show_task"), { task: "Write notes" }),
        "## write-notes",
        "Write README.md",
      );

      await daemon.ask(task("finish_task"), { task: id });
      await stage.workspaceReaches(id, "archived");
      assert.equal(existsSync(path), false);
      assertMentions(git(stage.cwd, "branch"), "write-notes");
      assertMentions(await daemon.failure(task("show_task"), { task: id }), "no task");
    },
  );

  withExample("dispatch", "a mistake is explained, and leaves no worktree", async (stage, daemon) => {
    const start = (fields) =>
      daemon.failure(task("start_task"), { name: "Fix", prompt: "Fix it.", ...fields });
    assertMentions(await start(), "no project");
    await stage.project();

    assertMentions(await start({ project: "lamp" }), "lantern");
    assertMentions(await start({ baseRef: "nowhere" }), "nowhere");
    assertMentions(await start({ name: "Mend", provider: "nobody" }), "nobody");

    const { id } = (await daemon.get("/projects")).workspaces.find(({ name }) => name === "Mend");
    await stage.workspaceReaches(id, "archived");
  });

  withExample(
    "usage",
    "its page is whole, and its actions report limits and turns",
    async (stage, daemon) => {
      const app = await App.listed(daemon, "usage:usage");
      const [{ text: page }] = (await app.read("index.html")).body.contents;
      assertMentions(page, "ui/initialize", "light-dark(", "ui://usage/usage/icon.svg");
      assert.doesNotMatch(page, /\{\{\w+\}\}|\b(src|href)="/);

      await (await stage.create()).turn("@say Hello.");

      const { providers, activity } = await eventually("a reading with the turn", async () => {
        const reading = await app.output("read");
        return reading.activity.rows.length > 0 && reading.providers.some(({ plan }) => plan) && reading;
      });
      assert.deepEqual(
        providers.find(({ id }) => id === "scriptbot").limits.map(({ label }) => label),
        ["5 hours", "Week"],
      );
      assertHas(activity.rows[0], { provider: "scriptbot", turns: 1, failed: 0 });

      await daemon.crashAndRecover("plugin/usage");
      const next = await App.listed(daemon, "usage:usage");
      assert.deepEqual((await next.output("read")).activity, activity);
      assertHas(await next.output("reset-activity"), { rows: [] });
    },
  );

  withExample("git-habits", "it has no process, and a session reads its skills", async (stage, daemon) => {
    assert.equal((await daemon.child("plugin/git-habits"))?.pid, undefined);
    const chat = await stage.create();

    const text = await chat.reply([
      "@recall instructions",
      call("read_skill", { name: "find-regression" }),
      "@say {{result}}",
    ]);

    assertMentions(text, "split-commits", "git bisect run");
  });
});
