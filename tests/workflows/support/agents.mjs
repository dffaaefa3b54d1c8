// Tasks for ScriptBot as a subagent, and what its journal shows of them.

import { connect } from "../../endpoint/support/client.mjs";
import { journal, prompts } from "../../sessions/support/journal.mjs";
import { call } from "../../sessions/support/stage.mjs";
import { assertHas } from "../../support/assertions.mjs";
import { eventually } from "../../support/wait.mjs";

export const BOT = { provider: "scriptbot", model: "script-small", effort: "low" };

/** The arguments of `spawn_agent` for a task, given as a string or its lines. */
export function assignment(task, options) {
  return { task: [task].flat().join("\n"), ...BOT, ...options };
}

/** A directive that spawns a subagent and keeps the answer as `name`. */
export function spawn(task, options, name = "child") {
  return call("spawn_agent", assignment(task, options), name);
}

/** A session that may delegate without a review. */
export function createParent(stage, fields) {
  return stage.create({ permissionMode: "full_access", ...fields });
}

/** An agent that Mainstay does not drive, connected from the stage's repository. */
export function outsider(stage, options) {
  return connect(stage.world, { cwd: stage.cwd, ...options });
}

/** Waits until ScriptBot has got `count` prompts that start with `prefix`, and returns them. */
export function prompted(world, prefix, count = 1) {
  return eventually(`${count} prompts that start with "${prefix}"`, () => {
    const found = prompts(world).filter((text) => text.startsWith(prefix));
    return found.length >= count && found;
  });
}

/** Each turn that ScriptBot has begun: its `prompt` entry, with the `end` entry if it got that far. */
export function turns(world) {
  const entries = journal(world);
  return entries.flatMap((entry, at) => {
    const isNext = (other) =>
      other.agentSessionId === entry.agentSessionId && ["prompt", "end"].includes(other.type);
    const next = entries.slice(at + 1).find(isNext);
    return entry.type === "prompt" ? { ...entry, end: next?.type === "end" ? next : undefined } : [];
  });
}

/** The most of these turns that were under way at one time. */
export function mostAtOnce(some) {
  const running = (time) => some.filter(({ at, end }) => at <= time && time < (end?.at ?? Infinity));
  return Math.max(...some.map(({ at }) => running(at).length));
}

/** The parsed result of each successful call that ScriptBot has made of `tool`. */
export function resultsOf(world, tool) {
  const calls = journal(world, "call").filter((entry) => entry.tool === tool && !entry.isError);
  return calls.map(({ text }) => JSON.parse(text));
}

/** Waits until a session has these values, and returns it. */
export function sessionHas(stage, id, expected) {
  return eventually(`session ${id} to have ${JSON.stringify(expected)}`, async () => {
    const session = await stage.chat(id).current();
    assertHas(session, expected);
    return session;
  });
}
