// `workspaces merge`.

import assert from "node:assert/strict";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { NEEDS_SCRIPT, onTerminal } from "../bundles/support/text.mjs";
import { commit, git } from "../sessions/support/git.mjs";
import { assertExit, assertHas, assertMentions } from "../support/assertions.mjs";
import { readLines, readText, writeFile, writeTree } from "../support/files.mjs";
import { subject } from "../support/scenario.mjs";
import { prompted } from "../workflows/support/agents.mjs";
import { inShop, stateOf } from "./support/shop.mjs";

const last = (cwd, format, name = "HEAD") => git(cwd, "log", "-1", `--format=${format}`, name);

subject("a merge", () => {
  inShop("is Git's, with the user's hooks and identity, and pushes nothing", async (shop) => {
    const remote = shop.world.scratch("remote.git");
    git(shop.cwd, "clone", "--bare", ".", remote);
    git(shop.cwd, "remote", "add", "origin", remote);
    git(shop.cwd, "push", "--set-upstream", "origin", "main");
    const pushed = git(remote, "for-each-ref");
    const path = await shop.make("fix", "--base", "origin/main");
    const parents = [commit(shop.cwd, { "ours.txt": "Ours.\n" }), commit(path, { "work.txt": "Done.\n" })];
    const log = shop.world.scratch("hooks.log");
    const hooks = ["pre-merge-commit", "commit-msg", "post-merge"];
    for (const name of hooks) shop.hook(name, `echo "${name} $PWD" >> ${log}`);
    writeTree(shop.cwd, { "README.md": "My own edit.\n", "notes.txt": "Mine.\n" });

    const merged = await shop.json("merge", "fix");

    assert.deepEqual(merged, { into: "main", commit: last(shop.cwd, "%H"), changed: true });
    assert.equal(last(shop.cwd, "%s|%an|%P"), `Merge branch 'fix'|Shop Owner|${parents.join(" ")}`);
    assert.deepEqual(
      readLines(log),
      hooks.map((name) => `${name} ${shop.cwd}`),
    );
    assert.equal(git(shop.cwd, "status", "--porcelain"), "M README.md\n?? notes.txt");
    assert.equal(git(remote, "for-each-ref"), pushed);
    assertHas(await shop.json("merge", "fix"), { commit: merged.commit, changed: false });
  });

  inShop("that is squashed is one commit, and a second has only what is new", async (shop) => {
    const before = last(shop.cwd, "%H");
    const path = await shop.make("Fix the wick");
    commit(path, { "a.txt": "A\n" });
    commit(path, { "b.txt": "B\n" });

    await shop.ok("merge", path, "--squash");

    assert.equal(last(shop.cwd, "%P|%B"), `${before}|Fix the wick\n\n* Write a.txt\n* Write b.txt`);
    assertHas(await shop.json("merge", path, "--squash"), { changed: false });

    const ours = commit(shop.cwd, { "b.txt": "Ours.\n" });
    commit(path, { "a.txt": "The same line, again.\n" });
    await shop.ok("merge", path, "--squash");
    assert.equal(git(shop.cwd, "show", "--name-only", "--format=%P|%s"), `${ours}|Write a.txt\n\na.txt`);
  });

  inShop(
    "commits what is uncommitted only when asked, and never under a working agent",
    async (shop, stage) => {
      commit(shop.cwd, { ".gitignore": ".env\n", "gone.txt": "Gone.\n", thing: "A file.\n" });
      const path = await shop.make("fix");
      for (const file of ["gone.txt", "thing"]) rmSync(join(path, file));
      writeTree(path, { "thing/inside.txt": "A folder.\n", ".env": "SECRET=1\n" });

      assertExit(await shop.run("merge", "fix"), 1, "gone.txt", "thing/inside.txt", "--commit");
      const chat = await stage.create({ cwd: path });
      const sent = await chat.hold();
      assertExit(await shop.run("merge", "fix", "--commit"), 1, chat.id, "still working");
      await chat.ok("POST", "/abort");
      await chat.ended(sent);
      assertExit(await shop.run("merge", "fix", "--commit", "-m", " "), 1, "message");
      await shop.ok("merge", "fix", "--commit", "--message=--Make it a folder");

      assert.equal(last(shop.cwd, "%s"), "--Make it a folder");
      assert.equal(git(shop.cwd, "ls-files"), ".gitignore\nREADME.md\nthing/inside.txt");
      assert.equal(git(path, "status", "--porcelain"), "");
    },
  );

  inShop(
    "offers that at a terminal",
    async (shop) => {
      writeFile(join(await shop.make("fix"), "work.txt"), "Done.\n");
      const terminal = onTerminal(shop.world, "workspaces merge fix");
      await terminal.prints(/work\.txt[\s\S]*\[y\/N\]/);
      terminal.process.stdin.write("y\n");

      assertExit(await terminal.finished(), 0);
      assert.equal(readText(join(shop.cwd, "work.txt")), "Done.\n");
    },
    NEEDS_SCRIPT,
  );

  inShop("goes into the branch that it came from, whatever is checked out", async (shop) => {
    const path = await shop.make("fix");
    git(shop.cwd, "tag", "v1");
    commit(shop.cwd, { "ours.txt": "Ours.\n" });
    git(shop.cwd, "switch", "--create", "other");
    commit(path, { "work.txt": "Done.\n" });
    const before = stateOf(shop.cwd);

    await shop.ok("merge", "fix");

    assert.deepEqual([stateOf(shop.cwd), readdirSync(dirname(path))], [before, ["fix"]]);
    assert.equal(git(shop.cwd, "ls-tree", "--name-only", "main"), "README.md\nours.txt\nwork.txt");

    commit(await shop.make("old", "--base", "v1"), { "old.txt": "Old.\n" });
    assertExit(await shop.run("merge", "old"), 1, "--into");
    for (const branch of ["absent", "main~1", "v1"]) {
      assertExit(await shop.run("merge", "old", "--into", branch), 1, "no branch");
    }
    assertExit(await shop.run("merge", "old", "--into", "old"), 1, "its own branch");
    await shop.ok("merge", "old", "--into", "other");
    assert.ok(existsSync(join(shop.cwd, "old.txt")));
  });
});

subject("a merge that cannot be made changes nothing", () => {
  inShop("a conflict names its files, and can go to the workspace's agent", async (shop, stage) => {
    const path = await shop.make("fix");
    const chat = await stage.create({ cwd: path });
    commit(shop.cwd, { "README.md": "Ours.\n", "both.txt": "Ours.\n" });
    commit(path, { "README.md": "Theirs.\n", "fine.txt": "Fine.\n" });
    writeFile(join(path, "both.txt"), "Theirs, and not committed.\n");
    const before = [shop.cwd, path].map(stateOf);

    for (const how of [[], ["--squash"]]) {
      const outcome = await shop.run("merge", "fix", "--commit", "--json", ...how);
      assertExit(outcome, 1, "README.md and both.txt", "--resolve");
      assertHas(JSON.parse(outcome.stdout), { reason: "conflict", files: ["README.md", "both.txt"] });
    }
    assertExit(await shop.run("merge", "fix", "--commit", "--resolve"), 1, chat.id);

    assert.deepEqual([shop.cwd, path].map(stateOf), before);
    assertMentions((await prompted(shop.world, "The work in this worktree"))[0], "main", "both.txt");
    await chat.sees("run_finished");
    git(path, "add", "--all");
    git(path, "commit", "-m", "Theirs");
    assert.throws(() => git(path, "merge", "main"));
    assertExit(await shop.run("merge", "fix", "--commit"), 1, "merge is under way");
    commit(path, { "README.md": "Both.\n", "both.txt": "Both.\n" });
    await shop.ok("merge", "fix");
    assert.equal(readText(join(shop.cwd, "both.txt")), "Both.\n");
  });

  inShop("uncommitted work in the target is never overwritten or committed", async (shop) => {
    git(shop.cwd, "config", "merge.autoStash", "true");
    const path = await shop.make("fix");
    commit(path, {
      "README.md": "New.\n",
      "new.txt": "New.\n",
      "local.cfg": "New.\n",
      "data/a.txt": "New.\n",
      out: "",
    });
    commit(shop.cwd, { ".gitignore": "local.cfg\ndata\nout/\n" });
    const cases = [
      ["README.md"],
      ["new.txt"],
      ["local.cfg"],
      ["data"],
      ["out/report.pdf"],
      ["staged.txt", "add"],
    ];

    for (const [file, command] of cases) {
      writeFile(join(shop.cwd, file), "Mine.\n");
      if (command) git(shop.cwd, command, file);
      const before = stateOf(shop.cwd);
      for (const how of [[], ["--squash"]]) assertExit(await shop.run("merge", "fix", ...how), 1, file);
      assert.deepEqual([stateOf(shop.cwd), readText(join(shop.cwd, file))], [before, "Mine.\n"]);
      git(shop.cwd, "reset", "--hard");
      git(shop.cwd, "clean", "-fdx");
    }
    await shop.ok("merge", "fix");
  });

  inShop("a hook that refuses is quoted, and only a file that it has edited stays changed", async (shop) => {
    commit(shop.cwd, { "gone.txt": "Gone.\n", "edited.txt": "Old.\n" });
    const path = await shop.make("fix");
    rmSync(join(path, "gone.txt"));
    commit(path, { "edited.txt": "New.\n", "new/deep/file.txt": "New.\n" });
    commit(shop.cwd, { "ours.txt": "Ours.\n" });
    writeFile(join(shop.cwd, "README.md"), "My own edit.\n");
    const before = stateOf(shop.cwd);
    shop.hook("commit-msg", "echo 'Name a ticket.'; exit 1");

    for (const how of [[], ["--squash"]]) {
      assertExit(await shop.run("merge", "fix", ...how), 1, "Name a ticket.");
      assert.deepEqual([stateOf(shop.cwd), existsSync(join(shop.cwd, "new"))], [before, false]);
    }

    shop.hook("commit-msg", "echo 'Typed meanwhile.' > edited.txt; exit 1");
    assertExit(await shop.run("merge", "fix"), 1, "has changed edited.txt");
    assert.equal(readText(join(shop.cwd, "edited.txt")), "Typed meanwhile.\n");
  });
});
