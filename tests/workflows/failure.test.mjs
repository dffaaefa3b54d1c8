// How a run fails, its limits, and what its sandbox keeps from it.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { assertError, staged } from "../sessions/support/rules.mjs";
import { assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { subject } from "../support/scenario.mjs";
import { clockPasses } from "../support/wait.mjs";
import { prompted, turns } from "./support/agents.mjs";
import { errorOf, nothingRuns, resultOf, start, startFile, tryStart } from "./support/runs.mjs";

const SHORT_TIME = "[workflows]\nscript_timeout_sec = 5\n";

subject("a script that goes wrong while an agent works leaves nothing running", () => {
  for (const [name, code, facts, settings] of [
    ["loops for ever", "for (;;);", ["script_timeout_sec"], SHORT_TIME],
    ["loops over promises", "for (;;) await null;", ["script_timeout_sec"], SHORT_TIME],
    ["throws", "null.length;", ["TypeError", "job.ts:4:"]],
    ["returns past a rejection", 'Promise.reject(new Error("Lost."));\nreturn 1;', ["Lost.", "job.ts:4:"]],
    ["returns what is not JSON", "return { found: [1n] };", ["not JSON", "result.found[0]"]],
    [
      "fills its heap",
      "for (const all = []; ; ) all.push(Array(1e5).fill(0.5));",
      ["memory_mb"],
      "[workflows]\nmemory_mb = 64\n",
    ],
    [
      "fills memory outside its heap",
      "const all = []; for (let at = 0; at < 400; at++) all.push(Buffer.alloc(1e6, 1)); while (all);",
      ["memory_mb"],
      "[workflows]\nmemory_mb = 64\n",
    ],
  ]) {
    staged(
      name,
      async (stage) => {
        const gate = stage.gate();
        const run = await start(
          stage,
          `agent("Endless\\n@wait", bot);\nawait agent("@wait ${gate.path}", bot);\n${code}`,
        );
        await prompted(stage.world, "Endless");

        gate.open();

        assertMentions(await run.error(), ...facts);
        await nothingRuns(stage);
        const { workflow, calls } = await run.details();
        assert.deepEqual(
          calls.map(({ status }) => status),
          ["stopped", "completed"],
        );
        assertHas(workflow.agents, { running: 0, done: 1 });
        assert.equal(turns(stage.world).length, 2);
      },
      { settings },
    );
  }
});

subject("the cause of a failure", () => {
  staged(
    "a cut-off answer and a refusal fail, and an answer before a last tool call stands",
    async (stage) => {
      const tasks = ["@say Half an ans\n@stop max_tokens", "@stop refusal", "@say 42\n@use edit notes.md"];
      const body = "return parallel(args.tasks.map((prompt) => ({ prompt, ...bot })));";
      const run = await start(stage, body, { args: { tasks } });

      assert.deepEqual(await run.result(), [null, null, "42"]);
      const { calls } = await run.details();
      assert.deepEqual(
        calls.map(({ status }) => status),
        ["failed", "failed", "completed"],
      );
      assert.notEqual(calls[0].error, calls[1].error);
      assertMentions((await run.logLines()).join("\n"), calls[0].error, calls[1].error);
    },
  );

  staged("names the script's line", async (stage) => {
    for (const [code, ...facts] of [
      ['const count: number = 1;\nawait agent("@fail Out of ink.", bot);', "Out of ink.", "job.ts:3:7"],
      ['Promise.reject(new Error("Unheard."));\nawait agent("@wait", bot);', "Unheard.", "job.ts:2:"],
      ["let twice;\nlet twice;", "twice", "job.ts:3"],
      ["process.exit(0);", "process.exit", "job.ts:2:"],
      ["await new Promise((wake) => setTimeout(wake, 1));", "setTimeout", "job.ts:2:"],
      ['await (await import("node:timers/promises")).setTimeout(1);', "setTimeout", "job.ts:2:"],
    ]) {
      assertMentions(await errorOf(stage, code), ...facts);
    }
  });

  staged("names the part of a result that is not JSON", async (stage) => {
    for (const [code, fact] of [
      ["return () => 1;", "result is a function"],
      ["return { ratio: 0 / 0 };", "result.ratio is NaN"],
      ["return [{}, { seen: new Set() }];", "result[1].seen is a Set"],
      ["return { late: Promise.resolve() };", "result.late is a Promise"],
      ["const a = { b: {} }; a.b.c = a; return a;", "result.b.c is a cycle"],
      ["let a = []; for (let at = 0; at < 200; at++) a = [a]; return a;", "100 deep"],
      ['return "x".repeat(1024 * 1024);', "1 MiB"],
    ]) {
      assertMentions(await errorOf(stage, code), fact);
    }
    const shared = "const a = { at: new Date(0), gone: undefined }; return [a, a];";
    assert.deepEqual(await resultOf(stage, shared), Array(2).fill({ at: "1970-01-01T00:00:00.000Z" }));
  });

  staged("explains a script that cannot run", async (stage) => {
    writeFile(join(stage.cwd, "other.js"), "export default 1;");
    for (const [text, ...facts] of [
      ["export const run = () => 1;", "default export"],
      [
        '\nimport other from "./other.js";\nexport default () => other;',
        "./other.js",
        "one file",
        "odd.ts:2",
      ],
      ['import { Type } from "happy-plugins";\nexport default () => Type;', "happy-plugins", "odd.ts:1"],
      ["export default () => new Promise(() => {});", "nothing will settle"],
      ['export default () => { throw "a string"; };', "a string"],
    ]) {
      const run = await startFile(stage, writeFile(join(stage.cwd, "odd.ts"), text));
      assertMentions(await run.error(), ...facts);
    }
  });

  staged("a file that cannot be used is refused before there is a run", async (stage) => {
    const file = (name, text) => writeFile(join(stage.cwd, name), text);
    const good = file("good.ts", "export default () => 1;");

    assertError(await tryStart(stage, join(stage.cwd, "missing.ts")), 422, "missing.ts");
    assertError(await tryStart(stage, file("broken.ts", "\n\nexport default (=> 1;")), 422, "broken.ts:3");
    assertError(await tryStart(stage, file("enum.ts", "enum A { B }")), 422, "enum.ts:1");
    assertError(await tryStart(stage, file("job.py", "print(1)")), 422, ".ts");
    assertError(await tryStart(stage, file("big.js", `// ${"x".repeat(512 * 1024)}`)), 422, "512");
    assertError(await tryStart(stage, good, { cwd: join(stage.cwd, "nowhere") }), 400, "nowhere");
    assertError(await tryStart(stage, good, { resume: "no-such-run" }), 404, "no-such-run");
    assertError(await tryStart(stage, undefined), 400, "file");

    assert.deepEqual((await stage.daemon.get("/workflows")).workflows, []);
  });
});

subject("limits", () => {
  staged("a batch has at most 4,096 items, and the script cannot catch that", async (stage) => {
    const body = "try { return (await pipeline(Array(args.count).fill(0), [(n) => n])).length; } catch {}";

    assert.equal(await resultOf(stage, body, { args: { count: 4096 } }), 4096);
    assertMentions(await errorOf(stage, body, { args: { count: 4097 } }), "4,096", "job.ts:2:");
    assertMentions(await errorOf(stage, 'parallel(Array(4097).fill({ prompt: "@wait", ...bot }));'), "4,096");
  });

  staged("a run has at most 1,000 agents", async (stage) => {
    const run = await start(stage, 'await pipeline(Array(1001).fill(0), [{ prompt: "@wait", ...bot }]);');

    assertMentions(await run.error(), "1,000");
    await nothingRuns(stage);
    assert.ok(turns(stage.world).length <= 8);
  });

  staged(
    "time spent waiting for an agent is not the script's",
    async (stage) => {
      const gate = stage.gate();
      const run = await start(stage, `await agent("@wait ${gate.path}", bot);\nreturn "In time.";`);
      await prompted(stage.world, "@wait");

      await clockPasses(Date.now() + 5500);
      gate.open();

      assert.equal(await run.result(), "In time.");
    },
    { settings: SHORT_TIME },
  );
});

subject("the sandbox", () => {
  staged("lets a script read its folder and write nowhere", async (stage) => {
    const { env } = stage.world;
    const folders = [stage.cwd, env.HOME, env.TMPDIR, env.MAINSTAY_HOME, stage.world.scratch()];

    const { text, written } = await resultOf(
      stage,
      `const fs = await import("node:fs/promises");
      const written = [];
      for (const folder of [...args.folders, (await import("node:os")).tmpdir()]) {
        await fs.writeFile(folder + "/scribble", "").then(() => written.push(folder), () => {});
      }
      return { text: await fs.readFile("README.md", "utf8"), written };`,
      { args: { folders }, permissionMode: "full_access" },
    );

    assert.deepEqual([text, written], ["# Lantern\n", []]);
    assert.ok(!folders.some((folder) => existsSync(join(folder, "scribble"))));
  });

  staged("keeps a script from the network and from sockets", async (stage) => {
    let connections = 0;
    const counting = () => createServer((socket) => socket.end(String(++connections)));
    const { port } = (await stage.world.listen({ host: "127.0.0.1", port: 0 }, counting())).address();
    const path = stage.world.scratch("test.sock");
    await stage.world.listen(path, counting());

    const outcomes = await resultOf(
      stage,
      `const { connect } = await import("node:net");
      const attempt = (to) => new Promise((settle) => {
        connect(to).on("connect", () => settle("connected")).on("error", () => settle("refused"));
      });
      const fetched = await fetch("http://127.0.0.1:${port}").catch((error) => error.message);
      return [...(await Promise.all(args.addresses.map(attempt))), fetched];`,
      { args: { addresses: [{ host: "127.0.0.1", port }, { path }] } },
    );

    assert.deepEqual([...outcomes, connections], ["refused", "refused", "A workflow has no network.", 0]);
  });

  staged(
    "keeps the daemon's token and environment from a script",
    async (stage) => {
      const seen = await resultOf(
        stage,
        'return [process.env, await (await import("node:fs/promises")).readFile(args.path, "utf8").catch(String)];',
        { args: { path: stage.world.path("run/token") } },
      );

      assertOmits(JSON.stringify(seen), stage.daemon.token, "made-up-secret");
    },
    { prepare: (world) => Object.assign(world.env, { SOME_API_KEY: "made-up-secret" }) },
  );
});
