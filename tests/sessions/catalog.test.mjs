// The catalog, the creation of sessions, and the agent kinds that can be driven.

import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { addBundle, addProgram, script } from "../bundles/support/bundles.mjs";
import { assertHas, assertStatus } from "../support/assertions.mjs";
import { subject } from "../support/scenario.mjs";
import { journal } from "./support/journal.mjs";
import { assertError, assertNoNull, staged } from "./support/rules.mjs";
import { assertShape, SAMPLE_CATALOG } from "./support/samples.mjs";

const BUILT_IN = ["claude", "codex", "gemini", "opencode", "qwen"];

subject("GET /catalog", () => {
  staged("it has the sample's shape, and leaves absent fields out", async (stage) => {
    await stage.workspace(await stage.project(), { name: "fix-login" });
    const chat = await stage.create({ trackUnread: true });
    const sent = await chat.send("@request execute make test");
    await chat.answer("Allow");
    await chat.finished(sent);

    const response = await stage.daemon.request("GET", "/catalog");

    const catalog = assertStatus(response, 200);
    assert.equal(response.headers["cache-control"], "no-store");
    assertShape(catalog, SAMPLE_CATALOG);
    assertHas(catalog, { protocolVersion: 5, sessionsComplete: true, terminalGroups: [] });
    assertNoNull({ ...catalog, presence: {} });
    assert.ok(catalog.cursor >= catalog.sessions[0].lastEventId);
    assert.equal(catalog.sessions[0].lastEventId, chat.events.at(-1).id);
    assert.deepEqual((await stage.daemon.get("/health")).catalog, catalog.catalog);
  });

  staged("everything in it survives a killed daemon", async (stage) => {
    await stage.workspace(await stage.project(), { name: "spare" });
    const chat = await stage.create({ trackUnread: true, modelId: "script-small", effort: "high" });
    await chat.turn("@say Hello.");
    await chat.ok("PUT", "/draft", { draft: "Half a thought" });
    const { cursor, projects, workspaces, sessions, catalog } = await stage.daemon.get("/catalog");

    await stage.restart();

    const after = await stage.daemon.get("/catalog");
    assertHas(after, { projects, workspaces, sessions, catalog });
    assert.ok(after.cursor > cursor);
  });

  staged("the routes that a client calls by itself answer", async ({ daemon }) => {
    assert.deepEqual(await daemon.post("/git/watch", { entities: [] }), { snapshots: [] });
    const { providers } = await daemon.get("/provider-usage");
    const row = providers.find(({ providerId }) => providerId === "scriptbot");
    assert.deepEqual(Object.keys(row).sort(), ["checkedAt", "error", "providerId", "usage"]);
  });
});

subject("POST /sessions", () => {
  staged("it makes the folder a project, announces the session and starts no process", async (stage) => {
    const chat = await stage.create({ id: "first1", projectId: "lantern1", providerId: undefined });

    const created = await chat.sees("session_created");
    assert.deepEqual(created.data.session, chat.session);
    assert.equal(created.data.mutationId, "first1");
    assertHas(chat.session, {
      id: "first1",
      projectId: "lantern1",
      cwd: stage.cwd,
      status: "idle",
      archived: false,
      providerId: "scriptbot",
      permissionMode: "auto",
      trackUnread: false,
      origin: "driven",
      lastEventId: created.id,
      snapshot: { messages: [] },
      tasks: [],
      pendingUserInputs: [],
    });
    const project = await stage.stream.sees("project_created");
    assert.ok(project.id < created.id);
    assertHas(project.data.project, { id: "lantern1", path: stage.cwd });
    assert.deepEqual(journal(stage.world), []);
  });

  staged("a repeated id answers the same, and with another folder 409", async (stage) => {
    const answers = await Promise.all([1, 2, 3].map(() => stage.tryCreate({ id: "twice" })));
    for (const answer of answers) assert.deepEqual(assertStatus(answer, 201), answers[0].body);
    assertError(await stage.tryCreate({ id: "twice", cwd: stage.world.scratch() }), 409);
    assert.equal((await stage.daemon.get("/catalog")).sessions.length, 1);
  });

  staged("a folder belongs to the workspace or project around it, else to itself", async (stage) => {
    const project = await stage.project();
    const workspace = await stage.workspace(project, { name: "side" });
    const [inner, loose] = [`${stage.cwd}/src`, stage.world.scratch("loose")];
    for (const folder of [inner, loose]) mkdirSync(folder);

    const sessions = [];
    for (const cwd of [inner, workspace.path, loose]) sessions.push((await stage.create({ cwd })).session);

    assertHas(sessions[0], { projectId: project.id, cwd: inner });
    assert.ok(!("workspaceId" in sessions[0]));
    assertHas(sessions[1], { projectId: project.id, workspaceId: workspace.id });
    const { projects } = await stage.daemon.get("/catalog");
    assert.equal(projects.find(({ id }) => id === sessions[2].projectId).path, loose);
    assert.equal(new Set(sessions.map(({ orderKey }) => orderKey)).size, 3);
  });

  staged("bad input is refused with its cause, and leaves no session", async (stage) => {
    const missing = stage.world.scratch("missing");
    for (const [fields, status, ...facts] of [
      [{ cwd: undefined }, 400, "cwd"],
      [{ cwd: "relative" }, 400, /absolute/],
      [{ cwd: missing }, 400, missing],
      [{ cwd: `${stage.cwd}/README.md` }, 400, "README.md"],
      [{ id: "Not An Id" }, 400, /id/],
      [{ permissionMode: "anything" }, 400, "anything"],
      [{ workspaceId: "absent" }, 404, "absent"],
      [{ providerId: "absent" }, 422, "absent", "scriptbot"],
      [{ modelId: "script-huge" }, 422, "script-huge", "script-small"],
      [{ modelId: "script-small", effort: "heroic" }, 422, "heroic", "medium"],
    ]) {
      assertError(await stage.tryCreate(fields), status, ...facts);
    }
    assertError(await stage.daemon.request("POST", "/sessions", "{"), 400);
    assert.deepEqual((await stage.daemon.get("/sessions?archived=true")).sessions, []);
  });

  staged("a state request that comes before the creation waits for it", async (stage) => {
    async function race(id) {
      const expiry = performance.now() + 2000;
      const early = stage.chat(id).request("GET", "/state");
      await stage.daemon.get("/health");
      await stage.create({ id });
      // On a busy machine the creation can take longer than the wait, which shows nothing.
      return performance.now() < expiry ? assertStatus(await early, 200).session.id : undefined;
    }
    let id;
    for (let tries = 0; !id && tries < 10; tries++) id = await race(`eager${tries}`);
    assert.match(id, /^eager/);
    assertError(await stage.chat("never").request("GET", "/state"), 404, "never");
  });
});

subject("agent kinds", () => {
  staged("a built-in kind whose program is missing says how to install it", async (stage) => {
    const { kinds } = await stage.daemon.get("/agent-kinds");
    const { catalog } = await stage.daemon.get("/catalog");
    const missing = kinds.filter(({ kind, installed }) => BUILT_IN.includes(kind) && !installed);

    for (const kind of BUILT_IN) assert.equal(kinds.find((row) => row.kind === kind)?.drivable, true, kind);
    assert.notEqual(missing.length, 0);
    for (const { kind, install } of missing) {
      assert.match(install, /npm install/);
      assertError(await stage.tryCreate({ providerId: kind }), 422, install);
      assert.ok(!catalog.providers.some(({ providerId }) => providerId === kind));
    }
  });

  staged(
    "the settings choose the default provider among the installed kinds",
    async (stage) => {
      assert.equal((await stage.daemon.get("/catalog")).catalog.defaultProviderId, "qwen");
      assert.equal((await stage.create({ providerId: undefined })).session.providerId, "qwen");
    },
    {
      settings: '[sessions]\nprovider = "qwen"\n',
      prepare: (world) => addProgram(world, "qwen", script("exit 1")),
    },
  );

  staged(
    "a kind with no [acp] table cannot be driven",
    async (stage) => assertError(await stage.tryCreate({ providerId: "mybot" }), 422, "mybot"),
    { prepare: addBundle },
  );

  staged("models are learnt from the agent and remembered", async (stage) => {
    const offered = async () => {
      const { providers } = (await stage.daemon.get("/catalog")).catalog;
      return providers.find(({ providerId }) => providerId === "scriptbot").models;
    };
    assert.deepEqual(
      (await offered()).map(({ id }) => id),
      ["default"],
    );

    const { models } = await stage.daemon.post("/agent-kinds/scriptbot/models");

    assert.deepEqual(
      models.map(({ id }) => id),
      ["script-large", "script-small"],
    );
    assertHas(models[1], { name: "Script Small", thinkingLevels: ["low", "medium", "high"] });
    await stage.restart();
    assert.deepEqual(await offered(), models);
    assertError(await stage.daemon.request("POST", "/agent-kinds/absent/models"), 404, "absent");
  });
});
