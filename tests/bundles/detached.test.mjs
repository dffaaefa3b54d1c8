// Detached agents: their terminal, the commands that reach it, and their supervision.

import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { assertExit, assertHas, assertMentions } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { allGone, isAlive } from "../support/processes.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { Launchable } from "./support/launches.mjs";
import { actorLeaves, session, sessionBecomes, sessions } from "./support/sessions.mjs";
import { NEEDS_SCRIPT, onTerminal } from "./support/text.mjs";

const CONTROL_RIGHT_BRACKET = "\u001d";

/** Starts a daemon with one detached agent that was given a prompt, a mode and a model. */
async function serveDetached(world, recipe) {
  const agent = new Launchable(world, recipe);
  const daemon = await world.serve();
  const run = await agent.detach(daemon, ["Fix it", "--mode", "auto", "--model", "large"]);
  return { agent, daemon, run };
}

function send(world, id, text) {
  return world.output(["agents", "send", "--", id, text]);
}

/** Asserts that the agent's second start continues `run`, and that it can be reached. */
async function assertResumed(world, daemon, agent, run) {
  const second = await agent.run(2);
  const args = [`--resume=${run.sessionId}`, "--auto", "--model", "large"];
  assertHas(second, { args, cwd: run.cwd, terminal: true });
  await sessionBecomes(daemon, run.sessionId, { pid: second.pid, status: "idle", gone: false, ended: false });
  await send(world, run.id, "still there?");
  await agent.hears("still there?");
  assert.equal((await sessions(daemon)).length, 1);
  assert.equal(agent.runs().length, 2);
}

subject("a detached agent", () => {
  scenario("it runs on a terminal in the caller's folder, as one child and one row", async (world) => {
    const agent = new Launchable(world);
    const daemon = await world.serve();
    const cwd = world.scratch("project");
    mkdirSync(cwd);

    const run = await agent.detach(daemon, [], { cwd });

    assertHas(run, { cwd, terminal: true });
    assertHas(await daemon.reaches(run.childId, "running"), { pid: run.pid });
    const actors = (await daemon.children()).filter((child) => child.kind === "session");
    assert.deepEqual([actors.length, (await sessions(daemon)).length], [1, 1]);
    assertHas(await session(daemon, run.sessionId), { detached: true, pid: run.pid });
    await daemon.logged(run.childId, "ready as");
    assertMentions(await world.output(["logs", run.childId]), `ready as ${run.sessionId}`);
  });

  scenario("it is listed under its launch id until its hooks name a session", async (world) => {
    const agent = new Launchable(world);
    agent.misbehave("read -r _");
    const daemon = await world.serve();
    const subscriber = await daemon.subscribe();

    const { id } = await world.json(["agents", "run", "mybot", "--detach"]);
    assertHas(await session(daemon, id), { kind: "mybot", detached: true });
    await send(world, id, "go on");

    await sessionBecomes(daemon, `run-${(await agent.run(1)).pid}`, { launchId: id });
    assert.equal(await session(daemon, id), undefined);
    await subscriber.sees("agent_changed", ({ removed }) => removed?.sessionId === id);
  });

  scenario("send types a line as it is, by launch id, session id or prefix", async (world) => {
    const { agent, run } = await serveDetached(world);
    const lines = ["-n $(echo hello) 'a' \\ ☕", "second", "third"];

    await send(world, run.id, lines[0]);
    await send(world, run.sessionId, lines[1]);
    await send(world, run.id.slice(0, -1), lines[2]);

    await agent.hears("third");
    assert.deepEqual(agent.typed(), lines);
  });

  scenario("compact types the manifest's command", async (world) => {
    const { agent, run } = await serveDetached(world);
    await world.output(["agents", "compact", run.id]);
    await agent.hears("/squeeze");
    assert.deepEqual(agent.typed(), ["/squeeze"]);
  });

  const CANNOT_COMPACT = [
    ["compact-command", { launch: { "compact-command": undefined } }],
    ["turn_start", { manifest: { emits: ["session_start"] } }],
  ];
  for (const [missing, recipe] of CANNOT_COMPACT) {
    scenario(`compact is refused for a manifest without ${missing}`, async (world) => {
      const { agent, run } = await serveDetached(world, recipe);

      assertExit(await world.run(["agents", "compact", run.id]), 1, missing);

      await send(world, run.id, "marker");
      await agent.hears("marker");
      assert.deepEqual(agent.typed(), ["marker"]);
    });
  }

  scenario("one that floods its terminal with nobody attached is not held up", async (world) => {
    const { agent, daemon, run } = await serveDetached(world);
    await send(world, run.id, "flood");
    await send(world, run.id, "afterwards");
    await agent.hears("afterwards");
    await daemon.logged(run.childId, "heard <afterwards>");
  });

  scenario("an unknown id is refused by every command", async (world) => {
    await world.serve();
    for (const [verb, ...rest] of [["send", "hello"], ["compact"], ["stop"], ["attach"]]) {
      assertExit(await world.run(["agents", verb, "nobody", ...rest]), 1, "nobody");
    }
  });

  scenario(
    "attach shows what came before, takes keys, and Ctrl-] leaves the agent running",
    async (world) => {
      const { agent, daemon, run } = await serveDetached(world);
      const before = await daemon.reaches(run.childId, "running");
      const terminal = onTerminal(world, `agents attach ${run.id}`);
      await terminal.prints("ready as");

      terminal.process.stdin.write("by hand\r");
      await terminal.prints("heard <by hand>");
      terminal.process.stdin.write(CONTROL_RIGHT_BRACKET);

      assertExit(await terminal.finished(), 0);
      await send(world, run.id, "afterwards");
      await agent.hears("afterwards");
      assert.deepEqual(agent.typed(), ["by hand", "afterwards"]);
      await daemon.assertUntouched(before);
    },
    NEEDS_SCRIPT,
  );

  scenario(
    "attach returns when the agent finishes",
    async (world) => {
      const { run } = await serveDetached(world);
      const terminal = onTerminal(world, `agents attach ${run.id}`);
      await terminal.prints("ready as");
      terminal.process.stdin.write("quit\r");
      assertExit(await terminal.finished(), 0);
    },
    NEEDS_SCRIPT,
  );
});

subject("the supervision of a detached agent", () => {
  scenario("after kill -9 it is resumed without its prompt, and its children are gone", async (world) => {
    const { agent, daemon, run } = await serveDetached(world);
    await send(world, run.id, "fork");
    await send(world, run.id, "work");
    await sessionBecomes(daemon, run.sessionId, { status: "running" });
    await eventually("its child", () => world.grandchildren().length > 0);

    await daemon.crashAndRecover(run.childId);

    await assertResumed(world, daemon, agent, run);
    assert.deepEqual(world.grandchildren(), []);
  });

  scenario("after an exit with an error it is resumed", async (world) => {
    const { agent, daemon, run } = await serveDetached(world);
    await send(world, run.id, "crash");
    await assertResumed(world, daemon, agent, run);
    assertHas((await daemon.child(run.childId)).lastExit, { code: 3 });
  });

  for (const signal of ["SIGKILL", "SIGTERM"]) {
    scenario(`it ends with a daemon that gets ${signal}, and the next daemon resumes it`, async (world) => {
      const { agent, daemon, run } = await serveDetached(world);

      await daemon.kill(signal);
      await allGone([run.pid]);

      await assertResumed(world, await world.serve(), agent, run);
    });
  }

  scenario("it outlasts a daemon that starts while its manifest is invalid", async (world) => {
    const { agent, daemon, run } = await serveDetached(world);
    await daemon.kill("SIGTERM");
    const manifest = world.path("agents.d/mybot/agent.toml");
    const valid = readText(manifest);
    writeFile(manifest, `${valid}\noops\n`);

    await world.output(["agents", "list"]);
    const next = world.connect();
    assertMentions((await next.reaches(run.childId, "failed")).lastExit.reason, manifest);
    writeFile(manifest, valid);
    await world.output(["reload"]);

    await assertResumed(world, next, agent, run);
  });

  scenario("one that exits 0 is finished for good, and can be resumed by hand", async (world) => {
    const { agent, daemon, run } = await serveDetached(world);

    await send(world, run.id, "quit");
    await actorLeaves(daemon, run.id);
    await daemon.kill("SIGKILL");
    const next = await world.serve();

    assertHas(await session(next, run.sessionId), { ended: true });
    assert.equal(await next.child(run.childId), undefined);
    const { id } = await world.json(["agents", "resume", run.sessionId, "--detach"]);
    await assertResumed(world, next, agent, { ...run, id });
  });

  scenario("stop ends its whole tree, and no later daemon brings it back", async (world) => {
    const agent = new Launchable(world);
    agent.misbehave("trap '' TERM HUP; setsid sleep 600 & report session_start; wait");
    const daemon = await world.serve();
    const run = await agent.detach(daemon);

    await world.output(["agents", "stop", run.sessionId]);

    assert.deepEqual([isAlive(run.pid), world.grandchildren()], [false, []]);
    await actorLeaves(daemon, run.id);
    await daemon.kill("SIGKILL");
    assert.equal(await (await world.serve()).child(run.childId), undefined);
    assertExit(await world.run(["agents", "send", run.id, "hello"]), 1);
    assert.equal(agent.runs().length, 1);
  });

  scenario("one that is running is not resumed a second time", async (world) => {
    const { agent, run } = await serveDetached(world);
    assertExit(await world.run(["agents", "resume", run.sessionId, "--detach"]), 1, /attach|running/);
    assert.equal(agent.runs().length, 1);
  });

  scenario("one that cannot resume is never given its prompt again", async (world) => {
    const { agent, daemon, run } = await serveDetached(world, { launch: { resume: undefined } });

    await daemon.killChild(run.childId);

    await eventually("the supervisor to give up", async () =>
      [undefined, "failed", "stopped"].includes((await daemon.child(run.childId))?.state),
    );
    assert.equal(agent.runs().filter(({ args }) => args.includes("Fix it")).length, 1);
    await sessionBecomes(daemon, run.sessionId, { gone: true });
  });

  scenario("one that keeps crashing ends up failed, with its last words", async (world) => {
    const { agent, daemon, run } = await serveDetached(world);
    agent.misbehave("echo 'the session is corrupt'; exit 7");

    await daemon.killChild(run.childId);

    const { lastExit, generation } = await daemon.reaches(run.childId, "failed");
    assertHas(lastExit, { code: 7 });
    await daemon.get("/spend");
    assertHas(await daemon.child(run.childId), { state: "failed", generation });
    assertMentions(await world.output(["logs", run.childId]), "the session is corrupt");
    assert.equal(agent.runs().filter(({ args }) => args.includes("Fix it")).length, 1);
  });
});
