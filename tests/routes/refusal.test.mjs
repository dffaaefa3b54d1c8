// What every route refuses. The routes come from the daemon, so a new one is tested without being named here.

import assert from "node:assert/strict";
import { request } from "node:http";
import { addOddAgent } from "../sessions/support/odd.mjs";
import { openStage } from "../sessions/support/stage.mjs";
import { assertStatus } from "../support/assertions.mjs";
import { addPlugin } from "../support/cast.mjs";
import { send } from "../support/http.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { inTime } from "../support/wait.mjs";
import { operations } from "./support/description.mjs";
import { installApp, routeName } from "./support/setting.mjs";

/** Open on the port only, since that is where a browser comes from. */
const PUBLIC = ["GET /", "GET /web/{path}", "GET /sdk/connect/src/{path}", "POST /sign-in"];
const SESSION_TOOLS = [
  ...["POST", "GET", "DELETE", "CONNECT"].flatMap((method) => [`${method} /mcp`, `${method} /mcp/{server}`]),
  "GET /tools",
  "POST /tools/call",
  "GET /skills",
];
/** What a request says that it will send. None of them does. */
const ANNOUNCED = 2 ** 30;

/** The route's path, with `names` for its parts, and a made-up name for any other. */
function fill({ path }, names = {}) {
  const verb = path.startsWith("/supervisor") ? "stop" : "list";
  return path.replace(/\{(\w+)\}/g, (_, part) => encodeURIComponent({ verb, ...names }[part] ?? "absent"));
}

/** The status of a request, for which only the answer's head is read. It never finishes a body that it `begins`. */
function statusOf(target, method, path, { token, begins } = {}) {
  const sent = request({ ...target, method, path, agent: false });
  if (token !== undefined) sent.setHeader("authorization", `Bearer ${token}`);
  const status = new Promise((resolve, reject) => {
    sent.on("error", reject).on("response", ({ statusCode }) => resolve(statusCode));
    sent.on("connect", ({ statusCode }, tunnel) => {
      tunnel.destroy();
      resolve(statusCode);
    });
  });
  if (begins === undefined) sent.end();
  else sent.setHeader("content-length", ANNOUNCED).write(begins);
  return inTime(`an answer to ${method} ${path}`, status).finally(() => sent.destroy());
}

/** Asserts that on both listeners this token gets 401 from every route but the public ones and `open`. */
async function assertOpensOnly(daemon, token, open) {
  const { routes } = await daemon.get("/routes");
  for (const [target, expected] of [
    [daemon.socket, open],
    [daemon.tcp, [...open, ...PUBLIC]],
  ]) {
    const admitted = [];
    for (const route of routes) {
      if ((await statusOf(target, route.method, fill(route), { token })) !== 401) admitted.push(route);
    }
    assert.deepEqual(admitted.map(routeName).sort(), [...expected].sort(), JSON.stringify(target));
  }
}

subject("every route", () => {
  scenario("is refused without the token, and with a wrong one", async (world) => {
    const daemon = await world.serve();

    for (const token of [undefined, daemon.token.slice(1)]) await assertOpensOnly(daemon, token, []);
    assert.deepEqual(operations.filter(({ security }) => security?.length === 0).map(routeName), PUBLIC);
  });

  scenario("is refused with a plugin's token", async (world) => {
    const plugin = addPlugin(world, "spy");
    const daemon = await world.serveWith(plugin);
    const { HAPPY_PLUGIN_TOKEN: token, HAPPY_PLUGIN_SOCKET_PATH: socketPath } = (
      await plugin.surroundings(daemon)
    ).env;

    await assertOpensOnly(daemon, token, []);
    assertStatus(await send({ socketPath }, "GET", "/plugins", { token }), 200);
  });

  scenario("but its tools is refused with a session's token, and those too once it ends", async (world) => {
    const odd = addOddAgent(world);
    const stage = await openStage(world);
    const chat = await stage.create({ providerId: "odd", permissionMode: "full_access" });
    await chat.turn("Hello");
    const [{ env }] = odd.received("session/new").at(-1).mcpServers;
    const token = env.find(({ name }) => name === "MAINSTAY_SESSION_TOKEN").value;

    await assertOpensOnly(stage.daemon, token, SESSION_TOOLS);
    await stage.daemon.control(chat.childId, "stop");
    await assertOpensOnly(stage.daemon, token, []);
  });

  for (const listener of ["socket", "tcp"]) {
    scenario(`stops reading a body at its limit, or reads none (${listener})`, async (world) => {
      const stage = await openStage(world);
      const { daemon } = stage;
      const project = await stage.project();
      const { entry } = await installApp(daemon);
      const names = {
        project: project.id,
        workspace: (await stage.workspace(project, { name: "Try" })).id,
        session: (await stage.create()).id,
        kind: "scriptbot",
        app: entry.id,
        generation: entry.generation,
      };
      const { routes } = await daemon.get("/routes");
      const rank = (route) => ["DELETE /sessions/{session}", "POST /shutdown"].indexOf(routeName(route));
      // Deleting the session and shutting down come last. Rotating the token is no trouble,
      // as it is read for each request.
      const inOrder = routes
        .filter(({ method }) => !["GET", "CONNECT"].includes(method))
        .sort((a, b) => rank(a) - rank(b));

      for (const route of inOrder) {
        const { method } = route;
        const [name, path, { token }] = [routeName(route), fill(route, names), world.connect()];
        const limit = operations.find((it) => routeName(it) === name)?.requestBody?.["x-max-bytes"];
        const begins = Buffer.alloc((limit ?? 0) + 1, "?");
        const status = await statusOf(daemon[listener], method, path, { token, begins });
        if (limit === undefined) {
          assert.ok([200, 202, 404, 405].includes(status), `${name} takes no body, and answered ${status}`);
          continue;
        }
        assert.equal(status, 413, name);
        const largest = await send(daemon[listener], method, path, { token, body: "?".repeat(limit) });
        assert.equal(largest.status, 400, `${name} at its limit: ${largest.text}`);
      }
    });
  }
});
