// What an agent says and asks after its turn, its background tasks, and requests that it takes back.

import assert from "node:assert/strict";
import { assertExit, assertHas, assertMentions } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { BOT, spawn } from "../workflows/support/agents.mjs";
import { blocksOf, innerEvents } from "./support/chat.mjs";
import { addOddAgent, addOddClaude } from "./support/odd.mjs";
import { staged } from "./support/rules.mjs";
import { call } from "./support/stage.mjs";

const say = (text) => ({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
const after = (gate, ...steps) => ({ meanwhile: [{ until: gate.path }, ...steps] });
const script = (...steps) => JSON.stringify(steps);

const PERMISSION = {
  method: "session/request_permission",
  params: {
    toolCall: { toolCallId: "t", kind: "execute", rawInput: { command: "make deploy" } },
    options: [
      { optionId: "yes", kind: "allow_once" },
      { optionId: "no", kind: "reject_once" },
    ],
  },
};
const DEPLOYED = { sessionUpdate: "tool_call_update", toolCallId: "t", status: "completed" };
const FORM = { method: "elicitation/create", params: { message: "Ship it?" } };

const report = (subtype, fields) => ({
  notify: "_claude/sdkMessage",
  params: { message: { type: "system", subtype, ...fields } },
});
const BEGINS = report("session_state_changed", { state: "running" });
const ENDS = report("session_state_changed", { state: "idle" });
const tasks = (...names) =>
  report("background_tasks_changed", { tasks: names.map((name) => ({ task_id: name, description: name })) });

/** A turn as Claude Code takes it, which leaves a build running until the gate opens. */
function building(gate) {
  const later = after(gate, tasks(), BEGINS, say("The build passed."), ENDS);
  return script(BEGINS, tasks("Build"), say("Waiting on the build."), ENDS, later);
}

const starts = (chat) => chat.events.filter(({ type }) => type === "run_started").map(({ data }) => data);
const secondRun = (chat) => eventually("a second run", () => starts(chat)[1]);
const noticeOf = (chat, text) =>
  chat.sees("system_notice", ({ message }) => message.blocks[0].text.includes(text));
const onlyChat = async (stage) => stage.chat((await stage.stream.sees("session_created")).sessionId);

const ODD = { prepare: addOddAgent };
const CLAUDE = { prepare: addOddClaude };

subject("after its turn", () => {
  staged(
    "what an agent says and asks is a run of its own, which silence ends",
    async (stage) => {
      const chat = await stage.create({ providerId: "odd" });
      const gate = stage.gate();
      await chat.turn(script(say("Building."), after(gate, say("It passed."), PERMISSION, DEPLOYED, FORM)));

      gate.open();

      const run = await secondRun(chat);
      assertMentions((await chat.answer("Allow")).questions[0].question, "make deploy");
      assertMentions((await chat.answer("Allow")).questions[0].question, "Ship it?");
      assertMentions((await chat.finished(run)).text, "It passed.", '"optionId":"yes"', '"action":"accept"');
      const { transcript, session } = await chat.state();
      assert.deepEqual(
        [transcript.turns.map(({ outcome }) => outcome), session.status],
        [["success", "success"], "completed"],
      );
    },
    ODD,
  );

  staged(
    "that run can be steered and stopped, keeps to the mode, and fails when the agent dies",
    async (stage, odd) => {
      const chat = await stage.create({ providerId: "odd", permissionMode: "read_only" });
      const gates = [stage.gate(), stage.gate(), stage.gate()];
      const runAfter = async (gate, ...steps) => {
        await chat.turn(script(after(gate, ...steps)));
        const count = starts(chat).length;
        gate.open();
        return eventually("a run with no message", () => starts(chat)[count]);
      };

      let run = await runAfter(gates[0], PERMISSION);
      await chat.sees("agent_event", ({ event }) => event.delta?.includes('"optionId":"no"'));
      assertHas(await chat.send("Hello"), { delivery: "steer", runId: run.runId });
      assertMentions((await chat.finished(run)).text, "Heard.");

      run = await runAfter(gates[1], FORM);
      await chat.question();
      await chat.send(script(say("In passing.")));
      await chat.sees("agent_message", ({ message }) => message.blocks[0].text === "In passing.");
      assert.equal((await chat.current()).pendingUserInputs.length, 1);
      await chat.ok("POST", "/abort");
      assertHas((await chat.ended(run)).end.data, { stopReason: "aborted" });
      await eventually("the agent to be told", () => odd.received("session/cancel").length === 1);

      run = await runAfter(gates[2], FORM);
      await chat.question();
      await stage.daemon.killChild(chat.childId);
      assertMentions((await chat.ended(run)).end.data.errorMessage, "SIGKILL");
    },
    ODD,
  );

  staged(
    "an agent keeps its process for a background task, and its report ends the later run",
    async (stage) => {
      const chat = await stage.create({ providerId: "claude" });
      const gate = stage.gate();
      assert.equal(await chat.reply(building(gate)), "Waiting on the build.");
      const idle = await stage.create();
      await idle.turn("@say Hello.");
      await stage.daemon.reaches(idle.childId, "idle");

      gate.open();

      assert.equal((await chat.finished(await secondRun(chat))).text, "The build passed.");
      await stage.daemon.reaches(chat.childId, "idle");
    },
    { ...CLAUDE, settings: "sessions.idle_timeout_sec = 0.3" },
  );
});

subject("a background task", () => {
  staged(
    "is waited for by exec, unless an earlier run began it",
    async (stage) => {
      const chat = await stage.create({ providerId: "claude" });
      await chat.turn(script(BEGINS, tasks("Server"), ENDS));
      const gate = stage.gate();
      const later = after(gate, tasks("Server"), BEGINS, say("The build passed."), ENDS);
      const prompt = script(BEGINS, tasks("Server", "Build"), say("Waiting."), ENDS, later);
      const program = stage.world.launch(["exec", "--session", chat.id, prompt]);
      await eventually("the notice", () => program.stderr.includes('background tasks: "Build"\n'));

      gate.open();

      const outcome = await program.finished();
      assertExit(outcome, 0);
      assert.equal(outcome.stdout, "Waiting.\nThe build passed.\n");
      await chat.ok("POST", "/abort");
      await noticeOf(chat, 'ended with the agent\'s process: "Server"');
    },
    CLAUDE,
  );

  staged(
    "is waited for by a subagent, whose answer is the later one",
    async (stage) => {
      const parent = await stage.create({ permissionMode: "full_access" });
      const gate = stage.gate();
      const assignment = { task: building(gate), provider: "claude", model: "tiny", effort: "default" };
      const sent = await parent.send([
        call("spawn_agent", { ...assignment, background: false }),
        "@say {{result}}",
      ]);
      await stage.stream.sees("system_notice");

      gate.open();

      assertHas(JSON.parse((await parent.finished(sent)).text), { result: "The build passed." });
    },
    CLAUDE,
  );

  staged(
    "that never ends has the agent asked for its final answer",
    async (stage, odd) => {
      const outcome = await stage.world.run(["exec", "--provider", "claude", building(stage.gate())]);

      assertExit(outcome, 0);
      assert.equal(outcome.stdout, "Waiting on the build.\nHeard.\n");
      assertMentions(odd.prompts()[1].at(-1), '"Build"', "final");
    },
    { ...CLAUDE, settings: "sessions.background_timeout_sec = 0.3" },
  );

  staged(
    "ends when its run is stopped, so that it cannot wake the agent",
    async (stage) => {
      const program = stage.world.launch(["exec", "--provider", "claude", building(stage.gate())]);
      await eventually("the notice", () => program.stderr.includes("Waiting for"));

      await program.kill("SIGINT");

      const chat = await onlyChat(stage);
      await noticeOf(chat, 'ended with the agent\'s process: "Build"');
      await stage.daemon.reaches(chat.childId, "idle");
      assertHas(await chat.current(), { status: "aborted" });
    },
    CLAUDE,
  );
});

subject("exec", () => {
  const CHILDREN = {
    subagent: (_, task) => spawn(task),
    workflow(world, task) {
      const script = `export default ({ agent }) => agent(${JSON.stringify(task)}, ${JSON.stringify(BOT)});`;
      return call("workflow_run", { path: writeFile(world.scratch("owl.mjs"), script), background: true });
    },
  };

  for (const [child, start] of Object.entries(CHILDREN)) {
    staged(
      `waits for a ${child} that the agent has left running, and for the answer that follows`,
      async (stage) => {
        const gate = stage.gate();
        const prompt = [
          start(stage.world, `@wait ${gate.path}\n@say Home.`),
          "@say Waiting.",
          "@later @say Heard.",
        ];
        const program = stage.world.launch(["exec", "--mode", "full_access", prompt.join("\n")], {
          cwd: stage.cwd,
        });
        await eventually("the notice", () => program.stderr.includes("subagents and workflows"));

        gate.open();

        const outcome = await program.finished();
        assertExit(outcome, 0);
        assert.equal(outcome.stdout, "Waiting.\nHeard.\n");
      },
    );
  }
});

subject("a request that the agent withdraws", () => {
  staged(
    "is no longer asked, is answered as cancelled, and the run goes on",
    async (stage) => {
      const chat = await stage.create({ providerId: "odd" });
      const gates = [stage.gate(), stage.gate()];
      const withdraw = (at) =>
        after(gates[at], { notify: "$/cancel_request", params: { requestId: `request-${at}` } });
      const sent = await chat.send(script(withdraw(0), PERMISSION, withdraw(1), FORM));

      for (const gate of gates) {
        const { requestId } = await chat.question();
        gate.open();
        const resolved = await chat.sees("user_input_resolved", (data) => data.requestId === requestId);
        assert.equal(resolved.data.status, "cancelled");
      }

      const { text, events } = await chat.finished(sent);
      assertMentions(text, '"outcome":"cancelled"', '"action":"cancel"');
      assertMentions(innerEvents(events, "permission_review")[0].reason, "withdrew");
      assertHas(blocksOf(events, "question")[0], { status: "cancelled" });
    },
    ODD,
  );
});
