// How actions travel: predicted, ordered, retried, and then confirmed or undone.

import assert from "node:assert/strict";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { loaded, outline, watch } from "./support/client.mjs";
import { CATALOG, emptyState, openMock, SESSION } from "./support/mock.mjs";

const DRAFT = `PUT /sessions/${SESSION}/draft`;
const EFFORT = `PATCH /sessions/${SESSION}/effort`;
const [PROJECT] = CATALOG.projects;
const RENAME = `PATCH /projects/${PROJECT.id}`;

subject("the client's actions in transit", () => {
  scenario("a refusal undoes its own prediction and no other", async (world) => {
    const mock = await openMock(world);
    const answerEffort = mock.hold(EFFORT);
    mock.hold(DRAFT);
    const { rig, view } = await mock.session();
    const groups = await loaded(rig.connectGroups);

    const mutationId = rig.setEffort(SESSION, "heroic");
    rig.setDraft(SESSION, "Later");
    assertHas(view.session(), { effort: "heroic", draft: "Later" });
    assertHas(groups.projects()[0].sessions[0], { effort: "heroic", draft: "Later" });
    await answerEffort([422, { error: "There is no such effort." }]);

    const expected = {
      type: "mutation_rejected",
      action: "setEffort",
      mutationId,
      message: "There is no such effort.",
    };
    assert.deepEqual(await rig.rejected(mutationId), expected);
    assert.deepEqual([view.deltas.at(-1), groups.deltas.at(-1)], [expected, expected]);
    assert.deepEqual([view.session().effort, view.session().draft], [undefined, "Later"]);
    assert.equal(groups.projects()[0].sessions[0].effort, undefined);
  });

  scenario("a session has one request out at a time, and the echo lets the next go", async (world) => {
    const mock = await openMock(world);
    mock.hold(EFFORT);
    mock.hold(DRAFT);
    const { rig, view } = await mock.session();

    const mutationId = rig.setEffort(SESSION, "HIGH");
    rig.setDraft(SESSION, "Next");
    await rig.rejected(rig.markSessionRead("another"));
    assert.equal((await mock.asked(EFFORT)).headers["x-rig-mutation-id"], mutationId);
    assert.deepEqual(mock.sent(DRAFT), []);
    mock.emit("session_configuration_changed", { modelId: "m", providerId: "p", effort: "high", mutationId });

    await mock.asked(DRAFT);
    assertHas(view.session(), { effort: "high", draft: "Next" });
  });

  scenario("passing failures are retried with the same id and body", async (world) => {
    const mock = await openMock(world);
    const answer = mock.hold(DRAFT);
    const { rig, view } = await mock.session({ mutationRetryDelayMs: 1 });

    rig.setDraft(SESSION, "Kept");
    for (const status of [503, 429, 408, 500]) await answer([status, { error: "Not now." }]);
    await mock.asked(DRAFT, 5);

    const attempts = mock
      .sent(DRAFT)
      .map(({ headers, body }) => JSON.stringify([headers["x-rig-mutation-id"], body]));
    assert.equal(new Set(attempts).size, 1);
    assert.deepEqual([view.session().draft, rig.rejections], ["Kept", []]);
  });

  scenario(
    "a message is one element from prediction to echo, even if the answer comes first",
    async (world) => {
      const mock = await openMock(world);
      mock.on(`POST /sessions/${SESSION}/messages`, () => [202, {}]);
      const { rig, view } = await mock.session();
      const first = view.changes.length;

      const id = rig.sendMessage(SESSION, "Hello");
      await rig.rejected(rig.clearGoal(SESSION));
      const message = { id, role: "user", blocks: [{ type: "text", text: "Hello" }] };
      mock.emit("message_submitted", { runId: "r1", delivery: "run", message, mutationId: id });

      await view.until(([element]) => element.runId === "r1");
      const shown = view.changes.slice(first).map(([elements]) => `${outline(elements)} ${elements[0]?.id}`);
      assert.deepEqual([...new Set(shown)], [`user_message Hello message:${id}`]);
    },
  );

  scenario("a message that is echoed during a load stays on show until the load has it", async (world) => {
    const mock = await openMock(world);
    const answer = mock.hold(`GET /sessions/${SESSION}/state`);
    mock.hold(`POST /sessions/${SESSION}/messages`);
    const rig = mock.client();
    const view = watch(rig.connectSession, { sessionId: SESSION });
    const id = rig.sendMessage(SESSION, "Hello");
    await mock.asked(`POST /sessions/${SESSION}/messages`);
    const state = emptyState(mock.head);

    const message = { id, role: "user", blocks: [{ type: "text", text: "Hello" }] };
    mock.emit("message_submitted", { runId: "r1", delivery: "run", message, mutationId: id });
    await mock.reached(rig);
    assert.deepEqual(outline(view.elements()), ["user_message Hello"]);
    await answer(state);

    await view.shows((elements) => elements.map(({ runId }) => runId), ["r1"]);
  });

  scenario("an accepted action whose echo never comes gives way to the daemon's state", async (world) => {
    const mock = await openMock(world);
    mock.on(EFFORT, () => ({}));
    const { rig, view } = await mock.session();

    rig.setEffort(SESSION, "high");

    await view.shows((_, { effort }) => effort, undefined);
    assert.deepEqual(rig.rejections, []);
  });

  scenario("a stop names the run that was under way when its turn came", async (world) => {
    const mock = await openMock(world);
    mock.hold(`POST /sessions/${SESSION}/messages`);
    const { rig } = await mock.session();

    const mutationId = rig.sendMessage(SESSION, "Go");
    rig.stopRun(SESSION);
    const message = { id: mutationId, role: "user", blocks: [] };
    mock.emit("message_submitted", { runId: "r/1", delivery: "run", message, mutationId });

    const { url } = await mock.asked(`POST /sessions/${SESSION}/abort`);
    assert.equal(url.searchParams.get("expectedRunId"), "r/1");
  });

  scenario("a rename follows a version that moved, and yields to another's name", async (world) => {
    const mock = await openMock(world);
    const answer = mock.hold(RENAME);
    const stale = (fields) => [409, { error: "It has changed.", project: { ...PROJECT, ...fields } }];
    const rig = mock.client();
    const groups = await loaded(rig.connectGroups);

    const id = rig.renameGroup({ kind: "project", projectId: PROJECT.id }, "Mine");
    assert.equal(groups.projects()[0].name, "Mine");
    await answer(stale({ version: 3 }));
    await answer(stale({ version: 4, name: "Theirs" }));

    await rig.rejected(id);
    assert.deepEqual(
      mock.sent(RENAME).map(({ headers }) => headers["if-match"]),
      ['"2"', '"3"'],
    );
    assert.equal(groups.projects()[0].name, "Theirs");
  });

  scenario("what cannot be queued or sent is rejected, never lost in silence", async (world) => {
    const mock = await openMock(world);
    mock.hold(DRAFT);
    const rig = mock.client();
    const reason = async (id) => (await rig.rejected(id)).message;

    const output = { count: 1n };
    assertMentions(
      await reason(rig.resolveExternalToolCall(SESSION, "c", { status: "completed", output })),
      "JSON",
    );
    const drafts = Array.from({ length: 1001 }, (_, n) => rig.setDraft(SESSION, String(n)));
    assertMentions(await reason(drafts[1000]), "1000");
    rig.close();

    assertMentions(await reason(drafts[0]), "closed");
    assertMentions(await reason(rig.clearGoal(SESSION)), "closed");
    assert.equal(rig.rejections.length, 1003);
  });
});
