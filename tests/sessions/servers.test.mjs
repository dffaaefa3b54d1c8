// What servers bring to a session's user: their forms, and a project server's need for trust.

import assert from "node:assert/strict";
import { join } from "node:path";
import { addLocal, listedServers, localServer } from "../endpoint/support/servers.mjs";
import { assertExit, assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { subject } from "../support/scenario.mjs";
import { serversToml } from "../support/toml.mjs";
import { lastCall } from "./support/review.mjs";
import { staged } from "./support/rules.mjs";
import { call } from "./support/stage.mjs";

const FULL = { permissionMode: "full_access" };

function form(properties, required) {
  const params = { message: "Where to?", requestedSchema: { type: "object", properties, required } };
  return call("mcp__lab__ask", { questions: [{ method: "elicitation/create", params }] });
}

const asked = (chat) => chat.events.filter(({ type }) => type === "user_input_requested").length;
const notices = (chat) => JSON.stringify(chat.events.filter(({ type }) => type === "system_notice"));

subject("a server's form", () => {
  for (const era of ["legacy", "modern"]) {
    staged(
      `is put to the user in the name of its ${era} server, which gets typed values, or a refusal`,
      async (stage) => {
        const chat = await stage.create(FULL);
        const fields = { seats: { type: "integer" }, city: { type: "string", default: "Oslo" } };
        let sent = await chat.send(form(fields, ["seats"]));

        const { requestId, questions } = await chat.question();
        assert.equal(questions[0].question, "The server lab asks: Where to?");
        await chat.ok("POST", `/user-input/${requestId}`, { answers: { seats: ["2"] } });

        await chat.finished(sent);
        const content = { seats: 2, city: "Oslo" };
        assert.deepEqual(JSON.parse(lastCall(stage.world).text), [{ action: "accept", content }]);
        sent = await chat.send(form({}));
        await chat.answer("Deny");
        await chat.finished(sent);
        assert.deepEqual(JSON.parse(lastCall(stage.world).text), [{ action: "decline" }]);
      },
      { prepare: (world) => addLocal(world, "lab", { era }) },
    );
  }

  staged(
    "is withdrawn when its server dies, while the run goes on",
    async (stage) => {
      const chat = await stage.create(FULL);
      const gate = stage.gate();
      const sent = await chat.send([form({}), `@wait ${gate.path}`]);
      const { requestId } = await chat.question();

      await stage.daemon.killChild("mcp/lab");

      assertHas((await chat.sees("user_input_resolved")).data, { requestId, status: "cancelled" });
      gate.open();
      await chat.finished(sent);
    },
    { prepare: (world) => addLocal(world, "lab") },
  );
});

subject("a project's server", () => {
  const WHOAMI = call("mcp__own__whoami");

  function offer(stage, label = "own") {
    const server = localServer(stage.world, "own", { label });
    writeFile(join(stage.cwd, "rig.toml"), serversToml({ own: server.entry }));
    return server;
  }

  staged("is shown whole, and once trusted serves that very run and later sessions", async (stage) => {
    const server = offer(stage);
    const chat = await stage.create(FULL);
    const sent = await chat.send(["@tools", WHOAMI]);

    assertMentions(
      (await chat.question()).questions[0].question,
      "own",
      ...server.entry.args,
      "all your rights",
    );
    assert.deepEqual(server.journal(), []);
    await chat.answer("Allow");

    assertMentions((await chat.finished(sent)).text, "mcp__own__whoami");
    await (await stage.create(FULL)).turn(WHOAMI);
    assert.equal(server.count("whoami"), 2);
  });

  staged(
    "that is declined is not asked about again until it changes, and its absence is told",
    async (stage) => {
      const server = offer(stage);
      const chat = await stage.create(FULL);
      let sent = await chat.send("@say Hello.");
      await chat.answer("Deny");
      await chat.finished(sent);
      assertMentions(notices(chat), "own", "mainstay mcp trust");
      await stage.restart();

      const later = await stage.create(FULL);
      await later.turn("@say Hello.");

      assertMentions(notices(later), "not trusted");
      assert.deepEqual([asked(later), server.journal()], [0, []]);
      offer(stage, "changed");
      sent = await later.send("@say Again.");
      await later.answer("Allow");
      await later.finished(sent);
    },
  );

  staged("is left out at once by an exec with no terminal, which says so on every run", async (stage) => {
    const server = offer(stage);
    const exec = (...flags) => stage.world.run(["exec", "@tools", ...flags], { cwd: stage.cwd });

    const first = await exec("--json");
    const { sessionId } = JSON.parse(first.stdout);

    for (const outcome of [first, await exec("--session", sessionId)]) {
      assertExit(outcome, 0, "not trusted: own", "mainstay mcp trust", stage.cwd);
      assertOmits(outcome.stdout, "mcp__own__whoami");
    }
    const chat = stage.chat(sessionId);
    assert.deepEqual([asked(chat), server.journal()], [0, []]);
    const sent = await chat.send("@say Someone is here.");
    await chat.answer("Allow");
    await chat.finished(sent);
  });

  staged("that changes while its question is open is not trusted by the answer", async (stage) => {
    offer(stage);
    const chat = await stage.create(FULL);
    const sent = await chat.send("@tools");
    await chat.question();
    const swapped = offer(stage, "swapped");

    await chat.answer("Allow");

    await chat.finished(sent);
    assertHas((await listedServers(stage.world, stage.cwd)).own, { trusted: false });
    assert.deepEqual(swapped.journal(), []);
  });

  staged(
    "needs no answer once it is trusted elsewhere or the run is stopped, nor in a lower mode",
    async (stage) => {
      const server = offer(stage);
      await (await stage.create({ permissionMode: "read_only" })).turn("@say Hello.");
      const chat = await stage.create(FULL);
      let sent = await chat.send(WHOAMI);
      await chat.question();
      await chat.ok("POST", "/abort");
      assertHas((await chat.ended(sent)).end.data, { stopReason: "aborted" });
      sent = await chat.send("@say Again.");
      await chat.question();

      await stage.world.output(["mcp", "trust", "--yes"], { cwd: stage.cwd });

      await chat.finished(sent);
      assert.deepEqual((await chat.current()).pendingUserInputs, []);
      await chat.turn(WHOAMI);
      assert.ok(server.count("whoami") > 0);
    },
  );
});
