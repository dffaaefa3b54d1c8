// Who reviews a call in auto: the person, a command or an agent.

import assert from "node:assert/strict";
import { assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { blocksOf, innerEvents } from "./support/chat.mjs";
import { journal } from "./support/journal.mjs";
import { addLab, addLabAndReviewer, ECHO, lastCall } from "./support/review.mjs";
import { assertInOrder, staged } from "./support/rules.mjs";
import { call } from "./support/stage.mjs";

const CALL = call(ECHO, { text: "lighthouse" });

/** Runs a turn with one call, and returns its only review. */
async function reviewOf(chat) {
  const reviews = innerEvents((await chat.turn(CALL)).events, "permission_review");
  assert.equal(reviews.length, 1);
  return reviews[0];
}

subject("the person", () => {
  for (const [label, decision, calls] of [
    ["Allow", "allow", 1],
    ["Deny", "deny", 0],
    ["Allow, I think", "deny", 0],
  ]) {
    staged(
      `is asked once, with the boundary disclosed, and "${label}" is ${decision}`,
      async (stage, lab) => {
        const chat = await stage.create();
        const sent = await chat.send(CALL);
        const [question] = (await chat.question()).questions;
        assert.deepEqual(
          [question.id, ...question.options.map(({ label }) => label)],
          ["permission", "Allow", "Deny", "Allow for this session", "Allow for this project"],
        );
        assertMentions(question.question, "lab", "echo", "lighthouse", /outside/i);
        const { activity } = await chat.state();
        assert.equal(lab.count("echo"), 0);

        await chat.answer(label);

        const { events } = await chat.finished(sent);
        assertInOrder(
          events,
          `M(tool_call) A(reviewing_tool_call) user_input_requested A(awaiting_input) user_input_resolved
           permission_review M(tool_result)`,
        );
        const [{ id: toolCallId }] = blocksOf(events, "tool_call");
        assertHas(activity.reviewingToolCalls[0], { toolCallId });
        const reviews = innerEvents(events, "permission_review");
        assertHas(reviews[0], { toolCallId, decision });
        const stored = (await chat.state()).transcript.permissionReviews;
        assert.deepEqual(
          stored.map((review) => ({ ...review, type: "permission_review" })),
          reviews,
        );
        assert.equal(events.filter(({ type }) => type === "user_input_requested").length, 1);
        assert.deepEqual([lab.count("echo"), lastCall(stage.world).isError], [calls, calls === 0]);
      },
      { prepare: addLab },
    );
  }

  staged(
    "decides calls that are made together one by one",
    async (stage, lab) => {
      const chat = await stage.create();
      const sent = await chat.send(["first", "second"].map((text) => `@fork ${call(ECHO, { text })}`));

      for (const _ of [1, 2]) {
        const { questions } = await chat.question();
        await chat.answer(questions[0].question.includes("second") ? "Allow" : "Deny");
      }

      const { events } = await chat.finished(sent);
      const textOf = (id) => blocksOf(events, "tool_call").find((block) => block.id === id).arguments.text;
      const verdicts = innerEvents(events, "permission_review").map(({ toolCallId, decision }) => [
        textOf(toolCallId),
        decision,
      ]);
      assert.deepEqual(Object.fromEntries(verdicts), { first: "deny", second: "allow" });
      assert.equal(lab.count("echo"), 1);
    },
    { prepare: addLab },
  );

  staged(
    "cannot allow a call that the mode has come to forbid meanwhile",
    async (stage, lab) => {
      const chat = await stage.create();
      const sent = await chat.send(CALL);
      const { requestId } = await chat.question();

      await chat.ok("PATCH", "/permissions", { permissionMode: "read_only" });
      await chat.request("POST", `/user-input/${requestId}`, { answers: { permission: ["Allow"] } });

      await chat.finished(sent);
      assert.deepEqual([lastCall(stage.world).isError, lab.count("echo")], [true, 0]);
    },
    { prepare: addLab },
  );

  staged(
    "need not answer once the run is stopped, which denies",
    async (stage, lab) => {
      const chat = await stage.create();
      const sent = await chat.send(CALL);
      await chat.question();

      await chat.ok("POST", "/abort");

      const { events } = await chat.ended(sent);
      for (const word of ["permission_review", "user_input_resolved"])
        assertInOrder(events, `${word} run_finished`);
      assert.deepEqual(
        [innerEvents(events, "permission_review")[0].decision, lab.count("echo")],
        ["deny", 0],
      );
    },
    { prepare: addLab },
  );
});

subject("a command", () => {
  staged(
    "gets the call and its context, and its verdict is recorded and told to the agent",
    async (stage, { lab, reviewer }) => {
      const chat = await stage.create();
      const allow = { decision: "allow", reason: "Asked for.", risk: "high", userAuthorization: "medium" };
      reviewer.decide(allow);
      assertHas(await reviewOf(chat), allow);
      reviewer.decide({ decision: "deny", reason: "Not today." });

      const denial = await reviewOf(chat);

      assertHas(denial, { decision: "deny", reason: "Not today." });
      assertMentions(lastCall(stage.world).text, "Not today.");
      const context = { sessionId: chat.id, cwd: stage.cwd, userMessage: CALL, action: denial.action };
      const request = { ...context, tool: ECHO, arguments: { text: "lighthouse" } };
      assert.deepEqual(reviewer.requests(), [request, request]);
      assertMentions(denial.action, /outside/i);
      assert.equal(lab.count("echo"), 1);
      assert.ok(!chat.events.some(({ type }) => type === "user_input_requested"));
    },
    { prepare: addLabAndReviewer },
  );

  staged(
    "denies when it fails, prints junk or is too slow",
    async (stage, { lab, reviewer }) => {
      const chat = await stage.create();
      const allow = `echo '{"decision":"allow"}'`;
      for (const behaviour of [
        `${allow}; exit 1`,
        "echo allow",
        `echo '{"decision":"maybe"}'`,
        ":",
        `sleep 600; ${allow}`,
      ]) {
        reviewer.behave(behaviour);
        const { decision, reason } = await reviewOf(chat);
        assert.equal(decision, "deny", behaviour);
        assertMentions(reason, /review/i);
      }
      assert.equal(lab.count("echo"), 0);
      await eventually("the slow reviewer to be ended", () => stage.world.grandchildren().length === 0);
    },
    { prepare: (world) => addLabAndReviewer(world, "timeout_sec = 2") },
  );
});

subject("an agent", () => {
  const settings = '[review]\nagent = "scriptbot"\nmodel = "script-small"\neffort = "low"\n';

  for (const [behaviour, script, decision] of [
    ["allows", '@say {"decision": "allow", "reason": "Fine."}', "allow"],
    ["denies", '@say {"decision": "deny", "reason": "No."}', "deny"],
    ["only chats", "@say I would allow it.", "deny"],
    ["dies", "@exit 1", "deny"],
  ]) {
    staged(
      `that ${behaviour} gives ${decision}, and works read-only, with no tools and out of sight`,
      async (stage, lab) => {
        assertHas(await reviewOf(await stage.create()), { decision });

        assert.equal(lab.count("echo"), decision === "allow" ? 1 : 0);
        const asked = journal(stage.world, "prompt")[1];
        assertMentions(asked.text, ECHO, "lighthouse");
        assert.deepEqual(asked.settings, { model: "script-small", effort: "low", mode: "plan" });
        const opened = journal(stage.world, "new").find(
          ({ agentSessionId }) => agentSessionId === asked.agentSessionId,
        );
        assert.deepEqual(opened.servers, []);
        assertOmits(JSON.stringify((await stage.daemon.get("/catalog")).sessions), "script-small");
      },
      {
        settings,
        prepare(world) {
          world.env.SCRIPTBOT_SCRIPT = script;
          return addLab(world);
        },
      },
    );
  }
});
