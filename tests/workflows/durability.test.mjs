// Runs that outlive their script and their daemon, checked against ScriptBot's own journal.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { prompts } from "../sessions/support/journal.mjs";
import { staged } from "../sessions/support/rules.mjs";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { prompted, turns } from "./support/agents.mjs";
import { nothingRuns, resultOf, start, startFile, writeScript } from "./support/runs.mjs";

/** An expression over every clock and source of randomness. It needs `nodeCrypto` in scope. */
const CHANCE = `JSON.stringify([
  Math.random(), crypto.randomUUID(), [...crypto.getRandomValues(new Uint32Array(2))],
  nodeCrypto.randomBytes(4).toString("hex"), nodeCrypto.randomInt(1e9), nodeCrypto.randomUUID(),
  Date.now(), new Date(), Date(), performance.now(), process.hrtime(), process.uptime(),
  new Intl.DateTimeFormat("en", { second: "numeric", fractionalSecondDigits: 3 }).format(),
])`;

subject("a replay", () => {
  for (const signal of ["SIGKILL", "SIGTERM"]) {
    staged(
      `after ${signal} of the daemon repeats only the interrupted call, in a fresh session`,
      async (stage) => {
        const gate = stage.gate();
        const file = writeScript(
          stage,
          String.raw`const nodeCrypto = await import("node:crypto");
        log("Begun.");
        const first = await agent("@tokens 10\n@say " + ${CHANCE}, bot);
        const [failed] = await parallel([{ prompt: "@tokens 0\n@fail No.", ...bot }]);
        log("Half way.");
        const second = await agent("@wait ${gate.path}\n@tokens 200\n@say " + ${CHANCE}, bot);
        log("Done.");
        return { first, failed, second };`,
        );
        const run = await startFile(stage, file);
        await prompted(stage.world, "@wait");
        rmSync(file);

        await stage.restart(signal);
        await prompted(stage.world, "@wait", 2);
        gate.open();

        const result = await run.result();
        const [first, , interrupted, again, ...more] = turns(stage.world);
        assert.deepEqual([again.text, more], [interrupted.text, []]);
        assert.notEqual(again.agentSessionId, interrupted.agentSessionId);
        assert.deepEqual(result, { first: first.end.reply, failed: null, second: again.end.reply });
        const { workflow, calls, log } = await run.details();
        assert.deepEqual(
          calls.map(({ status }) => status),
          ["completed", "failed", "completed"],
        );
        assertHas(workflow.agents, { running: 0, done: 2, failed: 1 });
        const own = log.map(({ text }) => text).filter((text) => /^(Begun|Half way|Done)\.$/.test(text));
        assert.deepEqual(own, ["Begun.", "Half way.", "Done."]);
        await nothingRuns(stage);
      },
    );
  }

  staged("after SIGKILL of the script repeats nothing, because its agents have gone on", async (stage) => {
    const gate = stage.gate();
    const run = await start(
      stage,
      String.raw`const nodeCrypto = await import("node:crypto");
      const first = await agent("@say " + ${CHANCE}, bot);
      return [first, await agent("@wait ${gate.path}\n@say " + ${CHANCE}, bot)];`,
    );
    await prompted(stage.world, "@wait");

    await stage.daemon.crashAndRecover(run.childId);
    await stage.daemon.killChild(run.childId);
    gate.open();

    const result = await run.result();
    assert.deepEqual(
      turns(stage.world).map(({ end }) => end.reply),
      result,
    );
    const running = stage.stream.history(run.childId).filter(({ state }) => state === "running");
    assert.deepEqual(new Set(running.map(({ generation }) => generation)), new Set([1, 2, 3]));
    for (const child of running) assert.ok(child.pid, `Running with no pid: ${JSON.stringify(child)}`);
    await nothingRuns(stage);
  });

  staged("sees racing calls finish in their first order", async (stage) => {
    const [last, ...gates] = Array.from({ length: 4 }, () => stage.gate());
    const run = await start(
      stage,
      String.raw`const order = [];
      await Promise.all(args.paths.map((path, at) => agent("@wait " + path, bot).then(() => order.push(at))));
      return agent("Last\n@wait ${last.path}\n@say " + order, bot);`,
      { args: { paths: gates.map(({ path }) => path) } },
    );
    for (const [done, at] of [2, 0, 1].entries()) {
      gates[at].open();
      await run.until("the next end", ({ workflow }) => workflow.agents.done === done + 1);
    }
    await prompted(stage.world, "Last");

    await stage.restart();
    last.open();

    assert.equal(await run.result(), "2,0,1");
  });

  staged("two runs draw different numbers, and the clock moves with each answer", async (stage) => {
    const body = `const [before, draw] = [Date.now(), Math.random()];
      await agent("@say Tick.", bot);
      return { before, draw, after: Date.now() };`;
    const earliest = Date.now();

    const [one, other] = [await resultOf(stage, body), await resultOf(stage, body)];

    assert.notEqual(one.draw, other.draw);
    assert.ok(one.draw >= 0 && one.draw < 1);
    const times = [earliest, one.before, turns(stage.world)[0].end.at, one.after, other.before];
    assert.deepEqual(times, times.toSorted());
  });

  staged("a run that has ended stays as it is", async (stage) => {
    const runs = [await start(stage, "return 1;")];
    runs.push(
      await start(stage, 'throw new Error("No.");'),
      await start(stage, 'await agent("@wait", bot);'),
    );
    await prompted(stage.world, "@wait");
    await stage.daemon.post(`/workflows/${runs[2].id}/stop`);
    const states = () => Promise.all(runs.map(async (run) => (await run.ended()).workflow));
    const before = await states();

    await stage.restart();

    assert.deepEqual(await states(), before);
    assert.deepEqual(
      before.map(({ status }) => status),
      ["completed", "failed", "stopped"],
    );
    await nothingRuns(stage);
  });

  staged("a run that was being stopped when the daemon was killed does not go on", async (stage) => {
    const run = await start(stage, 'await agent("@wait", bot);\nawait agent("@say Never.", bot);');
    await prompted(stage.world, "@wait");
    const [{ sessionId }] = (await run.details()).calls;
    process.kill((await stage.daemon.child(`session/${sessionId}`)).pid, "SIGSTOP");
    stage.daemon.post(`/workflows/${run.id}/stop`).catch(() => undefined);
    await eventually("its call to stop", async () => (await run.details()).calls[0].status === "stopped");

    await stage.restart("SIGKILL");

    assert.equal((await run.ended()).workflow.status, "stopped");
    await nothingRuns(stage);
    assert.deepEqual(prompts(stage.world), ["@wait"]);
  });

  staged("a script that is killed every time fails the run", async (stage) => {
    const run = await start(stage, 'await agent("@say Once.", bot);\nprocess.kill(process.pid, "SIGKILL");');

    assertMentions(await run.error(), /SIGKILL|signal/i);
    assert.deepEqual(prompts(stage.world), ["@say Once."]);
  });
});

subject("resuming with an edited script", () => {
  const script = (second, ending) => `
    const draw = await agent("@say " + args.word + Math.random() + Date.now(), { ...bot, label: "${second}" });
    const rest = await parallel([
      { prompt: "@say ${second}", ...bot },
      { prompt: "@say Same.", ...bot },
      { prompt: "@say Effort.", ...bot, effort: "${second === "Old." ? "low" : "high"}" },
      { prompt: "@fail No.", ...bot },
    ]);
    ${ending}`;

  staged("reuses the successful calls that did not change, over more than one resume", async (stage) => {
    const first = await start(stage, script("Old.", "null.length;"), { args: { word: "owl" } });
    await first.error();
    const [drawn] = prompts(stage.world);

    const second = await start(stage, script("New.", "return [draw, ...rest];"), { resume: first.id });

    const expected = [drawn.slice("@say ".length), "New.", "Same.", "Effort.", null];
    assert.deepEqual(await second.result(), expected);
    assert.deepEqual(prompts(stage.world).slice(5).sort(), ["@fail No.", "@say Effort.", "@say New."]);
    const { workflow, calls } = await second.details();
    assert.deepEqual([workflow.resumedFrom, workflow.agents.reused], [first.id, 2]);
    assert.deepEqual(
      calls.map(({ reused }) => reused === true),
      [true, false, true, false, false],
    );
    assertHas((await first.details()).workflow, { status: "failed" });

    const third = await start(stage, script("New.", "return [draw, ...rest];"), { resume: second.id });
    assert.deepEqual(await third.result(), expected);
    assert.deepEqual(prompts(stage.world).slice(8), ["@fail No."]);
  });

  staged("reuses calls through a resume that failed before it reached them", async (stage) => {
    const body = 'return [await agent("@say One.", bot), await agent("@say Two.", bot)];';
    const first = await start(stage, body);
    await first.result();
    const second = await start(stage, `typo();${body}`, { resume: first.id });
    assertMentions(await second.error(), "typo");

    assert.deepEqual(await resultOf(stage, body, { resume: second.id }), ["One.", "Two."]);
    assert.deepEqual(prompts(stage.world), ["@say One.", "@say Two."]);
  });

  staged("keeps the earlier run's mode, unless it names another", async (stage) => {
    const first = await start(stage, "return 1;", { permissionMode: "read_only" });
    await first.result();
    const modeOf = async (fields) => {
      const run = await start(stage, 'await agent("@say Hi.", bot);', fields);
      const { calls } = await run.ended();
      return (await stage.chat(calls[0].sessionId).current()).permissionMode;
    };

    assert.equal(await modeOf({ resume: first.id }), "read_only");
    assert.equal(await modeOf({ resume: first.id, permissionMode: "full_access" }), "full_access");
    assert.equal(await modeOf({}), "auto");
  });

  staged("reuses calls whose prompts hold a later time or the order of a race", async (stage) => {
    const gate = stage.gate();
    const body = `const order = [];
      await Promise.all(["@wait ${gate.path}", "@say Quick."].map((task, at) => agent(task, bot).then(() => order.push(at))));
      return agent("@say " + order + " at " + Date.now(), bot);`;
    const first = await start(stage, body);
    await first.until("the quick call", ({ workflow }) => workflow.agents.done === 1);
    gate.open();
    const result = await first.result();

    assert.equal(await resultOf(stage, body, { resume: first.id }), result);
    assert.equal(prompts(stage.world).length, 3);
  });
});
