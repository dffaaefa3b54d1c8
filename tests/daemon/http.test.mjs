// What every route shares: the token, the checks on TCP, and the form of answers and errors.

import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { assertHas, assertRefused, assertStatus } from "../support/assertions.mjs";
import { addServer } from "../support/cast.mjs";
import { send } from "../support/http.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { inTime } from "../support/wait.mjs";

subject("the HTTP interface", () => {
  scenario("/health answers alike on the socket and on TCP", async (world) => {
    const daemon = await world.serve();
    for (const target of [daemon.socket, daemon.tcp]) {
      const response = await send(target, "GET", "/health", { token: daemon.token });
      assertHas(assertStatus(response, 200), {
        status: "ready",
        ready: true,
        healthy: true,
        protocolVersion: 5,
        identity: { version: daemon.info.version },
        durableGlobalEventQueue: false,
      });
      assert.equal(response.headers["cache-control"], "no-store");
    }
  });

  scenario("every route needs the token, which is checked before routing", async (world) => {
    const daemon = await world.serve();
    const routes = ["GET /health", "GET /events/live", "GET /plugins", "POST /shutdown", "GET /unknown"];
    const tokens = [undefined, "wrong", daemon.token.slice(0, -1), `${daemon.token}x`];

    for (const target of [daemon.socket, daemon.tcp]) {
      for (const route of routes) {
        for (const token of tokens) {
          const response = await send(target, ...route.split(" "), { token });
          assertStatus(response, 401);
          assertRefused(response);
        }
      }
    }
  });

  scenario("TCP refuses a foreign Host or Origin even with the token", async (world) => {
    const daemon = await world.serve();
    const { port } = daemon.tcp;
    const cases = [
      [{ host: `localhost:${port}` }, 200],
      [{ origin: daemon.info.endpoint }, 200],
      [{ host: `example.invalid:${port}` }, 403],
      [{ host: `127.0.0.1.example.invalid:${port}` }, 403],
      [{ origin: "https://example.invalid" }, 403],
      [{ origin: `http://localhost.example.invalid:${port}` }, 403],
      [{ origin: "null" }, 403],
    ];

    for (const [headers, status] of cases) {
      const response = await send(daemon.tcp, "GET", "/health", { token: daemon.token, headers });
      assert.equal(response.status, status, JSON.stringify(headers));
    }
  });

  scenario("a bad request gets the fitting status and a sentence", async (world) => {
    const daemon = await world.serve();
    const cases = [
      [404, "GET", "/unknown"],
      [404, "POST", "/supervisor/mcp/nobody/stop"],
      [404, "GET", "/supervisor/mcp%2Fnobody/logs"],
      [404, "POST", "/tools/call", { name: "mcp__nobody__nothing", arguments: {} }],
      [405, "DELETE", "/health"],
      [405, "GET", "/shutdown"],
      [400, "POST", "/tools/call", "{ not JSON"],
      [400, "POST", "/tools/call", { arguments: {} }],
      [400, "POST", "/tools/call", { name: 7 }],
    ];

    for (const [status, method, path, body] of cases) {
      const response = await daemon.request(method, path, body);
      assert.equal(response.status, status, `${method} ${path}: ${response.text}`);
      assertRefused(response);
      assert.equal(response.headers["cache-control"], "no-store");
    }
  });

  scenario("a child's id is accepted with its slash encoded or not", async (world) => {
    const daemon = await world.serveWith(addServer(world, "docs"));
    for (const id of ["mcp/docs", "mcp%2Fdocs"]) {
      assertHas(await daemon.get(`/supervisor/${id}/logs`), { id: "mcp/docs" });
      assertHas((await daemon.post(`/supervisor/${id}/start`)).child, { id: "mcp/docs", state: "running" });
    }
  });

  scenario("clients that send nonsense or nothing do not hold up the others", async (world) => {
    const daemon = await world.serve();
    const [silent, garbled] = [connect(daemon.info.socketPath), connect(daemon.info.socketPath)];
    world.onClose(() => silent.destroy());
    silent.resume().write("GET /health HT");
    garbled.resume().write("\u0000\u0001 this is not HTTP\r\n\r\n");

    await inTime("the garbled connection to be closed", once(garbled, "close"));

    assertHas(await daemon.get("/health"), { ready: true });
  });
});
