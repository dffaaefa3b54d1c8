// Every wait of Claude Code and Codex shows, and the row follows the agent out of it, with or without a hook.

import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { Desktop } from "../notices/support/desktop.mjs";
import { assertHas } from "../support/assertions.mjs";
import { replaceFile, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { clockPasses, eventually } from "../support/wait.mjs";
import { envelope, ObservedAgent, session, sessionBecomes } from "./support/sessions.mjs";
import { HOUR, jsonLines } from "./support/text.mjs";

const tool = (hook_event_name, tool_name, tool_input) => ({ hook_event_name, tool_name, tool_input });
const permission = (command) => tool("PermissionRequest", "Bash", { command });
const notification = (notification_type, message) => ({
  hook_event_name: "Notification",
  notification_type,
  message,
});

/** A daemon, and an agent that is in a turn. */
async function begin(world, kind) {
  const daemon = await world.serve();
  const agent = new ObservedAgent(world, kind);
  const transcript_path = writeFile(world.scratch("transcript.jsonl"), "");
  const report = (...payloads) =>
    agent.report(...payloads.map((payload) => ({ session_id: "s1", transcript_path, ...payload })));
  await report({ hook_event_name: "UserPromptSubmit", prompt: "Go" });
  return {
    daemon,
    report,
    is: async (expected) => assertHas(await session(daemon), expected),
    becomes: (expected) => sessionBecomes(daemon, "s1", expected),
    start: (command) => agent.program.process.stdin.write(`!${command}\n`),
    /** Writes Claude's status file. */
    states(status, waitingFor, statusUpdatedAt = Date.now()) {
      const file = `${world.env.HOME}/.claude/sessions/${agent.pid}.json`;
      writeFile(file, JSON.stringify({ sessionId: "s1", status, waitingFor, statusUpdatedAt }));
    },
    /** Adds events to Codex's transcript. */
    records(...payloads) {
      const timestamp = new Date().toISOString();
      appendFileSync(
        transcript_path,
        jsonLines(payloads.map((payload) => ({ timestamp, type: "event_msg", payload }))),
      );
    },
  };
}

subject("a wait that a hook reports", () => {
  for (const [kind, payload, ask] of [
    ["claude", notification("elicitation_dialog", "This"), "question"],
    ["claude", notification("elicitation_url_dialog", "This"), "question"],
    ["claude", notification("permission_prompt", "This"), "permission"],
    ["claude", notification("worker_permission_prompt", "This"), "permission"],
    ["claude", { hook_event_name: "Elicitation", message: "This" }, "question"],
    ["codex", tool("PreToolUse", "request_user_input", { questions: [{ question: "This" }] }), "question"],
    ["codex", tool("PreToolUse", "request_permissions", { reason: "This" }), "permission"],
  ]) {
    const name = payload.notification_type ?? payload.tool_name ?? payload.hook_event_name;
    scenario(`${kind}'s ${name} shows, until its tool has finished`, async (world) => {
      const { report, is } = await begin(world, kind);
      await report(payload);
      await is({ status: "waiting", ask, question: "This" });
      await report(tool("PostToolUse", payload.tool_name ?? "mcp__lab__form", payload.tool_input));
      await is({ status: "running" });
    });
  }

  scenario("a new question replaces the old, and a reminder of it does not", async (world) => {
    const { report, is } = await begin(world, "claude");
    await report(permission("make"), notification("permission_prompt", "Claude needs your permission"));
    await is({ question: "Bash: make" });

    await report(
      notification("elicitation_dialog", "A form"),
      notification("elicitation_url_dialog", "A page"),
    );
    await is({ ask: "question", question: "A page" });

    await report({ hook_event_name: "Elicitation", message: "Which account?" });
    await report(
      notification("elicitation_dialog", "Claude Code needs your input"),
      notification("idle_prompt", "Idle"),
    );
    await is({ question: "Which account?" });
  });

  scenario("the end of another call of the same tool does not end it", async (world) => {
    const { report, is } = await begin(world, "codex");
    await report(
      permission("make"),
      permission("make install"),
      tool("PostToolUse", "Bash", { command: "make" }),
    );
    await is({ status: "waiting", question: "Bash: make install" });
  });
});

subject("Claude's status file", () => {
  scenario("it ends a long wait at once, while nobody asks for the list", async (world) => {
    const { daemon, becomes, states } = await begin(world, "claude");
    await becomes({ status: "running" });
    states("busy", undefined, Date.now() - 2 * HOUR);
    // After an hour's silence, no timer would have the session looked at within this test.
    const wait = envelope("awaiting_input", { ask: "permission", question: "Bash: make" });
    const entry = { at: Date.now() - HOUR, kind: "claude", envelope: wait };
    replaceFile(world.path("state/spool/current"), jsonLines([entry]));
    await becomes({ status: "waiting" });
    await clockPasses(Date.now() + 1500);
    const stream = await daemon.subscribe();

    states("busy");

    await eventually("the change", () => stream.events.some(({ data }) => data.agent?.status === "running"));
    assert.equal((await session(daemon)).question, undefined);
  });

  scenario("it shows a dialog that has no hook, also in place of another, and Esc at that", async (world) => {
    const desktop = await Desktop.open(world);
    const { report, becomes, states } = await begin(world, "claude");
    states("waiting", "input needed");
    await desktop.shows(/has a question/);

    await report(permission("curl example.com"));
    states("waiting", "sandbox request");
    await desktop.shows(/sandbox request/);
    await becomes({ status: "waiting", ask: "permission", question: "sandbox request" });

    states("idle");
    await becomes({ status: "idle" });
  });

  scenario("a menu that the user opens is no wait, and a hook's question keeps its words", async (world) => {
    const { report, is, states } = await begin(world, "claude");
    states("waiting", "dialog open");
    await clockPasses(Date.now() + 1000);
    await is({ status: "running" });

    await report(permission("make"));
    states("waiting", "permission prompt");
    await clockPasses(Date.now() + 1000);
    await is({ question: "Bash: make" });
  });
});

subject("Codex", () => {
  const refusal = JSON.stringify({ error: { type: "invalid_request_error", message: "No such model" } });
  const FAILURE = { type: "task_complete", error: { message: refusal } };

  scenario("a wait ends when the command starts, and not for another process", async (world) => {
    const { report, is, becomes, start } = await begin(world, "codex");
    const gated = (name) => `until [ -e ${world.scratch("gate")} ]; do sleep 0.1; done; : ${name}`;
    const runs = (name) =>
      eventually(name, () => world.processes().some(({ command }) => command.endsWith(`: ${name}`)));
    try {
      start(gated("asked"));
      await runs("asked");
      await clockPasses(Date.now() + 20);
      await report(permission(`true; ${gated("asked")}`));
      start(`: another; ${gated("other")}`.replace("0.1", "0.2"));
      await runs("other");
      await is({ status: "waiting" });

      start(`true; ${gated("asked")}`);
      await becomes({ status: "running" });
    } finally {
      writeFile(world.scratch("gate"), "");
    }
  });

  scenario("a failed turn has no hook, and does not fail the next", async (world) => {
    const { report, is, becomes, records } = await begin(world, "codex");
    records({ type: "task_started" }, FAILURE);
    await becomes({ status: "failed", error: "No such model", ended: false });

    await report({ hook_event_name: "UserPromptSubmit", prompt: "Again" });
    await is({ status: "running" });
  });

  scenario("one that exits on a failure keeps the reason", async (world) => {
    const { report, is, records } = await begin(world, "codex");
    records(FAILURE);
    await report({ hook_event_name: "SessionEnd" });
    await is({ status: "failed", error: "No such model", ended: true });
  });

  scenario("a proposed plan waits for approval, and quitting then is no failure", async (world) => {
    const { daemon, report, is, records } = await begin(world, "codex");
    const plan = { type: "item_completed", item: { type: "Plan", text: "Do it" } };
    records(plan, { type: "task_started" });
    await report({ hook_event_name: "Stop" });
    await is({ status: "success" });

    await report({ hook_event_name: "UserPromptSubmit", prompt: "Plan" });
    records(plan);
    await report({ hook_event_name: "Stop" });
    await is({ status: "waiting", ask: "plan_approval" });

    await report({ hook_event_name: "SessionEnd" });
    await is({ status: "success", ended: true });
    assert.equal((await daemon.get("/sessions")).sessions[0].status, "completed");
  });
});
