// External tools and durable skills: calls that an application answers.

import assert from "node:assert/strict";
import { assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { blocksOf } from "./support/chat.mjs";
import { journal, prompts } from "./support/journal.mjs";
import { assertError, assertInOrder, staged } from "./support/rules.mjs";
import { call } from "./support/stage.mjs";

const WEATHER = {
  name: "weather",
  description: "Tells the weather.",
  parameters: { type: "object", properties: { city: { type: "string" } } },
};
const SKILL = { name: "release-notes", description: "Use for release notes.", location: "durable" };
const ASK_WEATHER = [call("weather", { city: "Oslo" }), "@say {{result}}"];
const SUNNY = { status: "completed", output: "Sunny" };

/** Starts a run that calls an external tool, and returns once the call is pending. */
async function pendingCall(stage, lines = ASK_WEATHER, fields = { externalTools: [WEATHER] }) {
  const chat = await stage.create({ permissionMode: "full_access", trackUnread: true });
  const sent = await chat.send(lines, fields);
  const pending = (await chat.sees("external_tool_call_requested")).data.call;
  const resolve = (body, options) =>
    chat.request("POST", `/external-tool-calls/${pending.id}`, body, options);
  return { chat, sent, pending, resolve };
}

subject("an external tool", () => {
  staged("its call is announced and listed, and the result goes to the agent", async (stage) => {
    const { chat, sent, pending, resolve } = await pendingCall(stage);

    const expected = {
      sessionId: chat.id,
      runId: sent.runId,
      definition: WEATHER,
      arguments: { city: "Oslo" },
    };
    assertHas(pending, { ...expected, status: "pending", consumed: false, toolCallIndex: 0 });
    assert.equal(typeof pending.batchId, "string");
    assert.equal(pending.toolCallId, blocksOf(chat.events, "tool_call")[0].id);
    assertHas(await chat.current(), { externalTools: [WEATHER], pendingExternalToolCalls: [pending] });
    assert.equal((await chat.row()).unread.reason, "attention_needed");
    await chat.sees("session_updated", ({ session }) => session.externalTools?.length === 1);
    assert.deepEqual(await stage.daemon.get("/external-tool-calls?status=pending"), { calls: [pending] });
    assert.deepEqual(await chat.ok("GET", "/external-tool-calls"), { calls: [pending] });

    const resolution = { status: "completed", output: { sky: "clear" } };
    const { body } = await resolve({ ...resolution, mutationId: "m1" });

    assert.equal(body.accepted, true);
    assertHas(body.call, { id: pending.id, status: "completed", resolution });
    const { events, text } = await chat.finished(sent);
    assert.deepEqual(JSON.parse(text), { sky: "clear" });
    assertInOrder(
      events,
      "M(tool_call) external_tool_call_requested external_tool_call_resolved M(tool_result)",
    );
    assert.equal((await chat.sees("external_tool_call_resolved")).data.mutationId, "m1");
    assert.equal(blocksOf(events, "tool_result").length, 1);
    assert.deepEqual(await stage.daemon.get("/external-tool-calls?status=pending"), { calls: [] });
    assertHas((await chat.ok("GET", "/external-tool-calls")).calls[0], { consumed: true });
  });

  staged("a result is accepted once, and a different one is a conflict", async (stage) => {
    const { chat, resolve } = await pendingCall(stage);
    for (const body of [{}, { status: "failed" }, { status: "pending" }])
      assertError(await resolve(body), 400);
    assertError(await resolve({ ...SUNNY, output: "x".repeat(1024 * 1024) }), 413);
    assertError(await chat.request("POST", "/external-tool-calls/absent", SUNNY), 404, "absent");

    assert.equal((await resolve({ ...SUNNY, mutationId: "m1" })).body.accepted, true);

    assert.equal((await resolve(SUNNY)).body.accepted, false);
    assert.equal((await resolve({ ...SUNNY, mutationId: "m2" })).body.accepted, false);
    const other = { ...SUNNY, output: "Rain" };
    assertError(await resolve(other), 409);
    assertError(await resolve({ ...other, mutationId: "m3" }), 422);
    assertError(await resolve(other, { headers: { "x-rig-mutation-id": "m4" } }), 422);
  });

  for (const [name, resolution, isError] of [
    ["a failure", { status: "failed", error: { message: "No satellite.", code: "offline" } }, true],
    ["content", { status: "completed", content: [{ type: "text", text: "No satellite." }] }, false],
  ]) {
    staged(`${name} reaches the agent as such`, async (stage) => {
      const { chat, sent, resolve } = await pendingCall(stage);
      assert.equal((await resolve(resolution)).body.call.status, resolution.status);
      assertMentions((await chat.finished(sent)).text, "No satellite.");
      assert.equal(journal(stage.world, "call")[0].isError, isError);
    });
  }

  staged("tools that come with a steer restart the agent once, after the run", async (stage) => {
    const chat = await stage.create({ permissionMode: "full_access" });
    const held = await chat.hold();
    await chat.send("@say Steered.", { externalTools: [WEATHER] });
    held.release();
    await chat.finished(held);

    assertMentions(await chat.reply("@tools"), "weather");
    await chat.turn("@say Again.");

    const [first, steered, next, last] = journal(stage.world, "prompt").map(({ pid }) => pid);
    assert.deepEqual([steered, last], [first, next]);
    assert.notEqual(next, first);
  });

  staged("all tools may have 2 MiB together", async (stage) => {
    const chat = await stage.create();
    const parameters = { type: "object", description: "x".repeat(700_000) };
    const tools = ["a", "b", "c"].map((name) => ({ ...WEATHER, name, parameters }));
    const send = (externalTools) => chat.request("POST", "/messages", { text: "@say Hi.", externalTools });

    assertError(await send(tools), 400, "2 MiB");

    assert.deepEqual((await chat.state()).transcript.messages, []);
    assert.equal((await send(tools.slice(1))).status, 202);
    assert.equal((await chat.current()).externalTools.length, 2);
  });

  staged("a stop cancels the call before the run ends", async (stage) => {
    const { chat, sent, resolve } = await pendingCall(stage);
    await chat.ok("POST", "/abort");
    assertInOrder((await chat.ended(sent)).events, "external_tool_call_resolved run_finished");
    assert.equal((await chat.sees("external_tool_call_resolved")).data.call.status, "cancelled");
    assertError(await resolve(SUNNY), 409, /cancel/);
  });

  for (const signal of ["SIGKILL", "SIGTERM"]) {
    staged(`a call outlives a ${signal} of the daemon, and its result starts a new turn`, async (stage) => {
      const { chat, sent, pending, resolve } = await pendingCall(stage);

      await stage.restart(signal);

      assert.deepEqual(await stage.daemon.get("/external-tool-calls?status=pending"), { calls: [pending] });
      assert.equal((await resolve(SUNNY)).body.accepted, true);
      const { runId } = await chat.finished((await chat.sees("run_started")).data);
      assert.notEqual(runId, sent.runId);
      assert.equal((await resolve(SUNNY)).body.accepted, false);
      assert.equal(prompts(stage.world).length, 2);
      assertMentions(prompts(stage.world)[1], "weather", "Sunny");
    });
  }

  staged("the daemon's list is oldest first and has a limit", async (stage) => {
    const ids = [];
    for (const _ of [1, 2, 3]) ids.push((await pendingCall(stage)).pending.id);
    const { calls } = await stage.daemon.get("/external-tool-calls?limit=2");
    assert.deepEqual(
      calls.map(({ id }) => id),
      ids.slice(0, 2),
    );
    for (const query of ["limit=501", "limit=many", "status=lost"]) {
      assertError(await stage.daemon.request("GET", `/external-tool-calls?${query}`), 400);
    }
  });

  staged("it is reviewed first in auto, and refused in the modes below", async (stage) => {
    for (const permissionMode of ["read_only", "workspace_write"]) {
      await (await stage.create({ permissionMode })).turn(ASK_WEATHER, { externalTools: [WEATHER] });
      assert.equal(journal(stage.world, "call").at(-1).isError, true);
    }
    const chat = await stage.create();
    await chat.send(ASK_WEATHER, { externalTools: [WEATHER] });
    await chat.question();
    assert.deepEqual(await stage.daemon.get("/external-tool-calls"), { calls: [] });

    await chat.answer("Allow");

    await chat.sees("external_tool_call_requested");
    assertInOrder(chat.events, "permission_review external_tool_call_requested");
  });

  staged(
    "the set belongs to its session, stays until it is replaced, and keeps the history",
    async (stage) => {
      const [chat, other] = [await stage.create(), await stage.create()];
      const offered = async (of, fields) =>
        JSON.parse(await of.reply("@tools", fields)).filter((name) => /^(weather|tide)$/.test(name));

      assert.deepEqual(await offered(chat, { externalTools: [WEATHER] }), ["weather"]);
      assert.deepEqual(await offered(chat), ["weather"]);
      assert.deepEqual(
        [await offered(other), (await stage.daemon.toolNames()).includes("weather")],
        [[], false],
      );
      assert.deepEqual(await offered(chat, { externalTools: [{ ...WEATHER, name: "tide" }] }), ["tide"]);
      assert.deepEqual(await offered(chat, { externalTools: [] }), []);
      assert.equal(JSON.parse(await chat.reply("@recall history")).length, 4);
    },
  );
});

subject("a durable skill", () => {
  staged("it is in the catalog, and reading it is a call that takes the whole file", async (stage) => {
    const lines = [call("read_skill", { name: SKILL.name }), "@say {{result}}"];
    const { chat, sent, pending, resolve } = await pendingCall(stage, lines, { skills: [SKILL] });

    assertHas(pending, { arguments: { name: SKILL.name }, skill: SKILL });
    assert.equal(pending.definition.name, "read_skill");
    assertError(await resolve({ status: "completed", output: { text: "Steps" } }), 409, /string|text/);
    await resolve({ status: "completed", output: "---\nname: release-notes\n---\nList the changes." });

    assertMentions((await chat.finished(sent)).text, "List the changes.");
    assertMentions(await chat.reply("@recall instructions"), SKILL.name, SKILL.description);
    await chat.turn("@say Cleared.", { skills: [] });
    assertOmits(JSON.stringify((await chat.current()).skills ?? []), SKILL.name);
    await eventually(
      "the call to be consumed",
      async () => (await chat.ok("GET", "/external-tool-calls")).calls[0].consumed,
    );
  });
});

subject("a message's settings", () => {
  staged("invalid ones are 400, and change nothing", async (stage) => {
    const chat = await stage.create();
    const many = (item) => Array.from({ length: 129 }, (_, at) => ({ ...item, name: `name-${at}` }));
    const tool = (fields) => ({ externalTools: [{ ...WEATHER, ...fields }] });
    const skill = (fields) => ({ skills: [{ ...SKILL, ...fields }] });
    for (const fields of [
      { systemPrompt: "x".repeat(262_145) },
      { systemPrompt: 7 },
      { externalTools: many(WEATHER) },
      { externalTools: [WEATHER, WEATHER] },
      ...[
        { name: "" },
        { name: "x".repeat(129) },
        { description: "x".repeat(8193) },
        { parameters: "none" },
      ].map(tool),
      { skills: many(SKILL) },
      { skills: [SKILL, SKILL] },
      ...[{ name: "Not Kebab" }, { name: "x".repeat(65) }, { location: "disk" }].map(skill),
      ...[{ description: "" }, { description: "x".repeat(1025) }].map(skill),
      { skills: [SKILL], ...tool({ name: "read_skill" }) },
    ]) {
      const response = await chat.request("POST", "/messages", { text: "Hello", ...fields });
      assert.equal(response.status, 400, JSON.stringify(fields).slice(0, 200));
    }
    assert.deepEqual(await chat.current(), chat.session);
  });
});
