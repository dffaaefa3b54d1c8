// `exec`, `sessions`, `projects` and `workspaces`.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { addBundle, addScriptbot } from "../bundles/support/bundles.mjs";
import { Launchable } from "../bundles/support/launches.mjs";
import { envelope, feed, finishWith } from "../bundles/support/sessions.mjs";
import { NEEDS_SCRIPT, onTerminal } from "../bundles/support/text.mjs";
import {
  assertExit,
  assertHas,
  assertKeys,
  assertMentions,
  assertOmits,
  assertPlainText,
} from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { isAlive } from "../support/processes.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { commit, git } from "./support/git.mjs";
import { addOddAgent } from "./support/odd.mjs";
import { staged } from "./support/rules.mjs";

/** The command line as it is used inside the stage's repository. */
function inside({ world, cwd }) {
  const bind =
    (method) =>
    (...args) =>
      world[method](args, { cwd });
  return { run: bind("run"), output: bind("output"), json: bind("json"), launch: bind("launch") };
}

const onlyChat = async (stage) => stage.chat((await stage.stream.sees("session_created")).sessionId);

subject("exec", () => {
  scenario(
    "it starts the daemon, and prints the answer on stdout and tool calls on stderr",
    async (world) => {
      addScriptbot(world);
      const outcome = await world.run(["exec", "@think Hm.\n@use execute make test\n@say Done."]);
      assertExit(outcome, 0, "make test");
      assert.equal(outcome.stdout, "Done.\n");
    },
  );

  staged(
    "it names each command once it is known, and tells how it went",
    async (stage) => {
      const begin = (toolCallId) => ({
        sessionUpdate: "tool_call",
        toolCallId,
        kind: "execute",
        title: "Terminal",
      });
      const amend = (toolCallId, fields) => ({ sessionUpdate: "tool_call_update", toolCallId, ...fields });
      const steps = [
        begin("a"),
        amend("a", { rawInput: { command: "make" } }),
        begin("b"),
        amend("b", { rawInput: { command: "make test" } }),
        amend("b", { status: "failed", rawOutput: "Exit code 2\nNo rule." }),
        amend("a", { status: "completed", rawOutput: "Built." }),
        {
          sessionUpdate: "tool_call",
          toolCallId: "c",
          title: "Glance",
          status: "completed",
          rawOutput: "Seen.",
        },
      ];

      const { stderr } = await inside(stage).run("exec", "--provider", "odd", JSON.stringify(steps));

      const lines = [
        "→ make",
        "→ make test",
        "← failed: Exit code 2 No rule.",
        "← done (make): Built.",
        "→ Glance",
      ];
      assert.deepEqual(stderr.trimEnd().split("\n"), lines);
    },
    { prepare: addOddAgent },
  );

  staged("it streams, and Ctrl-C stops the run", async (stage) => {
    const program = inside(stage).launch("exec", "@say Early.\n@wait");
    await program.prints("Early.");

    const { code } = await program.kill("SIGINT");

    assert.notEqual(code, 0);
    assert.equal((await (await onlyChat(stage)).sees("run_finished")).data.stopReason, "aborted");
  });

  staged("it takes settings, a prompt on stdin and a session to continue", async (stage) => {
    const { json, launch } = inside(stage);
    const flags = [
      "--provider",
      "scriptbot",
      "--model",
      "script-small",
      "--effort",
      "low",
      "--mode",
      "read_only",
    ];

    const first = await json("exec", ...flags, "@recall settings");

    assertKeys(first, ["sessionId", "runId", "status", "text"]);
    assert.equal(first.status, "completed");
    assert.deepEqual(JSON.parse(first.text), {
      model: "script-small",
      effort: "low",
      mode: "plan",
      cwd: stage.cwd,
    });
    const { stdout } = await finishWith(launch("exec", "-", "--session", first.sessionId), "@recall history");
    assert.deepEqual(JSON.parse(stdout), ["@recall settings"]);
  });

  staged("a prompt that is larger than a subscriber's backlog is answered", async (stage) => {
    const prompt = `${"word ".repeat(600_000)}\n@say Read.`;
    const outcome = await finishWith(inside(stage).launch("exec", "-"), prompt);
    assertExit(outcome, 0);
    assert.equal(outcome.stdout, "Read.\n");
  });

  staged("it exits 1 with the cause when the run fails or cannot start", async (stage) => {
    const { run } = inside(stage);
    assertExit(await run("exec", "@fail The moon is down."), 1, "The moon is down.");
    const failed = await run("exec", "--json", "@say Half\n@fail The moon is down.");
    assertExit(failed, 1);
    assertHas(JSON.parse(failed.stdout), { status: "error", text: "Half" });
    assertMentions(JSON.parse(failed.stdout).error, "The moon is down.");
    assertExit(await run("exec", "--model", "script-huge", "Hello"), 1, "script-small");
    assertExit(await run("exec", "--session", "absent", "Hello"), 1, "absent");
    assertExit(await run("exec", "--mode", "anything", "Hello"), 2);
  });

  staged("it exits 1 for a run that fails after its reader has left", async (stage) => {
    const program = inside(stage).launch("exec", "@say Half\n@fail The moon is down.");
    program.process.stdout.destroy();
    assertExit(await program.finished(), 1, "The moon is down.");
  });

  staged("without a terminal it says how to answer a question, and waits", async (stage) => {
    const { launch, output } = inside(stage);
    const program = launch("exec", "@ask colour = Which colour? | Red | Green\n@say {{colour}}");
    await eventually("the hint", () => program.stderr.includes("sessions answer"));

    await output("sessions", "answer", (await onlyChat(stage)).id, "Green");

    const outcome = await program.finished();
    assertExit(outcome, 0, "Which colour?");
    assert.equal(outcome.stdout, "Green\n");
  });

  staged(
    "at a terminal it asks there, and takes an option's number",
    async (stage) => {
      const PROMPT = "@request verdict = execute make deploy\n@say It was {{verdict}}.";
      const program = onTerminal(stage.world, 'exec "$PROMPT"', { PROMPT });
      await program.prints(/2\. Deny/);

      program.process.stdin.write("1\n");

      await program.prints("It was allowed.");
      assertExit(await program.finished(), 0);
    },
    NEEDS_SCRIPT,
  );

  staged("it fails when the daemon dies under it", async (stage) => {
    const program = inside(stage).launch("exec", "@say Early.\n@wait");
    await program.prints("Early.");
    await stage.daemon.kill("SIGKILL");
    assertExit(await program.finished(), 1, /daemon/);
  });
});

subject("sessions", () => {
  staged("new, send, show, stop, list and archive follow one session", async (stage) => {
    const { output, json } = inside(stage);
    const id = (await output("sessions", "new", "--model", "script-small", "--mode", "full_access")).trim();
    const chat = stage.chat(id);
    assertHas(await chat.current(), {
      cwd: stage.cwd,
      modelId: "script-small",
      permissionMode: "full_access",
    });

    assert.equal(
      await output("sessions", "send", id, "Greet\n@say Hello there.", "--wait"),
      "Hello there.\n",
    );
    assertMentions(await output("sessions", "show", id.slice(0, -2)), "Greet", "Hello there.");
    const sent = await json("sessions", "send", id, "@wait");
    await output("sessions", "stop", id);
    assert.equal((await chat.ended(sent)).end.data.stopReason, "aborted");
    assertMentions(await output("sessions", "list"), "scriptbot", "Greet");
    await output("sessions", "archive", id);
    assert.deepEqual((await json("sessions", "list")).sessions, []);
    assertHas((await json("sessions", "list", "--all")).sessions[0], { id, archived: true });
    await output("sessions", "unarchive", id.slice(0, -2));
    assertHas((await json("sessions", "list")).sessions[0], { id, archived: false });
    assertMentions(await output("sessions", "models", "scriptbot"), "script-large", "script-small", "high");
  });

  staged(
    "set changes what the agent works with, and says how far it got when one change is refused",
    async (stage, odd) => {
      const { output, json, run } = inside(stage);
      const chat = await stage.create();
      const set = ["sessions", "set", chat.id];

      await output(...set, "--model", "script-small", "--effort", "low", "--mode", "read_only");

      const settings = JSON.parse(await chat.reply("@recall settings"));
      assertHas(settings, { model: "script-small", effort: "low", mode: "plan" });
      assert.equal((await json(...set, "--effort", "default")).session.effort, undefined);
      assertExit(
        await run(...set, "--model", "script-large", "--effort", "wild"),
        1,
        "wild",
        "model script-large",
      );
      assertExit(await run(...set), 2);

      // This agent's options have no category.
      await output(...set, "--provider", "odd", "--model", "huge", "--effort", "high");
      await chat.turn("Hello");
      const sent = odd
        .received("session/set_config_option")
        .map(({ configId, value }) => `${configId} ${value}`);
      assert.deepEqual(sent.slice(-2), ["engine huge", "effort high"]);
    },
    { prepare: (world) => addOddAgent(world, ["bare-options"]) },
  );

  staged(
    "delete refuses a running session, and takes an archived one by a start of its id",
    async (stage) => {
      const { output, json, run } = inside(stage);
      const id = (await output("sessions", "new")).trim();
      await output("sessions", "send", id, "@wait");
      assertExit(await run("sessions", "delete", id), 1, "sessions stop");
      await output("sessions", "stop", id);
      await output("sessions", "archive", id);

      assertMentions(await output("sessions", "delete", id.slice(0, -2)), id, "spend is kept");

      assert.deepEqual((await json("sessions", "list", "--all")).sessions, []);
      assertExit(await run("sessions", "delete", id), 1, "there is no session");
      const other = (await output("sessions", "new")).trim();
      assert.deepEqual(await json("sessions", "delete", other), { deleted: [other] });
    },
  );

  staged("show gives each turn that failed its cause", async (stage) => {
    const chat = await stage.create();
    for (const code of [3, 4]) await chat.ended(await chat.send(`@exit ${code}`));
    await chat.turn("@say Back.");

    const shown = await inside(stage).output("sessions", "show", chat.session.id);
    assert.match(shown, /@exit 3.*code 3.*@exit 4.*code 4.*Back\./s);
  });

  staged("an agent's text cannot drive the terminal", async (stage) => {
    const { output } = inside(stage);
    const chat = await stage.create();
    await chat.turn("@title \u001b]0;hijacked\u0007\n@say \u001b[2J");
    for (const args of [["list"], ["show", chat.id]]) assertPlainText(await output("sessions", ...args));
  });

  staged("an unknown or ambiguous id, and an answer to nothing, are failures", async (stage) => {
    const { run } = inside(stage);
    for (const id of ["twin1", "twin2"]) await stage.create({ id });
    assertExit(await run("sessions", "show", "absent"), 1, "absent");
    assertExit(await run("sessions", "show", "twin"), 1, "twin");
    assertExit(await run("sessions", "answer", "twin1", "Yes"), 1, /question/);
  });

  scenario("a session is found by its agent's id as `agents list` cuts it", async (world) => {
    addBundle(world);
    await world.serve();
    const id = "0199a3f2-7c1e-7b52-9d11-5f3e8a6c2b90";
    await feed(world, envelope("turn_start", { session_id: id, prompt: "Trim the wick." }));
    const [shown] = (await world.output(["agents", "list"])).match(/0199[\w-]+/);

    const { session } = await eventually("the session", () => world.json(["sessions", "show", shown]));
    assert.equal(session.agentSessionId, id);
  });
});

subject("projects and workspaces", () => {
  staged("they are added, made, renamed, used and archived by name", async (stage) => {
    const { output, json, run } = inside(stage);
    await output("projects", "add");
    await output("projects", "rename", stage.cwd, "Beacon");
    assertMentions(await output("projects", "list"), "Beacon");

    const path = (
      await output("workspaces", "new", "fix-login", "--base", "main", "--project", "Beacon")
    ).trim();

    assert.equal(git(path, "branch", "--show-current"), "fix-login");
    await output("workspaces", "rename", "fix-login", "Sign-in");
    const [workspace] = (await json("workspaces", "list")).workspaces;
    assertHas(workspace, { name: "Sign-in", path });
    const id = (await output("sessions", "new", "--workspace", workspace.id)).trim();
    assertHas(await stage.chat(id).current(), { cwd: path, workspaceId: workspace.id });
    await output("workspaces", "archive", "Sign-in");
    assert.ok(!existsSync(path));
    assertOmits(await output("workspaces", "list"), "Sign-in");
    assertExit(await run("workspaces", "new", "lost", "--base", "no-such-ref"), 1, "no-such-ref");
    await output("workspaces", "new", "lost");
    await output("sessions", "new", "--workspace", "lost");
    assertExit(await run("projects", "add", stage.world.scratch()), 1, /git/i);
  });

  scenario(
    "archiving stops a detached agent, and keeps the folder under one that it cannot stop",
    async (world) => {
      const agent = new Launchable(world);
      const cwd = world.scratch("shop");
      git(world.scratch(), "init", cwd);
      commit(cwd, { "README.md": "# Shop\n" });
      const daemon = await world.serve();
      const path = (await world.output(["workspaces", "new", "side"], { cwd })).trim();
      const detached = await agent.detach(daemon, [], { cwd: path });
      const inFront = world.launch(["agents", "run", "mybot"], { cwd: path });
      const own = `run-${(await agent.run(2)).pid}`;
      await eventually("both to be in the catalog", async () => {
        const ids = (await daemon.get("/sessions")).sessions.map(({ agentSessionId }) => agentSessionId);
        return ids.includes(detached.sessionId) && ids.includes(own);
      });

      assertExit(await world.run(["workspaces", "archive", "side"]), 0, "still running", own);
      assert.deepEqual([isAlive(detached.pid), inFront.running, existsSync(path)], [false, true, true]);

      await inFront.kill("SIGKILL");
      await world.output(["workspaces", "archive", "side"]);
      assert.deepEqual([existsSync(path), agent.runs().length], [false, 2]);
    },
  );

  staged("archiving says when it has kept a folder", async (stage) => {
    const { output, run } = inside(stage);
    const path = (await output("workspaces", "new", "--", "--force")).trim();
    const file = writeFile(join(path, "notes.txt"), "Not committed.\n");

    const outcome = await run("workspaces", "archive", path);

    assertExit(outcome, 0);
    assertMentions(outcome.stdout + outcome.stderr, /uncommitted/i, path);
    assert.ok(existsSync(file));
  });
});
