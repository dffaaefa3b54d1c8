// The rules of the streamable HTTP transport at `/mcp`.

import assert from "node:assert/strict";
import { assertMentions, assertStatus } from "../support/assertions.mjs";
import { send } from "../support/http.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { CODES, META, mirroredHeaders, VERSIONS } from "./fixtures/protocol.mjs";
import { addLocal } from "./support/servers.mjs";
import { endpointPath, post } from "./support/wires.mjs";

const request = (method, params, id = 1) => ({ jsonrpc: "2.0", id, method, params });
const INITIALIZE = request("initialize", {
  protocolVersion: VERSIONS.legacy,
  capabilities: {},
  clientInfo: { name: "test-client", version: "1.0.0" },
});

function modern(method, params) {
  return request(method, { ...params, _meta: { [META.version]: VERSIONS.modern, [META.capabilities]: {} } });
}

async function openSession(daemon) {
  const { headers } = await post(daemon, "/mcp", INITIALIZE);
  return { "mcp-session-id": headers["mcp-session-id"] };
}

function assertError(answer, status, code) {
  assertStatus(answer, status);
  assert.equal(answer.messages[0].error.code, code);
}

subject("the HTTP endpoint", () => {
  scenario("needs the token, even within a session, and refuses another origin", async (world) => {
    const daemon = await world.serveWith(addLocal(world, "lab"));
    const headers = await openSession(daemon);
    for (const path of ["/mcp", "/mcp/lab"]) {
      for (const token of [undefined, "wrong"]) {
        assertStatus(await send(daemon.tcp, "POST", path, { token, headers, body: request("ping") }), 401);
      }
      assertStatus(await post(daemon, path, INITIALIZE, { origin: "http://example.com" }), 403);
    }
  });

  scenario("answers a body that is no request with a JSON-RPC error", async (world) => {
    const daemon = await world.serve();
    const session = await openSession(daemon);
    assertError(await post(daemon, "/mcp", "{not json", session), 400, CODES.parse);
    assertError(await post(daemon, "/mcp", "42", session), 400, CODES.invalidRequest);
  });

  scenario("refuses a project that is not an absolute path to a directory", async (world) => {
    const daemon = await world.serve();
    const absent = world.scratch("absent");
    for (const [cwd, fact] of [
      ["relative/path", "absolute"],
      [absent, absent],
    ]) {
      const answer = await post(daemon, endpointPath({ cwd }), INITIALIZE);
      assertStatus(answer, 400);
      assertMentions(answer.text, fact);
    }
  });
});

subject("a legacy session", () => {
  scenario("accepts notifications, is needed for requests, and is gone after DELETE", async (world) => {
    const daemon = await world.serve();
    const session = await openSession(daemon);
    assert.notDeepEqual(await openSession(daemon), session);

    assertStatus(
      await post(daemon, "/mcp", { jsonrpc: "2.0", method: "notifications/initialized" }, session),
      202,
    );
    assert.deepEqual((await post(daemon, "/mcp", request("ping"), session)).messages[0].result, {});
    assertStatus(await post(daemon, "/mcp", request("tools/list")), 400);

    assert.ok((await daemon.request("DELETE", "/mcp", undefined, { headers: session })).status < 300);
    assertStatus(await post(daemon, "/mcp", request("ping"), session), 404);
  });

  scenario("from before a daemon restart is unknown, so that the client begins again", async (world) => {
    const first = await world.serve();
    const stale = await openSession(first);
    await first.kill("SIGKILL");
    const daemon = await world.serve();
    await openSession(daemon);
    assertStatus(await post(daemon, "/mcp", request("ping"), stale), 404);
  });
});

subject("a modern request", () => {
  scenario("needs no greeting and is given no session", async (world) => {
    const server = addLocal(world, "lab");
    const daemon = await world.serveWith(server);
    const call = modern("tools/call", { name: server.tool("echo"), arguments: { text: "cold" } });
    const { messages, headers } = await post(daemon, "/mcp", call, mirroredHeaders(call));
    assert.deepEqual([messages[0].result.content[0].text, headers["mcp-session-id"]], ["cold", undefined]);
  });

  scenario("whose headers contradict its body is refused before it reaches a server", async (world) => {
    const server = addLocal(world, "lab");
    const daemon = await world.serveWith(server);
    const call = modern("tools/call", { name: server.tool("whoami") });
    for (const lie of [
      { "mcp-name": "other" },
      { "mcp-method": "ping" },
      { "mcp-protocol-version": VERSIONS.legacy },
    ]) {
      assertError(
        await post(daemon, "/mcp", call, { ...mirroredHeaders(call), ...lie }),
        400,
        CODES.headerMismatch,
      );
    }
    assert.equal(server.count("whoami"), 0);
  });

  scenario("for an unknown method is a 404 with a JSON-RPC error", async (world) => {
    const unknown = modern("no/such/method");
    assertError(
      await post(await world.serve(), "/mcp", unknown, mirroredHeaders(unknown)),
      404,
      CODES.unknownMethod,
    );
  });
});
