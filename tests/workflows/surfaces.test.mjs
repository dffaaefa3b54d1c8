// Workflows through the routes, the event stream, the tools and the command line.

import assert from "node:assert/strict";
import { journal, prompts } from "../sessions/support/journal.mjs";
import { assertError, staged } from "../sessions/support/rules.mjs";
import { call } from "../sessions/support/stage.mjs";
import {
  assertExit,
  assertHas,
  assertMentions,
  assertOmits,
  assertPlainText,
} from "../support/assertions.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { createParent, outsider, prompted, resultsOf, spawn } from "./support/agents.mjs";
import { nothingRuns, Run, start, writeScript } from "./support/runs.mjs";

const ENDLESS = 'await agent("@wait", bot);';

/** Two phases, of which the second lasts until the gate opens. */
function twoPhases(gate) {
  return String.raw`phase("Gather");
    await agent("@tokens 30\n@say Nuts.", { ...bot, label: "Squirrel" });
    log("Gathered.");
    phase("Store");
    await agent("@wait ${gate.path}\n@tokens 400", { ...bot, label: "Jay" });
    return { stored: args.count };`;
}

async function onlyRun(stage) {
  const listed = async () => (await stage.daemon.get("/workflows")).workflows[0];
  return new Run(stage, (await eventually("a run", listed)).id);
}

subject("routes and events", () => {
  staged("show a run's phases, calls, log, usage and result", async (stage) => {
    const gate = stage.gate();
    const run = await start(stage, twoPhases(gate), { args: { count: 2 } });
    await prompted(stage.world, "@wait");

    const { workflow, calls } = await run.details();
    assertHas(workflow, { status: "running", phase: "Store", cwd: stage.cwd, file: `${stage.cwd}/job.ts` });
    const steps = ["Gather Squirrel completed", "Store Jay running"];
    const step = ({ phase, label, status }) => `${phase} ${label} ${status}`;
    assert.deepEqual(calls.map(step), steps);
    assertHas(await stage.chat(calls[1].sessionId).current(), { workflowId: run.id, title: "Jay" });
    assert.deepEqual((await stage.daemon.get("/sessions")).sessions, []);
    assertMentions(await stage.world.output(["status"]), run.childId, calls[1].sessionId);
    gate.open();

    assert.deepEqual(await run.result(), { stored: 2 });
    const ended = await stage.stream.sees("workflow_changed", (data) => data.workflow.status === "completed");
    assertHas(ended.data.workflow, {
      totalTokens: 430,
      agents: { running: 0, done: 2, failed: 0, reused: 0 },
    });
    assert.ok(ended.data.workflow.endedAt >= workflow.createdAt && !("result" in ended.data.workflow));
    assert.deepEqual((await stage.daemon.get("/workflows")).workflows, [ended.data.workflow]);
    const story = stage.stream.events.flatMap(({ type, data }) =>
      data.workflowId !== run.id ? [] : type === "workflow_call" ? step(data.call) : data.text,
    );
    assert.deepEqual(
      [...new Set(story)],
      ["Gather Squirrel running", steps[0], "Gathered.", steps[1], "Store Jay completed"],
    );
  });

  staged("stop ends a run, its agents and their subagents, and can be repeated", async (stage) => {
    const task = JSON.stringify(`${spawn(["Leaf", "@wait"])}\n@wait`);
    const run = await start(stage, `await agent(${task}, bot);`, { permissionMode: "full_access" });
    await prompted(stage.world, "Leaf");

    for (const _ of [1, 2]) {
      assertHas((await stage.daemon.post(`/workflows/${run.id}/stop`)).workflow, { status: "stopped" });
    }

    await nothingRuns(stage);
    assertHas((await run.details()).calls[0], { status: "stopped" });
    assertError(await stage.daemon.request("GET", "/workflows/nothing"), 404, "nothing");
    assertError(await stage.daemon.request("POST", "/workflows/nothing/stop"), 404, "nothing");
  });

  staged("a call's background subagents end with the call", async (stage) => {
    const gate = stage.gate();
    const task = JSON.stringify(`${spawn(["Leaf", "@wait"])}\n@wait ${gate.path}\n@say Done.`);
    const run = await start(stage, `return agent(${task}, bot);`, { permissionMode: "full_access" });
    await prompted(stage.world, "Leaf");

    gate.open();

    assert.equal(await run.result(), "Done.");
    await nothingRuns(stage);
  });

  staged("a run that returns stops the agents that it has not waited for", async (stage) => {
    const run = await start(stage, 'return Promise.race([agent("@wait", bot), agent("@say First.", bot)]);');

    assert.equal(await run.result(), "First.");
    await nothingRuns(stage);
  });
});

subject("the workflow tools", () => {
  staged("an outside agent runs, follows, lists, stops and resumes", async (stage) => {
    const [client, gate] = [await outsider(stage), stage.gate()];
    writeScript(stage, twoPhases(gate));

    const { id } = (await client.json("workflow_run", { path: "job.ts", args: { count: 3 } })).workflow;
    await prompted(stage.world, "@wait");
    assertMentions(
      await client.ask("workflow_show", { id, wait_sec: 0.05 }),
      "running",
      "Store",
      "Gathered.",
    );
    assertMentions(await client.ask("workflow_stop", { id }), "stopped");
    gate.open();
    const resumed = await client.json("workflow_run", { path: "job.ts", resume: id, background: false });

    assertHas(resumed.workflow, { status: "completed", result: { stored: 3 } });
    assertMentions(await client.ask("workflow_list"), id, resumed.workflow.id);
    assertMentions(await client.failure("workflow_run", { path: "missing.ts" }), "missing.ts");
    assertMentions(await client.failure("workflow_show", { id: "nothing" }), "nothing");
  });

  staged("a driven session is told of the end, is charged, and lends its mode", async (stage) => {
    const [parent, gate] = [await createParent(stage, { permissionMode: "read_only" }), stage.gate()];
    writeScript(stage, twoPhases(gate));
    await parent.turn([
      "@tokens 5",
      call("workflow_run", { path: "job.ts", args: { count: 77 } }),
      "@later @tokens 1",
    ]);
    const run = await onlyRun(stage);

    gate.open();

    const { workflow, calls } = await run.ended();
    assert.equal(workflow.parentSessionId, parent.id);
    assertHas(await stage.chat(calls[0].sessionId).current(), { permissionMode: "read_only" });
    const news = await eventually("the news", () =>
      prompts(stage.world).find((text) => text.includes(run.id)),
    );
    assertMentions(news, /"stored": ?77/);
    await eventually("the tree's usage", async () => (await parent.current()).treeTokens === 436);
  });

  staged("a driven session sees only its own runs, and stopping it stops them", async (stage) => {
    const [owner, other] = [await createParent(stage), await createParent(stage)];
    writeScript(stage, ENDLESS);
    await owner.turn(call("workflow_run", { path: "job.ts" }));
    const run = await onlyRun(stage);
    await prompted(stage.world, "@wait");

    const { id } = run;
    await other.turn([
      call("workflow_show", { id }),
      call("workflow_stop", { id }),
      call("workflow_run", { path: "job.ts", resume: id }),
      call("workflow_list"),
    ]);
    assert.deepEqual(
      journal(stage.world, "call").map(({ isError }) => isError),
      [false, true, true, true, false],
    );
    assertOmits(JSON.stringify(resultsOf(stage.world, "workflow_list")), id);
    assertHas((await run.details()).workflow, { status: "running" });

    await owner.ok("POST", "/abort", {});
    assertHas((await run.ended()).workflow, { status: "stopped" });
  });

  staged("workflows that start workflows are as deep as subagents may be", async (stage) => {
    const again = `${call("workflow_run", { path: "job.ts", background: false })}\n@say Back.`;
    const run = await start(stage, `return agent(${JSON.stringify(again)}, bot);`, {
      permissionMode: "full_access",
    });

    assert.equal(await run.result(), "Back.");
    assert.equal(prompts(stage.world).length, 3);
  });
});

subject("mainstay workflows", () => {
  const launch = (stage, ...args) => stage.world.launch(["workflows", ...args], { cwd: stage.cwd });
  const command = (stage, ...args) => launch(stage, ...args).finished();

  staged("run shows progress by phase as it goes, and then prints the result", async (stage) => {
    const gate = stage.gate();
    writeScript(stage, twoPhases(gate));

    const program = launch(stage, "run", "job.ts", "--args", '{"count": 4}');

    await eventually("the progress", () => /Gather.*Squirrel.*Gathered\..*Store/s.test(program.stderr));
    assert.equal(program.stdout, "");
    gate.open();
    const outcome = await program.finished();
    assertExit(outcome, 0, "Jay");
    assert.deepEqual(JSON.parse(outcome.stdout), { stored: 4 });
  });

  staged("a run that fails exits 1 with the script's line, and --resume mends it", async (stage) => {
    writeScript(stage, 'const word: string = await agent("@say Owl.", bot);\nreturn word.shout();');

    assertExit(await command(stage, "run", "job.ts"), 1, "word.shout", "job.ts:3", "--resume");
    const outcome = await command(stage, "run", "job.ts", "--json");
    assertExit(outcome, 1);
    const { id, status, error } = JSON.parse(outcome.stdout);
    assertMentions(`${status} ${error}`, /^failed /, "job.ts:3");

    writeScript(stage, 'return (await agent("@say Owl.", bot)).toUpperCase();');
    const mended = await stage.world.json(["workflows", "run", "job.ts", "--resume", id], { cwd: stage.cwd });
    assert.deepEqual(mended, { id: mended.id, status: "completed", result: "OWL." });
    assert.equal(prompts(stage.world).length, 2);
  });

  staged("a run that fails before any call has finished is not told to resume", async (stage) => {
    writeScript(stage, 'throw new Error("At once.");');
    const outcome = await command(stage, "run", "job.ts");
    assertExit(outcome, 1, "At once.");
    assertOmits(outcome.stderr, "--resume");
  });

  staged("bad input is refused", async (stage) => {
    writeScript(stage, "return (;");

    assertExit(await command(stage, "run", "job.ts"), 1, "job.ts:2");
    assertExit(await command(stage, "run", "missing.ts"), 1, "missing.ts");
    assertExit(await command(stage, "show", "nothing"), 1, "nothing");
    const outcome = await command(stage, "run", "job.ts", "--args", "{count");
    assert.notEqual(outcome.code, 0);
    assertMentions(outcome.stderr, "--args");
  });

  staged("--detach, list, show and stop, with a script's text kept from the terminal", async (stage) => {
    writeScript(
      stage,
      String.raw`phase("Red\x1b[31m"); log("Bell\x07"); await agent("@wait", { ...bot, label: "Jay\x1b[2J" });`,
    );

    const detached = await command(stage, "run", "job.ts", "--detach", "--mode", "read_only");

    const run = await onlyRun(stage);
    assertMentions(detached.stdout, run.id);
    await prompted(stage.world, "@wait");
    assertHas(await stage.chat((await run.details()).calls[0].sessionId).current(), {
      permissionMode: "read_only",
    });
    const prefix = run.id.slice(0, 8);
    const [listed, shown] = [await command(stage, "list"), await command(stage, "show", prefix)];
    assertMentions(listed.stdout, prefix, "job", "running");
    assertMentions(shown.stdout, "Red", "Jay", "Bell");
    assertPlainText(listed.stdout + shown.stdout);
    assertHas((await stage.world.json(["workflows", "show", prefix])).workflow, { id: run.id });
    assertExit(await command(stage, "stop", prefix), 0);
    assertHas((await stage.world.json(["workflows", "list"])).workflows[0], {
      id: run.id,
      status: "stopped",
    });
  });

  staged("in Auto, run shows what an agent asks, and goes on once that is answered", async (stage) => {
    const program = launch(
      stage,
      "run",
      writeScript(stage, String.raw`return agent("@request verdict = execute make\n@say {{verdict}}", bot);`),
    );
    const [, sessionId] = await eventually("the hint", () => program.stderr.match(/sessions answer (\w+)/));

    await stage.world.output(["sessions", "answer", sessionId, "1"]);

    assertHas(await program.finished(), { code: 0, stdout: "allowed\n" });
  });

  staged("the supervisor's restart replays a run, and its stop ends it", async (stage) => {
    const run = await start(stage, ENDLESS);
    await prompted(stage.world, "@wait");

    await stage.world.output(["restart", run.childId]);
    assertHas((await run.details()).workflow, { status: "running" });
    await stage.world.output(["stop", run.childId]);

    assertHas((await run.ended()).workflow, { status: "stopped" });
    assert.equal(prompts(stage.world).length, 1);
  });

  staged("Ctrl-C stops the run", async (stage) => {
    const program = launch(stage, "run", writeScript(stage, ENDLESS));
    await prompted(stage.world, "@wait");

    assert.notEqual((await program.kill("SIGINT")).code, 0);

    assertHas((await (await onlyRun(stage)).ended()).workflow, { status: "stopped" });
    await nothingRuns(stage);
  });

  staged("run brings a killed daemon back and goes on", async (stage) => {
    const gate = stage.gate();
    const program = launch(
      stage,
      "run",
      writeScript(stage, twoPhases(gate)),
      "--args",
      '{"count": 5}',
      "--json",
    );
    await prompted(stage.world, "@wait");

    await stage.daemon.kill("SIGKILL");
    await prompted(stage.world, "@wait", 2);
    gate.open();

    const outcome = await program.finished();
    assertExit(outcome, 0);
    assertHas(JSON.parse(outcome.stdout), { status: "completed", result: { stored: 5 } });
    assert.equal(prompts(stage.world).length, 3);
  });
});
