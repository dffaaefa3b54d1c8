// Nothing typed is lost, and nothing is claimed that did not happen: whether the agent, the daemon or the tab goes.

import assert from "node:assert/strict";
import { addOddAgent } from "../sessions/support/odd.mjs";
import { openStage } from "../sessions/support/stage.mjs";
import { assertMentions, assertOmits, assertStatus } from "../support/assertions.mjs";
import { eventually } from "../support/wait.mjs";
import { buttonOf, reviewOf } from "./support/approvals.mjs";
import {
  drawn,
  gone,
  holds,
  inBrowser,
  press,
  sees,
  transcriptOf,
  visit,
  write,
} from "./support/browser.mjs";

const FORM = { type: "object", properties: { port: { type: "string" }, isUrgent: { type: "boolean" } } };

const messageOf = (page, text) => page.locator(".entry-user_message").filter({ hasText: text });

/** The next daemon has the same port. */
async function killDaemon(stage, page) {
  stage.world.env.MAINSTAY_PORT = String(stage.daemon.tcp.port);
  await stage.daemon.kill("SIGKILL");
  await sees(page.getByRole("status"), "Disconnected");
}

/** An agent that takes no steer, in a turn that lasts, and the page on its session. */
async function busy(world, visitor, traits) {
  const odd = addOddAgent(world, traits);
  const stage = await openStage(world);
  const chat = await stage.create({ providerId: "odd" });
  await chat.send("wait");
  await eventually("the prompt", () => odd.prompts().length > 0);
  const page = await visitor.open(`sessions/${chat.id}`);
  await sees(page.locator(".chat-head"), "Working");
  return { odd, stage, chat, page };
}

/** A session that asks for a text, and the page with that text typed. */
async function answering(world, visitor, directive) {
  const stage = await openStage(world);
  const chat = await stage.create();
  await chat.send(directive);
  const page = await visitor.open(`sessions/${chat.id}`);
  await page.getByRole("form", { name: "The agent asks" }).getByRole("textbox").fill("To the lighthouse");
  const leftOver = page.getByRole("region", { name: "The question no longer waits" });
  return { stage, chat, page, leftOver };
}

inBrowser("an answer", () => {
  visit("is kept when its agent is killed, and over a reload", async (world, visitor) => {
    const { stage, chat, page, leftOver } = await answering(world, visitor, "@ask Where to?");
    await stage.daemon.killChild(chat.childId);
    await sees(leftOver, "To the lighthouse");
    await page.reload();
    await press(leftOver, "Put in the message box");
    await holds(page.getByLabel("Message", { exact: true }), "To the lighthouse");
    await gone(leftOver);
  });

  visit("is kept, and said not to be sent, while the daemon is down", async (world, visitor) => {
    const { stage, page, leftOver } = await answering(world, visitor, `@form ${JSON.stringify(FORM)}`);
    await killDaemon(stage, page);
    await press(page, "Send answer");
    await sees(page.locator(".asking"), "Not sent", "did not answer");
    await holds(page.locator(".asking").getByRole("textbox"), "To the lighthouse");
    await stage.serve();
    await sees(leftOver, "To the lighthouse");
    await press(leftOver, "Discard");
    await gone(leftOver);
  });
});

inBrowser("a message", () => {
  visit("and a draft outlast a tab that closes while the daemon is down", async (world, visitor) => {
    const stage = await openStage(world);
    const chat = await stage.create();
    const first = await visitor.open(`sessions/${chat.id}`);
    const address = first.url();
    await first.getByLabel("Message").waitFor();
    await killDaemon(stage, first);
    for (const text of ["@say One.", "@say Two.", "@say Three."]) await write(first, text);
    await sees(messageOf(first, "One."), "Not sent");
    await first.getByLabel("Message").fill("Half a thou");
    await first.close();

    await stage.serve();
    const page = await visitor.tabBeside(first);
    await page.goto(address);
    await holds(page.getByLabel("Message"), "Half a thou");
    await eventually("the daemon's draft", async () => (await chat.current()).draft === "Half a thou");
    await sees(page.locator("a.session"), "Not sent");
    await press(messageOf(page, "Three."), "Discard");
    await press(messageOf(page, "Two."), "Edit");
    await holds(page.getByLabel("Message"), "Half a thou\n\n@say Two.");
    await press(messageOf(page, "One."), "Send again");
    await sees(transcriptOf(page), "Finished in");
    await page.reload();
    await sees(transcriptOf(page), "Finished in");
    assert.deepEqual(await page.locator(".entry-user_message").allInnerTexts(), ["@say One."]);
  });

  visit("in the box is the daemon's draft, which other browsers share", async (world, visitor) => {
    const chat = await (await openStage(world)).create();
    const page = await visitor.open(`sessions/${chat.id}`);
    await page.getByLabel("Message").pressSequentially("@say Aye.");
    await page.reload();
    await holds(page.getByLabel("Message"), "@say Aye.");

    const other = await visitor.open(`sessions/${chat.id}`);
    await holds(other.getByLabel("Message"), "@say Aye.");
    await press(other, "Send");
    await holds(page.getByLabel("Message"), "");
    await eventually("no copy in the browser", () =>
      other.evaluate(() => !JSON.stringify(localStorage).includes("Aye")),
    );
  });

  visit("is sent also if the daemon has taken its draft since the last draw", async (world, visitor) => {
    const chat = await (await openStage(world)).create();
    const page = await visitor.open(`sessions/${chat.id}`);
    await holds(page.getByLabel("Message"), "");
    await drawn(page);
    await page.evaluate(() => {
      window.requestAnimationFrame = () => 0;
      document.querySelector("textarea").focus();
    });
    await page.keyboard.insertText("@say Aye.");
    await eventually("the draft to leave the browser", () =>
      page.evaluate(() => !JSON.stringify(localStorage).includes("Aye")),
    );

    await page.keyboard.press("Enter");

    await eventually("the message", async () => (await chat.current()).title === "@say Aye.");
  });

  for (const [ending, end] of [
    ["a stop", ({ page }) => press(page, "Stop")],
    ["a kill", ({ stage, chat }) => stage.daemon.killChild(chat.childId)],
  ]) {
    visit(`that ${ending} kept from the agent says so, and can be dropped`, async (world, visitor) => {
      const scene = await busy(world, visitor);
      const { odd, chat, page } = scene;
      for (const text of ["Turn left", "Turn right"]) {
        await write(page, text);
        await sees(messageOf(page, text), "Waiting to be handed");
      }
      await end(scene);
      await sees(messageOf(page, "Turn left"), "Not delivered");
      const [left] = (await chat.current()).undeliveredMessageIds;
      await page.reload();
      await press(messageOf(page, "Turn left"), "Drop");
      await sees(messageOf(page, "Turn left"), "The agent never got it");
      await sees(messageOf(page, "Turn right"), "Not delivered");
      assertStatus(await chat.request("DELETE", `/undelivered/${left}`), 422);

      await write(page, "Go on");
      await sees(transcriptOf(page), "Heard.");
      // After the kill this agent is also given a recap.
      const heard = odd.prompts().at(-1).join("\n");
      assertMentions(heard, "Turn right", "Go on");
      assertOmits(heard, "Turn left");
      assert.equal(await messageOf(page, "Turn right").innerText(), "Turn right");
      await sees(messageOf(page, "Turn left"), "The agent never got it");
    });
  }
});

inBrowser("a stop", () => {
  visit("is Stopping until an agent that ignores it has ended", async (world, visitor) => {
    const { chat, page } = await busy(world, visitor, ["deaf"]);
    await press(page, "Stop");
    await chat.sees("session_activity_changed", ({ activity }) => activity.label === "Stopping");
    const shown = await eventually("the page to follow", async () => {
      const text = await page.locator(".chat").innerText();
      return /Stopping|Stopped/.test(text) && text;
    });
    // On a slow machine the agent may have been killed by now.
    assert.equal(shown.includes("Stopping"), !shown.includes("Stopped"), shown);
    await sees(page.locator(".chat-head"), "Stopped");
    await sees(transcriptOf(page), "Stopped after");
  });

  visit("is Stopping while the daemon is down", async (world, visitor) => {
    const { stage, page } = await busy(world, visitor);
    await killDaemon(stage, page);
    await press(page, "Stop");
    await sees(page.locator(".chat-head"), "Stopping");
    assertOmits(await page.locator(".chat").innerText(), "Stopped");
  });
});

inBrowser("a frozen daemon", () => {
  visit("is noticed at the first action, which is carried out once it thaws", async (world, visitor) => {
    const stage = await openStage(world);
    const chat = await stage.create();
    await chat.send(["@request verdict = execute make", "@say It is {{verdict}}."]);
    const page = await visitor.open(`sessions/${chat.id}`);
    const review = reviewOf(page, "make");
    await review.waitFor();
    process.kill(stage.daemon.info.pid, "SIGSTOP");
    try {
      await buttonOf(review, "Allow").click();
      await sees(page.getByRole("status"), "The daemon is not answering");
      assert.equal(await review.count(), 1);
      await write(page, "@say Thawed.");
      await sees(messageOf(page, "Thawed."), "Not sent");
    } finally {
      process.kill(stage.daemon.info.pid, "SIGCONT");
    }
    await sees(page.locator(".entry-agent_text"), "It is allowed.", "Thawed.");
    await gone(page.locator(".banner"));
  });
});
