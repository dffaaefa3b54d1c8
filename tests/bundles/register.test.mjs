// `agents register`: the scaffold, what it refuses, and where bundles live.

import assert from "node:assert/strict";
import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { assertExit, assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { addBundle } from "./support/bundles.mjs";
import { envelope, finishWith, SILENT_SUCCESS, session } from "./support/sessions.mjs";

const VALIDATE = ["agents", "register", "--check"];

subject("agents register", () => {
  scenario("the scaffold is a valid bundle with its probes switched off", async (world) => {
    const directory = world.path("agents.d/mybot");

    assert.equal(
      await world.output(["agents", "register", "mybot"]),
      `registered \`mybot\` at ${directory}\n` +
        "edit agent.toml and README.md, then run `mainstay agents register --check`\n",
    );

    assert.equal(await world.output(VALIDATE), "1 agent plugin(s) valid\n");
    assertMentions(await world.output(["agents", "check", "mybot"]), "probes: none declared");
    assertMentions(readText(join(directory, "agent.toml")), 'bin = "mybot"', 'emits = ["session_start"]');
    for (const name of ["shim.sh", "probes/spend", "probes/account"]) {
      assert.ok(statSync(join(directory, name)).mode & 0o100, `${name} is not executable`);
    }
    assert.ok(!existsSync(world.path("run/server.json")), "a daemon was started");
  });

  scenario("the scaffold's probes pass once they are uncommented", async (world) => {
    await world.output(["agents", "register", "mybot"]);
    const manifest = world.path("agents.d/mybot/agent.toml");
    writeFile(manifest, readText(manifest).replace(/^# ?(\[probes\]|spend =|account =)/gm, "$1"));
    const transcript = writeFile(world.scratch("empty.jsonl"), "");

    const report = await world.output(["agents", "check", "mybot", "--spend-file", transcript]);

    assertMentions(report, /spend: ok .* 0 entries/, /account: ok /);
  });

  scenario("the scaffold's shim delivers an event", async (world) => {
    await world.output(["agents", "register", "mybot"]);
    const env = { PATH: `${dirname(world.binary)}:${world.env.PATH}` };
    const shim = world.spawn(world.path("agents.d/mybot/shim.sh"), ["session_start"], { env });

    assert.deepEqual(await finishWith(shim, envelope("session_start")), SILENT_SUCCESS);

    assertHas(await session(await world.serve()), { kind: "mybot", status: "idle" });
  });

  scenario("a kind that breaks the rules is refused and nothing is created", async (world) => {
    for (const kind of ["MyBot", "my_bot", "bot-", "my bot", "../outside", "bøt", ""]) {
      assertExit(await world.run(["agents", "register", kind]), 1, kind);
    }
    const created = readdirSync(world.path(), { recursive: true });
    assert.deepEqual(
      created.filter((name) => name !== "agents.d"),
      [],
    );
  });

  scenario("only claude, codex, opencode and qwen are reserved", async (world) => {
    for (const kind of ["claude", "codex", "opencode", "qwen"]) {
      assertExit(await world.run(["agents", "register", kind]), 1, kind, /built-in/);
    }
    const free = ["amp", "copilot", "kimi", "pi", "antigravity", "cursor", "droid", "kiro", "grok", "gemini"];
    for (const kind of free) await world.output(["agents", "register", kind]);
    assert.equal(await world.output(VALIDATE), `${free.length} agent plugin(s) valid\n`);
  });

  scenario("an existing bundle or folder is never overwritten", async (world) => {
    const manifest = join(addBundle(world), "agent.toml");
    const before = readText(manifest);
    const notes = writeFile(world.path("agents.d/draft/notes.txt"), "mine");

    assertExit(await world.run(["agents", "register", "mybot"]), 1, "mybot");
    assertExit(await world.run(["agents", "register", "draft"]), 1, dirname(notes));

    assert.equal(readText(manifest), before);
    assert.deepEqual(readdirSync(dirname(notes)), ["notes.txt"]);
  });

  scenario("RIMZ_HOME wins over MAINSTAY_HOME, and the default is ~/.rimz", async (world) => {
    await world.output(["agents", "register", "one"], { env: { RIMZ_HOME: world.scratch("rimz") } });
    await world.output(["agents", "register", "two"], { env: { MAINSTAY_HOME: undefined } });

    assert.deepEqual(readdirSync(world.scratch("rimz/agents.d")), ["one"]);
    assert.deepEqual(readdirSync(join(world.env.HOME, ".rimz/agents.d")), ["two"]);
    assert.ok(!existsSync(world.path("agents.d")));
  });
});

subject("agents register --check", () => {
  scenario("with no bundles it passes and creates nothing", async (world) => {
    assert.equal(await world.output(VALIDATE), "0 agent plugin(s) valid\n");
    assert.deepEqual(readdirSync(world.path()), []);
  });

  scenario("it lists every invalid manifest with its path and error", async (world) => {
    const good = addBundle(world);
    const future = addBundle(world, { kind: "future", manifest: { protocol: 2 } });
    const nameless = addBundle(world, { kind: "nameless", manifest: { "display-name": " " } });

    const outcome = await world.run(VALIDATE);

    assertExit(outcome, 1, `${future}/agent.toml`, "protocol", `${nameless}/agent.toml`, "display-name");
    assertOmits(outcome.stderr, good);
  });

  scenario("a folder without a manifest and a stray file are passed over", async (world) => {
    addBundle(world);
    writeFile(world.path("agents.d/draft/README.md"), "");
    writeFile(world.path("agents.d/notes.txt"), "");
    assert.equal(await world.output(VALIDATE), "1 agent plugin(s) valid\n");
  });
});
