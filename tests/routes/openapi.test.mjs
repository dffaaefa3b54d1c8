// `docs/openapi.yaml` against the daemon: the same routes, and the same requests, answers and events.

import assert from "node:assert/strict";
import { it } from "node:test";
import { pair, startRelay } from "../happy/support/paired.mjs";
import { call, openStage } from "../sessions/support/stage.mjs";
import { assertStatus } from "../support/assertions.mjs";
import { addServer, unrulyServer } from "../support/cast.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { serversToml } from "../support/toml.mjs";
import { eventually } from "../support/wait.mjs";
import { Run, writeScript } from "../workflows/support/runs.mjs";
import {
  assertDescribed,
  assertEventDescribed,
  description,
  operations,
  resolve,
  validator,
} from "./support/description.mjs";
import { installApp, routeName } from "./support/setting.mjs";

/**
 * A scenario in which every request to the daemon, its answer, and every event are held to the description.
 * `body(stage, expect)` gets a way to make a request that must have a given status.
 */
function described(name, body) {
  scenario(name, async (world) => {
    const stage = await openStage(world);
    const { daemon } = stage;
    const request = daemon.request.bind(daemon);
    daemon.request = async (method, path, body, options) => {
      const response = await request(method, path, body, options);
      assertDescribed({ method, path, body }, response);
      return response;
    };
    await body(stage, async (status, ...parts) => assertStatus(await daemon.request(...parts), status));
    stage.stream.events.forEach(assertEventDescribed);
  });
}

subject("the OpenAPI description", () => {
  scenario("has exactly the daemon's routes", async (world) => {
    const { routes } = await (await world.serve()).get("/routes");
    const tunnels = Object.keys(description["x-connect"]).map((path) => ({ method: "CONNECT", path }));

    assert.deepEqual([...operations, ...tunnels].map(routeName).sort(), routes.map(routeName).sort());
  });

  it("declares each part of each path, and refers only to what it defines", () => {
    for (const { path, parameters, responses } of operations) {
      const declared = parameters.filter((it) => it.in === "path").map(({ name }) => `{${name}}`);
      assert.deepEqual(declared, path.match(/\{\w+\}/g) ?? [], path);
      for (const response of Object.values(responses)) assert.ok(resolve(response).description, path);
    }
    const text = JSON.stringify(description);
    for (const [, $ref] of text.matchAll(/"\$ref":"([^"]+)"/g)) assert.ok(resolve({ $ref }), $ref);
    for (const name of Object.keys(description.components.schemas)) {
      assert.ok(name === "Event" || text.includes(`/schemas/${name}"`), `${name} is not used`);
    }
  });

  it("is checked so that a missing, mistyped or unknown key fails", () => {
    const fits = validator({ $ref: "#/components/schemas/InboxItem" });
    const item = { requestId: "r", questions: [], createdAt: 1, status: "pending" };
    const changes = [{}, { requestId: undefined }, { createdAt: "1" }, { more: 1 }];

    assert.deepEqual(
      changes.map((change) => fits({ ...item, ...change })),
      [true, false, false, false],
    );
  });

  described("fits the daemon and its page", async ({ daemon }, expect) => {
    const files = ["/", "/web/main.ts", "/sdk/connect/src/index.ts"];
    for (const path of ["/health", "/node", "/routes", ...files]) await daemon.get(path);
    await expect(404, "GET", "/web/absent.ts");
    await expect(400, "GET", "/events/live?after=yesterday");
    const { code } = await daemon.post("/sign-in/codes");
    const { id } = await expect(200, "POST", "/sign-in", { code });
    await daemon.get("/browsers");
    await expect(200, "DELETE", `/browsers/${id}`);
    await expect(404, "DELETE", `/browsers/${id}`);
    await expect(401, "POST", "/sign-in", { code });
    await daemon.post("/reload");
    await daemon.post("/token/rotate");
  });

  described("fits servers, tools and their supervision", async ({ world, daemon, cwd }, expect) => {
    const lab = addServer(world, "lab", [], { env: { LAB_KEY: "secret" } });
    writeFile(`${cwd}/rig.toml`, serversToml({ own: unrulyServer(world, "own").entry }));
    await daemon.reload();
    await daemon.crashAndRecover(lab.id);
    await daemon.control(lab.id, "restart");
    await daemon.logs(lab.id);
    await expect(404, "POST", "/supervisor/absent/stop");

    const { servers } = await daemon.get(`/mcp-servers?cwd=${cwd}`);
    const { fingerprint } = servers.find(({ name }) => name === "own");
    await daemon.post(`/mcp-servers/trust?cwd=${cwd}`, { servers: { own: fingerprint } });
    await daemon.post("/mcp-servers/lab/check");
    await daemon.get(`/tools?cwd=${cwd}`);
    await daemon.get(`/skills?cwd=${cwd}`);
    await daemon.call(lab.tool("echo"), { text: "hello" });
    await expect(404, "POST", "/tools/call", { name: "absent" });
    for (const { id } of (await daemon.get("/calls?limit=5")).calls) await daemon.get(`/calls/${id}`);
    await daemon.get(`/calls/stats?cwd=${cwd}&days=1`);
    await expect(404, "GET", "/calls/1");

    const params = {
      protocolVersion: "2025-06-18",
      capabilities: {},
      clientInfo: { name: "t", version: "1" },
    };
    const initialize = { jsonrpc: "2.0", id: 1, method: "initialize", params };
    for (const path of ["/mcp", "/mcp/lab"]) {
      const opened = await daemon.request("POST", `${path}?mode=auto&except=other`, initialize);
      const headers = { "mcp-session-id": opened.headers["mcp-session-id"] };
      await expect(202, "POST", path, { jsonrpc: "2.0", method: "notifications/initialized" }, { headers });
      await expect(405, "GET", path);
      await expect(200, "DELETE", path, undefined, { headers });
      await expect(404, "GET", path, undefined, { headers });
    }
    await expect(404, "POST", "/mcp/absent", initialize);
  });

  described("fits plugins and their applications", async ({ world, daemon }, expect) => {
    const app = await installApp(daemon);
    const { icon } = await daemon.plugin("usage");
    await daemon.get(`/plugins/usage/generations/${icon.generation}/icon`);
    await expect(409, "GET", "/plugins/usage/generations/old/icon");
    await daemon.get("/plugins/usage/log");
    await expect(422, "POST", "/plugins?allowNetwork=true", { sourceDirectory: world.scratch("absent") });

    assertStatus(await app.read("index.html"), 200);
    await app.output("read");
    assertStatus(await app.call("actions", "absent"), 404);
    assertStatus(await app.storage("set", { key: "a", value: [1] }), 200);
    assertStatus(await app.storage("list"), 200);
    await daemon.post(`/plugins/${app.entry.pluginFolder}/storage/list`, {});
    for (const verb of ["get", "delete"]) assertStatus(await app.storage(verb, { key: "a" }), 200);
    await daemon.control("plugin/usage", "restart");
    assertStatus(await app.read("index.html"), 409);
    await expect(200, "DELETE", "/plugins/usage");
    await expect(404, "DELETE", "/plugins/usage");
  });

  described("fits observed and launched agents", async ({ daemon, cwd }, expect) => {
    const envelope = {
      protocol: 1,
      hook_event_name: "awaiting_input",
      session_id: "s1",
      ask: "question",
      cwd,
    };
    await expect(202, "POST", "/hooks/scriptbot?event=awaiting_input", envelope);
    await daemon.get("/agents/s1");
    await expect(422, "POST", "/agents/s1/stop");

    const launch = { kind: "scriptbot", cwd, prompt: "Fix it", profile: { model: "script-large" } };
    const { id } = await expect(201, "POST", "/agents", launch);
    await eventually("its turn", async () => (await daemon.get(`/agents/${id}`)).agent.status === "success");
    await daemon.post(`/agents/${id}/input`, { keys: [32], size: { columns: 100, rows: 30 } });
    await daemon.post(`/agents/${id}/send`, { text: "Go on" });
    await daemon.post(`/agents/${id}/compact`);
    await daemon.post(`/agents/${id}/stop`);

    assert.ok((await daemon.get("/spend?days=7&refresh=true")).rows.length > 0);
    assert.ok((await daemon.get("/providers?refresh=true")).providers[0].windows.length > 0);
    await daemon.post("/agent-kinds/scriptbot/models");
    for (const path of ["/agents?all=true", "/agent-kinds", "/provider-usage", "/catalog", "/supervisor"]) {
      await daemon.get(path);
    }
  });

  described("fits projects, workspaces and files", async (stage, expect) => {
    const project = await stage.project();
    const workspace = await stage.workspace(project, { id: "w1", name: "Try", baseRef: "main" });
    await expect(404, "POST", "/projects", { path: stage.world.scratch("absent") });
    await expect(422, "POST", "/projects", { path: stage.world.scratch() });
    const routes = [`/projects/${project.id}`, `/projects/${project.id}/workspaces/${workspace.id}`];

    for (const route of routes) {
      const rename = (status, version) =>
        expect(status, "PATCH", route, { name: "Other" }, { headers: { "if-match": `"${version}"` } });
      const current = await rename(409, 999);
      await rename(200, (current.project ?? current.workspace).version);
      const { hash } = await expect(200, "GET", `${route}/file?path=README.md`);
      const write = { path: "README.md", content: btoa("New"), expectedHash: hash };
      await expect(200, "PUT", `${route}/file`, write);
      await expect(409, "PUT", `${route}/file`, write);
      await expect(403, "GET", `${route}/file?path=../outside`);
    }
    await stage.daemon.get("/catalog");
    await stage.daemon.post("/git/watch");
    await expect(200, "GET", `${routes[0]}/setup`);
    await expect(200, "POST", `${routes[0]}/setup/trust`, {});
    await expect(200, "GET", "/workspaces?archived=true");
    await expect(200, "GET", `${routes[1]}/diff`);
    await expect(409, "POST", `${routes[1]}/merge`, {});
    await expect(422, "POST", `${routes[1]}/merge`, { into: "absent" });
    await expect(202, "POST", `${routes[1]}/setup`);
    await expect(202, "POST", `${routes[1]}/archive`);
    await stage.workspaceReaches(workspace.id, "archived");
  });

  described("fits a session's turns and actions", async (stage, expect) => {
    const chat = await stage.create({ id: "s1", trackUnread: true, appendSystemPrompt: "Be brief." });
    await chat.turn("Hello", { clientSubmissionId: "first" });
    const asked = await chat.send([`@edit ${stage.cwd}/new.txt Text`, "@ask Which? | This | That"]);
    await chat.answer("Allow");
    await chat.answer("This");
    await chat.finished(asked);
    await chat.ended(await chat.send("@fail"));
    const held = await chat.hold();
    await expect(202, "POST", "/sessions/s1/steer", { text: "Also this", mutationId: "m1" });
    await chat.state("?turns=2");
    await chat.ok("POST", `/abort?expectedRunId=${held.runId}`);
    await chat.ended(held);

    await chat.ok("PUT", "/draft", { draft: "Half a", origin: "laptop" });
    await chat.ok("PATCH", "/permissions", { permissionMode: "read_only" });
    await chat.ok("PATCH", "/model", { modelId: "script-small" });
    await expect(422, "PATCH", "/sessions/s1/model", { modelId: "absent" });
    await chat.ok("PATCH", "/effort", { effort: "high" });
    await chat.ok("POST", "/goal", { objective: "Ship" });
    await chat.ok("PATCH", "/goal", { status: "paused" });
    await stage.daemon.get("/sessions?archived=true");
    await chat.ok("DELETE", "/goal");
    for (const action of ["/archive", "/unarchive", "/read", "/compact"]) await chat.ok("POST", action);
    await chat.ended((await chat.sees("run_started", ({ kind }) => kind === "compaction")).data);

    await chat.state(`?after=${held.eventId}`);
    await chat.ok("GET", "/transcript");
    await expect(409, "GET", "/sessions/s1/transcript?before=absent");
    await stage.daemon.post("/timeline", { scope: { kind: "session", sessionId: "s1" }, since: 0 });
    await stage.daemon.get("/agents");
    await chat.ok("POST", "/rewind", { messageId: "first" });
    await chat.ok("POST", "/reset", { mutationId: "m2" });
    await expect(404, "GET", "/sessions/absent");
  });

  described("fits an application's own tools", async (stage) => {
    const chat = await stage.create({ permissionMode: "full_access" });
    const externalTools = [{ name: "weather", description: "Tells it.", parameters: { type: "object" } }];
    const skills = [{ name: "packing", description: "For a trip.", location: "durable" }];
    const sent = await chat.send(call("weather"), { externalTools, skills, systemPrompt: "Be brief." });
    const { data } = await chat.sees("external_tool_call_requested");

    assert.equal((await stage.daemon.get("/external-tool-calls?limit=5")).calls.length, 1);
    await chat.state();
    await chat.ok("POST", `/external-tool-calls/${data.call.id}`, { status: "completed", output: "Rain" });
    await chat.finished(sent);
    await chat.ok("GET", "/external-tool-calls?status=completed");
  });

  described("fits rules", async (stage, expect) => {
    stage.world.write("config/mainstay.toml", '[rules.servers.lab]\ndeny = ["*"]\n');
    await stage.daemon.reload();
    const chat = await stage.create();
    const sent = await chat.send("@request execute make");
    await chat.answer("Allow for this project");
    await chat.finished(sent);

    const [written, made] = (await stage.daemon.get("/rules")).rules;
    await expect(422, "DELETE", `/rules/${written.id}`);
    await expect(200, "DELETE", `/rules/${made.id}`);
    await expect(404, "DELETE", `/rules/${made.id}`);
  });

  described("fits Happy sync", async ({ world, daemon }, expect) => {
    const { phone } = await startRelay(world);
    await expect(422, "POST", "/happy/pairing", { import: true, relay: phone.url });
    await expect(200, "POST", "/happy/pairing", { relay: phone.url });
    await expect(200, "DELETE", "/happy/pairing");
    await pair(daemon, phone);
    await expect(200, "DELETE", "/happy");
  });

  described("fits workflows", async (stage, expect) => {
    const file = writeScript(stage, `phase("Ask"); log("Asking."); return agent("@say 42", bot);`);
    const { workflow } = await expect(202, "POST", "/workflows", { file, args: { n: 1 } });
    await new Run(stage, workflow.id).result();
    const resumed = await expect(202, "POST", "/workflows", { file, resume: workflow.id });
    await stage.daemon.post(`/workflows/${resumed.workflow.id}/stop`);

    await expect(422, "POST", "/workflows", { file: `${stage.cwd}/absent.ts` });
    await stage.daemon.get("/workflows");
    await stage.daemon.post("/timeline", { scope: { kind: "global" }, includeArchived: true });
    await stage.daemon.post("/shutdown?restart=false");
  });
});
