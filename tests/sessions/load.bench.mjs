// How long the state of a long session takes to load, against that of one of 20 turns.
// usage: node tests/sessions/load.bench.mjs [TURNS]

import assert from "node:assert/strict";
import { World } from "../support/world.mjs";
import { converse } from "./support/converse.mjs";
import { addOddAgent } from "./support/odd.mjs";
import { openStage } from "./support/stage.mjs";

const TURNS = Number(process.argv[2] ?? 10_000);
const ROUNDS = 21;
assert.ok(Number.isInteger(TURNS) && TURNS >= 20, "TURNS must be an integer of at least 20.");

/** The state route waits for the event stream to lead it, which would hide a small difference. The page does not. */
const REQUESTS = {
  "state after a restart": () => "/state",
  "state again": () => "/state",
  "a page from the middle": ({ runIds }) =>
    `/transcript?before=${runIds.at(Math.max(19, runIds.length >> 1))}`,
};

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

const world = new World();
try {
  addOddAgent(world);
  const stage = await openStage(world);
  const sessions = [];
  for (const turns of [20, TURNS]) {
    const chat = await stage.create({ providerId: "odd" });
    const samples = Object.fromEntries(Object.keys(REQUESTS).map((name) => [name, []]));
    sessions.push({ chat, samples, runIds: await converse(stage, chat, turns) });
  }

  for (let round = 0; round < ROUNDS; round++) {
    await stage.restart("SIGTERM");
    for (const session of round % 2 === 0 ? sessions : sessions.toReversed()) {
      for (const [name, route] of Object.entries(REQUESTS)) {
        const begun = performance.now();
        await session.chat.ok("GET", route(session));
        session.samples[name].push(performance.now() - begun);
      }
    }
  }

  const cell = (name) => (session) => [
    `${session.runIds.length} turns, median ms`,
    Number(median(session.samples[name]).toFixed(1)),
  ];
  const row = (name) => [name, Object.fromEntries(sessions.map(cell(name)))];
  console.table(Object.fromEntries(Object.keys(REQUESTS).map(row)));
} finally {
  await world.close();
}
