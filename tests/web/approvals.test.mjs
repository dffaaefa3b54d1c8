// Allow, Deny and Trust take no press that was meant for something else, and what they approve is shown whole.

import assert from "node:assert/strict";
import { join } from "node:path";
import { openStage } from "../sessions/support/stage.mjs";
import { unrulyServer } from "../support/cast.mjs";
import { writeFile } from "../support/files.mjs";
import { serversToml } from "../support/toml.mjs";
import { eventually } from "../support/wait.mjs";
import {
  armed,
  assertTakesNoClick,
  assertUnanswered,
  buttonOf,
  middleOf,
  reviewOf,
  stopClock,
} from "./support/approvals.mjs";
import { drawn, go, gone, inBrowser, PHONE, sees, visit } from "./support/browser.mjs";

const NOT_ALL = "Not all in view";
const TRUST = "Trust this server";

/** A session that asks to run the command, and the page on that session. */
async function asking(world, visitor, command, options) {
  const stage = await openStage(world);
  const chat = await stage.create();
  const sent = await chat.send([`@request verdict = execute ${command}`, "@say {{verdict}}"]);
  const page = await visitor.open(`sessions/${chat.id}`, options);
  const review = reviewOf(page, command.slice(0, 8));
  await armed(buttonOf(review, "Allow"));
  const verdict = async () => (await chat.finished(sent)).text;
  return { stage, chat, page, review, verdict };
}

/** A session that asks to run `make one`, and at `askAgain()` to run `make two` as well. */
async function askingTwice(world, visitor, options) {
  const stage = await openStage(world);
  const chat = await stage.create();
  const gate = stage.gate();
  await chat.send(["@fork @request execute make one", `@wait ${gate.path}`, "@request execute make two"]);
  const page = await visitor.open(`sessions/${chat.id}`, options);
  const first = reviewOf(page, "make one");
  const second = reviewOf(page, "make two");
  await armed(buttonOf(first, "Allow"));
  const askAgain = async () => {
    gate.open();
    await second.waitFor();
  };
  return { chat, page, first, second, askAgain };
}

/** The page on Tools, with a project whose file holds these servers. */
async function trusting(world, visitor, servers, options) {
  const stage = await openStage(world);
  writeFile(join(stage.cwd, "rig.toml"), serversToml(servers));
  await stage.project();
  const page = await visitor.open("tools", options);
  const cardOf = (name) =>
    page.getByRole("region", { name: "Waiting for trust" }).getByRole("article", { name });
  return { stage, page, cardOf };
}

/** Runs in the page. The parts of a card that cut their text off at the side. */
function cutOff(card) {
  return [card, ...card.querySelectorAll("*")]
    .filter((element) => element.clientWidth > 0 && element.scrollWidth > element.clientWidth + 1)
    .map((element) => element.outerHTML.slice(0, 100));
}

inBrowser("a press that was meant for something else", () => {
  visit("does not allow a second review that lands under the pointer", async (world, visitor) => {
    const { page, first, second, askAgain } = await askingTwice(world, visitor);
    const aim = await middleOf(buttonOf(first, "Allow"));
    const clock = await stopClock(page);
    await askAgain();
    assert.deepEqual(await middleOf(buttonOf(second, "Allow")), aim);
    await assertTakesNoClick(second, "Allow");
    await assertTakesNoClick(second, "Deny");
    await assertTakesNoClick(first, "Allow");

    await clock.resume();
    await armed(buttonOf(second, "Allow"));
    await page.mouse.click(...aim);
    await gone(second);
    await assertUnanswered(first);
  });

  visit("does not allow one that takes the place of an answered one, by touch", async (world, visitor) => {
    // Tall enough for two reviews, since a scroll would disarm them at a moment of its own.
    const tall = { ...PHONE, viewport: { ...PHONE.viewport, height: 2000 } };
    const { page, first, second, askAgain } = await askingTwice(world, visitor, tall);
    await askAgain();
    await armed(buttonOf(first, "Allow"));
    await armed(buttonOf(second, "Allow"));
    const aim = await middleOf(buttonOf(second, "Allow"));
    await stopClock(page);
    await page.touchscreen.tap(...aim);
    await gone(second);
    assert.deepEqual(await middleOf(buttonOf(first, "Allow")), aim);
    await page.touchscreen.tap(...aim);
    await assertUnanswered(first);
    await assertTakesNoClick(first, "Allow");
  });

  visit("does not allow one that takes the place of one answered elsewhere", async (world, visitor) => {
    const { chat, page, first, second, askAgain } = await askingTwice(world, visitor);
    await askAgain();
    await armed(buttonOf(first, "Allow"));
    await stopClock(page);
    const { requestId } = (await chat.current()).pendingUserInputs[1];
    await chat.ok("POST", `/user-input/${requestId}`, { answers: { permission: ["Deny"] } });
    await gone(second);
    await assertTakesNoClick(first, "Allow");
  });

  visit("does not allow one that a change of view or of layout has brought", async (world, visitor) => {
    const { chat, page, review } = await asking(world, visitor, "make one");
    const changes = [
      async () => {
        await go(page, "overview");
        await page.getByRole("link", { name: 'Run "make one"' }).click();
      },
      async () => {
        await go(page, "sessions/~new");
        await gone(review);
        await go(page, `sessions/${chat.id}`);
      },
      () => page.getByLabel("Message").fill("One\nTwo\nThree"),
      () => page.setViewportSize({ width: 1360, height: 700 }),
      () => page.evaluate(() => document.dispatchEvent(new Event("visibilitychange"))),
    ];
    for (const change of changes) {
      const clock = await stopClock(page);
      await change();
      await review.waitFor();
      await assertTakesNoClick(review, "Allow");
      await clock.resume();
      await armed(buttonOf(review, "Allow"));
    }
  });

  visit("does not count if it began before the button was armed", async (world, visitor) => {
    const { page, second, askAgain } = await askingTwice(world, visitor);
    const allow = buttonOf(second, "Allow");
    let clock = await stopClock(page);
    await askAgain();
    await page.mouse.move(...(await middleOf(allow)));
    await page.mouse.down();
    await clock.resume();
    await armed(allow);
    await page.mouse.up();
    await assertUnanswered(second);

    for (const key of ["Enter", "Space"]) {
      clock = await stopClock(page);
      await page.getByLabel("Message").fill(key === "Enter" ? "One\nTwo\nThree" : "");
      await allow.focus();
      await page.keyboard.down(key);
      await clock.resume();
      await armed(allow);
      // A key that is still down repeats.
      await page.keyboard.down(key);
      await page.keyboard.up(key);
      await assertUnanswered(second);
      await armed(allow);
    }
    await page.keyboard.press("Enter");
    await gone(second);
  });

  visit("does not send a form that needs no answer", async (world, visitor) => {
    const chat = await (await openStage(world)).create();
    const page = await visitor.open(`sessions/${chat.id}`);
    const clock = await stopClock(page);
    const properties = { note: { type: "string", title: "Note" }, more: { type: "string", title: "More" } };
    const schema = JSON.stringify({ type: "object", properties });
    const sent = await chat.send([`@form consent = ${schema}`, "@say {{consent.content}}"]);
    const form = page.getByRole("form", { name: "The agent asks" });
    await form.waitFor();
    await assertTakesNoClick(form, "Send answer");

    await form.getByRole("textbox").first().fill("Aye");
    await page.keyboard.press("Enter");
    await clock.resume();
    assert.deepEqual(JSON.parse((await chat.finished(sent)).text), { note: "Aye" });
  });

  visit("does not trust the server that takes the place of a trusted one", async (world, visitor) => {
    // Equal entries have one fingerprint.
    const { entry } = unrulyServer(world, "local");
    const { page, cardOf } = await trusting(world, visitor, { alpha: entry, beta: entry });
    const trustAlpha = buttonOf(cardOf("alpha"), TRUST);
    const trustBeta = buttonOf(cardOf("beta"), TRUST);
    await armed(trustAlpha);
    await armed(trustBeta);
    const clock = await stopClock(page);
    await trustAlpha.press("Enter");
    await gone(cardOf("alpha"));
    assert.equal(await trustBeta.evaluate((button) => button === document.activeElement), false);
    await page.keyboard.press("Enter");
    await assertTakesNoClick(cardOf("beta"), TRUST);

    await clock.resume();
    await armed(trustBeta);
    assert.equal(visitor.requests.filter((url) => url.includes("/mcp-servers/trust")).length, 1);
    await trustBeta.click();
    await gone(cardOf("beta"));
  });

  visit("does not trust a server that a banner has moved", async (world, visitor) => {
    const { stage, page, cardOf } = await trusting(world, visitor, {
      alpha: unrulyServer(world, "local").entry,
    });
    await armed(buttonOf(cardOf("alpha"), TRUST));
    await stopClock(page);
    await stage.daemon.kill("SIGKILL");
    await sees(page.getByRole("status"), "Disconnected");
    await assertTakesNoClick(cardOf("alpha"), TRUST);
  });
});

inBrowser("a press that is meant", () => {
  visit("is taken at once while the transcript grows", async (world, visitor) => {
    const stage = await openStage(world);
    const chat = await stage.create();
    const gate = stage.gate();
    await chat.send([
      "@fork @request execute make one",
      `@wait ${gate.path}`,
      "@stream 2000",
      "@plan 0 Sail",
    ]);
    const page = await visitor.open(`sessions/${chat.id}`);
    const review = reviewOf(page, "make one");
    await armed(buttonOf(review, "Allow"));
    await stopClock(page);
    gate.open();
    await sees(page.getByRole("main"), "1999 2000", "Plan, 0 of 1 done");
    await page.mouse.click(...(await middleOf(buttonOf(review, "Allow"))));
    await gone(review);
  });
});

inBrowser("what is approved", () => {
  for (const [screen, options] of [
    ["a desktop", undefined],
    ["a phone", PHONE],
  ]) {
    visit(`is whole on ${screen}, and says so when it has to be scrolled`, async (world, visitor) => {
      const command = `make one${" ".repeat(300)}${"x".repeat(500_000)}; make two`;
      const { page, review, verdict } = await asking(world, visitor, command, options);
      const text = review.getByRole("group", { name: "What would be approved" });
      assert.ok((await text.textContent()).includes(command));
      assert.deepEqual(await review.evaluate(cutOff), []);
      await sees(review, NOT_ALL);

      await text.focus();
      await page.keyboard.press("End");
      await eventually("its end", () =>
        text.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight < 2),
      );
      await page.mouse.click(...(await middleOf(buttonOf(review, "Allow"))));
      assert.equal(await verdict(), "allowed");
    });
  }

  visit("says so when its start has been scrolled out of view, and only then", async (world, visitor) => {
    const { page, first, askAgain } = await askingTwice(world, visitor, PHONE);
    assert.equal(await first.getByText(NOT_ALL).isVisible(), false);
    await askAgain();
    await page.setViewportSize({ width: 390, height: 500 });
    await drawn(page);
    await first.locator(".approval-answer").evaluate((row) => row.scrollIntoView());
    await sees(first, NOT_ALL);
  });

  visit("shows characters that are invisible or that reorder the text", async (world, visitor) => {
    const { review } = await asking(world, visitor, "make one \u202eowt\u3164 \u{e0100}");
    await sees(review, String.raw`make one \u202eowt\u3164 \udb40\udd00`);
  });

  visit("is whole for a server on a phone, with its name and its folder", async (world, visitor) => {
    const name = "a-server-with-a-name-that-goes-on-and-on-and-on";
    const entry = { command: "true", args: ["word ".repeat(1000), "the-last-word"] };
    const { stage, cardOf } = await trusting(world, visitor, { [name]: entry }, PHONE);
    await sees(cardOf(name), name, stage.cwd, "the-last-word");
    assert.deepEqual(await cardOf(name).evaluate(cutOff), []);
    await sees(cardOf(name), NOT_ALL);
  });

  visit("is only previewed in the lists, which approve nothing", async (world, visitor) => {
    const { page } = await asking(world, visitor, `make one ${"x".repeat(3000)}`);
    for (const view of ["sessions", "overview"]) {
      await go(page, view);
      await gone(buttonOf(page, "Allow"));
      assert.match(await page.getByRole("link", { name: 'Run "make one' }).textContent(), /x{100}…/);
    }
  });
});
