// The timeline's scopes, the catalog's groups and provider usage, against the real daemon.

import assert from "node:assert/strict";
import { repository } from "../sessions/support/git.mjs";
import { call } from "../sessions/support/stage.mjs";
import { assertHas } from "../support/assertions.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { loaded, watch } from "./support/client.mjs";
import { answered, openSession } from "./support/relay.mjs";

const ids = (agents) => agents.map(({ sessionId }) => sessionId);

subject("the client's other views", () => {
  scenario("each scope of the timeline takes in its own new sessions, as a load would", async (world) => {
    const { stage, rig, id, view } = await openSession(world);
    const { projectId } = view.session();
    const workspace = await stage.workspace({ id: projectId }, { name: "side" });
    const scopes = [
      { kind: "global" },
      { kind: "project", projectId },
      { kind: "workspace", projectId, workspaceId: workspace.id },
      { kind: "session", sessionId: id },
    ];
    const load = () => Promise.all(scopes.map((scope) => loaded(rig.connectTimeline, { scope })));
    const live = await load();

    const inside = await stage.create({ cwd: workspace.path, workspaceId: workspace.id });
    const outside = await stage.create({ cwd: repository(world, "other") });
    await answered(view, rig.sendMessage(id, "@title Named\n@say Hello."));

    const expected = [[id, inside.id, outside.id], [id, inside.id], [inside.id], [id]];
    for (const [position, fresh] of (await load()).entries()) {
      assert.deepEqual(ids(fresh.agents()), expected[position]);
      await live[position].shows((...shown) => shown, [fresh.agents(), fresh.state()]);
    }
    const [{ label, spans }] = live[3].agents();
    assert.deepEqual([label, ...spans.map(({ kind }) => kind)], ["Named", "waiting", "working", "waiting"]);
  });

  scenario("an archived session leaves the groups and the timeline, and comes back whole", async (world) => {
    const { rig, id, view, chat } = await openSession(world);
    await answered(view, rig.sendMessage(id, "@tokens 700\n@say Hello."));
    const scope = { kind: "global" };
    const [groups, timeline] = [
      await loaded(rig.connectGroups),
      await loaded(rig.connectTimeline, { scope }),
    ];
    const everything = await loaded(rig.connectTimeline, { scope, includeArchived: true });
    const agents = timeline.agents();
    const summary = ([{ sessions, usage }]) => [sessions.length, usage.totalTokens];
    assert.deepEqual(summary(groups.projects()), [1, 700]);
    assert.equal(groups.state().catalog.defaultProviderId, "scriptbot");

    await chat.ok("POST", "/archive");
    await Promise.all([timeline.shows(ids, []), groups.shows(summary, [0, 0])]);
    assert.deepEqual(everything.agents(), agents);
    await chat.ok("POST", "/unarchive");

    await Promise.all([timeline.shows((shown) => shown, agents), groups.shows(summary, [1, 700])]);
  });

  scenario("a subagent nests under its parent and is not listed in the groups", async (world) => {
    const { rig, id, view } = await openSession(world, { permissionMode: "full_access" });
    const scope = { kind: "session", sessionId: id };
    const [groups, live] = [await loaded(rig.connectGroups), await loaded(rig.connectTimeline, { scope })];
    const task = { task: "@say 42", provider: "scriptbot", model: "script-small", effort: "low" };
    const script = [
      call("spawn_agent", task, "child"),
      call("wait_agent", { agent_ids: ["{{child.agentId}}"] }),
    ];

    await answered(view, rig.sendMessage(id, script.join("\n")));

    const [parent] = (await loaded(rig.connectTimeline, { scope })).agents();
    assertHas(parent.children[0], { type: "subagent", depth: 1, parentSessionId: id });
    await live.shows((agents) => agents, [parent]);
    assert.deepEqual(
      groups.projects()[0].sessions.map((row) => row.id),
      [id],
    );
  });

  scenario("provider usage is the daemon's reading", async (world) => {
    const { stage, rig } = await openSession(world);
    const usage = watch(rig.connectProviderUsage);
    await usage.until((_, { loadedAt }) => loadedAt);
    await stage.daemon.get("/providers?refresh=true");

    await usage.refresh();

    const { usage: reading } = usage.providers().find(({ providerId }) => providerId === "scriptbot");
    assert.equal(typeof reading.windows.fiveHour.usedPercent, "number");
    assertHas(usage.state(), { loading: false, error: null });
  });
});
