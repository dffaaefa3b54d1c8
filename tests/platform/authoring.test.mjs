// Writing a plugin as a newcomer would: `new`, `dev`, its test, `install` and `--watch`.

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { installPackage, typeErrors } from "../sdk/support/package.mjs";
import { numbered } from "../sdk/support/samples.mjs";
import { call, openStage } from "../sessions/support/stage.mjs";
import { assertExit, assertMentions, assertOmits } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

const GREET = "mcp__Tide_Table___Tools__greet";

async function scaffold(world, name = "tide-table") {
  const cwd = world.scratch(name);
  const printed = await world.output(["plugins", "new", cwd]);
  /** Saves as editors do, by renaming a new file over the old. */
  function edit(file, from, to) {
    const text = readText(join(cwd, file));
    assertMentions(text, from);
    renameSync(writeFile(world.scratch("draft"), text.replace(from, to)), join(cwd, file));
  }
  return { cwd, printed, edit, plugins: (...args) => world.run(["plugins", ...args], { cwd }) };
}

subject("a new plugin", () => {
  scenario("it is edited, tried, tested and installed, and a session calls its tool", async (world) => {
    const { printed, edit, plugins } = await scaffold(world);
    assertMentions(printed, "plugins dev", "plugins run", "plugins install");
    assertExit(await plugins("run", "index.test.ts"), 0);

    edit("index.ts", "Hello,", "Ahoy,");
    const tried = await plugins("dev", "index.ts", "--call", "Tools/greet", "--arguments", '{"name": "dev"}');
    assertExit(tried, 0);
    assertMentions(tried.stdout, "Ahoy, dev! Projects: 0.");
    assertExit(await plugins("run", "index.test.ts"), 1);
    edit("index.test.ts", "Hello,", "Ahoy,");
    assertExit(await plugins("run", "index.test.ts"), 0);
    assert.equal(existsSync(world.path("run/server.json")), false, "none of that needs a daemon");

    const stage = await openStage(world);
    assertExit(await plugins("install", "."), 0);
    const chat = await stage.create({ permissionMode: "full_access" });
    assert.equal(
      await chat.reply([call(GREET, { name: "agent" }), "@say {{result}}"]),
      "Ahoy, agent! Projects: 1.",
    );
  });

  scenario("the commands in its README work", async (world) => {
    const { cwd } = await scaffold(world);
    const env = { PATH: `${dirname(world.binary)}:${world.env.PATH}` };
    const commands = readText(join(cwd, "README.md")).match(/^mainstay .*/gm);
    assert.equal(commands.length, 5);
    for (const command of commands) {
      assertExit(
        await world.spawn("/bin/sh", ["-c", command.replace("--watch", "")], { cwd, env }).finished(),
        0,
      );
    }
  });

  scenario("it has types without an install, and keeps them through one", async (world) => {
    const { cwd, edit } = await scaffold(world);
    edit("index.ts", "projects.length", "projects.size");
    writeFile(join(cwd, "package.json"), '{"type": "module"}');
    assertExit(
      await world.spawn("npm", ["install", "--offline", "--no-update-notifier"], { cwd }).finished(),
      0,
    );

    assert.match(typeErrors(cwd), /^index\.ts\(\d+,\d+\): error \w+: Property 'size' [^\n]*\n$/);
  });

  scenario("it still runs with the package installed beside it", async (world) => {
    const { cwd, plugins } = await scaffold(world);
    writeFile(join(cwd, "package.json"), '{"type": "module"}');
    installPackage(cwd);
    assertExit(await plugins("run", "index.test.ts"), 0);
  });

  scenario("an odd folder name gives a valid plugin with an icon of its own", async (world) => {
    const made = [await scaffold(world), await scaffold(world, 'My "Plugin" $1 (v2)')];
    const daemon = await world.serve();
    for (const { cwd } of made) {
      await daemon.reaches(`plugin/${(await daemon.install(cwd)).folder}`, "running");
      for (const file of ["happy.plugin.json", "package.json", "README.md"]) {
        assertOmits(readText(join(cwd, file)), "@NAME@", "@FOLDER@");
      }
    }
    assert.notDeepEqual(...made.map(({ cwd }) => readFileSync(join(cwd, "icon.png"))));
  });

  scenario("it is never written over a folder that has files", async (world) => {
    const folder = dirname(writeFile(world.scratch("mine/index.ts"), "Mine."));
    assertExit(await world.run(["plugins", "new", folder]), 1, "mine");
    assert.deepEqual([readdirSync(folder), readText(join(folder, "index.ts"))], [["index.ts"], "Mine."]);
  });

  scenario("dev reports a bad manifest and a syntax error where they are", async (world) => {
    const { edit, plugins } = await scaffold(world);
    edit("index.ts", "const greet", "enum Colour {}\nconst greet");
    assertExit(await plugins("dev", "index.ts", "--list-tools"), 1, "index.ts:5:1", "enum");
    edit("happy.plugin.json", "utilities", "toys");
    assertExit(await plugins("dev", "index.ts", "--list-tools"), 1, "category");
  });
});

subject("install --watch", () => {
  async function watch(world) {
    const { cwd, edit } = await scaffold(world);
    const daemon = await world.serve();
    const watcher = world.launch(["plugins", "install", cwd, "--watch"]);
    const greets = (word) =>
      eventually(`the greeting ${word}`, async () =>
        (await daemon.ask(GREET, { name: "you" })).startsWith(word),
      );
    const reports = (pattern) =>
      eventually(`a report of ${pattern}`, () => pattern.test(watcher.stdout + watcher.stderr));
    await greets("Hello");
    return { cwd, edit, daemon, watcher, greets, reports };
  }

  scenario(
    "each save is installed, also in a new folder, and Ctrl-C leaves the plugin running",
    async (world) => {
      const { cwd, edit, daemon, watcher, greets } = await watch(world);

      edit("index.ts", "Hello,", "Ahoy,");
      await greets("Ahoy");
      writeFile(join(cwd, "lib/word.ts"), 'export const word: string = "Salut";');
      edit("index.ts", /^(.*)Ahoy,/s, 'import { word } from "./lib/word.ts";\n$1$' + "{word},");
      await greets("Salut");
      edit("lib/word.ts", "Salut", "Hej");
      await greets("Hej");

      await watcher.kill("SIGINT");
      await daemon.reaches("plugin/tide-table", "running");
    },
  );

  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    scenario(`${signal} leaves no copy of the plugin behind`, async (world) => {
      const { cwd } = await scaffold(world);
      await world.serve();
      const TMPDIR = dirname(writeFile(world.scratch("temporary/mine"), ""));
      const watcher = world.launch(["plugins", "install", cwd, "--watch"], { env: { TMPDIR } });
      await eventually("the first install", () => watcher.stderr.includes("Waiting for a save"));
      assert.equal(readdirSync(TMPDIR).length, 2);

      assertExit(await watcher.kill(signal), 0);

      assert.deepEqual(readdirSync(TMPDIR), ["mine"]);
    });
  }

  scenario("a broken save is reported and leaves the running generation alone", async (world) => {
    const { edit, daemon, greets, reports } = await watch(world);
    const before = await daemon.reaches("plugin/tide-table", "running");

    edit("index.ts", "const greet =", "const greet = =");
    await reports(/index\.ts:5:\d+/);
    await daemon.assertUntouched(before);
    edit("happy.plugin.json", "utilities", "toys");
    edit("index.ts", "= =", "=");
    await reports(/category/);
    await daemon.assertUntouched(before);

    edit("index.ts", "Hello,", "Ahoy,");
    edit("happy.plugin.json", "toys", "utilities");
    await greets("Ahoy");
  });

  scenario("a save that fails as it runs gives way to the last one that started", async (world) => {
    const { edit, daemon, greets, reports } = await watch(world);
    edit("index.ts", "Hello,", "Ahoy,");
    await greets("Ahoy");
    const { generation } = await daemon.reaches("plugin/tide-table", "running");

    edit("index.ts", /^(.*)Ahoy,/s, 'throw new Error("No tide today.");\n$1Salut,');
    await reports(/No tide today\..*Going back.*Waiting for a save/s);

    await daemon.reaches("plugin/tide-table", "running", { after: generation });
    await greets("Ahoy");
    assertOmits(readText(world.path("state/plugins/tide-table/index.ts")), "No tide");
    edit("index.ts", /^throw .*\n/, "");
    await greets("Salut");
  });
});

subject("many plugins", () => {
  scenario("20 start at once: each becomes ready only when all are running", async (world) => {
    const source = `import { happy } from "happy-plugins";
      const signalled = new Promise<unknown>((resolve) => process.once("SIGUSR2", resolve));
      console.log("waiting");
      await signalled;
      await happy.ready("Ready.");
      await new Promise(() => {});`;
    const ids = numbered(20, (index) => {
      world.preinstall(`crew-${index}`, { files: { "index.ts": source } });
      return `plugin/crew-${index}`;
    });
    const daemon = await world.serve();

    for (const id of ids) await daemon.logged(id, "waiting");
    const waiting = await daemon.children();
    assert.deepEqual(
      waiting.map(({ state }) => state),
      Array(20).fill("starting"),
    );
    for (const { pid } of waiting) process.kill(pid, "SIGUSR2");

    for (const id of ids) assert.equal((await daemon.reaches(id, "running")).generation, 1);
  });
});
