// Many sessions at once, and a long one. `load.bench.mjs` times one of 10,000 turns.

import assert from "node:assert/strict";
import { subject } from "../support/scenario.mjs";
import { Subscriber } from "../support/subscriber.mjs";
import { eventually } from "../support/wait.mjs";
import { innerEvents } from "./support/chat.mjs";
import { converse } from "./support/converse.mjs";
import { prompts } from "./support/journal.mjs";
import { addOddAgent } from "./support/odd.mjs";
import { staged } from "./support/rules.mjs";

const SESSIONS = 200;
const CHUNKS = 100;
const TURNS = 200;
/** Starting a process is slow next to streaming, so the sessions are brought to the gate in batches. */
const BATCH = 20;

/** Reads the stream in a process of its own, since this one is too busy to keep up and would be dropped for it. */
async function subscribeAside({ world, daemon }) {
  const request = {
    ...daemon.socket,
    path: "/events/live",
    headers: { authorization: `Bearer ${daemon.token}` },
  };
  const copy = `http.get(${JSON.stringify(request)}, (it) => it.on("data", (bytes) => process.stdout.write(bytes)))`;
  // Linux shares the processors out by session first, and each agent has one.
  const subscriber = new Subscriber(world.spawn("setsid", [process.execPath, "-e", copy]).process.stdout);
  await eventually("the stream's hello", () => subscriber.hello);
  return subscriber;
}

subject(
  "scale",
  () => {
    staged(`${SESSIONS} sessions stream at once, and nothing is lost`, async (stage) => {
      stage.stream.response.destroy();
      stage.stream = await subscribeAside(stage);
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

      // The runs share the processors and end together, so each wait is for progress and none for the whole job.
      const isIdle = ({ data }) => data.activity?.kind === "idle";
      for (let ended = 0; ended < SESSIONS; ended = count(isIdle)) {
        const { length } = stage.stream.events;
        await eventually(
          `more events, with ${ended} runs ended`,
          () => stage.stream.events.length > length || count(isIdle) === SESSIONS || stage.stream.ended,
        );
        assert.ok(!stage.stream.ended, "The subscriber fell behind, and was dropped.");
      }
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
        const page = await long.ok("GET", `/transcript?before=${runIds[100]}`);
        assert.deepEqual(
          page.turns.map(({ runId }) => runId),
          runIds.slice(80, 100),
        );
      },
      { prepare: addOddAgent },
    );
  },
  { concurrency: 1 },
);
