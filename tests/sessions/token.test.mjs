// `token rotate`.

import assert from "node:assert/strict";
import { once } from "node:events";
import { statSync } from "node:fs";
import { request } from "node:http";
import { connect } from "../endpoint/support/client.mjs";
import { assertOmits, assertStatus } from "../support/assertions.mjs";
import { open, send } from "../support/http.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually, inTime } from "../support/wait.mjs";
import { addLab, ECHO } from "./support/review.mjs";
import { staged } from "./support/rules.mjs";
import { call } from "./support/stage.mjs";

subject("token rotate", () => {
  staged("the old token and its streams end, and the new one outlasts a restart", async (stage) => {
    const { world, daemon: old, stream } = stage;

    const printed = await world.output(["token", "rotate"]);

    const { token } = world.connect();
    assert.match(token, /^[\w-]{43}$/);
    assertOmits(printed, token);
    assert.equal(statSync(world.path("run/token")).mode & 0o777, 0o600);
    for (const target of [old.socket, old.tcp]) {
      assertStatus(await send(target, "GET", "/catalog", { token: old.token }), 401);
      assertStatus(await send(target, "GET", "/catalog", { token }), 200);
    }
    await eventually("the old stream to end", () => stream.ended);
    await stage.restart();
    assert.equal(stage.daemon.token, token);
  });

  staged(
    "a tunnel or stream on the port ends with it, and a bridge goes on",
    async ({ world, daemon: { tcp, token } }) => {
      const bridge = await connect(world);
      const headers = { authorization: `Bearer ${token}` };
      const [, tunnel] = await once(
        request({ ...tcp, method: "CONNECT", path: "/mcp", headers }).end(),
        "connect",
      );
      const log = await open(tcp, "GET", "/supervisor/mcp/lab/logs?follow=true", { token });
      const ends = [tunnel, log].map((stream) => once(stream.resume(), "end"));

      await world.output(["token", "rotate"]);

      await inTime("both to end", Promise.all(ends));
      assert.equal(await bridge.ask(ECHO, { text: "Still here." }), "Still here.");
    },
    { prepare: addLab },
  );

  staged(
    "a run goes on with its tools, and a client with the new token resumes",
    async (stage) => {
      const chat = await stage.create({ permissionMode: "full_access" });
      const held = await chat.hold(call(ECHO, { text: "Still mine." }), "@say {{result}}");

      await stage.world.output(["token", "rotate"]);
      held.release();

      stage.daemon = stage.world.connect();
      stage.stream = await stage.daemon.subscribe({ after: stage.stream.hello.cursor });
      assert.equal(stage.stream.hello.resumed, true);
      assert.equal((await chat.finished(held)).text, "Holding.\nStill mine.");
    },
    { prepare: addLab },
  );
});
