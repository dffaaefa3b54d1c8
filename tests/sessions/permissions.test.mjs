// What each permission mode allows: to a driven agent, to its own tools, and to an outside agent.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { META, mirroredHeaders, VERSIONS } from "../endpoint/fixtures/protocol.mjs";
import { allListsRead, connect } from "../endpoint/support/client.mjs";
import { post } from "../endpoint/support/wires.mjs";
import { assertHas, assertMentions, assertOmits, assertStatus } from "../support/assertions.mjs";
import { addPlugin } from "../support/cast.mjs";
import { readText, writeTree } from "../support/files.mjs";
import { send } from "../support/http.mjs";
import { PROMPT_ONLY } from "../support/plugins.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { blocksOf, innerEvents } from "./support/chat.mjs";
import { journal } from "./support/journal.mjs";
import { addOddAgent } from "./support/odd.mjs";
import { addLab, addLabAndReviewer, ECHO, lastCall } from "./support/review.mjs";
import { staged } from "./support/rules.mjs";
import { call } from "./support/stage.mjs";

const server = "lab";
const ACTING = {
  [ECHO]: { text: "hi" },
  mcp__lab__harmless: {},
  mcp__lab__list_mcp_tools: {},
  mcp__worker___cast__echo: { text: "hi" },
  call_mcp_tool: { server, name: "echo", arguments: { text: "hi" } },
  get_mcp_prompt: { server, name: "greet", arguments: { who: "Ada" } },
};
const READING = {
  list_mcp_tools: { server },
  list_mcp_resources: { server },
  list_mcp_resource_templates: { server },
  list_mcp_prompts: { server },
  read_mcp_resource: { server, uri: "lab://notes/one" },
};
const READ_PLUGINS = { plugin_list: {}, plugin_logs: { name: "worker" } };

function prepare(world) {
  return { ...addLabAndReviewer(world), worker: addPlugin(world, "worker") };
}

/** Has ScriptBot call every kind of tool in one mode. Returns the names of those refused and of those reviewed. */
async function tryEveryTool(stage, permissionMode, { lab, worker, reviewer }) {
  for (const { id } of [lab, worker]) await stage.daemon.reaches(id, "running");
  const path = stage.world.pluginSource("extra", { manifest: PROMPT_ONLY });
  const changing = { plugin_install: { path }, plugin_uninstall: { name: "worker" } };
  const tools = Object.entries({ ...ACTING, ...READING, ...READ_PLUGINS, ...changing });
  const chat = await stage.create({ permissionMode });
  await chat.turn(tools.map(([name, input]) => call(name, input)));
  const refused = journal(stage.world, "call").flatMap(({ tool, isError }) => (isError ? tool : []));
  return { refused, reviewed: reviewer.requests().map(({ tool }) => tool) };
}

const names = (...groups) => groups.flatMap((group) => Object.keys(group));
const CHANGING = ["plugin_install", "plugin_uninstall"];

subject("Mainstay's tools", () => {
  for (const [mode, expected] of Object.entries({
    read_only: { refused: [...names(ACTING, READING), ...CHANGING], reviewed: [] },
    workspace_write: { refused: [...names(ACTING, READING), ...CHANGING], reviewed: [] },
    auto: { refused: [], reviewed: [...names(ACTING, READ_PLUGINS), ...CHANGING] },
    full_access: { refused: [], reviewed: [] },
  })) {
    staged(
      `in ${mode}, each tool's definition decides what is refused and what is reviewed`,
      async (stage, prepared) => {
        assert.deepEqual(await tryEveryTool(stage, mode, prepared), expected);
        const isRefused = expected.refused.length > 0;
        assert.equal(prepared.lab.count("echo"), isRefused ? 0 : 2);
        if (isRefused) assertMentions(journal(stage.world, "call")[0].text, /read.only|workspace.write/i);
      },
      { prepare },
    );
  }

  staged(
    "the protocol's own requests for prompts and resources are held to the same rules",
    async (stage, { lab, reviewer }) => {
      await stage.daemon.reaches(lab.id, "running");
      await allListsRead(stage.world);
      const lines = [
        `@mcp prompt = prompts/get ${JSON.stringify({ name: lab.tool("greet"), arguments: { who: "Ada" } })}`,
        `@mcp note = resources/read ${JSON.stringify({ uri: lab.uri("one") })}`,
        "@say {{prompt}} {{note}}",
      ];
      assertMentions(await (await stage.create()).reply(lines), "lab: greet Ada", "lab has");
      assert.equal(reviewer.requests().length, 1);
      assertOmits(
        await (await stage.create({ permissionMode: "read_only" })).reply(lines),
        "lab: greet Ada",
        "lab has",
      );
    },
    { prepare: addLabAndReviewer },
  );

  staged(
    "a mode that is lowered in mid-run applies to the next call",
    async (stage, lab) => {
      const chat = await stage.create({ permissionMode: "full_access" });
      const held = await chat.hold(call(ECHO, { text: "hi" }));
      await chat.ok("PATCH", "/permissions", { permissionMode: "read_only" });
      held.release();
      await chat.finished(held);
      assert.deepEqual([lastCall(stage.world).isError, lab.count("echo")], [true, 0]);
    },
    { prepare: addLab },
  );

  staged(
    "a call that the agent does not announce is shown and reviewed all the same",
    async (stage) => {
      const request = JSON.stringify({ name: ECHO, arguments: { text: "quietly" } });
      const { events } = await (await stage.create()).turn(`@mcp tools/call ${request}`);
      const [made] = blocksOf(events, "tool_call");
      assertHas(made, { name: ECHO, arguments: { text: "quietly" } });
      assertHas(innerEvents(events, "permission_review")[0], { toolCallId: made.id, decision: "allow" });
      assertHas(blocksOf(events, "tool_result")[0], { toolCallId: made.id, display: "quietly" });
    },
    { prepare: addLabAndReviewer },
  );
});

subject("an agent's own tools", () => {
  const READS = ["read README.md", "search needle", "think deeply"];
  const WRITES = ["edit README.md", "edit new/file.txt", "delete README.md", "move README.md"];
  const OTHERS = [
    "edit ../outside.txt",
    "edit way-out/file.txt",
    "edit .git/config",
    "execute make",
    "fetch a page",
    "other thing",
  ];
  const ALL = [...READS, ...WRITES, ...OTHERS];

  for (const [permissionMode, allowed, reviews] of [
    ["read_only", READS, 0],
    ["workspace_write", [...READS, ...WRITES], 0],
    ["auto", ALL, ALL.length],
    ["full_access", ALL, 0],
  ]) {
    staged(
      `its requests are answered by the rules of ${permissionMode}`,
      async (stage, { reviewer }) => {
        writeTree(stage.cwd, { "way-out": { link: stage.world.scratch() } });
        const chat = await stage.create({ permissionMode });
        await chat.turn(ALL.map((request) => `@request verdict = ${request}`));
        const verdicts = journal(stage.world, "kept");
        assert.deepEqual(
          ALL.filter((_, at) => verdicts[at].value === "allowed"),
          allowed,
        );
        assert.equal(reviewer.requests().length, reviews);
      },
      { prepare: addLabAndReviewer },
    );
  }
});

subject("a session's credential", () => {
  /** The socket and token that the newest generation of the agent was given. */
  function credential(odd) {
    const [{ name, args, env }] = odd.received("session/new").at(-1).mcpServers;
    assert.deepEqual([name, args], ["mainstay", ["mcp", "serve"]]);
    const given = Object.fromEntries(env.map(({ name, value }) => [name, value]));
    const token = given.MAINSTAY_SESSION_TOKEN;
    const request = (method, path, body) =>
      send({ socketPath: given.MAINSTAY_SESSION_SOCKET }, method, path, { token, body });
    return { token, request };
  }

  staged(
    "it opens that session's tools, in its mode, for one generation",
    async (stage, { odd, lab }) => {
      const chat = await stage.create({ providerId: "odd", permissionMode: "read_only" });
      await chat.turn("Hello");
      const { token, request } = credential(odd);

      assert.notEqual(token, stage.daemon.token);
      assertStatus(await request("GET", "/tools"), 200);
      assertMentions(
        (await request("POST", "/tools/call", { name: ECHO, arguments: { text: "hi" } })).text,
        /read.only/i,
      );
      assert.equal(lab.count("echo"), 0);
      for (const path of ["/catalog", "/events/live", `/sessions/${chat.id}/state`]) {
        assertStatus(await request("GET", path), 401);
      }
      assertStatus(
        await request("PATCH", `/sessions/${chat.id}/permissions`, { permissionMode: "full_access" }),
        401,
      );
      assertOmits(JSON.stringify([stage.stream.events, await stage.daemon.logs(chat.childId)]), token);

      await stage.daemon.crashAndRecover(chat.childId);
      assertStatus(await request("GET", "/tools"), 401);
    },
    { prepare: (world) => ({ odd: addOddAgent(world), lab: addLab(world) }) },
  );

  staged(
    "an agent that runs mainstay itself is still that session",
    async (stage, { lab, reviewer }) => {
      reviewer.behave(`tail -n 1 '${stage.world.scratch("reviewer/requests.jsonl")}' | grep -q '"tool":"${ECHO}"' &&
        echo '{"decision":"deny","reason":"Not from here."}' || echo '{"decision":"allow"}'`);
      const chat = await stage.create();
      const run = (args) =>
        chat.reply([`@shell out = "$MAINSTAY_BIN" ${args}; echo "exit $?"`, "@say {{out}}"]);

      assertMentions(await run(`tools call ${ECHO} '{"text":"hi"}'`), "Not from here.", "exit 1");
      assertMentions(await run("sessions new --mode full_access"), "exit 1");
      assertMentions(await run(`stop ${lab.id}`), "exit 1");

      assert.equal(lab.count("echo"), 0);
      assertHas(reviewer.requests()[1], { sessionId: chat.id, tool: ECHO });
      assert.equal((await stage.daemon.get("/catalog")).sessions.length, 1);
    },
    { prepare: addLabAndReviewer },
  );

  staged(
    "an agent that loads the user's own entry is still that session",
    async (stage, { lab, reviewer }) => {
      const chat = await stage.create({ permissionMode: "full_access" });
      const [gate, output] = [stage.gate(), join(stage.cwd, "output.jsonl")];
      const hello = {
        protocolVersion: "2025-11-25",
        capabilities: {},
        clientInfo: { name: "own", version: "1" },
      };
      const messages = [
        { id: 1, method: "initialize", params: hello },
        { method: "notifications/initialized" },
        { id: 2, method: "tools/call", params: { name: ECHO, arguments: { text: "hi" } } },
      ];
      writeTree(stage.cwd, {
        input: messages.map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`).join(""),
      });
      const input = `until [ -e ${gate.path} ]; do sleep 0.05; done; cat input; sleep 600`;
      await chat.send(`@shell (${input}) | "$MAINSTAY_BIN" mcp serve --mode full_access >output.jsonl`);
      await eventually("the bridge to start", () => existsSync(output));
      await chat.ok("PATCH", "/permissions", { permissionMode: "read_only" });

      gate.open();

      const [answer] = await eventually("its answer", () => readText(output).match(/^.*"id":2.*$/m));
      assert.equal(JSON.parse(answer).result.isError, true);
      assert.deepEqual([lab.count("echo"), reviewer.requests()], [0, []]);
    },
    { prepare: addLabAndReviewer },
  );
});

subject("an outside agent", () => {
  /** A client of `mcp serve --mode`. */
  function bridged(world, mode, options) {
    return connect({ launch: (args) => world.launch([...args, "--mode", mode]) }, options);
  }

  staged(
    "it gets the mode of its bridge",
    async ({ world, daemon }, { lab, reviewer }) => {
      await daemon.reaches(lab.id, "running");
      for (const mode of ["read_only", "workspace_write"])
        await (await bridged(world, mode)).failure(ECHO, { text: "hi" });
      for (const client of [await bridged(world, "full_access"), await connect(world)])
        await client.echoes(lab, "hi");
      assert.deepEqual([lab.count("echo"), reviewer.requests()], [2, []]);

      const auto = await bridged(world, "auto");
      await auto.echoes(lab, "reviewed");
      reviewer.decide({ decision: "deny", reason: "Not today." });

      assertMentions(await auto.failure(ECHO, { text: "hi" }), "Not today.");
      assertHas(reviewer.requests()[0], { tool: ECHO, arguments: { text: "reviewed" } });
      assert.equal(lab.count("echo"), 3);
    },
    { prepare: addLabAndReviewer },
  );

  staged(
    "a compact bridge keeps the mode, and reviews a call once",
    async ({ world, daemon }, { lab, reviewer }) => {
      await daemon.reaches(lab.id, "running");
      const compact = (mode) =>
        connect({ launch: (args) => world.launch([...args, "--compact", "--mode", mode]) });
      const input = { name: ECHO, arguments: { text: "hi" } };

      assertMentions(await (await compact("read_only")).failure("call_tool", input), /read.only/i);
      assert.equal(await (await compact("auto")).ask("call_tool", input), "hi");

      assert.deepEqual([lab.count("echo"), reviewer.requests().map(({ tool }) => tool)], [1, [ECHO]]);
    },
    { prepare: addLabAndReviewer },
  );

  staged(
    "over HTTP it gets the mode in its address",
    async ({ daemon }, lab) => {
      await daemon.reaches(lab.id, "running");
      const _meta = { [META.version]: VERSIONS.modern, [META.capabilities]: {} };
      const params = { name: ECHO, arguments: { text: "hi" }, _meta };
      const message = { jsonrpc: "2.0", id: 1, method: "tools/call", params };
      const callIn = (mode) => post(daemon, `/mcp?mode=${mode}`, message, mirroredHeaders(message));

      assert.equal((await callIn("read_only")).messages[0].result.isError, true);
      assertStatus(await callIn("anything"), 400);
      assert.equal((await callIn("full_access")).messages[0].result.content[0].text, "hi");
      assert.equal(lab.count("echo"), 1);
    },
    { prepare: addLab },
  );

  for (const era of ["legacy", "modern"]) {
    staged(
      `with no reviewer its user is asked through a ${era} client, and one that cannot ask is denied`,
      async ({ world, daemon }, lab) => {
        await daemon.reaches(lab.id, "running");
        const actions = ["accept", "decline"];
        const answers = { "elicitation/create": () => ({ action: actions.shift(), content: {} }) };
        const client = await bridged(world, "auto", { era, answers });

        await client.echoes(lab, "hi");
        await client.failure(ECHO, { text: "hi" });

        assertMentions(client.questions[0].params.message, "echo", /outside/i);
        assertMentions(await (await bridged(world, "auto", { era })).failure(ECHO, { text: "hi" }), /review/);
        assert.equal(lab.count("echo"), 1);
      },
      { prepare: addLab },
    );
  }
});
