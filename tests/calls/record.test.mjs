// What the record says of a call: who made it, where it went, and how it ended.

import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { connect } from "../endpoint/support/client.mjs";
import { CLIENTS } from "../endpoint/support/pairings.mjs";
import { addLocal } from "../endpoint/support/servers.mjs";
import { call, openStage } from "../sessions/support/stage.mjs";
import { assertHas, assertMentions, assertStatus } from "../support/assertions.mjs";
import { addPlugin, addServer } from "../support/cast.mjs";
import { CHECKOUT } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { newest, recorded } from "./support/record.mjs";
import { callFromTerminalAgent } from "./support/terminal.mjs";

const outline = (calls) => calls.map(({ server, tool, outcome }) => `${server} ${tool} ${outcome}`);

subject("a call is recorded once, under its server's own name for the tool", () => {
  for (const kind of CLIENTS) {
    scenario(kind.title, async (world) => {
      const lab = addLocal(world, "lab");
      const daemon = await world.serveWith(lab);
      const cwd = world.scratch();
      const client = await connect(world, { ...kind, cwd, agent: "quill" });
      const before = Date.now();

      const result = await client.call(lab.tool("echo"), { text: "héllo" });

      const found = await newest(daemon);
      assertHas(found, { server: "lab", tool: "echo", outcome: "ok", child: lab.id, generation: 1 });
      assertHas(found, { caller: { kind: "quill", cwd }, arguments: { text: "héllo" } });
      assert.deepEqual(found.result.content, result.content);
      assert.ok(found.at >= before && found.at <= Date.now() && found.durationMs > 0);

      await client.call("call_mcp_tool", { server: "lab", name: "echo", arguments: { text: "b" } });
      const compact = await connect(world, { ...kind, compact: true });
      await compact.call("call_tool", { name: lab.tool("echo"), arguments: { text: "c" } });
      assertHas(await newest(daemon), { arguments: { text: "c" } });
      await client.call("plugin_list");
      assert.deepEqual(outline(await recorded(daemon)), [
        "mainstay plugin_list ok",
        ...Array(3).fill("lab echo ok"),
      ]);
    });

    scenario(`${kind.title}, when the server asks it a question`, async (world) => {
      const lab = addLocal(world, "lab");
      const daemon = await world.serveWith(lab);
      const during = [];
      const answer = async () => {
        during.push(...(await recorded(daemon)));
        return { action: "decline" };
      };
      const client = await connect(world, { ...kind, answers: { "elicitation/create": answer } });
      const params = { message: "Sure?", requestedSchema: { type: "object", properties: {} } };

      await client.ask(lab.tool("ask"), { questions: [{ method: "elicitation/create", params }] });

      const after = await recorded(daemon);
      assert.deepEqual(outline([...during, ...after]), ["lab ask running", "lab ask ok"]);
      assert.equal(after[0].id, during[0].id);
    });
  }
});

subject("the record of calls", () => {
  scenario("has each way to fail, with its cause", async (world) => {
    const lab = addLocal(world, "lab");
    const slow = addServer(world, "slow", [], { tool_timeout_sec: 1 });
    const daemon = await world.serveWith(lab, slow);
    const client = await connect(world);

    await client.call(lab.tool("verbatim"), { content: [{ type: "text", text: "No luck" }], isError: true });
    await newest(daemon, { outcome: "error", error: "No luck" });
    await client.call(lab.tool("verbatim"), { content: [], structuredContent: { isError: true } });
    await newest(daemon, { outcome: "ok" });
    await client.refusal(lab.tool("refuse"), { code: -32000, message: "Not today" });
    assertHas((await newest(daemon, { outcome: "error", error: "Not today" })).result, { code: -32000 });
    await client.refusal(lab.tool("absent"));
    assertMentions((await newest(daemon, { server: "lab", outcome: "error" })).error, "Unknown tool");
    await client.failure(slow.tool("hang"));
    assertMentions((await newest(daemon, { outcome: "timeout", generation: 1 })).error, "1 s");
    await client.failure(slow.tool("exit"), { code: 7 });
    assertMentions((await newest(daemon, { tool: "exit", outcome: "error" })).error, "7");
  });

  scenario("lists a call while it runs, and as cancelled when its caller gives up", async (world) => {
    const docs = addServer(world, "docs");
    const daemon = await world.serveWith(docs);
    const pending = (await connect(world)).beginCall(docs.tool("hang"), { why: "patience" });

    const running = await newest(daemon, { outcome: "running", generation: 1 });
    assertHas(running, { arguments: { why: "patience" } });
    assert.equal(running.durationMs, undefined);

    pending.cancel();
    await newest(daemon, { id: running.id, outcome: "cancelled", generation: 1 });
  });

  scenario("has prompts and resources, and no lists", async (world) => {
    const lab = addLocal(world, "lab");
    const daemon = await world.serveWith(lab);
    const client = await connect(world, { server: "lab" });
    const [{ uri }] = await client.list("resources");

    await client.request("resources/read", { uri });
    await client.request("prompts/get", { name: "greet" });

    const calls = await recorded(daemon);
    assert.deepEqual(outline(calls), ["lab greet ok", `lab ${uri} ok`]);
    assert.deepEqual([calls[0].method, calls[1].method], ["prompts/get", "resources/read"]);
  });

  scenario("names a driven session, also when its mode denies the call", async (world) => {
    const notes = addPlugin(world, "notes");
    const stage = await openStage(world);
    await stage.daemon.reaches(notes.id, "running");

    for (const [permissionMode, outcome] of [
      ["full_access", "ok"],
      ["read_only", "denied"],
    ]) {
      const chat = await stage.create({ permissionMode });
      await chat.ended(await chat.send(call(notes.tool("echo"), { text: "hi" })));
      const caller = { kind: "scriptbot", sessionId: chat.id, cwd: stage.cwd };
      await newest(stage.daemon, { tool: "echo", child: notes.id, outcome, caller });
      assert.equal((await recorded(stage.daemon, `session=${chat.id}&server=notes`)).length, 1);
    }
  });

  scenario("has a session's call of an application's tool", async (world) => {
    const stage = await openStage(world);
    const chat = await stage.create({ permissionMode: "full_access" });
    const externalTools = [{ name: "weather", description: "Tells it.", parameters: { type: "object" } }];
    await chat.send(call("weather", { city: "Oslo" }), { externalTools });
    const { id } = (await chat.sees("external_tool_call_requested")).data.call;
    await newest(stage.daemon, { tool: "weather", outcome: "running" });

    await chat.ok("POST", `/external-tool-calls/${id}`, { status: "completed", output: "Sunny" });

    const kept = await newest(stage.daemon, { outcome: "ok" });
    assert.equal(kept.caller.sessionId, chat.id);
    assertMentions(JSON.stringify([kept.arguments, kept.result]), "Oslo", "Sunny");
  });

  scenario("has an action of a plugin's own application", async (world) => {
    cpSync(join(CHECKOUT, "tests/web/fixtures/counter"), world.preinstall("tally", {}), { recursive: true });
    const daemon = await world.serveWith({ id: "plugin/tally" });
    const [{ id, generation }] = (await daemon.get("/plugins")).plugins[0].apps;

    const path = `/plugin-apps/${encodeURIComponent(id)}/generations/${generation}/tools/call`;
    await daemon.post(path, { server: "actions", name: "add", arguments: { amount: 2 } });

    await newest(daemon, { tool: "add", child: "plugin/tally", outcome: "ok" });
  });

  scenario("says which rule allowed a call, and that one denied another", async (world) => {
    const lab = addLocal(world, "lab");
    const stage = await openStage(world, '[rules.servers.lab]\nallow = ["echo"]\ndeny = ["whoami"]\n');
    const chat = await stage.create({ permissionMode: "auto" });

    await chat.ended(await chat.send(call(lab.tool("echo"), { text: "hi" })));
    assertMentions((await newest(stage.daemon, { outcome: "ok" })).allowedBy, "echo", "mainstay.toml");

    await (await connect(world)).refusal(lab.tool("whoami"));
    await newest(stage.daemon, { server: "lab", tool: "whoami", outcome: "denied" });
  });

  scenario("names the session that an agent in a terminal has at the time", async (world) => {
    const { daemon, callIn } = await callFromTerminalAgent(world);
    await callIn("first", "echo");
    await callIn("second", "echo");

    for (const name of ["first", "second"]) {
      const [only, ...others] = await recorded(daemon, `session=${name}`);
      const { session } = await daemon.get(`/sessions/${name}`);
      assertHas(only.caller, { kind: "mybot", sessionId: session.id });
      assert.deepEqual([(await daemon.get(`/calls/${only.id}`)).arguments, others], [{ text: name }, []]);
    }
  });

  scenario("shows the log around a call, and keeps a failure's through a restart", async (world) => {
    const docs = addServer(world, "docs");
    const daemon = await world.serveWith(docs);
    const log = async (text) => {
      await daemon.ask(docs.tool("print"), { text: `${text}\n` });
      await daemon.logged(docs.id, text);
    };
    await log("the index is stale");
    await daemon.failure(docs.tool("fail"), { text: "Nothing found" });
    const { id } = await newest(daemon, { outcome: "error" });
    await log("rebuilding");

    const shown = await daemon.get(`/calls/${id}`);
    assert.ok(shown.log.endsWith("the index is stale\n"), shown.log);
    assert.equal(shown.laterLog, "rebuilding\n");

    const hanging = daemon.tryCall(docs.tool("hang")).catch(() => undefined);
    await docs.notes("hang");
    await daemon.kill("SIGTERM");
    await hanging;
    const next = await world.serveWith(docs);
    const { laterLog, ...lasting } = shown;
    assert.deepEqual(await next.get(`/calls/${id}`), lasting);
    assert.equal((await newest(next)).tool, "hang");
  });

  scenario("is filtered and paged, and refuses a bad query", async (world) => {
    const [one, two] = [addServer(world, "one"), addServer(world, "two")];
    const daemon = await world.serveWith(one, two);
    await daemon.call(one.tool("echo"), { text: "Ärger" });
    await daemon.call(two.tool("fail"), { text: "broken" });
    await (await connect(world, { agent: "claude-code" })).call(two.tool("echo"), { text: "fine" });
    const [third, second, first] = (await recorded(daemon)).map(({ id }) => id);

    for (const [query, ids] of [
      ["server=two", [third, second]],
      ["tool=echo", [third, first]],
      ["failed=true", [second]],
      ["outcome=ok&server=two", [third]],
      ["agent=claude", [third]],
      [`search=${encodeURIComponent("äRG")}`, [first]],
      [`before=${third}&limit=1`, [second]],
      [`since=${Date.now() + 1}`, []],
    ]) {
      const found = (await recorded(daemon, query)).map(({ id }) => id);
      assert.deepEqual(found, ids, query);
    }
    assertHas(await daemon.get("/calls?limit=2"), { more: true });
    assertHas(await daemon.get("/calls?limit=3"), { more: false });
    for (const query of ["limit=0", "limit=10001", "before=zz", "outcome=fine"]) {
      assertStatus(await daemon.request("GET", `/calls?${query}`), 400);
    }
    for (const id of ["zz", "1", "ffffffffffffffff"])
      assertStatus(await daemon.request("GET", `/calls/${id}`), 404);
  });

  scenario("sends the subscribers of events nothing", async (world) => {
    const docs = addServer(world, "docs");
    const daemon = await world.serveWith(docs);
    const stream = await daemon.subscribe();

    await daemon.ask(docs.tool("echo"), { text: "unannounced" });
    await newest(daemon);
    await daemon.control(docs.id, "stop");

    await eventually("the stop's event", () => JSON.stringify(stream.events).includes('"stopped"'));
    assert.deepEqual(
      stream.events.filter(({ type }) => /call/.test(type)),
      [],
    );
  });
});
