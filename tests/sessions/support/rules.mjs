// The rules that every session's events must keep, and a short notation for sequences of them.

import assert from "node:assert/strict";
import { assertRefused } from "../../support/assertions.mjs";
import { scenario } from "../../support/scenario.mjs";
import { openStage } from "./stage.mjs";

const RUN_ENDS = ["run_finished", "run_error"];
const RUN_OUTPUT = ["agent_event", "agent_message"];
/** The only places where `null` is sent, and the values that are not Mainstay's own. */
const MAY_HOLD_NULL = ["serviceTier", "goal", "arguments", "parameters", "resolution"];

/**
 * An event in short: `A(kind)` for an activity, `T(status)` for a status, `M(block type or role)` for a
 * message, `OPEN` for the start of an inference, else the type of the inner event or of the event.
 */
export function brief({ type, data }) {
  if (type === "session_activity_changed") return `A(${data.activity.kind})`;
  if (type === "session_status_changed") return `T(${data.status})`;
  if (type === "agent_event")
    return data.event.type === "inference_iteration_start" ? "OPEN" : data.event.type;
  if (type !== "agent_message") return type;
  return `M(${data.message.role === "agent" ? data.message.blocks[0].type : data.message.role})`;
}

/** Asserts that the words of `expected` occur in this order, whatever is between them. */
export function assertInOrder(events, expected) {
  const trace = events.map(brief);
  let from = 0;
  for (const word of expected.split(/\s+/)) {
    from = trace.indexOf(word, from) + 1;
    assert.ok(from > 0, `Expected ${expected}\nbut ${word} is missing from ${trace.join(" ")}`);
  }
}

/** Asserts exactly this sequence, leaving aside the title and the token count, which come when they like. */
export function assertTrace(events, expected) {
  const trace = events.map(brief).filter((word) => !/^session_(title|context)_changed$/.test(word));
  assert.equal(trace.join(" "), expected.split(/\s+/).join(" "));
}

export function assertNoNull(value, path = "") {
  assert.notEqual(value, null, `${path} is null`);
  if (typeof value !== "object") return;
  for (const [key, inner] of Object.entries(value)) {
    if (!MAY_HOLD_NULL.includes(key)) assertNoNull(inner, `${path}.${key}`);
  }
}

/** Checks the events of one session. */
export function assertWellFormed(events) {
  const ended = new Set();
  let [time, opened, streaming] = [0, undefined, undefined];
  for (const event of events) {
    const { type, data, createdAt } = event;
    const about = `${brief(event)} ${event.id}`;
    assertNoNull(data, type);
    assert.ok(!(RUN_OUTPUT.includes(type) && ended.has(data.runId)), `${about} follows the end of its run`);
    if (data.event?.delta !== undefined) {
      assert.equal(data.event.messageId, opened, `${about} has no OPEN of its own`);
      streaming = { id: opened, text: (streaming?.text ?? "") + data.event.delta };
      continue;
    }
    assert.ok(createdAt > time, `${about} is not later than the event before it`);
    time = createdAt;
    if (streaming && /^(M\(|OPEN|run_|system_notice|steering_applied|context_compaction)/.test(about)) {
      const block = data.message?.blocks[0];
      const committed = { id: data.message?.id, text: block?.text ?? block?.thinking };
      assert.deepEqual(committed, streaming, `${about} comes before the streaming block is committed whole`);
      [opened, streaming] = [undefined, undefined];
    }
    if (brief(event) === "OPEN") opened = data.event.messageId;
    if (RUN_ENDS.includes(type)) {
      assert.ok(!ended.has(data.runId), `${about} ends its run a second time`);
      ended.add(data.runId);
    }
  }
}

/**
 * A scenario on a stage, after which every session's events are held to the rules. `prepare(world)` runs
 * before the daemon starts, and `body(stage, prepared)` gets what it returned.
 */
export function staged(name, body, { settings, prepare, skip } = {}) {
  const run = async (world) => {
    const prepared = await prepare?.(world);
    const stage = await openStage(world, settings);
    await body(stage, prepared);
    for (const id of new Set(stage.stream.events.flatMap(({ sessionId }) => sessionId ?? []))) {
      assertWellFormed(stage.chat(id).events);
    }
  };
  scenario(name, run, { skip });
}

/** Asserts a refusal with this status whose sentence holds every fact. */
export function assertError(response, status, ...facts) {
  assert.equal(response.status, status, `Status ${response.status}: ${response.text}`);
  assertRefused(response, /\w+ \w+/, ...facts);
}
