// `hooks install` and `hooks uninstall`: editing the settings of Claude Code and Codex.

import assert from "node:assert/strict";
import { existsSync, lstatSync, statSync } from "node:fs";
import { join } from "node:path";
import { assertExit, assertHas, assertMentions } from "../support/assertions.mjs";
import { linkProgram, readText, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { recording } from "./support/recordings.mjs";
import { finishWith, SILENT_SUCCESS, sessions } from "./support/sessions.mjs";

const IN_BOTH = [
  "SessionStart",
  "UserPromptSubmit",
  "PermissionRequest",
  "PostToolUse",
  "Stop",
  "SessionEnd",
];

const KINDS = [
  { kind: "claude", name: "settings.json", variable: "CLAUDE_CONFIG_DIR", events: IN_BOTH },
  { kind: "codex", name: "hooks.json", variable: "CODEX_HOME", events: [...IN_BOTH, "Interrupt"] },
];

const USERS_OWN = {
  zebra: { theme: "dark" },
  hooks: {
    Stop: [{ hooks: [{ type: "command", command: "say done" }] }],
    PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command: "~/bin/guard", timeout: 5 }] }],
  },
  apple: [1, 2],
};

function readJson(path) {
  return JSON.parse(readText(path));
}

function ourCommands(path, event) {
  const commands = readJson(path).hooks[event].flatMap((group) => group.hooks.map((hook) => hook.command));
  return commands.filter((command) => command.includes("hooks feed"));
}

for (const { kind, name, variable, events } of KINDS) {
  const settingsOf = (world) => join(world.env.HOME, `.${kind}`, name);
  const [INSTALL, UNINSTALL] = ["install", "uninstall"].map((verb) => ["hooks", verb, kind]);

  subject(`the hooks of ${kind}`, () => {
    scenario("each event gets one hook, and a second install changes nothing", async (world) => {
      const path = settingsOf(world);
      await world.output(INSTALL);
      const installed = readText(path);

      await world.output(INSTALL);

      assert.equal(readText(path), installed);
      for (const event of events) assert.equal(ourCommands(path, event).length, 1, event);
    });

    scenario("the hook works from a folder with awkward characters, whatever PATH is", async (world) => {
      const binary = linkProgram(world.binary, world.scratch("it's my $bin/mainstay"));
      assertExit(await world.spawn(binary, INSTALL).finished(), 0);
      const [command] = ourCommands(settingsOf(world), "SessionStart");
      const [payload] = recording(world, `hooks-${kind}`);

      const hook = world.spawn("/bin/sh", ["-c", command], { env: { PATH: world.scratch() } });

      assert.deepEqual(await finishWith(hook, payload), SILENT_SUCCESS);
      assertHas((await sessions(await world.serve()))[0], { kind, sessionId: payload.session_id });
    });

    scenario("an install from a new place replaces the old hooks", async (world) => {
      await world.output(INSTALL);
      const moved = linkProgram(world.binary, world.scratch("moved/mainstay"));

      assertExit(await world.spawn(moved, INSTALL).finished(), 0);

      const commands = ourCommands(settingsOf(world), "Stop");
      assert.equal(commands.length, 1);
      assertMentions(commands[0], moved);
    });

    scenario("the user's settings keep their content and order, with a backup", async (world) => {
      const original = JSON.stringify(USERS_OWN, null, 2);
      const path = writeFile(settingsOf(world), original);

      await world.output(INSTALL);
      await world.output(INSTALL);

      assert.equal(readText(`${path}.mainstay-backup`), original);
      const settings = readJson(path);
      assert.deepEqual(Object.keys(settings), Object.keys(USERS_OWN));
      for (const [event, [group]] of Object.entries(USERS_OWN.hooks)) {
        assert.deepEqual(settings.hooks[event][0], group);
      }

      await world.output(UNINSTALL);
      await world.output(UNINSTALL);
      assert.equal(JSON.stringify(readJson(path)), JSON.stringify(USERS_OWN));
    });

    scenario("of two blocks of hooks, the one that the agent reads gets ours", async (world) => {
      const path = writeFile(settingsOf(world), '{"hooks": {}, "note": "\\ud83d", "hooks": {}}');
      await world.output(INSTALL);
      assert.deepEqual([ourCommands(path, "Stop").length, readJson(path).note], [1, "\ud83d"]);
    });

    scenario("the layout of the user's other settings stays", async (world) => {
      const line = '\t"permissions": { "allow": ["a", "b"] },\r\n';
      const path = writeFile(settingsOf(world), `{\r\n${line}\t"model": "large"\r\n}\r\n`);

      await world.output(INSTALL);

      assertMentions(readText(path), line);
      assert.doesNotMatch(readText(path), /[^\r]\n|\n /);
    });

    scenario("uninstall keeps a hook that the user put in our group", async (world) => {
      await world.output(INSTALL);
      const settings = readJson(settingsOf(world));
      const own = { type: "command", command: "say done" };
      settings.hooks.Stop[0].hooks.push(own);
      writeFile(settingsOf(world), JSON.stringify(settings));

      await world.output(UNINSTALL);

      assert.deepEqual(readJson(settingsOf(world)).hooks, { Stop: [{ hooks: [own] }] });
    });

    scenario("a linked, private file stays linked and private", async (world) => {
      const target = writeFile(world.scratch("dotfiles", name), '{"secret":"x"}', 0o600);
      const path = writeFile(settingsOf(world), { link: target });

      await world.output(INSTALL);

      assert.ok(lstatSync(path).isSymbolicLink());
      assert.equal(ourCommands(target, "Stop").length, 1);
      const backup = [path, target].map((file) => `${file}.mainstay-backup`).find(existsSync);
      for (const file of [target, backup]) assert.equal(statSync(file).mode & 0o777, 0o600, file);
    });

    scenario("a file of over 16 MiB is left as it is", async (world) => {
      const text = JSON.stringify({ note: "x".repeat(16 << 20) });
      const path = writeFile(settingsOf(world), text);
      assertExit(await world.run(INSTALL), 1, path, "16 MiB");
      assert.ok(readText(path) === text);
    });

    scenario("a file that is not understood is left as it is", async (world) => {
      for (const text of [
        '{"hooks": ',
        "[]",
        '{"model":"x",}',
        "{} // Mine",
        '{"hooks":{"Stop":"say done"}}',
      ]) {
        const path = writeFile(settingsOf(world), text);
        assertExit(await world.run(INSTALL), 1, path);
        assert.equal(readText(path), text);
      }
    });

    scenario(`${variable} says where the file is`, async (world) => {
      await world.output(INSTALL, { env: { [variable]: world.scratch("elsewhere") } });
      assert.equal(ourCommands(world.scratch("elsewhere", name), "Stop").length, 1);
      assert.ok(!existsSync(settingsOf(world)));
    });

    scenario("uninstall with nothing installed creates nothing", async (world) => {
      await world.output(UNINSTALL);
      assert.ok(!existsSync(settingsOf(world)));
    });
  });
}

subject("hooks install", () => {
  scenario("it explains that Codex needs its hooks trusted", async (world) => {
    assertMentions(await world.output(["hooks", "install", "codex"]), /trust/, "/hooks");
  });

  scenario("with no kind named it installs for the agents that are there", async (world) => {
    const path = writeFile(join(world.env.HOME, ".claude/settings.json"), "{}");
    await world.output(["hooks", "install"]);
    assert.equal(ourCommands(path, "Stop").length, 1);
  });

  scenario("one agent's broken file fails the command, but not the other's install", async (world) => {
    const broken = writeFile(join(world.env.HOME, ".claude/settings.json"), "{oops");
    const sound = writeFile(join(world.env.HOME, ".codex/hooks.json"), "{}");
    assertExit(await world.run(["hooks", "install"]), 1, broken);
    assert.equal(ourCommands(sound, "Stop").length, 1);
  });

  scenario("a misspelt kind gets a suggestion", async (world) => {
    assertExit(await world.run(["hooks", "install", "cluade"]), 1, 'did you mean "claude"');
  });

  scenario("a bundle has no installer, and is sent to its setup document", async (world) => {
    await world.output(["agents", "register", "mybot"]);
    assertExit(await world.run(["hooks", "install", "mybot"]), 1, world.path("agents.d/mybot/README.md"));
  });
});
