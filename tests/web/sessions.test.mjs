// Sessions: the list, the transcript, sending and stopping, questions and reviews.

import assert from "node:assert/strict";
import { addBundle } from "../bundles/support/bundles.mjs";
import { envelope, finishWith, post } from "../bundles/support/sessions.mjs";
import { NEEDS_SCRIPT, onTerminal } from "../bundles/support/text.mjs";
import { openStage } from "../sessions/support/stage.mjs";
import { assertHas } from "../support/assertions.mjs";
import { eventually } from "../support/wait.mjs";
import {
  assertInert,
  drawn,
  gone,
  inBrowser,
  MARKUP,
  pick,
  press,
  sees,
  transcriptOf,
  visit,
  write,
} from "./support/browser.mjs";

inBrowser("sessions", () => {
  visit("a question is listed first, counted in the title, and answered", async (world, visitor) => {
    const stage = await openStage(world);
    const worktree = await stage.workspace(await stage.project(), { name: "hotfix" });
    await (await stage.create({ cwd: worktree.path })).turn("@title Patch the hull\n@say Done.");
    const chat = await stage.create();
    const page = await visitor.open("sessions");
    await sees(
      page.getByRole("region", { name: "lantern" }).getByRole("region", { name: "hotfix" }),
      "Patch the hull",
      "Done",
    );

    const sent = await chat.send([
      "@title Paint",
      "@ask colour = Which colour? | Red | Green",
      "@say It is {{colour}}.",
    ]);
    await sees(page.getByRole("region", { name: "Needs you" }), "Paint");
    await sees(page.locator("a.session").first(), "Paint", "Which colour?");
    assert.equal(await page.title(), "(1) Mainstay");
    const emblem = page.locator("a.session").first().getByRole("img", { name: "ScriptBot" });
    assert.equal(await emblem.evaluate((mark) => mark.style.getPropertyValue("--brand")), "rgb(0 215 175)");

    await page.getByRole("region", { name: "Needs you" }).getByRole("link").click();
    await page.getByRole("radio", { name: "Green" }).check();
    await press(page, "Send answer");
    assert.equal((await chat.finished(sent)).text, "It is Green.");
    await sees(transcriptOf(page), "It is Green.", "Finished in");
    await sees(page.locator(".entry-question"), /Which colour\?\s+Green/);
    await gone(page.getByRole("region", { name: "Needs you" }));
    assert.equal(await page.title(), "Mainstay");
  });

  visit("a review is allowed, and the next one denied", async (world, visitor) => {
    const chat = await (await openStage(world)).create();
    const page = await visitor.open(`sessions/${chat.id}`);
    const review = page.getByRole("region", { name: "Permission needed" });
    for (const [choice, outcome] of [
      ["Allow", "allowed"],
      ["Deny", "denied"],
    ]) {
      const sent = await chat.send([`@request verdict = execute make ${outcome}`, "@say {{verdict}}"]);
      await sees(review, `make ${outcome}`);
      await press(review, choice);
      assert.equal((await chat.finished(sent)).text, outcome);
    }
    await sees(transcriptOf(page), "Denied");
  });

  visit("a session is steered, given other permissions, and archived", async (world, visitor) => {
    const stage = await openStage(world);
    const [chat, gate] = [await stage.create(), stage.gate()];
    await chat.send(["@say Working.", `@wait ${gate.path}`]);
    const page = await visitor.open(`sessions/${chat.id}`);
    await sees(page.locator(".entry-agent_text"), "Working.");
    await write(page, "@say Steered.");
    await chat.sees("message_submitted", ({ displayText }) => displayText === "@say Steered.");
    gate.open();
    await sees(page.locator(".entry-agent_text"), "Steered.");
    await sees(page.locator(".chat-head"), "Done");

    await pick(page, "Permissions", "Read only");
    await eventually("the mode", async () => (await chat.current()).permissionMode === "read_only");
    await press(page, "Archive");
    await eventually("the archiving", async () => (await chat.current()).archived);
    await sees(page.getByRole("main"), "No sessions yet");
  });

  visit("a form of several fields is answered with each one's type", async (world, visitor) => {
    const chat = await (await openStage(world)).create();
    const properties = {
      name: { type: "string", title: "Its name" },
      sails: { type: "array", title: "Sails", items: { type: "string", enum: ["Jib", "Main", "Mizzen"] } },
    };
    const schema = JSON.stringify({ type: "object", properties, required: ["name", "sails"] });
    const sent = await chat.send([`@form boat = ${schema}`, "@say {{boat.content}}"]);
    const page = await visitor.open(`sessions/${chat.id}`);
    await page.getByRole("group", { name: "Its name" }).getByRole("textbox").fill("Petrel");
    for (const name of ["Jib", "Mizzen"]) await page.getByRole("checkbox", { name }).check();
    await press(page, "Send answer");
    assert.deepEqual(JSON.parse((await chat.finished(sent)).text), {
      name: "Petrel",
      sails: ["Jib", "Mizzen"],
    });
  });

  visit("an edit opens to its diff, under a path within the folder", async (world, visitor) => {
    const chat = await (await openStage(world)).create({ permissionMode: "full_access" });
    await chat.turn("@edit rope.txt Ten fathoms");
    const page = await visitor.open(`sessions/${chat.id}`);
    await transcriptOf(page)
      .getByRole("button", { name: /edit rope\.txt$/ })
      .click();
    await sees(page.locator(".diff .add"), "+ Ten fathoms");
  });

  visit("a session is started from the form, streams, and is stopped", async (world, visitor) => {
    const stage = await openStage(world);
    const page = await visitor.open("sessions");
    await sees(page.getByRole("main"), "No sessions yet");
    await page.getByRole("link", { name: "New session" }).click();
    await page.getByLabel("Task").fill("@stream 3\n@wait");
    await page.getByLabel("Agent").selectOption("scriptbot");
    await page.getByLabel("Permissions").selectOption("read_only");
    await page.getByLabel("Folder", { exact: true }).fill(world.scratch("missing"));
    await press(page, "Start session");
    await sees(page.getByRole("alert"), "missing");

    await page.getByLabel("Folder", { exact: true }).fill(stage.cwd);
    await press(page, "Start session");
    await sees(transcriptOf(page), "1 2 3");
    const chat = stage.chat(page.url().split("/").at(-1));
    assertHas(await chat.current(), { status: "running", permissionMode: "read_only", cwd: stage.cwd });
    await press(page, "Stop");
    await chat.sees("run_finished", ({ stopReason }) => stopReason === "aborted");
    await sees(transcriptOf(page), "Stopped after");
  });

  visit("markup in a message, a title, a tool call and a question shows as text", async (world, visitor) => {
    const chat = await (await openStage(world)).create();
    const page = await visitor.open(`sessions/${chat.id}`);
    await write(
      page,
      `@title ${MARKUP}\n@use execute ${MARKUP}\n@say ${MARKUP} **strong**\n@ask ${MARKUP} | ${MARKUP}`,
    );
    await sees(page.getByRole("form", { name: "The agent asks" }), MARKUP);
    for (const kind of ["user_message", "tool_call", "agent_text"])
      await sees(page.locator(`.entry-${kind}`), MARKUP);
    await sees(page.locator(".entry-agent_text strong"), "strong");
    await sees(page.getByRole("heading", { level: 2 }), MARKUP);
    assert.equal(await transcriptOf(page).locator("a, img").count(), 0);
    await assertInert(page);
  });

  visit("an agent in its own terminal shows its question, and where to answer it", async (world, visitor) => {
    addBundle(world);
    const stage = await openStage(world);
    const page = await visitor.open();
    await post(
      stage.daemon,
      envelope("session_start", { cwd: stage.cwd }),
      envelope("turn_start", { prompt: "Deploy it" }),
      envelope("awaiting_input", { ask: "question", question: "To production?" }),
    );
    await page
      .getByRole("region", { name: "Needs attention" })
      .getByRole("link", { name: "To production?" })
      .click();
    await sees(page.getByRole("region", { name: "The agent asks" }), "To production?", "own terminal");
    await sees(transcriptOf(page), "Deploy it");
    assert.equal(await page.getByLabel("Message").count(), 0);
  });

  visit(
    "a detached agent at a dialog is sent nothing until that is answered in its terminal",
    async (world, visitor) => {
      const { cwd } = await openStage(world);
      await world.output(["agents", "run", "scriptbot", "Ask before you deploy", "--detach"], { cwd });
      const page = await visitor.open();
      await page.getByRole("link", { name: "Shall I go ahead" }).click();
      const question = page.getByRole("region", { name: "The agent asks" });
      await sees(question, "waits at a dialog", "mainstay agents attach");
      await write(page, "Tidy the deck");
      await drawn(page);
      assert.equal(await page.getByLabel("Message").inputValue(), "Tidy the deck");
      assert.equal(await page.getByRole("button", { name: "Send" }).isDisabled(), true);
      assert.ok(!visitor.requests.some((url) => url.endsWith("/send")));

      const line = await question.locator("code").textContent();
      const terminal = onTerminal(world, line.replace("mainstay ", ""));
      await terminal.prints("Shall I go ahead");
      terminal.process.stdin.write("Yes\r");
      await sees(transcriptOf(page), "Finished in");
      await gone(question);
      await press(page, "Send");
      await sees(transcriptOf(page), /Tidy the deck.*Finished in/s);
    },
    NEEDS_SCRIPT,
  );

  visit("one that a person started takes messages once it is resumed detached", async (world, visitor) => {
    const { cwd, daemon } = await openStage(world);
    const env = { MAINSTAY_BIN: world.binary };
    const byHand = world.spawn(world.path("agents.d/scriptbot/scriptbot"), ["--", "By hand"], { cwd, env });
    const [, id] = (await finishWith(byHand, "")).stdout.match(/session (\w+)/);
    const row = await eventually("its row", async () => (await daemon.get("/sessions")).sessions[0]);
    await world.output(["agents", "resume", id, "--detach"]);

    const page = await visitor.open(`sessions/${row.id}`);
    await write(page, "Tidy the deck");
    await sees(transcriptOf(page), /Tidy the deck.*Finished in/s);
  });

  visit("a transcript outlasts a daemon restart, with nothing doubled", async (world, visitor) => {
    const stage = await openStage(world);
    const chat = await stage.create();
    const page = await visitor.open(`sessions/${chat.id}`);
    await chat.turn("@say Before.");
    await sees(transcriptOf(page), "Finished in");

    world.env.MAINSTAY_PORT = String(stage.daemon.tcp.port);
    await stage.daemon.kill("SIGKILL");
    await sees(page.getByRole("status"), "Disconnected");
    await write(page, "@say After.");
    await stage.serve();
    await sees(page.locator(".entry-agent_text"), "After.");
    assert.deepEqual(await page.locator(".entry-agent_text").allInnerTexts(), ["Before.", "After."]);
  });

  visit("a double click on Allow does not allow the review that follows", async (world, visitor) => {
    const chat = await (await openStage(world)).create();
    const page = await visitor.open(`sessions/${chat.id}`);
    const review = page.getByRole("region", { name: "Permission needed" });
    const sent = await chat.send([
      "@request first = execute make one",
      "@request second = execute make two",
      "@say {{first}}, {{second}}",
    ]);
    await sees(review, "make one");
    await press(review, "Allow");
    await sees(review, "make two");
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await press(review, "Deny");
    assert.equal((await chat.finished(sent)).text, "allowed, denied");
  });

  visit("a form whose one field is called permission is not taken for a review", async (world, visitor) => {
    const chat = await (await openStage(world)).create();
    const schema = JSON.stringify({ type: "object", properties: { permission: { type: "string" } } });
    const sent = await chat.send([`@form file = ${schema}`, "@say {{file.content}}"]);
    const page = await visitor.open(`sessions/${chat.id}`);
    await page.getByLabel("Your answer").fill("0644");
    assertHas((await world.json(["agents", "list"])).agents[0], { ask: "question" });
    await press(page, "Send answer");
    assert.deepEqual(JSON.parse((await chat.finished(sent)).text), { permission: "0644" });
  });
});
