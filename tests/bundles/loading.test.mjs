// How the daemon takes up bundles: at start, on reload, and when one is broken.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { assertExit, assertHas, assertMentions, assertStatus } from "../support/assertions.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { addBundle } from "./support/bundles.mjs";
import { assertCost, entry, Ledger } from "./support/ledger.mjs";
import { envelope, post, SILENT_SUCCESS, session, tryFeed } from "./support/sessions.mjs";

const BROKEN = { kind: "broken", manifest: { protocol: 2 } };

subject("an invalid bundle", () => {
  scenario("start refuses, lists every error and names the command that checks", async (world) => {
    const folders = [addBundle(world, BROKEN), addBundle(world, { kind: "mute", manifest: { emits: [] } })];

    assertExit(await world.run(["start"]), 1, ...folders, "agents register --check");

    assert.deepEqual(world.processes(), []);
  });

  scenario("serve goes on without that kind and reports it", async (world) => {
    const directory = addBundle(world, BROKEN);
    addBundle(world);
    const daemon = await world.serve();

    await post(daemon, envelope("session_start"));
    await tryFeed(world, envelope("session_start", { session_id: "lost" }), { source: "broken" });

    assert.equal(await session(daemon, "lost"), undefined);
    assertMentions(await world.output(["status"]), `${directory}/agent.toml`);
  });

  scenario("a command that needs the daemon still starts it", async (world) => {
    addBundle(world, BROKEN);
    assert.deepEqual((await world.json(["agents", "list"])).agents, []);
    assert.ok(await world.connect().get("/health"));
  });

  scenario("the agent's hook keeps working", async (world) => {
    addBundle(world, { kind: "broken", files: { "agent.toml": "not = = toml" } });
    assert.deepEqual(await tryFeed(world, envelope("session_start"), { source: "broken" }), SILENT_SUCCESS);
    assertExit(await tryFeed(world, "not json", { source: "broken" }), 1);
  });
});

subject("reload", () => {
  scenario("a new bundle takes events and gets its probes", async (world) => {
    const daemon = await world.serve();
    const ledger = new Ledger(world);
    ledger.append("alpha/a.jsonl", entry(1));

    await world.output(["reload"]);

    await post(daemon, envelope("session_start"));
    await assertCost(daemon, 1);
  });

  scenario("events of a bundle that was added since the last reload are not lost", async (world) => {
    const daemon = await world.serve();
    addBundle(world);

    assert.deepEqual(await tryFeed(world, envelope("turn_start")), SILENT_SUCCESS);
    await session(daemon);
    await world.output(["reload"]);

    assertHas(await session(daemon), { status: "running", events: 1 });
  });

  scenario("a changed manifest applies to sessions that are already there", async (world) => {
    addBundle(world);
    const daemon = await world.serve();
    const patch = envelope("tool_use", { tool_name: "patch" });
    await post(daemon, envelope("turn_start"), patch);
    assertHas(await session(daemon), { phase: "reasoning" });

    const tools = { mutating: ["patch"], editing: ["patch"] };
    addBundle(world, { manifest: { tools, brand: { emblem: "<new>" } } });
    await world.output(["reload"]);
    await post(daemon, patch);

    assertHas(await session(daemon), { phase: "acting", emblem: "<new>" });
  });

  scenario("a saved manifest is noticed, and one that is invalid costs no event", async (world) => {
    addBundle(world);
    const daemon = await world.serve();
    await post(daemon, envelope("session_start"));
    const problems = async () => (await daemon.get("/supervisor")).problems.join();

    addBundle(world, { manifest: { protocol: 2 } });
    await eventually("the problem", async () => (await problems()).includes("last valid manifest"));
    await daemon.get("/spend");
    await post(daemon, envelope("turn_start"));
    assertHas(await session(daemon), { status: "running" });

    addBundle(world, { manifest: { brand: { emblem: "<new>" } } });
    await eventually("the problem to go", async () => (await problems()) === "");
    assertHas(await session(daemon), { emblem: "<new>" });
  });

  scenario("a removed bundle loses its probes and its route", async (world) => {
    const ledger = new Ledger(world);
    const daemon = await world.serve();
    await daemon.reaches(ledger.probeId, "idle");

    rmSync(ledger.bundle, { recursive: true });
    await world.output(["reload"]);

    await eventually("the probe to go", async () => !(await daemon.child(ledger.probeId)));
    assertStatus(await daemon.request("POST", "/hooks/mybot", envelope("session_start")), 404);
  });

  scenario("a bundle that broke is reported, and is back with its spend once mended", async (world) => {
    const ledger = new Ledger(world);
    ledger.append("alpha/a.jsonl", entry(1));
    const daemon = await world.serve();
    await assertCost(daemon, 1);

    addBundle(world, { manifest: { protocol: 2 } });
    const { stdout, stderr } = await world.run(["reload"]);
    assertMentions(stdout + stderr, `${ledger.bundle}/agent.toml`);

    new Ledger(world).append("alpha/a.jsonl", entry(2));
    await world.output(["reload"]);
    await assertCost(daemon, 3);
  });
});
