// Sessions that hooks report: their rows, their actors and their processes.

import assert from "node:assert/strict";
import { assertExit, assertHas } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { isAlive } from "../support/processes.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { addBundle, script } from "./support/bundles.mjs";
import {
  actorLeaves,
  envelope,
  ObservedAgent,
  post,
  session,
  sessionBecomes,
  sessions,
  tryFeed,
} from "./support/sessions.mjs";

function serveBundle(world, manifest) {
  addBundle(world, { manifest });
  return world.serve();
}

subject("a session's row", () => {
  scenario("it keeps each fact until an event replaces it", async (world) => {
    const daemon = await serveBundle(world, { brand: { emblem: "[mb]" } });
    const cwd = world.scratch();

    await post(
      daemon,
      envelope("session_start", { cwd, model: "small", effort: "low" }),
      envelope("turn_start", { prompt: "Fix the parser", context_pct: 250 }),
      envelope("tool_use", { tool_name: "write", model: "large", effort: null }),
    );

    assertHas(await session(daemon), {
      kind: "mybot",
      emblem: "[mb]",
      status: "running",
      phase: "acting",
      task: "Fix the parser",
      cwd,
      model: "large",
      effort: "low",
      contextPct: 100,
      costUsd: null,
      detached: false,
      events: 3,
    });
  });

  scenario("a question is shown while it waits, and an error while it is failed", async (world) => {
    const daemon = await serveBundle(world);
    const shownAfter = async (event, fields) => {
      await post(daemon, envelope(event, fields));
      const { ask, question, error } = await session(daemon);
      return [ask, question, error].filter((value) => value !== undefined);
    };

    const ask = { ask: "question", question: " Which store? " };
    assert.deepEqual(await shownAfter("awaiting_input", ask), ["question", "Which store?"]);
    assert.deepEqual(await shownAfter("tool_use"), []);
    assert.deepEqual(await shownAfter("turn_end", { errored: true, error_message: "Oh no" }), ["Oh no"]);
    assert.deepEqual(await shownAfter("turn_start"), []);
    assert.deepEqual(await shownAfter("turn_end", { error_message: "Unused" }), []);
  });

  scenario("cost comes only from context events and never falls until the session ends", async (world) => {
    const daemon = await serveBundle(world);
    const costAfter = async (event, fields) => {
      await post(daemon, envelope(event, fields));
      return (await session(daemon)).costUsd;
    };

    assert.equal(await costAfter("turn_start", { total_cost_usd: 9 }), null);
    assert.equal(await costAfter("context", { total_cost_usd: 0.5 }), 0.5);
    assert.equal(await costAfter("context", { total_cost_usd: 0.25 }), 0.5);
    assert.equal(await costAfter("context", { total_cost_usd: 9, cost: { total_cost_usd: 2 } }), 2);

    await post(daemon, envelope("session_end"), envelope("session_start"));
    assert.equal(await costAfter("context", { total_cost_usd: 0.25 }), 0.25);
  });

  scenario("a subagent has its own row and never moves its parent", async (world) => {
    const daemon = await serveBundle(world);
    const child = { agent_id: "child" };

    await post(daemon, envelope("turn_start"), envelope("subagent_start", child));
    await post(daemon, envelope("subagent_end", { ...child, errored: true }));

    assertHas(await session(daemon, "child"), { parentId: "s1", status: "failed" });
    assertHas(await session(daemon), { status: "running", phase: "reasoning" });
  });

  scenario("two kinds may use the same session id", async (world) => {
    addBundle(world, { kind: "other" });
    const daemon = await serveBundle(world);

    await tryFeed(world, envelope("turn_start"), { source: "other" });
    await post(daemon, envelope("turn_end"), envelope("session_end"));

    const states = (await sessions(daemon)).map(({ kind, status, ended }) => [kind, status, ended]);
    assert.deepEqual(states.sort(), [
      ["mybot", "success", true],
      ["other", "running", false],
    ]);
    await daemon.reaches("session/s1", "running");
  });

  scenario("every row is the same after the daemon is killed", async (world) => {
    const daemon = await serveBundle(world);
    await post(
      daemon,
      envelope("awaiting_input", { ask: "question", question: "Which store?", model: "small" }),
      envelope("context", { total_cost_usd: 0.5, context_pct: 12 }),
      envelope("turn_end", { session_id: "s2" }),
      envelope("session_end", { session_id: "s2" }),
    );
    const before = await sessions(daemon);

    await daemon.kill("SIGKILL");
    const next = await world.serve();

    assert.deepEqual(await sessions(next), before);
    await next.reaches("session/s1", "running");
    assert.equal(await next.child("session/s2"), undefined);
  });

  scenario("each change of state is announced, in order", async (world) => {
    const daemon = await serveBundle(world);
    const subscriber = await daemon.subscribe();

    await post(daemon, ...["session_start", "turn_start", "turn_end"].map((event) => envelope(event)));

    const last = await subscriber.sees("agent_changed", ({ agent }) => agent?.status === "success");
    const announced = subscriber.events.filter((event) => event.type === "agent_changed");
    const statuses = new Set(announced.map((event) => event.data.agent.status));
    assert.deepEqual([...statuses], ["idle", "running", "success"]);
    assert.deepEqual(last.data.agent, await session(daemon));
  });
});

subject("a session's actor", () => {
  scenario("an ended session is hidden and keeps no actor, until its next event", async (world) => {
    const daemon = await serveBundle(world);
    await post(daemon, envelope("turn_start"));
    assertHas(await daemon.reaches("session/s1", "running"), { kind: "session" });

    await post(daemon, envelope("session_end"));
    await actorLeaves(daemon, "s1");
    assert.deepEqual((await daemon.get("/agents")).agents, []);
    assertHas(await session(daemon), { status: "failed", ended: true });

    await post(daemon, envelope("session_start"));
    await daemon.reaches("session/s1", "running");
    assertHas((await daemon.get("/agents")).agents[0], { status: "idle", ended: false });
  });

  scenario("restarting it loses nothing and leaves the user's agent alone", async (world) => {
    const daemon = await serveBundle(world);
    const agent = new ObservedAgent(world);
    await agent.report(envelope("turn_start", { prompt: "Fix the parser" }));
    const { generation } = await daemon.reaches("session/s1", "running");

    await daemon.control("session/s1", "restart");
    await agent.report(envelope("turn_end"));

    await daemon.reaches("session/s1", "running", { after: generation });
    assertHas(await session(daemon), { status: "success", task: "Fix the parser", events: 2 });
    await world.output(["shutdown"]);
    assert.ok(isAlive(agent.pid));
  });

  scenario("an agent that a person started cannot be typed at", async (world) => {
    await serveBundle(world);
    await new ObservedAgent(world).report(envelope("session_start"));
    assertExit(await world.run(["agents", "send", "s1", "hello"]), 1, "--detach");
  });
});

subject("a session's process", () => {
  scenario("an agent that is killed in a turn is announced as gone and keeps no actor", async (world) => {
    const daemon = await serveBundle(world);
    const agent = new ObservedAgent(world);
    await agent.report(envelope("turn_start"));
    assertHas(await session(daemon), { pid: agent.pid, gone: false });
    const subscriber = await daemon.subscribe();

    await agent.program.kill("SIGKILL");

    await subscriber.sees("agent_changed", (data) => data.agent?.gone);
    assertHas((await daemon.get("/agents")).agents[0], { status: "failed", gone: true });
    await actorLeaves(daemon, "s1");
  });

  scenario("an agent that had finished its turn is gone but has not failed", async (world) => {
    const daemon = await serveBundle(world);
    const agent = new ObservedAgent(world);
    await agent.report(envelope("turn_end"));
    await agent.program.kill("SIGKILL");
    assertHas(await sessionBecomes(daemon, "s1", { gone: true }), { status: "success" });
  });

  scenario("an agent that died while the daemon was down is found gone", async (world) => {
    addBundle(world);
    const agent = new ObservedAgent(world);
    await agent.report(envelope("awaiting_input", { ask: "permission" }));
    await agent.program.kill("SIGKILL");

    const row = await sessionBecomes(await world.serve(), "s1", { gone: true });

    assert.deepEqual([row.status, row.ask], ["failed", undefined]);
  });

  scenario("a session that moves to a new process outlives the old one", async (world) => {
    const daemon = await serveBundle(world);
    const [first, second] = [new ObservedAgent(world), new ObservedAgent(world)];
    await first.report(envelope("turn_start"), envelope("turn_start", { session_id: "left-behind" }));
    await second.report(envelope("turn_start"));

    await first.program.kill("SIGKILL");
    await sessionBecomes(daemon, "left-behind", { gone: true });
    assertHas(await session(daemon), { pid: second.pid, status: "running", gone: false });

    await second.program.kill("SIGKILL");
    await sessionBecomes(daemon, "s1", { gone: true });
  });

  scenario("a short-lived shim in the agent's own language is not taken for the agent", async (world) => {
    const daemon = await serveBundle(world, { "process-names": ["mybot", "node"] });
    const shim = `require("node:child_process").execFileSync(process.env.MAINSTAY,
      ["hooks", "feed", "--source", "mybot"], { input: process.env.ENVELOPE });`;
    writeFile(world.scratch("shim.cjs"), shim);
    const path = writeFile(world.scratch("mybot"), script("node shim.cjs; echo reported; read -r _"), 0o755);
    const env = { MAINSTAY: world.binary, ENVELOPE: JSON.stringify(envelope("turn_start")) };

    const agent = world.spawn(path, [], { env });
    await agent.prints("reported");

    assertHas(await session(daemon), { pid: agent.pid, status: "running", gone: false });
  });
});
