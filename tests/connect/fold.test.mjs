// The fold from events and history to elements, on samples of Rig's wire and on turns written here.

import assert from "node:assert/strict";
import { assertHas } from "../support/assertions.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { loaded, loadHistory, outline } from "./support/client.mjs";
import { CATALOG, emptyState, openMock, SESSION, STATE, TURN } from "./support/mock.mjs";

const STATE_ROUTE = `GET /sessions/${SESSION}/state`;

const user = (id, text = id) => ({ id, role: "user", blocks: [{ type: "text", text }] });
const agent = (id, block) => ({ id, role: "agent", blocks: [block] });
const toolCall = (id) => agent(`m-${id}`, { type: "tool_call", id, name: "shell", arguments: {} });

/** The events of one run, in the short forms of Rig's wire. */
function run(mock, runId) {
  const event = (type, data) => mock.event(type, { runId, ...data });
  const inner = (type, fields) => event("agent_event", { event: { type, ...fields } });
  return {
    event,
    inner,
    start: (message) => [event("message_submitted", { delivery: "run", message }), event("run_started")],
    open: (messageId) => inner("inference_iteration_start", { messageId }),
    text: (messageId, delta) => inner("text_delta", { messageId, contentIndex: 0, delta }),
    message: (message) => event("agent_message", { message }),
    finish: (stopReason = "stop") => event("run_finished", { stopReason, modelLocked: false }),
  };
}

/** The transcript of turns `first` to `last`, each a lone user message. */
function page(first, last) {
  const numbers = Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  const turn = (n) => ({ runId: `r${n}`, startedAt: n * 10, endedAt: n * 10 + 5, messageIds: [`u${n}`] });
  return { messages: numbers.map((n) => user(`u${n}`)), turns: numbers.map(turn), complete: first === 1 };
}

/** Serves a history of `total()` turns in pages of 20. */
function serveHistory(mock, total) {
  const upTo = (last) => page(Math.max(1, last - 19), last);
  mock.on(STATE_ROUTE, () => ({ ...emptyState(mock.head), transcript: upTo(total()) }));
  mock.on(`GET /sessions/${SESSION}/transcript`, ({ url }) =>
    upTo(url.searchParams.get("before").slice(1) - 1),
  );
}

const messageIds = (elements) => elements.flatMap(({ messageId }) => messageId ?? []);

subject("the client's fold", () => {
  scenario("the sample turn, seen live, equals the sample state, loaded", async (world) => {
    const mock = await openMock(world);
    const live = await mock.session();
    mock.publish(...TURN);
    await live.view.until((_, { lastEventId }) => lastEventId === STATE.lastEventId);
    mock.on(STATE_ROUTE, () => STATE);

    const late = await mock.session();

    assert.deepEqual(outline(late.view.elements()), [
      "user_message Fix the failing build.",
      "thinking The tests should show what broke.",
      "agent_text I will run the tests.",
      "tool_call shell succeeded",
      "failure The coverage report could not be read.",
      "system_notice The context is nearly full.",
      "group_end compaction",
      "compaction completed",
      "agent_text All 12 tests pass.",
      "group_end completed",
    ]);
    assert.deepEqual(live.view.elements(), late.view.elements());
    assert.deepEqual(live.view.session(), late.view.session());
    const elements = late.view.elements();
    assert.deepEqual(
      elements.map(({ groupId }) => groupId),
      [...Array(7).fill("grp7"), ...Array(3).fill("grp17")],
    );
    assertHas(elements[3], {
      arguments: { command: "make test" },
      result: "12 passed",
      presentation: { kind: "command", command: "make test", output: "12 passed\n" },
    });
    assertHas(elements[3].permissionReview, { status: "completed", decision: "allow" });
    assertHas(elements.at(-1), { outcome: "success", elapsedMs: 52, turnElapsedMs: 598 });
    assert.deepEqual(live.rig.finished, [{ sessionId: SESSION, runId: "run6", outcome: "success" }]);
  });

  scenario(
    "each step of the sample turn shows, and leaves settled elements the same objects",
    async (world) => {
      const mock = await openMock(world);
      const { view } = await mock.session();
      const lasts = [];
      const calls = [];
      for (const event of TURN) {
        const before = view.elements();
        mock.publish(event);
        await view.until((_, { lastEventId }) => lastEventId === event.id);
        const elements = view.elements();
        if (before.length > 2) assert.equal(elements[1], before[1]);
        if (event.type === "session_status_changed") assert.equal(elements, before);
        const call = elements.find(({ kind }) => kind === "tool_call");
        lasts.push(outline(elements).at(-1));
        if (call) calls.push(`${call.status}, ${call.permissionReview?.status}`);
      }

      assert.deepEqual([...new Set(lasts)].slice(0, 5), [
        "user_message Fix the failing build.",
        "inference",
        "thinking The tests should  …",
        "thinking The tests should show what broke. …",
        "thinking The tests should show what broke.",
      ]);
      assert.ok(lasts.includes("compaction running"));
      assert.deepEqual(
        [...new Set(calls)],
        [
          "pending, undefined",
          "pending, reviewing",
          "pending, completed",
          "running, completed",
          "succeeded, completed",
        ],
      );
    },
  );

  scenario("the sample turn brings the row and the inbox to the sample catalog", async (world) => {
    const mock = await openMock(world);
    const { unread, inboxItems, lastMessageAt, ...row } = CATALOG.sessions[0];
    const views = (rig) => Promise.all([loaded(rig.connectGroups), loaded(rig.connectInbox)]);
    mock.on("GET /catalog", () => ({
      ...CATALOG,
      cursor: mock.head,
      sessions: [{ ...row, status: "idle" }],
    }));
    const rig = mock.client();
    const [groups, inbox] = await views(rig);
    const [workspace] = groups.projects()[0].workspaces;
    mock.publish(...TURN);
    await mock.reached(rig);
    mock.on("GET /catalog", () => CATALOG);

    const [lateGroups, lateInbox] = await views(mock.client());

    assert.deepEqual(groups.projects(), lateGroups.projects());
    assert.deepEqual(inbox.items(), lateInbox.items());
    assert.deepEqual(groups.projects()[0].unread, { count: 1, attentionCount: 1, ...unread });
    assertHas(inbox.items()[0], { sessionId: SESSION, ...inboxItems[0] });
    assert.equal(groups.projects()[0].workspaces[0], workspace);
    assert.equal(workspace.branch, "fix-login");
    assert.equal(mock.sent("GET /catalog").length, 2, "one load for each client");
  });

  scenario("a steer waits at the end, and follows the group's end if the run is stopped", async (world) => {
    const mock = await openMock(world);
    const { view } = await mock.session();
    const r = run(mock, "r1");
    const steer = () => r.event("message_submitted", { delivery: "steer", message: user("u2") });

    mock.publish(...r.start(user("u1")), r.open("g1"), steer(), r.message(toolCall("c1")));
    await view.shows(outline, ["user_message u1", "tool_call shell pending", "user_message u2 (waiting)"]);
    mock.publish(r.finish("aborted"), r.event("steering_applied", { messageIds: ["u2"] }));

    await view.shows(outline, [
      "user_message u1",
      "tool_call shell interrupted",
      "group_end abort",
      "user_message u2",
    ]);
    assertHas(view.session(), { pendingSteeringMessages: [] });
  });

  scenario("what history will not have is gone when the run fails", async (world) => {
    const mock = await openMock(world);
    const { view } = await mock.session();
    const r = run(mock, "r1");

    mock.publish(
      ...r.start(user("u1")),
      r.open("g1"),
      r.inner("context_compaction_started", { compactionId: "k1", estimatedTokensBefore: 9 }),
      r.inner("context_compaction_finished", { compactionId: "k1", status: "failed" }),
      r.open("g2"),
      r.text("m1", "Never committed"),
      r.event("run_error", { errorMessage: "The agent died.", modelLocked: false }),
      r.open("late"),
      r.text("m2", "Too late"),
    );

    const expected = [
      "user_message u1",
      "group_end compaction",
      "failure The agent died.",
      "group_end error",
    ];
    await view.shows(outline, expected);
  });

  scenario("unknown events and blocks are passed over, and odd keys stay data", async (world) => {
    const mock = await openMock(world);
    const { view } = await mock.session();
    const r = run(mock, "r1");
    const odd = (value) => ({ ...toolCall("c1").blocks[0], arguments: JSON.parse(`{"__proto__":${value}}`) });

    mock.publish(
      ...r.start(user("constructor")),
      r.event("weather_changed"),
      r.inner("hologram_delta"),
      r.message(agent("m0", { type: "hologram" })),
      r.message(agent("m1", odd('{"a":1}'))),
      r.message(agent("m1", odd('{"a":2}'))),
    );

    await view.shows((elements) => JSON.stringify(elements[1]?.arguments), '{"__proto__":{"a":2}}');
    assert.deepEqual(outline(view.elements()), ["user_message constructor", "tool_call shell pending"]);
    assert.deepEqual(view.errors, []);
  });

  scenario(
    "history is paged once for each token, and a gap keeps its reach and its objects",
    async (world) => {
      const mock = await openMock(world);
      let total = 70;
      serveHistory(mock, () => total);
      const { view } = await mock.session();
      const { loadMoreToken } = view.session();

      const paging = [view.loadMore(loadMoreToken), view.loadMore(loadMoreToken)];
      assert.equal(view.session().loadingMore, true);
      await Promise.all(paging);
      await view.loadMore(loadMoreToken);

      assert.deepEqual(
        messageIds(view.elements()),
        page(31, 70).messages.map(({ id }) => id),
      );
      assertHas(view.session(), { loadingMore: false, transcriptComplete: false, loadMoreToken: "r31" });
      const [oldest] = view.elements();
      total = 130;
      mock.forget();
      await view.shows(
        messageIds,
        page(31, 130).messages.map(({ id }) => id),
      );
      assert.equal(view.elements()[0], oldest);
      await loadHistory(view);
      assert.equal(messageIds(view.elements()).length, 130);
    },
  );

  scenario("a result finds its call when the call's turn is loaded later", async (world) => {
    const mock = await openMock(world);
    const result = agent("m2", {
      type: "tool_result",
      toolCallId: "c1",
      toolName: "shell",
      display: "Late.",
    });
    const turn = (n, message) => ({
      ...page(n, n),
      messages: [message],
      turns: [{ ...page(n, n).turns[0], messageIds: [message.id] }],
    });
    mock.on(STATE_ROUTE, () => ({ ...emptyState(mock.head), transcript: turn(2, result) }));
    mock.on(`GET /sessions/${SESSION}/transcript`, () => turn(1, toolCall("c1")));
    const { view } = await mock.session();

    await view.loadMore(view.session().loadMoreToken);

    assertHas(view.elements()[0], { status: "succeeded", result: "Late." });
  });

  scenario(
    "a chunk of 200 deltas on 5,000 elements is one change that touches one element",
    async (world) => {
      const mock = await openMock(world);
      mock.on(STATE_ROUTE, () => ({ ...emptyState(mock.head), transcript: page(1, 2500) }));
      const { rig, view } = await mock.session();
      const groups = await loaded(rig.connectGroups);
      const r = run(mock, "next");
      mock.publish(...r.start(user("u")), r.open("g"), r.text("m", "."));
      await mock.reached(rig);
      const [before, changes, groupChanges] = [view.elements(), view.changes.length, groups.changes.length];

      mock.publish(...Array.from({ length: 200 }, () => r.text("m", ".")));

      await view.until((elements) => elements.at(-1).text.length === 201);
      assert.equal(before.length, 5002);
      assert.deepEqual(
        view.elements().filter((element, position) => element !== before[position]),
        [view.elements().at(-1)],
      );
      // The network may split one write, though not into hundreds of pieces.
      assert.ok(view.changes.length - changes < 10);
      assert.equal(groups.changes.length, groupChanges);
    },
  );

  scenario(
    "subagents nest under their parents, loaded or live, and other branches stay put",
    async (world) => {
      const mock = await openMock(world);
      const spans = [{ kind: "waiting", startedAt: 5 }];
      const row = (id, createdAt, fields) => ({ sessionId: id, agentId: id, createdAt, spans, ...fields });
      const agents = [
        row("child", 2, { parentAgentId: "a" }),
        row("b", 3),
        row("a", 1),
        row("c", 4, { parentAgentId: "x" }),
      ];
      mock.on("POST /timeline", () => ({ cursor: mock.head, agents }));
      const view = await loaded(mock.client().connectTimeline, { scope: { kind: "global" } });
      const tree = (nodes) => nodes.map(({ agentId, children }) => [agentId, ...tree(children)]);
      const [, untouched] = view.agents();

      const session = { ...STATE.session, id: "grandchild", parentSessionId: "child", depth: 2 };
      mock.emit("session_created", { session }, { sessionId: session.id });

      await view.shows(tree, [["a", ["child", ["grandchild"]]], ["b"], ["c"]]);
      assertHas(view.agents()[0].children[0].children[0], {
        type: "subagent",
        depth: 2,
        label: "Untitled chat",
      });
      assert.equal(view.agents()[1], untouched);
    },
  );
});
