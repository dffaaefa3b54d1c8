// A workspace that is ready: set-up commands, copied files, and trust in a project's own file.

import assert from "node:assert/strict";
import { existsSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { StandIn, workspaceIs } from "../platform/support/stand-in.mjs";
import { commit, git, repository } from "../sessions/support/git.mjs";
import { assertExit, assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { readText, writeFile, writeTree } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { assignment, createParent, outsider, spawn } from "../workflows/support/agents.mjs";
import { inShop, workspaceTable } from "./support/shop.mjs";

subject("set-up", () => {
  inShop("commands run in order in the worktree, and a session waits for them", async (shop, stage) => {
    const gate = stage.gate();
    const wait = `until [ -e ${gate.path} ]; do sleep 0.05; done`;
    await shop.configure({ setup_commands: ["pwd > log", wait, 'echo "$MAINSTAY_PROJECT_ROOT" >> log'] });

    const making = shop.launch("new", "fix");
    const { data } = await stage.stream.sees(
      "workspace_updated",
      (it) => it.workspace.setupStep?.number === 2,
    );
    const { id, path, status } = data.workspace;
    assert.equal(status, "initializing");
    const chat = await stage.create({ cwd: path, workspaceId: id, permissionMode: "full_access" });
    const reply = chat.reply("@shell cat log");
    assertMentions((await shop.ok("list")).stderr, "[2/3] until");
    gate.open();

    assertExit(await making.finished(), 0, "[1/3] pwd > log", "[3/3]");
    assert.equal(readText(join(path, "log")), `${path}\n${shop.cwd}\n`);
    await reply;
    assertMentions(JSON.stringify(await chat.state()), JSON.stringify(`${path}\n${shop.cwd}`).slice(1, -1));
  });

  scenario(
    "they get the login shell's variables, and RIG_WORKSPACES_DIRECTORY is honoured",
    async (world) => {
      const cwd = repository(world);
      world.writeProfile("export FROM_PROFILE=ahoy NPM_TOKEN=do-not-show-this");
      world.env.RIG_WORKSPACES_DIRECTORY = world.scratch("trees");
      const setup_commands = ['echo "$FROM_PROFILE $NPM_TOKEN in $PWD"; false'];
      world.write("config/happy.toml", workspaceTable({ setup_commands }));

      const outcome = await world.run(["workspaces", "new", "fix"], { cwd });

      assertExit(outcome, 1, `ahoy [secret] in ${world.scratch("trees/lantern/fix")}`);
      assertOmits(outcome.stderr, "do-not-show-this");
    },
  );

  inShop("a failure keeps the end of its output, and can be tried again", async (shop, stage) => {
    const gate = stage.gate();
    const flaky = `seq 100000; test -e ${gate.path} || { echo "no $((6 * 7))" >&2; exit 3; }`;
    await shop.configure({ setup_commands: [flaky, "touch done"] });

    assertExit(await shop.run("new", "fix"), 1, "code 3", "no 42", "workspaces setup");

    const { status, error, path } = await shop.listed("fix");
    assert.deepEqual([status, error.length < 9000, existsSync(join(path, "done"))], ["failed", true, false]);
    gate.open();
    assertHas((await shop.json("setup", "fix")).workspace, { status: "ready", path });
    assert.ok(existsSync(join(path, "done")));
  });

  inShop("a project's list replaces the user's only while it is the one that was trusted", async (shop) => {
    await shop.configure({ setup_commands: ["echo user > by"] });
    const ask = (word) =>
      commit(shop.cwd, { "rig.toml": workspaceTable({ setup_commands: [`echo ${word} > by`] }) });
    const ranBy = async (...words) => readText(join(await shop.make(...words), "by")).trim();
    ask("project");

    assertExit(await shop.run("new", "first"), 0, "not trusted", "workspaces trust");
    assertExit(await shop.run("trust"), 1, "echo project > by", "--yes");
    assert.equal(await ranBy("untrusted"), "user");
    await shop.ok("trust", "--yes");
    assert.equal(await ranBy("trusted"), "project");

    git(shop.cwd, "switch", "--create", "theirs");
    ask("stranger");
    assert.equal(await ranBy("changed"), "user");
    git(shop.cwd, "switch", "main");
    assert.equal(await ranBy("based", "--base", "theirs"), "project");
    await shop.ok("trust", "--revoke");
    assert.equal(await ranBy("revoked"), "user");
  });

  inShop(
    "a sandboxed plugin cannot have them run on files of its own choice",
    async (shop, stage) => {
      const { client } = await StandIn.next(shop.world, "manual");
      await client.ready("Ready.");
      await shop.configure({ setup_commands: ["touch ran"] });
      const projectId = (await stage.project()).id;
      async function runsFor(fields) {
        const made = await client.workspaces.create({ projectId, ...fields });
        return existsSync(join((await workspaceIs(client, made, "ready")).path, "ran"));
      }
      git(shop.cwd, "switch", "--create", "planted");
      commit(shop.cwd, { "install.sh": "Anything.\n" });
      git(shop.cwd, "switch", "main");

      assert.equal(await runsFor({ name: "usual" }), true);
      assert.equal(await runsFor({ name: "based", baseRef: "planted" }), false);
      git(shop.cwd, "update-ref", "refs/heads/main", "planted");
      assert.equal(await runsFor({ name: "moved" }), false);
      assertMentions((await shop.listed("moved")).warnings[0], "plugin", "workspaces setup");
    },
    { prepare: (world) => StandIn.preinstall(world, "manual") },
  );

  inShop("a list that is not valid is named, with its line", async (shop, stage) => {
    for (const table of [
      { setup_commands: "make" },
      { copy_files: ["../.env"] },
      { copy_files: ["/etc/hosts"] },
    ]) {
      shop.world.write("config/happy.toml", workspaceTable(table));
      assertMentions((await stage.daemon.reload()).text, "happy.toml:2", Object.keys(table)[0]);
    }
  });

  inShop("a server's env_file is not copied to where plugins could read it", async (shop) => {
    commit(shop.cwd, { ".gitignore": ".env*\n" });
    writeTree(shop.cwd, { ".env": "KEY=lantern\n", ".env.app": "PORT=1\n" });
    shop.world.write("config/mainstay.toml", `[servers.docs]\nenv_file = "${join(shop.cwd, ".env")}"\n`);
    await shop.configure({ copy_files: [".env*"] });

    const made = await shop.run("new", "fix");

    assertExit(made, 0, "Not copied", ".env");
    assert.equal(git(made.stdout.trim(), "status", "--porcelain", "--ignored"), "!! .env.app");
  });

  inShop("ignored files are copied in, and keep the folder only once they differ", async (shop) => {
    const bare = git(shop.cwd, "rev-parse", "HEAD");
    commit(shop.cwd, { ".gitignore": ".env*\ncerts/\nnotes\n", "api/main.js": "" });
    writeTree(shop.cwd, { "api/.env.local": "B=2\n", "certs/dev.pem": "Key", notes: "", "draft.txt": "" });
    writeFile(join(shop.cwd, ".env"), "A=1\n", 0o600);
    await shop.configure({ copy_files: ["**/.env*", "certs", "draft.txt", "absent"] });

    const path = await shop.make("same");

    assert.equal(
      git(path, "status", "--porcelain", "--ignored", "-uall"),
      "!! .env\n!! api/.env.local\n!! certs/dev.pem",
    );
    assert.equal(statSync(join(path, ".env")).mode & 0o777, 0o600);
    await shop.ok("archive", "same");
    assert.ok(!existsSync(path));
    const edited = writeFile(join(await shop.make("edited"), ".env"), "A=2\n");
    await shop.ok("setup", "edited");
    assertExit(await shop.run("archive", "edited"), 0, "was kept", ".env");
    assert.equal(readText(edited), "A=2\n");
    // That branch does not ignore it, so it would be committed there.
    assert.ok(!existsSync(join(await shop.make("old", "--base", bare), ".env")));
  });
});

subject("an attempt that is cancelled leaves no branch or folder", () => {
  async function trapped(shop) {
    const trap = shop.trap();
    await shop.configure({ setup_commands: [`touch litter; ${trap.script}`] });
    trap.arm();
    return trap;
  }

  inShop("Ctrl-C", async (shop) => {
    const trap = await trapped(shop);
    const making = shop.launch("new", "fix");
    await trap.sprung();

    assertExit(await making.kill("SIGINT"), 1, "cancelled");

    shop.assertNothingLeft();
    assert.deepEqual([shop.world.grandchildren(), (await shop.json("list")).workspaces], [[], []]);
  });

  inShop("a call of spawn_agent", async (shop, stage) => {
    const trap = await trapped(shop);
    const client = await outsider(stage);
    const call = client.beginCall("spawn_agent", assignment("@say Never.", { worktree: true }));
    await trap.sprung();

    await call.cancel();

    await shop.nothingIsLeft();
  });

  inShop("the run of a parent that spawns", async (shop, stage) => {
    const trap = await trapped(shop);
    const parent = await createParent(stage);
    const sent = await parent.send(spawn("@say Never.", { worktree: true }));
    await trap.sprung();

    await parent.ok("POST", "/abort");

    await parent.ended(sent);
    await shop.nothingIsLeft();
  });
});

subject("exec --worktree", () => {
  const exec = ({ world, cwd }, ...words) =>
    world.run(["exec", "--provider", "scriptbot", "--mode", "full_access", ...words], { cwd });

  inShop("works in a new workspace, named after the task or as asked", async (shop) => {
    assertExit(await exec(shop, "--worktree", "@edit wick.txt Trim it"), 0, "workspaces diff");
    assertExit(await exec(shop, "--worktree=oil", "@say Done."), 0);

    const [first, second] = (await shop.json("list")).workspaces;
    assertHas(first, { name: "edit-wick-txt-trim-it", sessions: 1, targetBranch: "main" });
    assert.deepEqual([readText(join(first.path, "wick.txt")), second.name], ["Trim it\n", "oil"]);
    assert.equal(git(shop.cwd, "status", "--porcelain"), "");

    assertExit(await exec(shop, "--worktree=more", "--cwd", second.path, "@say Done."), 0);
    assertHas(await shop.listed("more"), { targetBranch: "oil", projectId: second.projectId });
  });

  inShop("leaves nothing if the session or the workspace cannot be made", async (shop) => {
    assertExit(await exec(shop, "--worktree", "--model", "absent", "@say Never."), 1, "absent");
    await shop.configure({ setup_commands: ["touch litter; echo broken; false"] });
    assertExit(await exec(shop, "--worktree", "@say Never."), 1, "broken");

    shop.assertNothingLeft();
  });
});

subject("a folder that was deleted by hand", () => {
  inShop("is checked out again on its branch, or forgotten by Git when it is archived", async (shop) => {
    const elsewhere = shop.world.scratch("unmounted");
    git(shop.cwd, "worktree", "add", "--detach", elsewhere);
    rmSync(elsewhere, { recursive: true });
    const path = await shop.make("fix");
    const head = commit(path, { "work.txt": "Done.\n" });
    rmSync(path, { recursive: true });

    assertMentions((await shop.ok("list")).stdout, "missing");
    assertExit(await shop.run("diff", "fix"), 1, "is gone", "workspaces setup");
    await shop.ok("setup", "fix");
    assert.equal(git(path, "rev-parse", "HEAD"), head);

    rmSync(path, { recursive: true });
    await shop.ok("archive", "fix");
    const recorded = git(shop.cwd, "worktree", "list");
    assertOmits(recorded, path);
    assertMentions(recorded, elsewhere);
    assert.equal(git(shop.cwd, "rev-parse", "fix"), head);
  });
});
