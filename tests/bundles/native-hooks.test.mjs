// The built-in kinds `claude` and `codex`: their recorded hook payloads, and their launch flags.

import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { assertExit, assertHas, assertMentions } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { addProgram, script } from "./support/bundles.mjs";
import { recording } from "./support/recordings.mjs";
import { ObservedAgent, session, sessionBecomes, sessions, stateOf, tryFeed } from "./support/sessions.mjs";
import { jsonLines } from "./support/text.mjs";

const THINKING = "running/reasoning";
const ACTING = "running/acting";

/** The states that each recording passes through, with repeats left out. */
const STATES = {
  "hooks-claude": [
    ...["idle", THINKING, ACTING, "success", "ended"],
    ...["idle", THINKING, "waiting", "success", "ended"],
  ],
  "hooks-claude-terminal": ["idle", THINKING, "waiting", ACTING, "success", THINKING, "ended"],
  "hooks-codex": [
    ...["idle", THINKING, ACTING, "waiting", "success", "ended"],
    ...["idle", THINKING, "success", "ended"],
  ],
};

/** Starts a daemon and an agent, and has the agent report the first `count` payloads of a recording. */
async function play(world, name, count) {
  const daemon = await world.serve();
  const agent = new ObservedAgent(world, name.split("-")[1]);
  const payloads = recording(world, name);
  if (count > 0) await agent.report(...payloads.slice(0, count));
  return { daemon, agent, payloads, id: payloads[0].session_id };
}

function userLine(sessionId, text) {
  const message = { role: "user", content: [{ type: "text", text }] };
  return jsonLines([{ type: "user", message, sessionId, timestamp: new Date().toISOString() }]);
}

subject("native hooks", () => {
  for (const [name, expected] of Object.entries(STATES)) {
    scenario(`${name} passes through its states`, async (world) => {
      const { daemon, agent, payloads, id } = await play(world, name, 0);
      const states = [];

      for (const payload of payloads) {
        await agent.report(payload);
        // The batch that follows a refused tool may or may not release the wait; the Stop after it does.
        if (payload.hook_event_name === "PostToolBatch") continue;
        const state = stateOf(await session(daemon, id));
        if (state !== states.at(-1)) states.push(state);
      }

      assert.deepEqual(states, expected);
    });
  }

  scenario("Claude's permission request says what it is for", async (world) => {
    const { daemon, agent, payloads, id } = await play(world, "hooks-claude-terminal", 5);

    const row = await session(daemon, id);

    assertHas(row, { kind: "claude", status: "waiting", ask: "permission", pid: agent.pid, costUsd: null });
    assertHas(row, { model: "claude-opus-5-6", effort: "medium", cwd: payloads[0].cwd });
    assertMentions(row.question, "touch new.txt");
  });

  scenario("Claude's failed command does not fail the turn", async (world) => {
    const { daemon, payloads, id } = await play(world, "hooks-claude", 13);
    assert.equal(payloads[12].hook_event_name, "PostToolUseFailure");
    assertHas(await session(daemon, id), { status: "running" });
  });

  scenario("Claude's subagents have rows of their own", async (world) => {
    const { daemon, agent, payloads, id } = await play(world, "hooks-claude", 2);
    const child = (hook_event_name) => ({
      ...payloads[0],
      hook_event_name,
      agent_id: "a1",
      agent_type: "Explore",
    });

    await agent.report(child("SubagentStart"), payloads[20]);
    assertHas(await session(daemon, "a1"), { parentId: id, status: "running" });

    await agent.report(child("SubagentStop"));
    assertHas(await session(daemon, "a1"), { status: "success" });
    assertHas(await session(daemon, id), { status: "success" });
  });

  scenario("a subagent's work does not hide the question that its session waits on", async (world) => {
    const { daemon, agent, payloads, id } = await play(world, "hooks-claude-terminal", 4);
    const { question, cwd } = await session(daemon, id);

    await agent.report({ ...payloads[5], agent_id: "a1", cwd: world.scratch() });

    assertHas(await session(daemon, id), { status: "waiting", question, cwd });
  });

  scenario("the end of its session's turn does not hide a background subagent's question", async (world) => {
    const { daemon, agent, payloads, id } = await play(world, "hooks-claude-terminal", 2);
    const stop = payloads.find(({ hook_event_name }) => hook_event_name === "Stop");
    const own = (hook_event_name) => ({ ...payloads[3], hook_event_name, agent_id: "a1" });
    await agent.report(own("SubagentStart"), own("PermissionRequest"));
    const { question } = await session(daemon, id);

    await agent.report(stop);
    assertHas(await session(daemon, id), { status: "waiting", question });

    await agent.report(own("SubagentStop"), stop);
    assertHas(await session(daemon, id), { status: "success" });
  });

  scenario("the result of a tool that ran beside it does not hide a question either", async (world) => {
    const { daemon, agent, payloads, id } = await play(world, "hooks-claude-terminal", 4);
    const result = { ...payloads[3], hook_event_name: "PostToolUse" };

    await agent.report({ ...result, tool_name: "Grep" });
    assertHas(await session(daemon, id), { status: "waiting" });

    await agent.report(result);
    assertHas(await session(daemon, id), { status: "running" });
  });

  scenario("Esc in Claude fires no hook, and is seen in the transcript", async (world) => {
    const { daemon, agent, payloads, id } = await play(world, "hooks-claude-terminal", 1);
    const transcript = writeFile(payloads[0].transcript_path, userLine(id, "SLEEP 20000"));
    await agent.report(payloads[8]);
    assertHas(await session(daemon, id), { status: "running" });

    appendFileSync(transcript, userLine(id, "[Request interrupted by user]"));

    await sessionBecomes(daemon, id, { status: "idle", gone: false });
  });

  scenario("Esc before Claude's first token is seen in its status file", async (world) => {
    const { daemon, agent, payloads, id } = await play(world, "hooks-claude-terminal", 1);
    writeFile(payloads[0].transcript_path, userLine(id, "SLEEP 20000"));
    await agent.report(payloads[8]);
    assertHas(await session(daemon, id), { status: "running" });

    const status = { pid: agent.pid, sessionId: id, status: "idle", statusUpdatedAt: Date.now() };
    writeFile(`${world.env.HOME}/.claude/sessions/${agent.pid}.json`, JSON.stringify(status));

    await sessionBecomes(daemon, id, { status: "idle", gone: false });
  });

  scenario("an earlier Esc in the transcript does not end the next turn", async (world) => {
    const { daemon, agent, payloads, id } = await play(world, "hooks-claude-terminal", 2);
    writeFile(payloads[0].transcript_path, userLine(id, "[Request interrupted by user]"));
    await sessionBecomes(daemon, id, { status: "idle" });
    const other = { ...payloads[8], session_id: "other", transcript_path: world.scratch("other.jsonl") };

    await agent.report(payloads[8], other);
    // By the time that a later session's Esc is seen, this one's transcript has been looked at too.
    writeFile(other.transcript_path, userLine("other", "[Request interrupted by user]"));
    await sessionBecomes(daemon, "other", { status: "idle" });

    assertHas(await session(daemon, id), { status: "running" });
  });

  scenario("Codex's Interrupt ends the turn, as neither a success nor a failure", async (world) => {
    const { daemon } = await play(world, "hooks-codex-terminal", 9);
    const rows = await sessions(daemon);
    assert.equal(rows.length, 3);
    for (const row of rows) assertHas(row, { kind: "codex", status: "idle", model: "gpt-6.3-astra" });
  });

  scenario("a payload with a large tool result is applied", async (world) => {
    const { daemon, agent, payloads, id } = await play(world, "hooks-claude", 2);
    await agent.report({ ...payloads[6], tool_response: "x".repeat(1_200_000) });
    assertHas(await session(daemon, id), { phase: "acting" });
  });

  scenario("unknown and malformed payloads exit 0 and change nothing", async (world) => {
    const { daemon, agent, payloads } = await play(world, "hooks-codex", 2);
    const before = await sessions(daemon);

    await agent.report({ ...payloads[1], hook_event_name: "FutureHook" }, { hook_event_name: "Stop" }, []);

    assert.deepEqual(await sessions(daemon), before);
    assertExit(await tryFeed(world, "not json", { source: "codex" }), 1);
  });
});

subject("launch flags", () => {
  const SETTINGS = ["Fix it", "--model", "large", "--effort", "high"];

  async function argumentsOf(world, kind, ...args) {
    addProgram(world, kind, script(`printf '<%s>' "$@"`));
    return world.output(["agents", kind, ...args]);
  }

  scenario("claude gets its own flags", async (world) => {
    const system = writeFile(world.scratch("system.md"), "Be brief.");
    assert.equal(
      await argumentsOf(world, "claude", ...SETTINGS, "--mode", "plan", "--system-prompt-file", system),
      `<--permission-mode><plan><--model><large><--effort><high><--system-prompt-file><${system}><--><Fix it>`,
    );
  });

  scenario("codex gets its own flags, and stays out of its shared server", async (world) => {
    assertMentions(
      await argumentsOf(world, "codex", ...SETTINGS),
      "<--no-daemon>",
      /<(-m|--model)><large><-c><model_reasoning_effort="?high"?><--><Fix it>$/,
    );
  });
});
