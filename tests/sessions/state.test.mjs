// Loading a session: its state, its window of turns, and joining the stream without loss or repeat.

import assert from "node:assert/strict";
import { assertHas } from "../support/assertions.mjs";
import { subject } from "../support/scenario.mjs";
import { innerEvents } from "./support/chat.mjs";
import { addOddAgent } from "./support/odd.mjs";
import { assertError, brief, staged } from "./support/rules.mjs";

const runIds = ({ turns }) => turns.map(({ runId }) => runId);

subject("GET /state", () => {
  staged(
    "the transcript repeats the stream's messages, times and ids, also after a restart",
    async (stage) => {
      const chat = await stage.create({ permissionMode: "full_access" });
      const { runId, events, end } = await chat.turn(["@think Hm.", "@shell echo out", "@say Done."]);

      const state = await chat.state();

      const carriers = events.filter(({ data }) => data.message);
      const byId = (value) =>
        Object.fromEntries(carriers.toReversed().map((event) => [event.data.message.id, value(event)]));
      const messages = [...new Map(carriers.map(({ data }) => [data.message.id, data.message])).values()];
      const open = events.find((event) => brief(event) === "OPEN");
      const closed = { endedAt: end.createdAt, outcome: "success" };
      const groups = [
        { id: open.data.event.messageId, startedAt: open.createdAt, ...closed, reason: "completed" },
      ];
      assertHas(state.transcript, {
        messages,
        turns: [
          {
            runId,
            startedAt: events[0].createdAt,
            messageIds: messages.map(({ id }) => id),
            groups,
            ...closed,
          },
        ],
        messageCreatedAt: byId(({ createdAt }) => createdAt),
        messageEventId: byId(({ id }) => id),
        complete: true,
      });
      assertHas(state, {
        resumed: false,
        lastEventId: chat.events.at(-1).id,
        activity: events.at(-1).data.activity,
      });
      assert.ok(!("partial" in state) && !("append" in state) && !("activeTurn" in state.session));
      await stage.restart();
      assert.deepEqual((await chat.state()).transcript, state.transcript);
    },
  );

  staged("in mid-turn the streaming block is partial, and the turn has no end", async (stage) => {
    const chat = await stage.create();
    const { runId } = await chat.hold();

    const { partial, transcript, session, activity } = await chat.state();

    const [{ messageId }] = innerEvents(chat.events, "text_delta");
    const message = { id: messageId, role: "agent", blocks: [{ type: "text", text: "Holding." }] };
    assert.deepEqual(partial, { runId, message });
    assert.deepEqual(
      transcript.messages.map(({ role }) => role),
      ["user"],
    );
    assert.ok(!("endedAt" in transcript.turns[0]));
    assertHas(session, {
      status: "running",
      activeTurn: { runId, startedAt: transcript.turns[0].startedAt },
    });
    assertHas(activity, { kind: "generating_message", runId });
  });

  staged(
    "taken while text streams, it joins the later events exactly and never overtakes them",
    async (stage) => {
      const chat = await stage.create();
      const gate = stage.gate();
      const sent = await chat.send(["@stream 400 2", `@wait ${gate.path}`]);
      await chat.sees("agent_event", ({ event }) => event.delta);

      const states = [];
      for (let count = 0; count < 8; count++) {
        states.push(await chat.state());
        // The state and the stream come on two sockets, and this process may read either first.
        await stage.daemon.get("/health");
        assert.ok(chat.events.at(-1).id >= states.at(-1).lastEventId);
        // This one may overtake them, and its cursor is as exact.
        states.push(await chat.state("?lead=false"));
      }

      gate.open();
      const { events, text } = await chat.finished(sent);
      for (const { cursor, partial } of states) {
        const later = innerEvents(
          events.filter(({ id }) => id > cursor),
          "text_delta",
        );
        assert.equal(partial.message.blocks[0].text + later.map(({ delta }) => delta).join(""), text);
      }
    },
  );

  staged(
    "a window holds the notices and reviews of its own turns",
    async (stage) => {
      const chat = await stage.create({ providerId: "odd", permissionMode: "read_only" });
      const runs = [];
      for (const title of ["older", "newer"]) {
        const toolCall = { toolCallId: "1", title, kind: "fetch" };
        const asking = { method: "session/request_permission", params: { toolCall, options: [] } };
        runs.push(await chat.turn(JSON.stringify([{ sessionUpdate: "notice", title }, asking])));
      }
      const asides = ({ notices, permissionReviews }) => [
        ...notices.map(({ message }) => message.blocks[0].text),
        ...permissionReviews.map(({ action }) => action),
      ];

      assert.deepEqual(asides((await chat.state("?turns=1")).transcript), ["newer", "newer"]);
      assert.deepEqual(asides(await chat.ok("GET", `/transcript?before=${runs[1].runId}`)), [
        "older",
        "older",
      ]);
    },
    { prepare: addOddAgent },
  );

  staged("it holds 20 turns, pages backwards, and after a gap gives all that was missed", async (stage) => {
    const chat = await stage.create();
    const runs = [];
    for (let count = 0; count < 43; count++) runs.push(await chat.turn(`@say ${count}`));
    const ids = runs.map(({ runId }) => runId);
    const window = (transcript) => [runIds(transcript), transcript.messages.length, transcript.complete];

    assert.deepEqual(window((await chat.state()).transcript), [ids.slice(23), 40, false]);
    assert.deepEqual(window((await chat.state("?turns=3")).transcript), [ids.slice(40), 6, false]);
    assert.deepEqual(window((await chat.state("?turns=40")).transcript), [ids.slice(23), 40, false]);
    assert.deepEqual(window(await chat.ok("GET", `/transcript?before=${ids[23]}`)), [
      ids.slice(3, 23),
      40,
      false,
    ]);
    assert.deepEqual(window(await chat.ok("GET", `/transcript?before=${ids[3]}`)), [
      ids.slice(0, 3),
      6,
      true,
    ]);
    assert.deepEqual(window(await chat.ok("GET", `/transcript?before=${ids[0]}`)), [[], 0, true]);
    assertError(await chat.request("GET", "/transcript?before=absent"), 409, "no such run");
    assertError(await chat.request("GET", "/state?turns=many"), 400);

    for (const event of [runs[5].events[0], runs[5].events.at(-1)]) {
      const missed = await chat.state(`?after=${event.id}`);
      assert.equal(missed.append, true);
      assert.deepEqual(window(missed.transcript), [ids.slice(5), 76, true]);
    }
    assert.deepEqual(runIds((await chat.state(`?after=${chat.events[0].id}`)).transcript), ids);
  });
});
