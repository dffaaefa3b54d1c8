// Compaction, reset and rewind: what the client is told, and what the agent remembers.

import assert from "node:assert/strict";
import { assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { innerEvents } from "./support/chat.mjs";
import { journal, prompts } from "./support/journal.mjs";
import { addOddAgent } from "./support/odd.mjs";
import { assertError, assertInOrder, assertTrace, brief, staged } from "./support/rules.mjs";

const COMPACTION = "context_compaction_started A(compacting) M(compaction) context_compaction_finished";

async function compact(chat) {
  assert.deepEqual(await chat.ok("POST", "/compact", { mutationId: "compact1" }), {});
  return chat.finished((await chat.sees("run_started", ({ mutationId }) => mutationId === "compact1")).data);
}

/** Three turns, whose user messages have the words as their ids. */
async function threeTurns(chat) {
  const runs = [];
  for (const word of ["apple", "birch", "cedar"]) {
    runs.push(await chat.turn(`@say About ${word}.`, { clientSubmissionId: word }));
  }
  return runs;
}

function assertTombstones(transcript, runs) {
  for (const { runId, events } of runs) {
    const id = `gone:${runId}`;
    const turn = transcript.turns.find((candidate) => candidate.runId === runId);
    assertHas(turn ?? {}, { startedAt: events[0].createdAt, messageIds: [id] });
    const message = transcript.messages.find((candidate) => candidate.id === id);
    assert.deepEqual(message, { id, role: "user", blocks: [], contextOnly: true, internal: true });
  }
}

/** Waits until the events from the echo of `mutationId` on are these. */
function follows(chat, mutationId, trace) {
  return eventually(trace, () => {
    const events = chat.events.slice(chat.events.findIndex(({ data }) => data.mutationId === mutationId));
    assertTrace(events, trace);
    return events;
  });
}

subject("compaction", () => {
  staged("an agent with a command of its own is given that, and its output is hidden", async (stage) => {
    const chat = await stage.create();
    await chat.turn("@tokens 9000");

    const { events, runId } = await compact(chat);

    assertTrace(events, `run_started T(running) ${COMPACTION} run_finished T(completed) A(idle)`);
    const [started, message, finished] = [
      "context_compaction_started",
      "M(compaction)",
      "context_compaction_finished",
    ]
      .map((word) => events.find((event) => brief(event) === word).data)
      .map((data) => data.event ?? data.message);
    assertHas(started, { compactionId: message.id, estimatedTokensBefore: 9000, reason: "manual" });
    assertHas(finished, { compactionId: message.id, status: "completed" });
    assert.deepEqual([message.statistics.before.tokens, message.statistics.after.tokens], [9000, 450]);
    assertHas((await chat.state()).transcript.turns[1], {
      runId,
      kind: "compaction",
      messageIds: [message.id],
    });
    assert.equal(prompts(stage.world)[1], "/compact");
  });

  staged(
    "an agent without one starts afresh from the stored transcript",
    async (stage, odd) => {
      const chat = await stage.create({ providerId: "odd" });
      await chat.turn("The password is plum.");

      assertInOrder((await compact(chat)).events, "M(compaction) run_finished");
      await chat.turn("And now?");

      assert.equal(odd.received("session/new").length, 2);
      assertMentions(odd.prompts().at(-1).join(""), "<earlier-conversation>");
      assertOmits(odd.prompts().flat().join(""), "/compact");
    },
    { prepare: (world) => addOddAgent(world, ["loads"]) },
  );

  staged(
    "one that the agent begins in mid-run closes the group, and the run goes on in a new one",
    async (stage) => {
      const chat = await stage.create({ providerId: "odd" });
      const say = (text) => ({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
      const compacting = ["in_progress", "completed"].map((status) => ({
        sessionUpdate: "compaction_update",
        status,
      }));

      const { events } = await chat.turn(JSON.stringify([say("Before."), ...compacting, say("After.")]));

      assertInOrder(events, `M(text) ${COMPACTION} A(thinking) OPEN OPEN M(text)`);
      assert.equal(innerEvents(events, "context_compaction_started")[0].reason, "threshold");
      const [{ groups }] = (await chat.state()).transcript.turns;
      assert.deepEqual(
        groups.map(({ reason }) => reason),
        ["compaction", "completed"],
      );
    },
    { prepare: addOddAgent },
  );

  staged("it is refused during a run, as rewinding is", async (stage) => {
    const chat = await stage.create();
    await chat.turn("@say One.", { clientSubmissionId: "one" });
    await chat.hold();
    assertError(await chat.request("POST", "/compact"), 422, /run/);
    assertError(await chat.request("POST", "/rewind", { messageId: "one" }), 422, /run/);
  });
});

subject("reset", () => {
  staged("it removes every turn and the goal, and the agent starts with nothing", async (stage) => {
    const chat = await stage.create();
    const runs = await threeTurns(chat);
    await chat.ok("POST", "/goal", { objective: "Paint the fence" });

    assert.deepEqual(await chat.ok("POST", "/reset", { mutationId: "m1" }), {});

    const [{ data }, goal] = await follows(chat, "m1", "session_reset goal_changed T(idle) A(idle)");
    assert.deepEqual([data.snapshot, goal.data.goal], [{ messages: [] }, null]);
    assertTombstones(data.transcript, runs);
    assertOmits(JSON.stringify((await chat.state()).transcript), "About");
    assert.equal(await chat.reply("@recall history"), "[]");
    assert.equal(journal(stage.world, "prompt").at(-1).blocks.length, 1);
    await stage.restart();
    assertTombstones((await chat.state(`?after=${runs[2].end.id}`)).transcript, runs);
  });

  staged("it stops a run first", async (stage) => {
    const chat = await stage.create();
    await chat.hold();
    await chat.ok("POST", "/reset");
    await chat.sees("session_reset");
    assertInOrder(chat.events, "run_finished session_reset");
    assert.equal(await chat.reply("@recall history"), "[]");
  });
});

subject("rewind", () => {
  staged("it removes that turn and the later ones, for the client and for the agent", async (stage) => {
    const chat = await stage.create();
    const [kept, ...removed] = await threeTurns(chat);

    assert.deepEqual(await chat.ok("POST", "/rewind", { messageId: "birch", mutationId: "m1" }), {});

    const [{ data }] = await follows(chat, "m1", "session_rewound T(idle) A(idle)");
    assertHas(data, { messageId: "birch", snapshot: { messages: [] } });
    assertHas(
      data.transcript.turns.find(({ runId }) => runId === kept.runId),
      { outcome: "success" },
    );
    assertTombstones(data.transcript, removed);
    await stage.restart();
    assertTombstones((await chat.state(`?after=${removed[1].end.id}`)).transcript, removed);
    assertOmits(JSON.stringify((await chat.state()).transcript), "birch", "cedar");
    assert.equal(await chat.reply("@recall history"), "[]");
    const [recap] = journal(stage.world, "prompt").at(-1).blocks;
    assertMentions(recap.text, "<earlier-conversation>", "About apple.");
    assertOmits(recap.text, "birch", "cedar");
    await chat.turn("@say No recap now.");
    assert.equal(journal(stage.world, "prompt").at(-1).blocks.length, 1);
  });

  staged("only a user message that began a turn will do", async (stage) => {
    const chat = await stage.create();
    const held = await chat.hold();
    await chat.send("@say Turned.", { clientSubmissionId: "steer1" });
    held.release();
    await chat.finished(held);
    const { transcript } = await chat.state();

    for (const messageId of ["steer1", transcript.messages[1].id, "absent"]) {
      assertError(await chat.request("POST", "/rewind", { messageId }), 422, "message");
    }

    assert.deepEqual((await chat.state()).transcript, transcript);
  });
});
