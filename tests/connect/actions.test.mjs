// Every action against the real daemon: shown at once, and then either confirmed or undone.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { prompts } from "../sessions/support/journal.mjs";
import { call, openStage } from "../sessions/support/stage.mjs";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { createParent, prompted, resultsOf, spawn } from "../workflows/support/agents.mjs";
import { loaded, outline, watch } from "./support/client.mjs";
import { answered, openSession, relayedClient } from "./support/relay.mjs";

/** Waits for the event that carries an action's id. */
function echoed(view, mutationId) {
  return eventually(`the echo of ${mutationId}`, () =>
    view.deltas.some(({ event }) => event?.data.mutationId === mutationId),
  );
}

const rowOf = ([project]) => project?.sessions[0];

subject("the client's actions", () => {
  scenario(
    "a session can be created, shown and messaged before the daemon has heard of it",
    async (world) => {
      const stage = await openStage(world);
      const rig = await relayedClient(world, stage.daemon);
      const project = await rig.projects.add(stage.cwd);
      const groups = await loaded(rig.connectGroups);

      const sessionId = rig.createSession({
        cwd: stage.cwd,
        providerId: "scriptbot",
        permissionMode: "read_only",
      });
      const messageId = rig.sendMessage(sessionId, "@think Hm.\n@say Hello.");
      const view = watch(rig.connectSession, { sessionId });

      assertHas(rowOf(groups.projects()), { id: sessionId, projectId: project.id });
      assertHas(view.session(), { cwd: stage.cwd, permissionMode: "read_only", connection: "connecting" });
      await answered(view, messageId);
      assert.deepEqual(outline(view.elements()).slice(1), [
        "thinking Hm.",
        "agent_text Hello.",
        "group_end completed",
      ]);
      for (const [elements] of view.changes) {
        assert.equal(elements.filter((element) => element.messageId === messageId).length, 1);
      }
      assert.deepEqual([rig.rejections, view.errors], [[], []]);
      assertHas(rig.finished[0], { sessionId, outcome: "success" });
    },
  );

  scenario("each setting shows at once, is echoed, and reaches another client", async (world) => {
    const { stage, rig, id, view } = await openSession(world);
    const other = await loaded((await relayedClient(world, stage.daemon)).connectSession, { sessionId: id });
    const goal = ({ goal }) => goal && `${goal.objective}: ${goal.status}`;
    const cases = [
      [() => rig.setDraft(id, "Half a thought"), ({ draft }) => draft, "Half a thought"],
      [() => rig.setDraft(id, ""), ({ draft }) => draft, undefined],
      [() => rig.setPermissionMode(id, "full_access"), ({ permissionMode }) => permissionMode, "full_access"],
      [() => rig.switchModel(id, "script-small"), ({ modelId }) => modelId, "script-small"],
      [() => rig.setEffort(id, "high"), ({ effort }) => effort, "high"],
      [() => rig.setEffort(id), ({ effort }) => effort, undefined],
      [() => rig.setGoal(id, "Ship it"), goal, "Ship it: active"],
      [() => rig.setGoalStatus(id, "paused"), goal, "Ship it: paused"],
      [() => rig.clearGoal(id), goal, undefined],
      [() => rig.setSessionArchived(id, true), ({ archived }) => archived, true],
      [() => rig.setSessionArchived(id, false), ({ archived }) => archived, false],
    ];

    for (const [act, pick, expected] of cases) {
      const [mutationId, first] = [act(), view.changes.length - 1];
      await Promise.all([echoed(view, mutationId), echoed(other, mutationId)]);
      for (const [, session] of view.changes.slice(first)) assert.equal(pick(session), expected, String(act));
      assert.equal(pick(other.session()), expected, String(act));
    }
    const fresh = await loaded(rig.connectSession, { sessionId: id });
    await view.shows((_, session) => session, fresh.session());
  });

  scenario("each refusal undoes its prediction and gives the daemon's reason", async (world) => {
    const { stage, rig, id, view } = await openSession(world);
    const first = rig.sendMessage(id, "@say One.");
    await answered(view, first);
    rig.setGoal(id, "Ship it");
    rig.sendMessage(id, "@ask Which? | Red | Blue");
    await view.until((_, { activity }) => activity.kind === "awaiting_input");
    const [groups, inbox] = [await loaded(rig.connectGroups), await loaded(rig.connectInbox)];
    const [{ id: projectId }] = groups.projects();
    const [{ requestId }] = inbox.items();
    const everything = () => [view.elements(), view.session(), groups.projects(), inbox.items()];
    const before = everything();
    const cases = {
      createSession: () => rig.createSession({ cwd: stage.cwd, providerId: "nobody" }),
      sendMessage: () => rig.sendMessage(id, { text: "Hello", externalTools: [{ name: "half" }] }),
      setDraft: () => rig.setDraft(id, "x".repeat(100_001)),
      setPermissionMode: () => rig.setPermissionMode(id, "reckless"),
      switchModel: () => rig.switchModel(id, { modelId: "script-huge", providerId: "scriptbot" }),
      setEffort: () => rig.setEffort(id, "heroic"),
      setGoal: () => rig.setGoal(id, "Another"),
      setGoalStatus: () => rig.setGoalStatus(id, "abandoned"),
      answerUserInput: () => rig.answerUserInput(id, requestId, { answers: {} }),
      compactSession: () => rig.compactSession(id),
      rewindSession: () => rig.rewindSession(id, first),
      createWorkspace: () => rig.createWorkspace({ projectId, name: "" }),
      renameGroup: () => rig.renameGroup({ kind: "project", projectId }, ""),
    };

    for (const [action, act] of Object.entries(cases)) {
      const mutationId = act();
      assert.notDeepEqual(everything(), before, action);
      const rejection = await rig.rejected(mutationId);
      assert.equal(rejection.action, action);
      assert.doesNotMatch(rejection.message, /answered with status/, action);
      assert.deepEqual(everything(), before, action);
    }
  });

  scenario("a question is in the inbox and unread until it is answered and read", async (world) => {
    const { rig, id, view } = await openSession(world, { trackUnread: true });
    const [groups, inbox] = [await loaded(rig.connectGroups), await loaded(rig.connectInbox)];
    const messageId = rig.sendMessage(id, "@ask colour = Which? | Red | Blue\n@say {{colour}} it is.");
    const { requestId, questions } = await inbox.until(([item]) => item);
    assertHas(groups.projects()[0].unread, { count: 1, attentionCount: 1, reason: "attention_needed" });
    assert.deepEqual(view.session().pendingUserInputs, [{ requestId, questions }]);

    const answers = { [questions[0].id]: ["Blue"] };
    rig.answerUserInput(id, requestId, { answers });

    assertHas(inbox.items()[0], { sessionId: id, status: "answered", answers });
    assert.deepEqual(view.session().pendingUserInputs, []);
    await answered(view, messageId);
    assert.ok(outline(view.elements()).includes("agent_text Blue it is."));
    const read = rig.markSessionRead(id);
    assert.deepEqual(groups.projects()[0].unread, { count: 0, attentionCount: 0 });
    await echoed(view, read);
    assert.deepEqual(groups.projects()[0].unread, { count: 0, attentionCount: 0 });
  });

  scenario(
    "a subagent's question is in every inbox while it is open, whenever the client came",
    async (world) => {
      const stage = await openStage(world);
      const [parent, gate] = [await createParent(stage), stage.gate()];
      const rig = await relayedClient(world, stage.daemon);
      const newInbox = async () => loaded((await relayedClient(world, stage.daemon)).connectInbox);
      const [groups, early] = [await loaded(rig.connectGroups), await loaded(rig.connectInbox)];
      await parent.turn(spawn([`@wait ${gate.path}`, "@ask Which? | Red | Blue", "@wait"]));
      await prompted(world, "@wait");
      const midway = await newInbox();

      gate.open();

      const item = await early.until(([first]) => first);
      assertHas(item, { sessionId: resultsOf(world, "spawn_agent")[0].agentId, status: "pending" });
      const others = [midway, await newInbox()];
      for (const inbox of others) await inbox.shows((items) => items, [item]);
      assert.deepEqual(
        groups.projects()[0].sessions.map(({ id }) => id),
        [parent.id],
      );

      rig.answerUserInput(item.sessionId, item.requestId, { answers: { [item.questions[0].id]: ["Blue"] } });

      for (const inbox of [early, ...others]) await inbox.shows((items) => items, []);
      assert.deepEqual((await newInbox()).items(), []);
    },
  );

  scenario("an external tool's call is pending until the application resolves it", async (world) => {
    const { rig, id, view } = await openSession(world, { permissionMode: "full_access" });
    const externalTools = [{ name: "weather", description: "The weather.", parameters: { type: "object" } }];
    const text = `${call("weather", { city: "Oslo" })}\n@say It is {{result}}.`;
    const messageId = rig.sendMessage(id, { text, externalTools });
    const pending = await view.until((_, session) => session.pendingExternalToolCalls[0]);
    assert.deepEqual(pending.arguments, { city: "Oslo" });

    rig.resolveExternalToolCall(id, pending.id, { status: "completed", output: "snowing" });

    assert.deepEqual(view.session().pendingExternalToolCalls, []);
    await answered(view, messageId);
    assert.ok(outline(view.elements()).includes("agent_text It is snowing."));
    await rig.rejected(rig.resolveExternalToolCall(id, pending.id, { status: "completed", output: "sunny" }));
  });

  scenario("stop, compact, rewind and reset each show at once and end as predicted", async (world) => {
    const { rig, id, view } = await openSession(world);
    await answered(view, rig.sendMessage(id, "@say One."));
    const firstTurn = view.elements();
    const second = rig.sendMessage(id, "@say Two.\n@wait");
    await view.until((elements) => elements.at(-1).text === "Two.");

    rig.stopRun(id);
    assert.equal(view.session().activity.kind, "stopped");
    assert.equal(view.session().activity.label, "Stopping");
    await answered(view, second);
    assertHas(view.elements().at(-1), { reason: "abort", outcome: "stopped" });

    rig.compactSession(id);
    assert.equal(view.session().activity.kind, "compacting");
    await view.until((elements, { status }) => elements.at(-1).turnKind && status === "completed");
    assert.deepEqual(outline(view.elements()).slice(-2), ["compaction completed", "group_end completed"]);

    for (const [act, expected] of [
      [() => rig.rewindSession(id, second), firstTurn],
      [() => rig.resetSession(id), []],
    ]) {
      const mutationId = act();
      assert.deepEqual(view.elements(), expected);
      await echoed(view, mutationId);
      assert.deepEqual(view.elements(), expected);
    }
  });

  scenario("actions made while the daemon is down arrive once, in order, when it is back", async (world) => {
    const { stage, rig, id, view } = await openSession(world);
    await stage.daemon.kill("SIGKILL");
    await view.is("reconnecting");

    rig.setEffort(id, "low");
    const messageId = rig.sendMessage(id, "@recall settings");
    assert.deepEqual(outline(view.elements()), ["user_message @recall settings"]);
    await stage.serve();

    await answered(view, messageId);
    assertMentions(view.elements()[1].text, '"effort":"low"');
    assert.deepEqual(prompts(world), ["@recall settings"]);
  });

  scenario("a message whose answer and echo are both lost is not delivered twice", async (world) => {
    const { stage, id } = await openSession(world);
    let attempts = 0;
    const rig = await relayedClient(world, stage.daemon, {
      async fetch(url, request) {
        const isEvents = url.includes("/events/live");
        const response = await fetch(url, request);
        // Only the hello gets through, so the client never hears of the message.
        const transform = (chunk, output) => attempts === 0 && output.enqueue(chunk);
        if (isEvents) return new Response(response.body.pipeThrough(new TransformStream({ transform })));
        if (++attempts < 4) throw new Error("The answer was lost.");
        return response;
      },
    });
    await eventually("the hello", () => rig.compatibility().status === "compatible");
    attempts = 1;

    rig.sendMessage(id, "@say Once.");
    await rig.rejected(rig.setPermissionMode(id, "reckless"));

    const view = await loaded((await relayedClient(world, stage.daemon)).connectSession, { sessionId: id });
    await view.shows(outline, ["user_message @say Once.", "agent_text Once.", "group_end completed"]);
    assert.deepEqual(prompts(world), ["@say Once."]);
  });

  scenario("a workspace is created, renamed twice and archived without waiting", async (world) => {
    const stage = await openStage(world);
    const rig = await relayedClient(world, stage.daemon);
    await assert.rejects(rig.projects.add(world.scratch("nowhere")), { status: 404, code: "path_missing" });
    const { id: projectId } = await rig.projects.add(stage.cwd);
    rig.renameGroup({ kind: "project", projectId }, "Unwatched");
    await stage.stream.sees("project_updated", ({ project }) => project.name === "Unwatched");
    const groups = await loaded(rig.connectGroups);
    const workspaces = ([project]) => project.workspaces.map(({ name, status }) => `${name} ${status}`);

    const workspaceId = rig.createWorkspace({ projectId, name: "first", baseRef: "main" });
    assert.deepEqual(workspaces(groups.projects()), ["first initializing"]);
    for (const name of ["second", "third"])
      rig.renameGroup({ kind: "workspace", projectId, workspaceId }, name);

    await stage.stream.sees("workspace_updated", ({ workspace }) => workspace.name === "third");
    await groups.shows(workspaces, ["third ready"]);
    const [{ path }] = groups.projects()[0].workspaces;
    const sessionId = rig.createSession({ cwd: path, workspaceId, providerId: "scriptbot" });
    assert.equal(groups.projects()[0].workspaces[0].sessions[0].id, sessionId);
    await stage.chat(sessionId).sees("session_created");
    rig.archiveWorkspace(projectId, workspaceId);
    assertHas(groups.projects()[0], { name: "Unwatched", workspaces: [], sessions: [] });
    await stage.workspaceReaches(workspaceId, "archived");
    assert.deepEqual([existsSync(path), rig.rejections], [false, []]);
  });
});
