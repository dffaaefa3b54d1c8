// Live ingestion and replay reach the same states, apart from the differences that RimZ's format lists.

import assert from "node:assert/strict";
import { assertHas, assertStatus } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { addBundle } from "./support/bundles.mjs";
import { envelope, feed, post, session, sessions, stateOf } from "./support/sessions.mjs";
import { jsonLines } from "./support/text.mjs";

const SEEDS = [1, 20_260, 987_654_321];
const STEPS = 200;

const OWN_FIELDS = {
  session_start: [{}],
  turn_start: [{}, { prompt: "Do it" }],
  turn_end: [{}, { errored: false }, { errored: true }],
  tool_use: [{}, { tool_name: "write" }, { tool_name: "shell" }, { tool_name: "write", is_error: true }],
  awaiting_input: [{ ask: "permission" }, { ask: "plan_approval" }, { ask: "question", question: "Why?" }],
  compaction_start: [{}, { errored: "belongs to another event" }],
  compaction_end: [{}, { trigger: "auto" }, { trigger: "manual" }],
  subagent_start: [{}, { model: null }],
  subagent_end: [{}, { errored: true }],
  context: [{ context_pct: 250 }, { total_cost_usd: 0.5 }],
  session_end: [{}],
};
const SHAPES = Object.entries(OWN_FIELDS).flatMap(([event, list]) => list.map((fields) => [event, fields]));

const FAULTS = [
  { protocol: 2 },
  { session_id: "" },
  { model: 7 },
  { total_tokens: -1 },
  { hook_event_name: "future_event" },
];

/** Live ingestion ignores these for an id that it does not know, where replay makes a record. */
const NEED_A_RECORD = ["compaction_start", "compaction_end", "subagent_end"];

/** A function that picks from a list, by the Park-Miller generator. */
function picker(seed) {
  let state = seed;
  return (items) => {
    state = (state * 48_271) % 2_147_483_647;
    return items[state % items.length];
  };
}

/**
 * Steps of `{body, id, liveOnly}`, where `id` names the record that the envelope is about. An id is
 * retired when its session ends, since only live ingestion would remember it.
 */
function generate(seed) {
  const pick = picker(seed);
  const roots = ["a", "b", "c"];
  const known = new Set();
  return Array.from({ length: STEPS }, (_, step) => {
    const root = pick(roots);
    const [event, fields] = pick(SHAPES);
    const child = event.startsWith("subagent") ? `${root}/${pick([1, 2])}` : undefined;
    const id = child ?? root;
    const body = envelope(event, { session_id: pick([root, ` ${root} `]), agent_id: child, ...fields });
    if (pick([0, 1, 2, 3, 4, 5]) === 0) return { id, body: { ...body, ...pick(FAULTS) } };
    if (NEED_A_RECORD.includes(event) && !known.has(id)) return { id, body, liveOnly: true };
    if (event === "session_end") roots[roots.indexOf(root)] = `session-${step}`;
    else if (event !== "context") known.add(id);
    return { id, body };
  });
}

async function replay(world, bodies) {
  const file = writeFile(world.scratch("events.jsonl"), jsonLines(bodies));
  return JSON.parse((await world.run(["agents", "check", "mybot", "--replay", file, "--json"])).stdout)
    .replay;
}

function finalBlock(rows) {
  return rows
    .filter((row) => !row.ended)
    .sort((left, right) => (left.sessionId < right.sessionId ? -1 : 1))
    .map((row) => `${row.sessionId}: status=${row.status}, phase=${row.phase}, compacting=${row.compacting}`);
}

function replayable(steps) {
  return steps.filter((step) => !step.liveOnly).map((step) => step.body);
}

subject("live ingestion and replay", () => {
  for (const seed of SEEDS) {
    scenario(`they agree after each of ${STEPS} posted events (seed ${seed})`, async (world) => {
      addBundle(world);
      const daemon = await world.serve();
      const steps = generate(seed);
      const { rows, final } = await replay(world, replayable(steps));
      const expected = new Map();

      for (const [index, { id, body, liveOnly }] of steps.entries()) {
        const answer = assertStatus(await daemon.request("POST", "/hooks/mybot", body), 202);
        const { state, signal } = liveOnly ? { state: "unchanged" } : rows.shift();
        const where = `step ${index}: ${JSON.stringify(body)}`;

        if (["rejected", "unknown"].includes(signal)) assert.equal(answer.accepted, false, where);
        if (state === "ended") expected.delete(id);
        else if (state !== "unchanged") expected.set(id, state);
        const live = (await sessions(daemon)).filter((row) => !row.ended);
        assert.deepEqual(new Map(live.map((row) => [row.sessionId, stateOf(row)])), expected, where);
      }

      assert.deepEqual(finalBlock(await sessions(daemon)), final);
    });
  }

  scenario("they agree on events that waited in the spool", async (world) => {
    addBundle(world);
    const steps = generate(42);

    await feed(world, ...steps.map((step) => step.body));

    const { final } = await replay(world, replayable(steps));
    assert.ok(final.length > 3, "the sequence leaves too little to compare");
    assert.deepEqual(finalBlock(await sessions(await world.serve())), final);
  });
});

subject("where they differ", () => {
  scenario("without native-ask-ui, only replay shows waiting", async (world) => {
    addBundle(world, { manifest: { capabilities: undefined } });
    const events = [envelope("turn_start"), envelope("awaiting_input", { ask: "permission", model: "late" })];

    await feed(world, ...events);

    const row = await session(await world.serve());
    assert.deepEqual([row.status, row.model], ["running", undefined]);
    assert.equal((await replay(world, events)).rows[1].state, "waiting");
  });

  scenario("after an end, live continues from the old status and replay from nothing", async (world) => {
    addBundle(world);
    const daemon = await world.serve();
    const events = ["turn_start", "session_end", "tool_use"].map((event) => envelope(event));

    await post(daemon, ...events);

    assertHas(await session(daemon), { status: "failed", ended: false });
    assert.equal((await replay(world, events)).rows[2].state, "running/acting");
  });
});
