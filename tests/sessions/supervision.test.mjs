// When the agent or the daemon dies, and when a session gives up its process.

import assert from "node:assert/strict";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { allGone } from "../support/processes.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { journal, prompts } from "./support/journal.mjs";
import { addOddAgent } from "./support/odd.mjs";
import { assertError, assertInOrder, staged } from "./support/rules.mjs";

const CHOSEN = { modelId: "script-small", effort: "high", permissionMode: "full_access" };

/**
 * Asserts that the agent has its conversation and settings back, and got each of `count` prompts once.
 * `ahead` matches all that goes ahead of the next message.
 */
async function assertCarriesOn({ world }, chat, count, ahead = /^$/) {
  const before = prompts(world);
  assert.equal(before.length, count);
  assert.deepEqual(JSON.parse(await chat.reply("@recall history")), before);
  const { settings, blocks } = journal(world, "prompt").at(-1);
  assert.deepEqual(settings, { model: "script-small", effort: "high", mode: "yolo" });
  assert.match(
    blocks
      .slice(0, -1)
      .map(({ text }) => text)
      .join(""),
    ahead,
  );
}

subject("a killed agent", () => {
  staged(
    "its run ends in an error, its conversation is reloaded and nothing is sent twice",
    async (stage) => {
      const chat = await stage.create(CHOSEN);
      await chat.turn("@say One.");
      const held = await chat.hold();

      const next = await stage.daemon.crashAndRecover(chat.childId);

      const { events, end, text } = await chat.ended(held);
      assertInOrder(events, "M(text) run_error T(error) A(error)");
      assertMentions(end.data.errorMessage, /SIGKILL|signal 9/);
      assert.deepEqual([text, next.kind], ["Holding.", "session"]);
      await assertCarriesOn(stage, chat, 2);
    },
  );

  staged("its open question is cancelled, and what it started ends with it", async (stage) => {
    const chat = await stage.create(CHOSEN);
    const sent = await chat.send(["@fork @shell sleep 600", "@ask Sure?"]);
    await chat.question();
    const started = await eventually("its command", () => stage.world.grandchildren()[0]);

    await stage.daemon.killChild(chat.childId);

    assertInOrder((await chat.ended(sent)).events, "user_input_resolved run_error");
    await allGone([started]);
  });

  staged("between runs it costs no turn", async (stage) => {
    const chat = await stage.create(CHOSEN);
    await chat.turn("@say One.");
    await stage.daemon.killChild(chat.childId);
    await stage.stream.seesChild(chat.childId, ({ lastExit }) => lastExit);
    await assertCarriesOn(stage, chat, 1);
    assert.ok(!chat.events.some(({ type }) => type === "run_error"));
  });

  staged("one that dies in turn after turn is still tried for the next message", async (stage) => {
    const chat = await stage.create(CHOSEN);
    for (let count = 0; count < 7; count++) {
      assertMentions((await chat.ended(await chat.send("@exit 3"))).end.data.errorMessage, "3");
    }
    await assertCarriesOn(stage, chat, 7);
  });
});

subject("a daemon that ends in mid-run", () => {
  for (const signal of ["SIGKILL", "SIGTERM"]) {
    staged(
      `after ${signal} the run has ended in an error, and all that was announced is stored`,
      async (stage) => {
        const chat = await stage.create(CHOSEN);
        await chat.turn("@say One.");
        const { runId } = await chat.send(["@say Before.", "@ask Sure?"]);
        await chat.question();
        await chat.send("@say Steer.", { clientSubmissionId: "steer1" });
        await chat.sees("message_submitted", ({ message }) => message.id === "steer1");
        const announced = chat.events.flatMap(({ data }) => data.message ?? []);
        const { pid } = await stage.daemon.child(chat.childId);

        await stage.restart(signal);

        await allGone([pid]);
        const { transcript, session, activity } = await chat.state();
        assertHas(transcript.turns[1], { runId, outcome: "error" });
        assertMentions(transcript.turns[1].errorMessage, /daemon|Mainstay/);
        assert.ok(transcript.turns[1].groups.every(({ endedAt }) => endedAt > 0));
        assertHas(transcript.messages.at(-2).blocks[0], { type: "question", status: "cancelled" });
        assert.deepEqual(transcript.messages.toSpliced(-2, 1), announced);
        assertHas(session, { status: "error", pendingUserInputs: [] });
        assert.deepEqual(
          [activity.kind, session.activeTurn, session.pendingSteeringMessages ?? []],
          ["error", undefined, []],
        );
        await assertCarriesOn(stage, chat, 2, /^<undelivered>.*@say Steer\..*<\/undelivered>$/s);
      },
    );
  }
});

subject("a message that the agent has not got", () => {
  const image = (kibibytes) => ({
    content: [
      { type: "text", text: "Look at this." },
      { type: "image", mediaType: "image/png", data: "AAAA".repeat(kibibytes * 256) },
    ],
  });

  staged("a waiting steer outlives a killed daemon with its image, and is passed on once", async (stage) => {
    const chat = await stage.create(CHOSEN);
    await chat.hold();
    await chat.send("Look at this.", { ...image(1024), clientSubmissionId: "steer1" });
    const { message } = (await chat.sees("message_submitted", ({ delivery }) => delivery === "steer")).data;

    await stage.restart();

    assert.deepEqual((await chat.state()).transcript.messages.at(-1), message);
    await assertCarriesOn(stage, chat, 1, /^<undelivered>.*Look at this\..*<\/undelivered>$/s);
    await stage.restart();
    await assertCarriesOn(stage, chat, 2);
  });

  staged("waiting steers may have 32 MiB together", async (stage) => {
    const chat = await stage.create(CHOSEN);
    await chat.hold();
    const steer = (mebibytes) =>
      chat.request("POST", "/messages", { text: "Look.", ...image(mebibytes * 1024) });
    assert.equal((await steer(16)).status, 202);

    assertError(await steer(17), 422, "32 MiB");

    assert.equal((await chat.send("A small one still fits.")).delivery, "steer");
  });

  staged(
    "a first message that a stop kept from a starting agent goes with the next, once",
    async (stage, odd) => {
      const chat = await stage.create({ providerId: "odd" });
      const sent = await chat.send("Rename foo to bar.");
      await eventually("the handshake", () => odd.received("initialize")[0]);
      odd.become();
      await chat.ok("POST", "/abort");
      await chat.ended(sent);
      await stage.daemon.control(chat.childId, "stop");

      await chat.turn("Go on.");
      await chat.turn("And on.");

      const [first, second] = odd.prompts();
      assertMentions(first.join("\n"), /<undelivered>.*Rename foo to bar\..*<\/undelivered>\s*Go on\.$/s);
      assert.deepEqual(second, ["And on."]);
    },
    { prepare: (world) => addOddAgent(world, ["hangs"]) },
  );
});

subject("an idle session", () => {
  const settings = "[sessions]\nidle_timeout_sec = 1\n";

  staged(
    "it gives up its process and wakes for the next message",
    async (stage) => {
      const chat = await stage.create(CHOSEN);
      await chat.turn("@say One.");

      const idle = await stage.daemon.reaches(chat.childId, "idle");

      await allGone([journal(stage.world, "prompt")[0].pid]);
      assert.deepEqual([idle.restarts, (await chat.row()).status], [0, "completed"]);
      await assertCarriesOn(stage, chat, 1);
    },
    { settings },
  );

  staged(
    "one that waits for an answer is not idle",
    async (stage) => {
      const [asking, resting] = [await stage.create(), await stage.create()];
      const sent = await asking.send("@ask Sure?");
      await asking.question();
      await resting.turn("@say Done.");

      await stage.daemon.reaches(resting.childId, "idle");

      await asking.answer("Yes");
      await asking.finished(sent);
    },
    { settings },
  );

  staged("one whose child the user has stopped wakes for a message too", async (stage) => {
    const chat = await stage.create(CHOSEN);
    const held = await chat.hold();
    await stage.daemon.control(chat.childId, "stop");
    await chat.ended(held);
    await assertCarriesOn(stage, chat, 1);
  });
});
