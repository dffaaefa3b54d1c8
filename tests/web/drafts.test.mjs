// What was typed outlasts a look at another view, and is kept if the daemon refuses it.

import assert from "node:assert/strict";
import { openStage } from "../sessions/support/stage.mjs";
import { assertStatus } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { eventually } from "../support/wait.mjs";
import { go, hold, holds, inBrowser, press, sees, transcriptOf, visit, write } from "./support/browser.mjs";

async function leave(page) {
  await go(page, "apps");
  await sees(page.getByRole("main"), "No applications");
}

/** A worktree, and a function that archives it, after which its sessions refuse messages. */
async function doomedWorktree(stage) {
  const { id, projectId, path } = await stage.workspace(await stage.project(), { name: "doomed" });
  const archive = async () => {
    assertStatus(await stage.daemon.request("POST", `/projects/${projectId}/workspaces/${id}/archive`), 202);
    await stage.workspaceReaches(id, "archived");
  };
  return { path, archive };
}

inBrowser("drafts", () => {
  visit("every refused message is kept, apart from what was typed since", async (world, visitor) => {
    const stage = await openStage(world);
    const worktree = await doomedWorktree(stage);
    const chat = await stage.create({ cwd: worktree.path });
    const page = await visitor.open(`sessions/${chat.id}`);
    const messages = await hold(page, "**/messages");
    await write(page, "First");
    await write(page, "Second");
    await page.getByLabel("Message").fill("Third");
    await leave(page);
    await worktree.archive();
    messages.release();
    await sees(page.getByRole("alert"), /archived.*archived/s);

    await go(page, `sessions/${chat.id}`);
    await sees(transcriptOf(page), /First\s+Not sent.*archived.*Second\s+Not sent/s);
    await holds(page.getByLabel("Message"), "Third");
  });

  visit("a message is kept if its agent has reached a dialog meanwhile", async (world, visitor) => {
    const { cwd, daemon } = await openStage(world);
    // As it is, ScriptBot asks at its ordinary prompt, and so may be answered there.
    const manifest = world.path("agents.d/scriptbot/agent.toml");
    writeFile(manifest, readText(manifest).replace("typed-answers = true", ""));
    await world.output(["agents", "run", "scriptbot", "Hoist the jib", "--detach"], { cwd });
    // Until the agent has named its session, the launch has a row that is then replaced.
    const row = await eventually("its first turn", async () =>
      (await daemon.get("/sessions")).sessions.find(({ status }) => status === "completed"),
    );
    const page = await visitor.open(`sessions/${row.id}`);
    await sees(transcriptOf(page), "Finished in");
    const sending = await hold(page, "**/send");
    await write(page, "Tidy the deck");
    await holds(page.getByLabel("Message"), "");

    const [{ sessionId }] = (await daemon.get("/agents")).agents;
    await world.output(["agents", "send", sessionId, "Ask before you deploy"]);
    await sees(page.getByRole("region", { name: "The agent asks" }), "Shall I go ahead");
    sending.release();
    await sees(transcriptOf(page), /Tidy the deck\s+Not sent.*agents attach/s);
    await press(page, "Edit");
    await holds(page.getByLabel("Message"), "Tidy the deck");
  });

  visit("a form's answers outlast leaving it, and a refusal", async (world, visitor) => {
    const chat = await (await openStage(world)).create();
    const properties = {
      log: { type: "string", title: "The log" },
      sails: { type: "array", items: { type: "string", enum: ["Jib", "Main"] } },
    };
    const schema = JSON.stringify({ type: "object", properties });
    const sent = await chat.send([`@form boat = ${schema}`, "@say {{boat.content}}"]);
    const page = await visitor.open(`sessions/${chat.id}`);
    const log = page.getByRole("group", { name: "The log" }).getByRole("textbox");
    const tooLong = "Calm. ".repeat(2000);
    await log.fill(tooLong);
    await page.getByRole("checkbox", { name: "Jib" }).check();
    await leave(page);
    await go(page, `sessions/${chat.id}`);
    await holds(log, tooLong);

    await press(page, "Send answer");
    await sees(page.getByRole("alert"), "8000 bytes");
    await holds(log, tooLong);
    await log.fill("Calm.");
    await press(page, "Send answer");
    assert.deepEqual(JSON.parse((await chat.finished(sent)).text), { log: "Calm.", sails: ["Jib"] });
  });

  visit(
    "a new session's form is kept until it starts, which moves no one who left",
    async (world, visitor) => {
      const stage = await openStage(world);
      const page = await visitor.open("sessions/~new");
      await page.getByLabel("Task").fill("@say Aye.\n@say Done.");
      await page.getByLabel("Folder", { exact: true }).fill(stage.cwd);
      await page.getByLabel("Agent").selectOption("scriptbot");
      await page.getByLabel("Permissions").selectOption("read_only");
      await leave(page);
      await go(page, "sessions/~new");
      await holds(page.getByLabel("Task"), "@say Aye.\n@say Done.");
      await holds(page.getByLabel("Folder", { exact: true }), stage.cwd);
      await holds(page.getByLabel("Permissions"), "read_only");

      const creation = await hold(page, "**/sessions");
      await press(page, "Start session");
      await leave(page);
      creation.release();
      await eventually("the run", () => stage.stream.events.some(({ type }) => type === "run_finished"));
      assert.match(page.url(), /#\/apps$/);
      await go(page, "sessions/~new");
      await holds(page.getByLabel("Task"), "");
    },
  );

  visit("a new session's task that is refused is kept", async (world, visitor) => {
    const stage = await openStage(world);
    const worktree = await doomedWorktree(stage);
    const page = await visitor.open("sessions/~new");
    const messages = await hold(page, "**/messages");
    await page.getByLabel("Task").fill("Scrub the deck");
    await page.getByLabel("Folder", { exact: true }).fill(worktree.path);
    await page.getByLabel("Agent").selectOption("scriptbot");
    await press(page, "Start session");
    await sees(transcriptOf(page), "Scrub the deck");
    await worktree.archive();
    messages.release();
    await sees(transcriptOf(page), /Scrub the deck\s+Not sent/);
  });
});
