// A turn on the event stream: streaming, tools, steering, stopping and failure.

import assert from "node:assert/strict";
import { join } from "node:path";
import { assertHas, assertMentions, assertStatus } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { png } from "../support/png.mjs";
import { subject } from "../support/scenario.mjs";
import { blocksOf, innerEvents } from "./support/chat.mjs";
import { journal, prompts } from "./support/journal.mjs";
import { assertError, assertInOrder, assertTrace, brief, staged } from "./support/rules.mjs";
import { assertShape, SAMPLE_EVENTS, SAMPLE_STATE } from "./support/samples.mjs";

const START = "message_submitted run_started T(running) session_updated A(thinking) OPEN";
const END = "run_finished T(completed) A(idle)";

/** Has a session go through everything that the sample's turn shows. */
async function reenactSample(stage) {
  const chat = await stage.create({ trackUnread: true });
  const lines = [
    "@think Hm.",
    "@say I will run the tests.",
    "@request execute make test",
    "@stop max_tokens",
  ];
  const sent = await chat.send(lines, { mutationId: "m1" });
  const { requestId } = await chat.question();
  await chat.ok("POST", `/user-input/${requestId}`, { answers: { permission: ["Allow"] }, mutationId: "m2" });
  await chat.finished(sent);
  await chat.ok("POST", "/compact");
  await chat.finished((await chat.sees("run_started", ({ kind }) => kind === "compaction")).data);
  return chat;
}

subject("a turn", () => {
  staged("its events and the state after it have the samples' shapes", async (stage) => {
    const chat = await reenactSample(stage);

    // Notices come from agents that lose their conversation, and are compared where those are tested.
    const samples = SAMPLE_EVENTS.filter(({ type }) => type !== "system_notice");
    for (const sample of samples) {
      const alike = chat.events.filter((event) => brief(event) === brief(sample));
      assertShape(alike, [sample], brief(sample));
    }
    assertShape(await chat.state(), {
      ...SAMPLE_STATE,
      transcript: { ...SAMPLE_STATE.transcript, notices: [] },
    });
  });

  staged("thought and text stream, each block under an id of its own", async (stage) => {
    const chat = await stage.create({ modelId: "script-large" });

    const sent = await chat.send(["@think One.", "@stream 3", "@think Two."]);

    const { events } = await chat.finished(sent);
    assertHas(sent, { sessionId: chat.id, eventId: events[0].id, delivery: "run" });
    const thought = "OPEN A(thinking) thinking_delta M(thinking)";
    const settled = events.filter((event, at) => event.type !== "session_updated" || at < 4);
    const merged = settled.filter(
      (event, at) => at === 0 || brief(event) !== "text_delta" || brief(settled[at - 1]) !== "text_delta",
    );
    assertTrace(
      merged,
      `${START} ${thought} OPEN A(generating_message) text_delta M(text) ${thought} ${END}`,
    );
    assert.deepEqual(blocksOf(events, "text"), [{ type: "text", text: "1 2 3 " }]);
    const ids = innerEvents(events, "inference_iteration_start").map(({ messageId }) => messageId);
    assert.equal(new Set(ids).size, 4);
    assertHas(await chat.row(), { status: "completed", lastMessageAt: events[3].data.session.lastMessageAt });
  });

  staged("an ordinary prompt gets a thought, a plan, a tool call, text and usage", async (stage) => {
    const chat = await stage.create();

    const { events, text } = await chat.turn("What is here?");

    assertInOrder(events, "M(thinking) M(tool_call) A(executing_tool_call) M(tool_result) M(text)");
    assertInOrder(events, "thinking_delta tasks_changed M(tool_call)");
    assertMentions(text, "README.md", "no model");
    const { tasks, title, titleStatus, sessionTokenCount } = await chat.current();
    assert.deepEqual(tasks, events.findLast(({ type }) => type === "tasks_changed").data.tasks);
    assertHas(tasks[0], { subject: "Look at the folder", status: "completed", blocks: [], blockedBy: [] });
    assert.deepEqual({ title, titleStatus }, { title: "What is here?", titleStatus: "ready" });
    assertHas((await chat.sees("session_title_changed")).data, { status: "ready", title });
    assert.equal(sessionTokenCount.lastContextTokens, journal(stage.world, "end")[0].context);
  });

  staged("tokens add up over turns, and the agent may name the session", async (stage) => {
    const chat = await stage.create();
    await chat.turn("@tokens 700");
    await chat.turn(["@tokens 50", "@title A better name"]);

    const sessionTokenCount = { lastContextTokens: 750, totalTokens: 750 };
    assertHas(await chat.row(), { sessionTokenCount, title: "A better name" });
    assertHas(chat.events.findLast(({ type }) => type === "session_context_changed").data, {
      sessionTokenCount,
    });
  });

  staged("commands, reads, searches and edits are presented as such", async (stage) => {
    writeFile(join(stage.cwd, "list.txt"), "one\ntwo\n");
    const chat = await stage.create({ permissionMode: "full_access" });

    const { events } = await chat.turn([
      "@shell echo out",
      "@use read README.md",
      "@use search needle",
      "@edit list.txt one\\n2",
      "@edit new.txt fresh",
      "@shell exit 1",
    ]);

    const results = blocksOf(events, "tool_result");
    const calls = results.map(({ toolCallId }) =>
      blocksOf(events, "tool_call").findLast(({ id }) => id === toolCallId),
    );
    assertHas(calls[0], {
      arguments: { command: "echo out" },
      presentation: { type: "exec_command", command: "echo out" },
    });
    assertHas(results[0], { toolName: calls[0].name, rendered: [] });
    assert.deepEqual(results[0].presentation, { type: "exec_command", command: "echo out", output: "out\n" });
    assertHas(calls[1].presentation.operations[0], { kind: "read" });
    assertMentions(calls[1].presentation.operations[0].name, "README.md");
    assertMentions(calls[2].presentation.operations[0].command, "needle");
    const [changed, added] = [results[3], results[4]].map(({ presentation }) => presentation.files[0]);
    const lines = [
      { kind: "context", text: "one" },
      { kind: "delete", text: "two" },
      { kind: "add", text: "2" },
    ];
    assertHas(changed, { kind: "update", hunks: [{ oldStart: 1, newStart: 1, lines }] });
    assert.equal(added.kind, "add");
    assert.deepEqual(
      results.map(({ isError }) => isError === true),
      [false, false, false, false, false, true],
    );
  });

  staged("the activity lists every call that is running", async (stage) => {
    const chat = await stage.create({ permissionMode: "full_access" });
    const gate = stage.gate();
    const slow = `@fork @shell until [ -e ${gate.path} ]; do sleep 0.05; done`;

    const sent = await chat.send([slow, slow]);

    await chat.sees("session_activity_changed", ({ activity }) => activity.toolCalls?.length === 2);
    gate.open();
    const { events } = await chat.finished(sent);
    const counts = events.flatMap(({ data }) =>
      data.activity ? (data.activity.toolCalls?.length ?? 0) : [],
    );
    assert.match(counts.join(""), /21+0+$/);
  });

  staged("a survivable failure is a message, and a failed prompt ends the run", async (stage) => {
    const chat = await stage.create();
    const cut = await chat.turn(["@say Half", "@stop max_tokens"]);
    assertInOrder(cut.events, `M(text) M(error) ${END}`);
    assert.equal(cut.events.find((event) => brief(event) === "M(error)").data.message.outcome, "continued");

    const { events, end } = await chat.ended(await chat.send(["@say Half", "@fail The moon is down."]));

    assertInOrder(events, "M(text) run_error T(error) A(error)");
    assertMentions(end.data.errorMessage, "The moon is down.");
    assert.equal(typeof end.data.modelLocked, "boolean");
    assertHas((await chat.state()).transcript.turns[1], {
      outcome: "error",
      errorMessage: end.data.errorMessage,
    });
    assert.equal(await chat.reply("@say Better."), "Better.");
  });
});

subject("a message", () => {
  staged(
    "its id is the submission's, and a repeat returns the first answer, also after a restart",
    async (stage) => {
      const chat = await stage.create();
      const send = () => chat.send("@say Once.", { clientSubmissionId: "sub1" });

      const [first, second] = await Promise.all([send(), send()]);

      assert.deepEqual(second, first);
      assert.equal((await chat.finished(first)).events[0].data.message.id, "sub1");
      await stage.restart();
      assert.deepEqual(await send(), first);
      await chat.turn("@say Twice.");
      assert.deepEqual(prompts(stage.world), ["@say Once.", "@say Twice."]);
    },
  );

  staged(
    "its content replaces its text, images included, and its display text is only shown",
    async (stage) => {
      const chat = await stage.create();
      const data = png(8).toString("base64");
      const text = '@say <b>"é"</b> \u2028 😀 \u001b[2J';
      const content = [
        { type: "text", text },
        { type: "image", mediaType: "image/png", data },
      ];

      const run = await chat.turn("unused", { content, displayText: "A picture" });

      assertHas(run.events[0].data, { displayText: "A picture" });
      assert.deepEqual(run.events[0].data.message.blocks, content);
      assert.equal(run.text, text.slice("@say ".length));
      assert.deepEqual(journal(stage.world, "prompt")[0].blocks, [
        content[0],
        { type: "image", mimeType: "image/png", data },
      ]);
    },
  );

  staged("it unarchives its session, and `steer` starts a run when none is active", async (stage) => {
    const chat = await stage.create();
    await chat.ok("POST", "/archive");
    const sent = assertStatus(await chat.request("POST", "/steer", { text: "@say Back." }), 202);
    assert.equal(sent.delivery, "run");
    const { events } = await chat.finished(sent);
    assert.equal((await chat.state()).transcript.turns[0].startedAt, events[0].createdAt);
    assertHas(await chat.row(), { archived: false });
    await chat.sees("session_archived", ({ archived }) => !archived);
  });

  staged("a bad one is refused and starts nothing", async (stage) => {
    const chat = await stage.create();
    for (const body of ["{", {}, { text: 7 }, { text: "" }, { text: "x", content: [{ type: "video" }] }]) {
      assertError(await chat.request("POST", "/messages", body), 400);
    }
    assertError(await stage.chat("absent").request("POST", "/messages", { text: "x" }), 404, "absent");
    assert.deepEqual((await chat.state()).transcript.turns, []);
  });
});

subject("steering", () => {
  for (const route of ["/steer", "/messages"]) {
    staged(`a post to ${route} during a run waits, and then opens a new group in it`, async (stage) => {
      const chat = await stage.create();
      const held = await chat.hold();

      const body = { text: "@say Turned.", clientSubmissionId: "steer1" };
      const steer = assertStatus(await chat.request("POST", route, body), 202);

      assertHas(steer, { runId: held.runId, delivery: "steer" });
      const waiting = await chat.state();
      assertHas(waiting.session.pendingSteeringMessages[0], { runId: held.runId });
      assert.equal(waiting.session.pendingSteeringMessages[0].message.id, "steer1");
      assert.ok(!waiting.transcript.turns[0].messageIds.includes("steer1"));
      held.release();
      const { events, text } = await chat.finished(held);
      assert.equal(text, "Holding.\nTurned.");
      assertInOrder(
        events,
        "text_delta message_submitted session_updated M(text) steering_applied A(thinking) OPEN M(text)",
      );
      const applied = await chat.sees("steering_applied");
      assertHas(applied.data, { runId: held.runId, messageIds: ["steer1"] });
      const { transcript, session } = await chat.state();
      assert.deepEqual(transcript.messageSteeredAt, { steer1: applied.createdAt });
      assert.deepEqual(
        transcript.turns[0].groups.map(({ reason }) => reason),
        ["steering", "completed"],
      );
      assert.deepEqual(session.pendingSteeringMessages ?? [], []);
    });
  }

  for (const [cause, endRun, ending] of [
    [
      "stop",
      (chat) => chat.ok("POST", "/abort"),
      "run_finished steering_applied T(aborted) session_updated A(stopped)",
    ],
    ["failure", (_, held) => held.release(), "run_error steering_applied T(error) session_updated A(error)"],
  ]) {
    staged(
      `a steer that a ${cause} leaves waiting is applied after the end, and opens nothing`,
      async (stage) => {
        const chat = await stage.create();
        const held = await chat.hold("@fail");
        await chat.send("@say Too late.");

        await endRun(chat, held);

        const { events, end } = await chat.ended(held);
        assertTrace(events.slice(events.indexOf(end)), ending);
        assert.equal(prompts(stage.world).length, 1);
      },
    );
  }
});

subject("stopping", () => {
  staged("it echoes at once, keeps the streamed text and leaves the session usable", async (stage) => {
    const chat = await stage.create();
    const held = await chat.hold();

    const answer = await chat.ok("POST", `/abort?expectedRunId=${held.runId}`, { mutationId: "m1" });

    assert.deepEqual(answer, { aborted: true });
    const { events, end, text } = await chat.ended(held);
    const echo = events.findIndex(({ data }) => data.mutationId === "m1");
    assertTrace(events.slice(echo, echo + 2), "A(stopped) T(running)");
    assertInOrder(events.slice(echo), "M(text) run_finished T(aborted) A(stopped)");
    assert.deepEqual([end.data.stopReason, text], ["aborted", "Holding."]);
    const [turn] = (await chat.state()).transcript.turns;
    assertHas(turn, { outcome: "stopped", endedAt: end.createdAt });
    assertHas(turn.groups[0], { outcome: "stopped", reason: "abort" });
    assert.equal(journal(stage.world, "end")[0].stopReason, "cancelled");
    assert.equal(await chat.reply("@say Again."), "Again.");
  });

  staged("with no such run it restates the present and stops nothing", async (stage) => {
    const chat = await stage.create();
    assert.deepEqual(await chat.ok("POST", "/abort", { mutationId: "m1" }), { aborted: false });
    await chat.sees("session_status_changed");
    assertTrace(chat.events, "session_created A(idle) T(idle)");
    assert.equal(chat.events[1].data.mutationId, "m1");

    const held = await chat.hold();
    assert.deepEqual(await chat.ok("POST", "/abort?expectedRunId=older"), { aborted: false });
    held.release();
    await chat.finished(held);
  });

  staged("a run can be stopped while its agent is still starting", async (stage) => {
    const chat = await stage.create();
    const sent = await chat.send("@wait");
    await chat.ok("POST", "/abort");
    assert.equal((await chat.ended(sent)).end.data.stopReason, "aborted");
    assert.equal(await chat.reply("@say Next."), "Next.");
  });
});
