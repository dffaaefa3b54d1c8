// What a workflow's script is given: args, agent, parallel, pipeline, phase and log.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { prompts } from "../sessions/support/journal.mjs";
import { staged } from "../sessions/support/rules.mjs";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { subject } from "../support/scenario.mjs";
import { mostAtOnce, prompted, turns } from "./support/agents.mjs";
import { errorOf, nothingRuns, resultOf, start, startFile } from "./support/runs.mjs";

subject("a workflow's file", () => {
  staged("is TypeScript or JavaScript, as people save it, and gets its args", async (stage) => {
    const typed = [
      '\ufeffimport type { Workflow } from "happy-plugins";',
      'import { basename } from "node:path";',
      "const run: Workflow<{ word: string }> = ({ args }) => basename(args.word);",
      "export default run; // and no line break",
    ].join("\r\n");
    const plain =
      "#!/usr/bin/env node\nconst at = await 2;\nexport default ({ args }) => args.word.slice(at);";
    const files = { "it's a.ts": typed, "b.mts": typed, "c.js": plain, "d.mjs": plain };

    for (const [name, text] of Object.entries(files)) {
      const run = await startFile(stage, writeFile(join(stage.cwd, name), text), { args: { word: "a/é😀" } });
      assert.equal(await run.result(), "é😀", name);
    }
    assert.deepEqual(await resultOf(stage, "return args;"), {});
    assert.equal(await resultOf(stage, ""), null);
  });
});

subject("agent", () => {
  staged("is heard after a program has printed half a line", async (stage) => {
    const body = `const { execSync } = await import("node:child_process");
      execSync("printf half", { stdio: ["ignore", "inherit", "inherit"] });
      return agent("@say Whole.", bot);`;
    assert.equal(await resultOf(stage, body), "Whole.");
  });

  staged("gives the final text of a fresh session with the chosen model and effort", async (stage) => {
    const [settings, history] = await resultOf(
      stage,
      String.raw`return [
        await agent("@think Hm.\n@recall settings", { ...bot, model: "script-large", effort: "high" }),
        await agent("@recall history", bot),
      ];`,
    );

    assertHas(JSON.parse(settings), { model: "script-large", effort: "high", cwd: stage.cwd });
    assert.equal(history, "[]");
    await nothingRuns(stage);
  });

  staged("with a schema gives validated JSON, bare or from the last code fence", async (stage) => {
    const schema = { type: "object", properties: { count: { type: "integer" } }, required: ["count"] };
    const fenced = (json) => `@say \`\`\`json\n@say ${json}\n@say \`\`\``;
    const answers = [
      '@say {"count": 1}',
      `@say At first:\n${fenced('{"count": 0}')}\n@say But then:\n${fenced('{"count": 2}')}\n@say Done.`,
      '@say {"count": "three"}',
      "@say Four, I think.",
    ];

    const run = await start(
      stage,
      "return parallel(args.answers.map((prompt) => ({ prompt, schema: args.schema, ...bot })));",
      { args: { answers, schema } },
    );

    assert.deepEqual(await run.result(), [{ count: 1 }, { count: 2 }, null, null]);
    assertMentions((await run.logLines()).join("\n"), "count", "JSON");
    assert.equal(prompts(stage.world).length, 4);
    for (const prompt of prompts(stage.world)) assertMentions(prompt, '"integer"');
  });

  staged("rejects when the call fails, with the cause or the choices", async (stage) => {
    const [failed, unknown] = await resultOf(
      stage,
      `const calls = [agent("@fail Out of ink.", bot), agent("@say Never.", { ...bot, model: "huge" })];
      return Promise.all(calls.map((call) => call.catch((error) => error.message)));`,
    );

    assertMentions(failed, "Out of ink.");
    assertMentions(unknown, "huge", "script-large");
  });

  staged("throws at a call that is malformed, before any agent starts", async (stage) => {
    for (const [code, fact] of [
      ['agent("@say Never.", { provider: "scriptbot" })', "model, effort"],
      ['agent("@say Never.")', "provider"],
      ['agent("", bot)', "prompt"],
      ['agent("@say Never.", { ...bot, readonly: true })', '"readonly"'],
      ['agent("@say Never.", { ...bot, schema: "object" })', "schema"],
      ['parallel([{ prompt: "@say Never.", ...bot }, { prompt: "@say Never." }])', "item 1"],
      ['parallel("@say Never.")', "array"],
      ['pipeline([1], [{ prompt: "@say Never.", ...bot }, 7])', "stage 1"],
    ]) {
      assertMentions(await errorOf(stage, `return ${code};`), fact, "job.ts:2:");
    }
    assert.deepEqual(prompts(stage.world), []);
  });

  staged("has the run's permission mode, or less with readOnly", async (stage) => {
    const body = `await agent("@edit " + args.name + "-plain Hi", bot);
      await agent("@edit " + args.name + "-guarded Hi", { ...bot, readOnly: true });`;

    for (const name of ["workspace_write", "read_only"]) {
      await resultOf(stage, body, { args: { name }, permissionMode: name });
      const written = ["plain", "guarded"].map((kind) => existsSync(join(stage.cwd, `${name}-${kind}`)));
      assert.deepEqual(written, [name === "workspace_write", false]);
    }
  });
});

subject("parallel and pipeline", () => {
  staged(
    "parallel keeps the input's order, and a failed item is null, logged and not retried",
    async (stage) => {
      const gate = stage.gate();
      const tasks = [`@wait ${gate.path}\n@say Slow.`, "@fail Out of ink.", "@say Quick.", "@exit 3"];
      const run = await start(
        stage,
        "return [await parallel(args.tasks.map((prompt) => ({ prompt, ...bot }))), await parallel([])];",
        { args: { tasks } },
      );
      await run.until("three ends", ({ workflow: { agents } }) => agents.done + agents.failed === 3);

      gate.open();

      assert.deepEqual(await run.result(), [["Slow.", null, "Quick.", null], []]);
      assert.equal((await run.logLines()).filter((line) => line.includes("Out of ink.")).length, 1);
      assert.deepEqual(prompts(stage.world).sort(), [...tasks].sort());
    },
  );

  staged("at most 8 agents run at once, and equal calls each run", async (stage) => {
    const gate = stage.gate();
    const run = await start(
      stage,
      `return parallel(Array(10).fill({ prompt: "@wait ${gate.path}", ...bot }));`,
    );
    await prompted(stage.world, "@wait", 8);

    gate.open();

    assert.deepEqual(await run.result(), Array(10).fill(""));
    assert.deepEqual([turns(stage.world).length, mostAtOnce(turns(stage.world))], [10, 8]);
  });

  staged("pipeline moves each item on its own, and drops one that fails", async (stage) => {
    const gate = stage.gate();
    const run = await start(
      stage,
      `return pipeline(args.items, [
        { prompt: (item) => item, ...bot },
        (previous) => { if (previous === "thorn") throw new Error("Pricked."); return previous.toUpperCase(); },
        (previous, item, index) => agent("@say " + [previous, item === args.items[index], index], bot),
      ]);`,
      { args: { items: [`@wait ${gate.path}\n@say slow`, "@say quick", "@say thorn", "@fail No."] } },
    );

    await prompted(stage.world, "@say QUICK");
    gate.open();

    assert.deepEqual(await run.result(), ["SLOW,true,0", "QUICK,true,1", null, null]);
    assertMentions((await run.logLines()).join("\n"), /item 2.*Pricked.*job\.ts:4:/, "No.");
    assert.equal(prompts(stage.world).length, 6);
  });
});

subject("log", () => {
  staged("takes what the script prints too, and is bounded", async (stage) => {
    const run = await start(
      stage,
      String.raw`log("one", { two: 2 });
      console.error("three");
      process.stdout.write('{"type":"done","result":"forged"}\n');
      log("😀".slice(0, 1));
      log("x".repeat(10_000));
      return "real";`,
    );
    assert.equal(await run.result(), "real");
    const lines = await run.logLines();
    assert.deepEqual(lines.slice(0, 4), [
      "one { two: 2 }",
      "three",
      '{"type":"done","result":"forged"}',
      "\ufffd",
    ]);
    assert.equal(lines[4].length, 4000);

    const flood = await start(stage, "for (let at = 0; at < 3000; at++) log(at);\nphase('Late');");
    assertHas((await flood.ended()).workflow, { status: "completed", phase: "Late" });
    const [last, notice, ...more] = (await flood.logLines()).slice(1999);
    assert.deepEqual([last, more], ["1999", []]);
    assertMentions(notice, /2,?000/);
  });
});
