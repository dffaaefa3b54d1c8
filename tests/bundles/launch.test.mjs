// `agents run` and `agents resume` in the caller's terminal: the command line that an agent gets.

import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { resolve } from "node:path";
import { assertExit, assertHas } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { addBundle, addProgram, script } from "./support/bundles.mjs";
import { Launchable } from "./support/launches.mjs";
import { envelope, finishWith, post, sessionBecomes, sessions } from "./support/sessions.mjs";

const FIXED = ["--first", "two words"];
const AWKWARD_PROMPTS = [
  "--help",
  "-x",
  "$(touch made) `touch made`; 'a' \"b\" \\ * > made",
  "two\nlines ☕",
];

/** Runs an `agents` command whose agent is told to quit, and returns that run of the agent. */
async function runToEnd(world, agent, args, options) {
  assertExit(await finishWith(world.launch(["agents", ...args], options), "quit\n"), 0);
  return agent.runs().at(-1);
}

subject("agents run", () => {
  scenario(
    "arguments come in the order of RimZ's format, whatever order they were given in",
    async (world) => {
      const agent = new Launchable(world);
      const system = writeFile(world.scratch("system.md"), "Be brief.");
      const flags = ["--arg", "--extra", "--system-prompt-file", system, "--effort", "high", "--arg", "more"];

      const run = await runToEnd(world, agent, [
        ...["run", "mybot", "Fix it", ...flags],
        ...["--model", "large", "--mode", "yolo"],
      ]);

      assert.equal(resolve(run.program), `${agent.bundle}/mybot`);
      assert.deepEqual(run.args, [
        ...[...FIXED, "--yolo", "--really"],
        ...["--model", "large", "--effort", "high", "--system", system],
        ...["--extra", "more", "--", "Fix it"],
      ]);
    },
  );

  scenario(
    "an empty prompt, model or effort adds nothing, nor does a mode without arguments",
    async (world) => {
      const agent = new Launchable(world);
      const empty = ["", "--model", "", "--effort", "", "--mode", "ask"];
      for (const args of [[], empty]) {
        assert.deepEqual((await runToEnd(world, agent, ["run", "mybot", ...args])).args, FIXED);
      }
    },
  );

  scenario("agents KIND is the same command, but our verbs win", async (world) => {
    const agent = new Launchable(world);
    addBundle(world, { kind: "list", manifest: { launch: { bin: "echo", args: ["the agent ran"] } } });

    const { args } = await runToEnd(world, agent, ["mybot", "Fix it", "--mode", "plan"]);

    assert.deepEqual(args, [...FIXED, "--plan", "--", "Fix it"]);
    assert.ok(Array.isArray((await world.json(["agents", "list"])).agents));
    assert.equal(await world.output(["agents", "run", "list"]), "the agent ran\n");
  });

  scenario("a prompt with a leading dash or shell characters stays one argument", async (world) => {
    const agent = new Launchable(world);
    for (const prompt of AWKWARD_PROMPTS) {
      for (const command of [["run", "mybot"], ["mybot"]]) {
        const { args } = await runToEnd(world, agent, [...command, "--", prompt]);
        assert.deepEqual(args, [...FIXED, "--", prompt]);
      }
    }
  });

  scenario("such a prompt stays one argument when detached too", async (world) => {
    const agent = new Launchable(world);
    await world.serve();
    for (const [index, prompt] of AWKWARD_PROMPTS.entries()) {
      await world.output(["agents", "run", "mybot", "--detach", "--", prompt]);
      assert.deepEqual((await agent.run(index + 1)).args, [...FIXED, "--", prompt]);
    }
  });

  scenario("the agent takes over the caller's process, folder, streams and exit code", async (world) => {
    const agent = new Launchable(world);
    const daemon = await world.serve();
    const caller = world.launch(["agents", "mybot"]);
    await caller.prints("ready as");
    const run = await agent.run(1);

    assertHas(run, { pid: caller.pid, cwd: world.scratch() });
    await sessionBecomes(daemon, `run-${run.pid}`, { pid: run.pid, detached: false });
    assertExit(await finishWith(caller, "crash\n"), 3);

    await sessionBecomes(daemon, `run-${run.pid}`, { gone: true });
    assert.equal((await sessions(daemon)).length, 1);
    assert.equal(agent.runs().length, 1);
  });

  scenario("a misspelled flag is not taken for the prompt", async (world) => {
    const agent = new Launchable(world);

    const outcome = await finishWith(world.launch(["agents", "run", "mybot", "--detatch"]), "");

    assertExit(outcome, 2, "--detach");
    assert.deepEqual(agent.runs(), []);
  });

  scenario("a bare name is looked up on PATH, not in the bundle", async (world) => {
    const agent = new Launchable(world, { launch: { bin: "mybot", args: [] } });
    addProgram(world, "mybot", script("echo from the path"));
    assert.equal(await world.output(["agents", "mybot"]), "from the path\n");
    assert.deepEqual(agent.runs(), []);
  });

  for (const setting of ["model", "effort", "system-prompt-file"]) {
    scenario(
      `--${setting} fails before anything starts when the manifest has no flag for it`,
      async (world) => {
        const agent = new Launchable(world, { launch: { [`${setting}-flag`]: undefined } });
        const daemon = await world.serve();
        const command = ["agents", "run", "mybot", `--${setting}`, writeFile(world.scratch("value"), "")];

        for (const place of [[], ["--detach"]]) {
          assertExit(await world.run([...command, ...place]), 1, "mybot", `${setting}-flag`);
        }

        assert.deepEqual([agent.runs(), await sessions(daemon)], [[], []]);
      },
    );
  }

  scenario("what cannot be launched is refused with the reason, and leaves no session", async (world) => {
    addBundle(world, { kind: "watched" });
    addBundle(world, { kind: "broken", manifest: { protocol: 2 } });
    addBundle(world, { kind: "absent", manifest: { launch: { bin: "no-such-program" } } });
    const daemon = await world.serve();
    const reasons = { watched: "[launch]", broken: "protocol", absent: "no-such-program", nobody: "nobody" };

    for (const [kind, reason] of Object.entries(reasons)) {
      for (const place of [[], ["--detach"]]) {
        assertExit(await world.run(["agents", "run", kind, ...place]), 1, reason);
      }
    }

    assertExit(await world.run(["agents", "run", "watched", "--mode", "reckless"]), 2, "reckless");
    assert.deepEqual(await sessions(daemon), []);
  });
});

subject("agents resume", () => {
  scenario("it repeats the session's settings in its folder, without the prompt", async (world) => {
    const agent = new Launchable(world);
    await world.serve();
    const cwd = world.scratch("project");
    mkdirSync(cwd);
    const settings = ["--mode", "auto", "--model", "large", "--arg", "more"];
    const { pid } = await runToEnd(world, agent, ["mybot", "Fix it", ...settings], { cwd });

    const run = await runToEnd(world, agent, ["resume", `run-${pid}`]);

    assertHas(run, { cwd, args: [`--resume=run-${pid}`, "--auto", "--model", "large", "more"] });
  });

  scenario("a session that a person started is resumed by a unique prefix of its id", async (world) => {
    const agent = new Launchable(world);
    const daemon = await world.serve();
    for (const session_id of ["abc-one", "abc-two"]) {
      await post(daemon, envelope("turn_end", { session_id, cwd: world.scratch() }));
      await post(daemon, envelope("session_end", { session_id }));
    }

    assertExit(await world.run(["agents", "resume", "abc"]), 1, "abc", /several/i);
    assertExit(await world.run(["agents", "resume", "xyz"]), 1, "xyz");
    assert.deepEqual((await runToEnd(world, agent, ["resume", "abc-t"])).args, ["--resume=abc-two"]);
  });

  scenario("it returns to the folder where the session began", async (world) => {
    const agent = new Launchable(world);
    const daemon = await world.serve();
    const [cwd, later] = [world.scratch("project"), world.scratch("project/src")];
    mkdirSync(later, { recursive: true });
    await post(daemon, envelope("session_start", { cwd }), envelope("session_end", { cwd: later }));

    assertHas(await runToEnd(world, agent, ["resume", "s1"]), { cwd });
  });

  scenario("a kind without a resume command cannot resume", async (world) => {
    const agent = new Launchable(world, { launch: { resume: undefined } });
    const { pid } = await runToEnd(world, agent, ["mybot"]);
    assertExit(await world.run(["agents", "resume", `run-${pid}`]), 1, "mybot", "resume");
    assert.equal(agent.runs().length, 1);
  });
});
