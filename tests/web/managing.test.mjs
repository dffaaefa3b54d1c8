// Starting a session, choosing its model, and archiving it.

import assert from "node:assert/strict";
import { join } from "node:path";
import { addBundle } from "../bundles/support/bundles.mjs";
import { envelope, post } from "../bundles/support/sessions.mjs";
import { repository } from "../sessions/support/git.mjs";
import { openStage } from "../sessions/support/stage.mjs";
import { assertHas } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { eventually } from "../support/wait.mjs";
import {
  go,
  gone,
  holds,
  inBrowser,
  PHONE,
  pick,
  press,
  sees,
  transcriptOf,
  visit,
  write,
} from "./support/browser.mjs";

const folderOf = (page) => page.getByLabel("Folder", { exact: true });

async function start(stage, page, task) {
  await page.getByLabel("Task").fill(task);
  await press(page, "Start session");
  await sees(transcriptOf(page), "Finished in");
  return stage.chat(page.url().split("/").at(-1)).current();
}

inBrowser("a new session", () => {
  visit("begins in the current project, takes ~ and spaces, and needs a task", async (world, visitor) => {
    const stage = await openStage(world);
    const other = repository(world, "other");
    const older = await stage.create({ cwd: other });
    await stage.create();
    const page = await visitor.open("sessions/~new");
    await holds(folderOf(page), stage.cwd);
    await go(page, `sessions/${older.id}`);
    await page.getByLabel("Message").waitFor();
    await page.getByRole("link", { name: "New", exact: true }).click();
    await holds(folderOf(page), other);

    await page.getByLabel("Task").fill(" \n ");
    await press(page, "Start session");
    await sees(page.getByRole("alert"), "Say what the agent should do");
    assert.equal((await stage.daemon.get("/sessions")).sessions.length, 2);

    writeFile(join(world.env.HOME, "my notes/todo.txt"), "");
    await folderOf(page).fill("  ~/my notes ");
    assertHas(await start(stage, page, "@say Aye."), { cwd: join(world.env.HOME, "my notes") });
  });

  visit("can have a workspace of its own, a model and an effort", async (world, visitor) => {
    const stage = await openStage(world);
    const page = await visitor.open("sessions/~new");
    await folderOf(page).fill(stage.cwd);
    await page.getByLabel("In a new workspace").check();
    await page.getByLabel("Workspace name").fill("Mend the net");
    // The agent has never run, so it is asked.
    await pick(page, "Model", /small/i);
    await pick(page, "Effort", "High");
    const session = await start(stage, page, "@recall settings");
    const [workspace] = (await stage.daemon.get("/projects")).workspaces;
    assertHas(workspace, { name: "Mend the net", id: session.workspaceId, path: session.cwd });
    await sees(page.locator(".entry-agent_text"), '"model":"script-small"', '"effort":"high"');
  });
});

inBrowser("an open session", () => {
  visit("changes its model and its effort", async (world, visitor) => {
    const chat = await (await openStage(world)).create();
    await chat.turn("@say Aye.");
    const page = await visitor.open(`sessions/${chat.id}`);
    await pick(page, "Model", /small/i);
    await pick(page, "Effort", "Low");
    await write(page, "@recall settings");
    await sees(page.locator(".entry-agent_text"), '"model":"script-small"', '"effort":"low"');
  });

  visit("on a phone takes Enter for a line break", async (world, visitor) => {
    const chat = await (await openStage(world)).create();
    const page = await visitor.open(`sessions/${chat.id}`, PHONE);
    await write(page, "@say One.");
    await page.keyboard.type("@say Two.");
    await holds(page.getByLabel("Message"), "@say One.\n@say Two.");
    await press(page, "Send");
    await sees(page.locator(".entry-agent_text"), "One.\nTwo.");
  });
});

inBrowser("an archived session", () => {
  visit("comes back by Undo, and is found, unarchived and deleted", async (world, visitor) => {
    const stage = await openStage(world);
    const chat = await stage.create();
    await chat.turn("@title Patch the hull\n@say Done.");
    const page = await visitor.open(`sessions/${chat.id}`);
    const listed = page.getByRole("region", { name: "lantern" }).getByRole("link");
    const archived = page.getByRole("region", { name: "Archived" });
    await press(page, "Archive");
    await gone(listed);
    await press(page, "Undo");
    await sees(listed, "Patch the hull");

    await press(page, "Archive");
    await gone(listed);
    await page.getByLabel("Filter sessions").fill("hull");
    await archived.getByRole("link", { name: "Patch the hull" }).click();
    await press(page, "Unarchive");
    await sees(listed, "Patch the hull");
    await sees(archived, "No archived session matches");

    await page.getByLabel("Filter sessions").fill("");
    await chat.ok("POST", "/archive");
    await press(archived, "Archived");
    await sees(archived, "Patch the hull");
    await press(page, "Delete");
    await press(page, "Delete session");
    await sees(archived, "No session is archived");
  });

  visit("is under Needs you once it asks, driven or in a terminal", async (world, visitor) => {
    addBundle(world);
    const stage = await openStage(world);
    const chat = await stage.create();
    const held = await chat.hold("@ask Which colour?");
    await post(
      stage.daemon,
      envelope("session_start", { cwd: stage.cwd }),
      envelope("turn_start", { prompt: "Deploy it" }),
    );
    const rows = await eventually("both", async () => {
      const { sessions } = await stage.daemon.get("/sessions");
      return sessions.length === 2 && sessions;
    });
    for (const { id } of rows) await stage.chat(id).ok("POST", "/archive");
    const page = await visitor.open("sessions");
    await sees(page.getByRole("main"), "No sessions yet");

    held.release();
    await post(stage.daemon, envelope("awaiting_input", { ask: "question", question: "To production?" }));
    await sees(page.getByRole("region", { name: "Needs you" }), "Which colour?", "To production?");
    await page.reload();
    await sees(page.getByRole("region", { name: "Needs you" }), "Which colour?", "To production?");
  });
});
