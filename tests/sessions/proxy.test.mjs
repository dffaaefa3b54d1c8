// The CONNECT proxy, against servers that each test starts on loopback.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { connect, createServer } from "node:net";
import { assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { staged } from "./support/rules.mjs";

const LOOPBACK = { host: "127.0.0.1", port: 0 };
const ESTABLISHED = "HTTP/1.1 200 Connection Established\r\n";

const head = (...lines) => `${lines.join("\r\n")}\r\n\r\n`;

/** Sends a CONNECT with `more` in the same write, and keeps all that comes back. */
function dial({ daemon, world }, target, { over = "socket", token = daemon.token, more = "" } = {}) {
  const socket = connect(over === "tcp" ? daemon.tcp : { path: daemon.info.socketPath });
  const line = { socket, text: "" };
  line.reads = (pattern) => eventually(`${pattern} in ${line.text}`, () => line.text.match(pattern));
  line.closes = () => eventually("the connection to close", () => socket.closed);
  socket.setEncoding("latin1").on("error", () => socket.destroy());
  socket.on("data", (text) => {
    line.text += text;
  });
  world.onClose(() => socket.destroy());
  const host = `Host: 127.0.0.1:${daemon.tcp.port}`;
  socket.write(head(`CONNECT ${target} HTTP/1.1`, host, `Authorization: Bearer ${token}`) + more);
  return line;
}

const proxyOf = async (stage) => `/projects/${(await stage.project()).id}/proxy`;

async function addressOf(world, server) {
  return `127.0.0.1:${(await world.listen(LOOPBACK, server)).address().port}`;
}

subject("the proxy", () => {
  for (const over of ["socket", "tcp"]) {
    staged(
      `over the ${over} it forwards requests, those already sent too, without hop-by-hop headers`,
      async (stage) => {
        const seen = [];
        const upstream = createHttpServer(async (request, response) => {
          seen.push({ url: request.url, headers: request.headers, body: (await request.toArray()).join("") });
          response
            .writeHead(201, { "x-kept": "yes", "proxy-authenticate": "Basic" })
            .end(`answer ${seen.length}`);
        });
        const address = await addressOf(stage.world, upstream);
        const hopByHop = [
          "Proxy-Authorization: Basic eA==",
          "Connection: x-hop",
          "X-Hop: 1",
          "Keep-Alive: timeout=5",
        ];
        const request = [
          `POST http://${address}/in?q=1 HTTP/1.1`,
          "Host: elsewhere",
          "Authorization: Bearer theirs",
        ];

        const more = `${head(...request, ...hopByHop, "Content-Length: 5")}hello`;
        const line = dial(stage, await proxyOf(stage), { over, more });

        await line.reads(/answer 1/);
        assert.ok(line.text.startsWith(ESTABLISHED), line.text);
        assertMentions(line.text, "HTTP/1.1 201", /x-kept: yes/i);
        assertOmits(line.text.toLowerCase(), "proxy-authenticate");
        assertHas(seen[0], { url: "/in?q=1", body: "hello" });
        assertHas(seen[0].headers, { host: address, authorization: "Bearer theirs" });
        assertOmits(Object.keys(seen[0].headers).join(" "), "proxy-", "x-hop", "keep-alive");
        line.socket.write(head(`GET http://${address}/again HTTP/1.1`, `Host: ${address}`));
        await line.reads(/answer 2/);
        assertOmits(JSON.stringify(seen), stage.daemon.token);
      },
    );
  }

  staged("it streams both bodies", async (stage) => {
    const address = await addressOf(
      stage.world,
      createHttpServer((request, response) => request.pipe(response)),
    );
    const line = dial(stage, await proxyOf(stage));
    await line.reads(ESTABLISHED);

    line.socket.write(
      head(`POST http://${address}/ HTTP/1.1`, `Host: ${address}`, "Transfer-Encoding: chunked"),
    );

    for (const word of ["first", "later"]) {
      line.socket.write(`5\r\n${word}\r\n`);
      await line.reads(word);
    }
    line.socket.write("0\r\n\r\n");
    await line.reads(/\r\n0\r\n\r\n$/);
  });

  staged("a nested CONNECT through a workspace's proxy is a raw tunnel", async (stage) => {
    const { id, projectId } = await stage.workspace(await stage.project(), { name: "side" });
    const address = await addressOf(
      stage.world,
      createServer((socket) => socket.pipe(socket)),
    );

    const more = `${head(`CONNECT ${address} HTTP/1.1`, `Host: ${address}`)}early`;
    const line = dial(stage, `/projects/${projectId}/workspaces/${id}/proxy`, { more });

    await line.reads(/ 200 .* 200 .*\r\n\r\nearly$/s);
    line.socket.write(Buffer.from([0, 255, 1]));
    await line.reads("early\x00\xff\x01$");
    line.socket.end();
    await line.closes();
  });

  staged("a bad target is 400, and one that fails is 502", async (stage) => {
    const [proxy, rude] = [await proxyOf(stage), await addressOf(stage.world)];
    const closed = await stage.world.listen(LOOPBACK);
    const { port } = closed.address();
    // A connection keeps the port from going to anyone else while nothing listens on it.
    closed.removeAllListeners("connection");
    const holder = connect({ ...LOOPBACK, port });
    const [held] = await once(closed, "connection");
    stage.world.onClose(() => [holder, held].map((socket) => socket.destroy()));
    closed.close();
    for (const [request, status] of [
      ["GET /relative", 400],
      [`GET ftp://${rude}/`, 400],
      ["CONNECT /path", 400],
      [`GET http://${rude}/`, 502],
      [`GET https://${rude}/`, 502],
      [`CONNECT 127.0.0.1:${port}`, 502],
    ]) {
      const line = dial(stage, proxy, { more: head(`${request} HTTP/1.1`, `Host: ${rude}`) });
      const [, answered] = await line.reads(/\r\n\r\nHTTP\/1.1 (\d+)/);
      assert.equal(Number(answered), status, request);
    }
  });

  staged(
    "it refuses another target, then a wrong token, then an unknown owner, and hangs up",
    async (stage) => {
      const proxy = await proxyOf(stage);
      for (const [target, token, ...facts] of [
        [await addressOf(stage.world), "wrong", /^HTTP\/1.1 404/],
        ["/health", "wrong", /^HTTP\/1.1 404/],
        [proxy, "wrong", /^HTTP\/1.1 401/, /www-authenticate: Bearer/i],
        ["/projects/absent/proxy", "wrong", /^HTTP\/1.1 401/],
        ["/projects/absent/proxy", undefined, /^HTTP\/1.1 404/, /text\/plain/],
        [proxy.replace("/proxy", "/workspaces/absent/proxy"), undefined, /^HTTP\/1.1 404/],
      ]) {
        const line = dial(stage, target, { token });
        await line.closes();
        assertMentions(line.text, ...facts);
      }
    },
  );
});
