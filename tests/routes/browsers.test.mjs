// A browser's own credential, and streams over WebSockets.

import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { assertStatus } from "../support/assertions.mjs";
import { addServer } from "../support/cast.mjs";
import { open, send } from "../support/http.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { inTime } from "../support/wait.mjs";

async function signIn(daemon, token) {
  const { code } = await daemon.post("/sign-in/codes");
  return assertStatus(await send(daemon.tcp, "POST", "/sign-in", { body: { code }, token }), 200);
}

async function statusWith(target, { token }, method = "GET", path = "/catalog") {
  return (await send(target, method, path, { token })).status;
}

/** Resolves to the status of the handshake's refusal, or else to that which is sent over the WebSocket. */
async function statusOverWebSocket({ tcp }, token, origin) {
  const headers = {
    connection: "upgrade",
    upgrade: "websocket",
    origin,
    "sec-websocket-version": "13",
    "sec-websocket-key": "AAAAAAAAAAAAAAAAAAAAAA==",
  };
  const asked = request({ ...tcp, path: "/events/live", headers, agent: false }).end();
  const [response, socket] = await Promise.race([once(asked, "upgrade"), once(asked, "response")]);
  if (!socket) return response.resume().statusCode;
  // One text frame, with a mask of zeros.
  socket.write(Buffer.concat([Buffer.from([0x81, 0x80 + token.length, 0, 0, 0, 0]), Buffer.from(token)]));
  const [frame] = await inTime("the status", once(socket, "data"));
  socket.destroy();
  return Number(frame.subarray(2, 5));
}

subject("a browser's credential", () => {
  scenario("holds on the port alone, outlasts a restart, and ends with the token", async (world) => {
    let daemon = await world.serve();
    const browser = await signIn(daemon);
    assert.deepEqual(await signIn(daemon, browser.token), browser);
    assert.equal(await statusWith(daemon.socket, browser), 401);
    assert.equal(await statusWith(daemon.tcp, browser, "POST", "/sign-in/codes"), 403);

    await daemon.kill("SIGKILL");
    daemon = await world.serve();
    assert.equal(await statusWith(daemon.tcp, browser), 200);

    await world.output(["token", "rotate"]);
    await daemon.kill("SIGKILL");
    daemon = await world.serve();
    assert.equal(await statusWith(daemon.tcp, browser), 401);
    assert.deepEqual(await world.json(["browsers", "list"]), { browsers: [] });
  });

  scenario("is revoked for good, with its streams, and no other is", async (world) => {
    let daemon = await world.serveWith(addServer(world, "lab"));
    const [lost, kept] = [await signIn(daemon), await signIn(daemon)];
    const paths = ["/supervisor/mcp/lab/logs?follow=true", "/events/live", "/calls/live"];
    const streams = await Promise.all(paths.map((path) => open(daemon.tcp, "GET", path, lost)));
    const ends = streams.map((stream) => once(stream.resume(), "end"));

    await world.output(["browsers", "revoke", lost.id]);

    await inTime("its streams to end", Promise.all(ends));
    assert.equal(await statusWith(daemon.tcp, lost), 401);
    await daemon.kill("SIGKILL");
    daemon = await world.serve();
    assert.deepEqual([await statusWith(daemon.tcp, lost), await statusWith(daemon.tcp, kept)], [401, 200]);
  });
});

subject("a WebSocket", () => {
  scenario("needs the token, and is refused to another origin", async (world) => {
    const daemon = await world.serve();
    const { endpoint } = daemon.info;
    assert.equal(await statusOverWebSocket(daemon, daemon.token, endpoint), 200);
    assert.equal(await statusOverWebSocket(daemon, "wrong", endpoint), 401);
    assert.equal(await statusOverWebSocket(daemon, daemon.token, "http://127.0.0.1:1"), 403);
  });
});
