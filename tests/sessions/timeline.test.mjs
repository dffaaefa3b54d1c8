// `POST /timeline`, and observed and launched sessions in the same catalog as driven ones.

import assert from "node:assert/strict";
import { addBundle } from "../bundles/support/bundles.mjs";
import { envelope, post } from "../bundles/support/sessions.mjs";
import { assertHas, assertMentions, assertStatus } from "../support/assertions.mjs";
import { subject } from "../support/scenario.mjs";
import { clockPasses, eventually } from "../support/wait.mjs";
import { repository } from "./support/git.mjs";
import { journal } from "./support/journal.mjs";
import { assertError, staged } from "./support/rules.mjs";

const GLOBAL = { kind: "global" };

async function agentsOf({ daemon }, scope, fields) {
  const timeline = await daemon.post("/timeline", { scope, ...fields });
  assert.deepEqual(timeline.scope, scope);
  return timeline.agents;
}

/** The spans that a client folds from a session's events. */
function fold(events) {
  const spans = [];
  const close = (test, endedAt, outcome) =>
    Object.assign(spans.find((span) => !span.endedAt && test(span)) ?? {}, { endedAt, outcome });
  for (const { type, data, createdAt } of events) {
    const open = (kind, fields) => spans.push({ kind, startedAt: createdAt, ...fields });
    if (["message_submitted", "run_started"].includes(type))
      close(({ kind }) => kind === "waiting", createdAt, "completed");
    if (type === "run_started") open("working", { runId: data.runId });
    if (type === "user_input_requested") open("asking", { requestId: data.requestId });
    if (type === "user_input_resolved")
      close(({ requestId }) => requestId === data.requestId, createdAt, data.status);
    if (["run_finished", "run_error"].includes(type)) {
      const outcome = { stop: "completed", aborted: "aborted" }[data.stopReason] ?? "error";
      close(({ runId }) => runId === data.runId, createdAt, outcome);
    }
    if (["session_created", "run_finished", "run_error"].includes(type)) open("waiting");
  }
  return spans;
}

function essentials(spans) {
  const essential = ({ kind, startedAt, endedAt, outcome, runId, requestId }) =>
    [startedAt, endedAt, kind, outcome, kind === "working" ? runId : requestId].join(" ");
  return spans.map(essential).sort();
}

function listed({ daemon }, test) {
  return eventually("the session's row", async () => (await daemon.get("/catalog")).sessions.find(test));
}

subject("POST /timeline", () => {
  staged("its spans are those that a client folds from the events, also after a restart", async (stage) => {
    const chat = await stage.create();
    const scope = { kind: "session", sessionId: chat.id };
    const { projectId, createdAt } = chat.session;
    const identity = {
      sessionId: chat.id,
      agentId: chat.id,
      type: "primary",
      depth: 0,
      providerId: "scriptbot",
    };
    assertHas((await agentsOf(stage, scope))[0], {
      ...identity,
      projectId,
      createdAt,
      label: "Untitled chat",
    });
    const answered = await chat.send(["Paint", "@ask Which colour?"]);
    await chat.answer("Red");
    await chat.finished(answered);
    await chat.ended(await chat.send("@fail"));
    const stopped = await chat.send("@ask Sure?");
    await chat.question();
    await chat.ok("POST", "/abort");
    await chat.ended(stopped);

    const [agent] = await agentsOf(stage, scope);

    assert.deepEqual(essentials(agent.spans), essentials(fold(chat.events)));
    assert.equal(agent.spans.length, 9);
    assert.equal(agent.label, (await chat.row()).title);
    await stage.restart();
    assert.deepEqual(await agentsOf(stage, scope), [agent]);
  });

  staged("scopes, includeArchived and since select", async (stage) => {
    const project = await stage.project();
    const workspace = await stage.workspace(project, { name: "side" });
    const root = await stage.create({ id: "root" });
    await stage.create({ id: "side", cwd: workspace.path });
    await stage.create({ id: "far", cwd: repository(stage.world, "other") });
    await (await stage.create({ id: "old" })).ok("POST", "/archive");
    const ids = async (...query) =>
      (await agentsOf(stage, ...query)).map(({ sessionId }) => sessionId).sort();

    assert.deepEqual(await ids(GLOBAL), ["far", "root", "side"]);
    assert.deepEqual(await ids(GLOBAL, { includeArchived: true }), ["far", "old", "root", "side"]);
    assert.deepEqual(await ids({ kind: "project", projectId: project.id }), ["root", "side"]);
    assert.deepEqual(await ids({ kind: "workspace", projectId: project.id, workspaceId: workspace.id }), [
      "side",
    ]);
    const { end } = await root.turn("@say Done.");
    await clockPasses(end.createdAt);
    const [recent] = await agentsOf(
      stage,
      { kind: "session", sessionId: "root" },
      { since: end.createdAt + 1 },
    );
    assert.deepEqual(essentials(recent.spans), essentials([{ kind: "waiting", startedAt: end.createdAt }]));
    for (const scope of [undefined, { kind: "galaxy" }, { kind: "project" }]) {
      assertError(await stage.daemon.request("POST", "/timeline", { scope }), 400);
    }
  });
});

subject("sessions of every origin", () => {
  staged(
    "an observed one mirrors its hooks, and takes only the actions that need no agent",
    async (stage) => {
      const report = (event, fields) => post(stage.daemon, envelope(event, { cwd: stage.cwd, ...fields }));
      await report("session_start");
      await report("turn_start", { prompt: "Fix the parser" });
      await report("awaiting_input", { ask: "question", question: "Which parser?" });
      const row = await listed(stage, ({ agentSessionId }) => agentSessionId === "s1");
      assertHas(row, { origin: "observed", providerId: "mybot", cwd: stage.cwd });
      assertMentions(await stage.world.output(["sessions", "show", "s1", "--json"]), row.id);
      const chat = stage.chat(row.id);
      const { requestId, questions } = await chat.question();
      assertMentions(questions[0].question, "Which parser?");
      const answers = { [questions[0].id]: ["That one"] };
      assertError(await chat.request("POST", `/user-input/${requestId}`, { answers }), 422);

      await report("turn_end", { last_assistant_message: "Fixed." });

      assert.equal((await chat.finished((await chat.sees("run_started")).data)).text, "Fixed.");
      const { transcript, session } = await chat.state();
      assert.deepEqual(
        transcript.messages.map(({ blocks }) => blocks[0].text),
        ["Fix the parser", "Fixed."],
      );
      assert.deepEqual(session.pendingUserInputs, []);
      const agents = await agentsOf(stage, GLOBAL);
      assert.deepEqual(
        agents.map(({ spans }) => essentials(spans)),
        [essentials(fold(chat.events))],
      );
      for (const route of ["/messages", "/abort", "/compact", "/reset"]) {
        assertError(await chat.request("POST", route, { text: "Hello" }), 422);
      }
      await chat.ok("PUT", "/draft", { draft: "Later" });
      for (const route of ["/read", "/archive"]) await chat.ok("POST", route);
    },
    { prepare: addBundle },
  );

  staged("a detached launch is listed once, and takes messages at its terminal only", async (stage) => {
    await stage.world.output(["agents", "run", "scriptbot", "--detach", "First"], { cwd: stage.cwd });
    const row = await listed(stage, ({ origin, status }) => origin === "launched" && status === "completed");
    const chat = stage.chat(row.id);

    assertError(await chat.request("POST", "/messages", { text: "Refused" }), 422, "terminal");
    await stage.world.output(["agents", "send", row.agentSessionId, "Second"]);

    await eventually(
      "the second turn",
      () => chat.events.filter(({ type }) => type === "run_finished").length === 2,
    );
    const { messages } = (await chat.state()).transcript;
    assert.deepEqual(
      messages.map(({ blocks }) => blocks[0].text),
      ["First", "Done.", "Second", "Done."],
    );
    assert.equal((await stage.daemon.get("/catalog")).sessions.length, 1);
  });

  staged("a driven one whose hooks also fire is not counted twice", async (stage) => {
    const chat = await stage.create({ permissionMode: "full_access" });
    const own = JSON.stringify(envelope("session_start", { session_id: "own", cwd: stage.cwd }));
    await chat.turn(`@shell echo '${own}' | "$MAINSTAY_BIN" hooks feed --source scriptbot`);
    const [{ agentSessionId }] = journal(stage.world, "prompt");
    // Hooks are applied in order, so once the last has shown the others have had their chance.
    for (const session_id of [agentSessionId, "last"]) {
      const body = envelope("session_start", { session_id, cwd: stage.cwd });
      assertStatus(await stage.daemon.request("POST", "/hooks/scriptbot", body), 202);
    }
    await listed(stage, (row) => row.agentSessionId === "last");

    assert.equal((await stage.daemon.get("/catalog")).sessions.length, 2);
    assert.equal((await agentsOf(stage, GLOBAL)).length, 2);
    const { agents } = await stage.daemon.get("/agents");
    assert.deepEqual(agents.map(({ driven }) => driven === true).sort(), [false, true]);
  });
});
