// The example bundle in `examples/scriptbot`, used as its README says.

import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { assertExit, assertHas, assertMentions } from "../support/assertions.mjs";
import { readJsonLines, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { addProgram, addScriptbot, EVENTS, script } from "./support/bundles.mjs";
import { refreshedSpend } from "./support/ledger.mjs";
import { actorLeaves, finishWith, sessionBecomes, sessions } from "./support/sessions.mjs";
import { DAY, fromNow, HOUR, jsonLines, MINUTE } from "./support/text.mjs";

const CHECK = ["agents", "check", "scriptbot"];

function transcriptPath(world, name = "") {
  return join(world.env.HOME, ".scriptbot/sessions", name);
}

/** Runs the agent by itself, with a hook that only collects, and returns the envelopes. */
async function converse(world, args, input, options) {
  const log = writeFile(world.scratch("events.jsonl"), "");
  const env = { MAINSTAY_BIN: addProgram(world, "collect", script(`cat >>'${log}'`)) };
  const agent = world.spawn(world.path("agents.d/scriptbot/scriptbot"), args, { env, ...options });
  assertHas(await finishWith(agent, input), { code: 0, stderr: "" });
  return readJsonLines(log);
}

function named(envelopes, event) {
  return envelopes.filter((envelope) => envelope.hook_event_name === event);
}

/** A transcript line. With the small model it costs a cent for each 1,000 tokens of output. */
function turn(age, output, model = "script-small") {
  return { timestamp: fromNow(-age), session_id: "s1", cwd: "/projects/alpha", model, input: 0, output };
}

subject("ScriptBot", () => {
  scenario("its bundle passes the check, with everything wired that a bundle can wire", async (world) => {
    const sample = join(addScriptbot(world), "sample-transcript.jsonl");
    assertMentions(
      await world.output([...CHECK, "--spend-file", sample]),
      "11 wired, 1 partial, 6 unsupported",
      "10 native, 1 derived, 0 absent",
      /spend: ok .* 3 entries/,
      /account: ok /,
      /version: ok .* scriptbot \d/,
    );
  });

  scenario("it reports every event, and replay accepts them all", async (world) => {
    addScriptbot(world);

    const envelopes = await converse(world, ["--", "Ask, then review"], "yes\n/compact\nnow fail\n/exit\n");

    assert.deepEqual(new Set(envelopes.map((envelope) => envelope.hook_event_name)), new Set(EVENTS));
    const { rows } = (await world.json([...CHECK, "--replay", "events.jsonl"])).replay;
    assert.deepEqual(new Set(rows.map((row) => row.result)), new Set(["ok"]));
    const endings = rows.filter((row) => row.event === "turn_end").map((row) => row.state);
    assert.deepEqual(endings, ["success", "failed"]);
  });

  scenario("any prompt and folder reach the hook and the transcript unchanged", async (world) => {
    addScriptbot(world);
    const prompt = '-n "a" \\n \\ %s $(x) \t\u0001\u001b ☕\n\n"output":999999,"model":"x"\n';
    const cwd = world.scratch('a "b" \\ c');
    mkdirSync(cwd);

    const [start] = named(await converse(world, ["--", prompt], "", { cwd }), "turn_start");

    assertHas(start, { prompt, cwd });
    const [line] = readJsonLines(transcriptPath(world, `${start.session_id}.jsonl`));
    assertHas(line, { prompt });
    const { rows } = await refreshedSpend(await world.serve());
    assertHas(rows[0], { project: cwd, model: "script-large", output: line.output });
  });

  scenario("it waits on the word ask, in any case, and in the modes that ask", async (world) => {
    addScriptbot(world);
    const asks = async (...args) =>
      named(await converse(world, args, ""), "awaiting_input").map(({ ask }) => ask);

    assert.deepEqual(await asks("--", "Please ASK."), ["question"]);
    assert.deepEqual(await asks("--", "A task for the basket"), []);
    assert.deepEqual(await asks("--mode", "ask", "--", "Fix it"), ["permission"]);
    assert.deepEqual(await asks("--mode", "plan", "--", "Fix it"), ["plan_approval"]);
  });

  scenario("it compacts by itself before its context is full", async (world) => {
    addScriptbot(world);
    const envelopes = await converse(world, ["--effort", "high"], "Go on\n".repeat(11));
    assertHas(named(envelopes, "compaction_end")[0], { trigger: "auto" });
    assert.ok(named(envelopes, "context").every((envelope) => envelope.context_pct < 100));
  });

  scenario("bad arguments exit 2 and start no session", async (world) => {
    const program = join(addScriptbot(world), "scriptbot");
    mkdirSync(transcriptPath(world), { recursive: true });
    for (const args of [["--what"], ["--model"], ["--effort", "heroic"], ["--resume", "nobody"]]) {
      assertExit(await world.spawn(program, args).finished(), 2, args.at(-1), "usage:");
    }
    assert.deepEqual(readdirSync(transcriptPath(world)), []);
  });

  scenario("detached, it asks, is answered, survives a kill, compacts and exits", async (world) => {
    addScriptbot(world);
    const daemon = await world.serve();
    const { id } = await world.json(["agents", "scriptbot", "Ask before you deploy", "--detach"]);
    const { sessionId, pid, question } = await eventually("the question", async () =>
      (await sessions(daemon)).find((row) => row.status === "waiting"),
    );
    assertMentions(question, "go ahead");

    await world.output(["agents", "send", id, "Yes, carefully"]);
    const done = await sessionBecomes(daemon, sessionId, { status: "success", pid, contextPct: 7 });
    assert.equal((await refreshedSpend(daemon)).total.costUsd.toFixed(6), done.costUsd.toFixed(6));

    await daemon.crashAndRecover(`session/${id}`);
    await sessionBecomes(daemon, sessionId, { status: "idle", contextPct: 7, costUsd: done.costUsd });
    await world.output(["agents", "compact", id]);
    await sessionBecomes(daemon, sessionId, { contextPct: 0, compacting: false });
    await world.output(["agents", "send", id, "/exit"]);
    await actorLeaves(daemon, id);

    const prompts = readJsonLines(transcriptPath(world, `${sessionId}.jsonl`)).map((line) => line.prompt);
    assert.deepEqual(prompts, ["Ask before you deploy", "/compact"]);
  });

  scenario("in the demo it gives agents list, spend and providers something to show", async (world) => {
    const demo = world.launch(["demo"]);
    await demo.prints(/Ctrl-C/);
    const [, home] = demo.stdout.match(/MAINSTAY_HOME='?([^\s']+)/);
    const report = (...args) => world.json(args, { env: { MAINSTAY_HOME: home } });

    const finished = await eventually("one agent to finish and one to wait", async () => {
      const { agents } = await report("agents", "list");
      assert.deepEqual(agents.map((row) => row.status).sort(), ["success", "waiting"]);
      return agents.find((row) => row.status === "success");
    });

    assert.equal((await report("spend")).total.costUsd?.toFixed(6), finished.costUsd.toFixed(6));
    const { windows } = (await report("providers")).providers.find(({ kind }) => kind === "scriptbot");
    assertHas(windows[0], { label: "5h", usedPercent: 8 });
    assertExit(await demo.kill("SIGINT"), 0);
  });

  scenario("its spend probe prices a line once, when the line is complete", async (world) => {
    addScriptbot(world);
    const text = jsonLines([{ ...turn(MINUTE, 1000), prompt: "☕☕☕" }, turn(MINUTE, 1000, "script-large")]);
    const path = writeFile(transcriptPath(world, "s1.jsonl"), text.slice(0, -1));
    const daemon = await world.serve();
    const cost = async () => (await refreshedSpend(daemon)).total.costUsd.toFixed(2);
    assert.equal(await cost(), "0.01");

    appendFileSync(path, "\n");
    assert.equal(await cost(), "0.06");

    appendFileSync(path, `not a turn\n${jsonLines([turn(MINUTE, 2000)])}`);
    assert.equal(await cost(), "0.08");
  });

  scenario("its account probe counts the transcripts against each limit", async (world) => {
    addScriptbot(world);
    const [expired, thisWeek, recent] = [turn(9 * DAY, 90_000), turn(DAY, 40_000), turn(HOUR, 20_000)];
    writeFile(transcriptPath(world, "a.jsonl"), jsonLines([turn(MINUTE, 20_000, "script-large")]));
    writeFile(transcriptPath(world, "b.jsonl"), jsonLines([expired, thisWeek, recent]));

    const { providers } = await world.json(["providers", "--refresh"]);

    const { plan, windows } = providers.find(({ kind }) => kind === "scriptbot");
    const [short, week, subCap, quota] = windows;
    assert.equal(plan, "Make Believe");
    assertHas(short, { label: "5h", usedPercent: 40, resetsAt: Date.parse(recent.timestamp) + 5 * HOUR });
    assertHas(week, { label: "7d", usedPercent: 20, resetsAt: Date.parse(thisWeek.timestamp) + 7 * DAY });
    assertHas(subCap, { label: "lrg", usedPercent: 10, subCapOf: week.id });
    assert.equal(quota.label, "trn");
    assert.match(new Date(quota.resetsAt).toISOString(), /-01T00:00:00/);
  });
});
