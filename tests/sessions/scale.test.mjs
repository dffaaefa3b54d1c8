// Many sessions at once, and one very long one.

import assert from "node:assert/strict";
import { once } from "node:events";
import { subject } from "../support/scenario.mjs";
import { eventually, inTime } from "../support/wait.mjs";
import { innerEvents } from "./support/chat.mjs";
import { prompts } from "./support/journal.mjs";
import { addOddAgent } from "./support/odd.mjs";
import { staged } from "./support/rules.mjs";

const SESSIONS = 200;
const CHUNKS = 100;
const TURNS = 10_000;
/** Starting a process is slow next to streaming, so the sessions are brought to the gate in batches. */
const BATCH = 20;

/** Runs `count` turns, each as soon as the last has ended. Returns their run ids. */
async function converse({ stream }, chat, count) {
  const [runIds, answers] = [[], []];
  let read = stream.frames.length;
  while (runIds.length < count) {
    answers.push(chat.send(`Turn ${runIds.length}`));
    while (runIds.length < answers.length) {
      await inTime("the next event", once(stream.response, "data"));
      for (; read < stream.frames.length; read++) {
        const { type, data } = stream.frames[read].data.event;
        assert.notEqual(type, "run_error", data.errorMessage);
        if (type === "run_finished") runIds.push(data.runId);
      }
    }
  }
  await Promise.all(answers);
  return runIds;
}

subject(
  "scale",
  () => {
    staged(`${SESSIONS} sessions stream at once, and nothing is lost`, async (stage) => {
      const gate = stage.gate();
      const count = (test) => stage.stream.events.filter(test).length;
      const chats = [];
      while (chats.length < SESSIONS) {
        const batch = await Promise.all(Array.from({ length: BATCH }, () => stage.create()));
        await Promise.all(
          batch.map((chat) => chat.send([`@say ${chat.id}:`, `@wait ${gate.path}`, `@stream ${CHUNKS} 20`])),
        );
        chats.push(...batch);
        await eventually(
          "a batch to reach the gate",
          () => count(({ data }) => data.event?.delta) === chats.length,
        );
      }

      gate.open();

      const isIdle = ({ data }) => data.activity?.kind === "idle";
      await eventually("every run to end", () => count(isIdle) === SESSIONS);
      const numbers = Array.from({ length: CHUNKS }, (_, at) => `${at + 1} `).join("");
      const states = await Promise.all(chats.map((chat) => chat.state()));
      for (const [at, { id, events }] of chats.entries()) {
        const streamed = innerEvents(events, "text_delta").map(({ delta }) => delta);
        assert.equal(streamed.join(""), `${id}:${numbers}`);
        assert.equal(states[at].transcript.messages[1].blocks[0].text, `${id}:${numbers}`);
      }
      const ids = stage.stream.events.map(({ id }) => id);
      assert.deepEqual(ids, [...new Set(ids)].sort());
      assert.equal(prompts(stage.world).length, SESSIONS);
    });

    staged(
      `the state of a session of ${TURNS} turns is as small as that of one of 20`,
      async (stage) => {
        const [short, long] = [
          await stage.create({ providerId: "odd" }),
          await stage.create({ providerId: "odd" }),
        ];
        await converse(stage, short, 20);
        const runIds = await converse(stage, long, TURNS);
        await stage.restart();

        const [small, large] = [await short.request("GET", "/state"), await long.request("GET", "/state")];

        const { turns, messages, complete } = large.body.transcript;
        assert.deepEqual([turns.map(({ runId }) => runId), complete], [runIds.slice(-20), false]);
        assert.equal(messages.at(-2).blocks[0].text, `Turn ${TURNS - 1}`);
        assert.ok(large.bytes.length < small.bytes.length * 1.1, `${large.bytes.length} bytes`);
        const page = await long.ok("GET", `/transcript?before=${runIds[5000]}`);
        assert.deepEqual(
          page.turns.map(({ runId }) => runId),
          runIds.slice(4980, 5000),
        );
      },
      { prepare: addOddAgent },
    );
  },
  { concurrency: 1 },
);
