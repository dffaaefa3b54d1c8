// An agent's questions, their answers, and what marks a session unread.

import assert from "node:assert/strict";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { readText } from "../support/files.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { assertError, assertInOrder, staged } from "./support/rules.mjs";

const ASK = ["@ask colour = Which colour? | Red | Green", "@say {{colour}}"];

const FORM = {
  type: "object",
  properties: {
    count: { type: "integer", title: "Count" },
    note: { type: "string", title: "Note" },
    size: {
      type: "string",
      title: "Size",
      oneOf: [
        { const: "s", title: "Small" },
        { const: "l", title: "Large" },
      ],
    },
    sure: { type: "boolean", title: "Sure" },
    toppings: { type: "array", title: "Toppings", items: { type: "string", enum: ["Leek", "Sage", "Plum"] } },
  },
  required: ["count", "size", "sure", "toppings"],
};

subject("a question", () => {
  staged(
    "it stays in the transcript with its answer or as cancelled, and goes with its turn",
    async (stage) => {
      const chat = await stage.create();
      const kept = async () =>
        (await chat.state()).transcript.messages
          .flatMap(({ blocks }) => blocks)
          .filter(({ type }) => type === "question");
      let sent = await chat.send([...ASK, "@request execute make deploy"]);
      const { requestId, questions } = await chat.answer("Green");
      await chat.answer("Allow");
      await chat.finished(sent);
      sent = await chat.send(ASK);
      await chat.question();
      await chat.ok("POST", "/abort");
      await chat.ended(sent);
      await stage.restart();

      const [answered, cancelled, ...more] = await kept();

      const [{ header, question }] = questions;
      const past = [{ header, question, answers: ["Green"] }];
      assert.deepEqual(answered, { type: "question", requestId, status: "answered", questions: past });
      assert.deepEqual([cancelled.status, cancelled.questions[0].answers, more], ["cancelled", [], []]);
      const shown = await stage.world.output(["sessions", "show", chat.id]);
      assertMentions(shown, /Which colour\?.*\n {2}Green\n/, "(no answer)");
      await chat.ok("POST", "/reset");
      assert.deepEqual(await kept(), []);
    },
  );

  staged("it is announced, listed, answered once and kept in the inbox", async (stage) => {
    const chat = await stage.create();
    const sent = await chat.send(ASK);

    const asked = await chat.sees("user_input_requested");

    const { requestId, questions } = asked.data;
    assertHas(questions[0], { id: "answer", multiSelect: false });
    assertMentions(questions[0].question, "Which colour?");
    assert.deepEqual(
      questions[0].options.map(({ label }) => label),
      ["Red", "Green"],
    );
    const { session, activity } = await chat.state();
    assert.deepEqual(session.pendingUserInputs, [{ requestId, questions }]);
    assertHas(activity, { kind: "awaiting_input", pendingInputRequestIds: [requestId] });
    assertHas((await chat.row()).inboxItems[0], {
      requestId,
      questions,
      status: "pending",
      createdAt: asked.createdAt,
    });

    const answers = { answer: ["Green"] };
    assert.deepEqual(await chat.ok("POST", `/user-input/${requestId}`, { answers, mutationId: "m1" }), {});

    const { events, text } = await chat.finished(sent);
    assert.equal(text, "Green");
    assertInOrder(events, "user_input_requested A(awaiting_input) user_input_resolved A(thinking)");
    const resolved = await chat.sees("user_input_resolved");
    assert.deepEqual(resolved.data, { requestId, status: "answered", answers, mutationId: "m1" });
    assertHas((await chat.row()).inboxItems[0], {
      status: "answered",
      answers,
      resolvedAt: resolved.createdAt,
    });
    await chat.ok("POST", `/user-input/${requestId}`, { answers, mutationId: "m1" });
    assertError(await chat.request("POST", `/user-input/${requestId}`, { answers }), 422, "question");
  });

  staged("a form's fields become questions, and the answers come back in the form's types", async (stage) => {
    const chat = await stage.create();
    const sent = await chat.send([`@form filled = ${JSON.stringify(FORM)}`, "@say {{filled}}"]);
    const { requestId, questions } = await chat.question();
    const byId = Object.fromEntries(questions.map((question) => [question.id, question]));
    assert.deepEqual([byId.toppings.multiSelect, byId.note.required], [true, false]);
    const answers = {
      count: ["3"],
      size: ["Large"],
      sure: [byId.sure.options[0].label],
      toppings: ["Leek", "Plum"],
    };
    const answer = (changes) =>
      chat.request("POST", `/user-input/${requestId}`, { answers: { ...answers, ...changes } });

    for (const wrong of [
      { size: undefined },
      { size: [] },
      { size: ["Small", "Large"] },
      { size: "Large" },
      { size: ["Huge"] },
      { count: ["three"] },
      { sure: ["perhaps"] },
    ]) {
      assertError(await answer(wrong), 400);
    }
    assert.equal((await answer()).status, 200);

    const content = { count: 3, size: "l", sure: true, toppings: ["Leek", "Plum"] };
    assert.deepEqual(JSON.parse((await chat.finished(sent)).text), { action: "accept", content });
  });

  staged("a form can be declined, which is not the same as sending it blank", async (stage) => {
    const chat = await stage.create();
    const ask = [`@form filled = ${JSON.stringify({ ...FORM, required: [] })}`, "@say {{filled}}"];
    const blank = await chat.send(ask);
    await chat.ok("POST", `/user-input/${(await chat.question()).requestId}`, { answers: {} });
    assertHas(JSON.parse((await chat.finished(blank)).text), { action: "accept" });

    const declined = await chat.send(ask);
    await chat.question();
    await stage.world.output(["sessions", "answer", chat.id, "--decline"]);
    assert.deepEqual(JSON.parse((await chat.finished(declined)).text), { action: "decline" });

    await chat.send(ASK);
    const route = `/user-input/${(await chat.question()).requestId}`;
    assertError(await chat.request("POST", route, { answers: {}, decline: true }), 400, "Only a form");
  });

  staged("a stop cancels it before the run ends", async (stage) => {
    const chat = await stage.create();
    const sent = await chat.send(ASK);
    await chat.question();

    await chat.ok("POST", "/abort");

    assertInOrder((await chat.ended(sent)).events, "user_input_resolved run_finished");
    assert.equal((await chat.sees("user_input_resolved")).data.status, "cancelled");
    const { pendingUserInputs, inboxItems = [] } = await chat.current();
    assert.deepEqual([pendingUserInputs, inboxItems.filter(({ status }) => status === "pending")], [[], []]);
  });

  staged(
    "it runs notify_command",
    async (stage) => {
      const chat = await stage.create();
      await chat.send(ASK);
      const noted = await eventually("the notification", () => readText(`${stage.world.env.HOME}/noted`));
      assertMentions(noted, chat.id, "Which colour?");
    },
    { settings: `notify_command = 'echo "$MAINSTAY_SESSION_ID $MAINSTAY_QUESTION" > ~/noted'\n` },
  );
});

subject("unread", () => {
  staged("a question outranks a finished turn, and reading clears either", async (stage) => {
    const chat = await stage.create({ trackUnread: true });
    const { end } = await chat.turn("@say Done.");
    assert.deepEqual((await chat.row()).unread, { reason: "turn_finished", since: end.createdAt });

    const sent = await chat.send(ASK);
    await chat.answer("Red");
    await chat.finished(sent);

    const since = (await chat.sees("user_input_requested")).createdAt;
    assert.deepEqual((await chat.row()).unread, { reason: "attention_needed", since });
    await chat.ok("POST", "/read", { mutationId: "m1" });
    const { data } = await chat.sees("session_updated", ({ mutationId }) => mutationId === "m1");
    assert.deepEqual([data.session.unread, (await chat.row()).unread], [undefined, undefined]);
  });

  staged("a failed run sets it too", async (stage) => {
    const chat = await stage.create({ trackUnread: true });
    const { end } = await chat.ended(await chat.send("@fail"));
    assert.deepEqual((await chat.row()).unread, { reason: "turn_finished", since: end.createdAt });
  });

  staged("a session that does not track it never has it", async (stage) => {
    const chat = await stage.create();
    await chat.turn("@say Done.");
    assert.ok(!("unread" in (await chat.row())));
  });
});
