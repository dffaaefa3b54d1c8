// Many sessions at once, and a long one. `load.bench.mjs` times one of 10,000 turns.

import assert from "node:assert/strict";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { innerEvents } from "./support/chat.mjs";
import { converse } from "./support/converse.mjs";
import { prompts } from "./support/journal.mjs";
import { addOddAgent } from "./support/odd.mjs";
import { staged } from "./support/rules.mjs";

const SESSIONS = 200;
/** A round of all sessions is less than a subscriber may fall behind, so it does not matter how fast this one reads. */
const [ROUNDS, CHUNKS] = [10, 10];
const TURNS = 200;
/** Starting a process is slow next to streaming, so the sessions are begun and ended in batches. */
const BATCH = 20;

subject(
  "scale",
  () => {
    staged(`${SESSIONS} sessions stream at once, and nothing is lost`, async (stage) => {
      const gates = Array.from({ length: ROUNDS }, () => stage.gate());
      const script = gates.flatMap(({ path }, round) => [
        `@wait ${path}`,
        `@stream ${CHUNKS - 1} 20`,
        `@say r${round}`,
      ]);
      const count = (test) => stage.stream.events.filter(test).length;
      const isChunk = ({ data }) => data.event?.delta;
      const reach = (what, test, total) => eventually(`${total} ${what}`, () => count(test) === total);
      const [chats, exits] = [[], []];
      while (chats.length < SESSIONS) {
        const [batch, exit] = [
          await Promise.all(Array.from({ length: BATCH }, () => stage.create())),
          stage.gate(),
        ];
        await Promise.all(
          batch.map((chat) => chat.send([`@say ${chat.id}:`, ...script, `@wait ${exit.path}`])),
        );
        exits.push(exit);
        await reach("sessions at the gate", isChunk, chats.push(...batch));
      }

      for (const [round, gate] of gates.entries()) {
        gate.open();
        await reach("chunks", isChunk, SESSIONS * (1 + (round + 1) * CHUNKS));
      }
      for (const [at, exit] of exits.entries()) {
        exit.open();
        await reach("runs that have ended", ({ data }) => data.activity?.kind === "idle", (at + 1) * BATCH);
      }

      const counted = Array.from({ length: CHUNKS - 1 }, (_, at) => `${at + 1} `).join("");
      const numbers = gates.map((_, round) => `${counted}\nr${round}`).join("");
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
