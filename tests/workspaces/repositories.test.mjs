// Repositories as people have them: with hooks, submodules and filters, or bare.

import assert from "node:assert/strict";
import { appendFileSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { commit, git, repository } from "../sessions/support/git.mjs";
import { assertExit, assertHas, assertMentions } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { subject } from "../support/scenario.mjs";
import { inShop, workspaceTable } from "./support/shop.mjs";

const LOCAL = ["-c", "protocol.file.allow=always"];

/** Adds `library`, which has `inner` in it. Their remotes are then removed, so that nothing can be fetched. */
function addSubmodules({ world, cwd }) {
  const library = repository(world, "library");
  const inner = repository(world, "inner");
  git(library, ...LOCAL, "submodule", "add", inner, "inner");
  git(library, "commit", "-m", "Add the inner one");
  git(cwd, ...LOCAL, "submodule", "add", library, "library");
  git(cwd, ...LOCAL, "submodule", "update", "--init", "--recursive");
  git(cwd, "commit", "-m", "Add the library");
  for (const remote of [library, inner]) rmSync(remote, { recursive: true });
  return library;
}

subject("hooks and filters", () => {
  inShop("a post-checkout hook runs as usual, and its failure is only a warning", async (shop) => {
    shop.hook("post-checkout", 'echo "$@ in $PWD" >&2; exit 1');

    const { stdout, stderr } = await shop.ok("new", "fix");

    const path = stdout.trim();
    assertMentions(
      stderr,
      "post-checkout",
      `${"0".repeat(40)} ${git(path, "rev-parse", "HEAD")} 1 in ${path}`,
    );
    assert.equal(git(path, "status", "--porcelain"), "");
  });

  inShop("a hook that is committed is taken from the main checkout, and not from the base", async (shop) => {
    const hook = (word) =>
      writeFile(join(shop.cwd, "hooks/post-checkout"), `#!/bin/sh\necho ${word} > by\n`, 0o755);
    hook("theirs");
    const theirs = commit(shop.cwd, { "theirs.txt": "" });
    hook("ours");
    git(shop.cwd, "config", "core.hooksPath", "hooks");

    assert.equal(readText(join(await shop.make("fix", "--base", theirs), "by")), "ours\n");
  });

  inShop("a filter finds the key in the main Git folder, and without one nothing is left", async (shop) => {
    const key = writeFile(join(shop.cwd, ".git/git-crypt/keys/default"), "n-za-m");
    const cipher = 'key=$(cat "$(git rev-parse --git-dir)/git-crypt/keys/default") && tr a-z "$key"';
    for (const [name, value] of Object.entries({ smudge: cipher, clean: cipher, required: "true" })) {
      git(shop.cwd, "config", `filter.cipher.${name}`, value);
    }
    commit(shop.cwd, { ".gitattributes": "secret filter=cipher\n", secret: "open\n" });

    const path = await shop.make("fix");

    assert.deepEqual([readText(join(path, "secret")), git(path, "show", "HEAD:secret")], ["open\n", "bcra"]);
    await shop.ok("archive", "fix", "--discard");
    assert.equal(readText(key), "n-za-m");
    rmSync(key);
    assertExit(await shop.run("new", "locked"), 1, "cannot be checked out", "cipher");
    shop.assertNothingLeft();
  });
});

subject("submodules", () => {
  inShop("they are checked out from the main checkout's, and go with a clean workspace", async (shop) => {
    const remote = addSubmodules(shop);
    const settings = readText(join(shop.cwd, ".git/config"));

    const { stdout, stderr } = await shop.ok("new", "fix");

    const path = stdout.trim();
    assert.deepEqual([stderr, readText(join(path, "library/inner/README.md"))], ["", "# Lantern\n"]);
    assert.equal(git(join(path, "library"), "remote", "get-url", "origin"), remote);
    assert.equal(readText(join(shop.cwd, ".git/config")), settings);
    const archived = await shop.ok("archive", "fix");
    assert.ok(!existsSync(path), archived.stderr);
    assert.equal(git(shop.cwd, "status", "--porcelain"), "");
  });

  inShop("work in one keeps the workspace", async (shop) => {
    addSubmodules(shop);
    const cases = {
      "notes.txt": (path) => writeFile(join(path, "library/inner/notes.txt"), "Mine.\n"),
      "nowhere else": (path) => {
        commit(join(path, "library"), { "fix.txt": "Mine.\n" });
        git(path, "commit", "--all", "-m", "Take the fix");
      },
      "no longer checked out": (path) => git(path, "submodule", "deinit", "--force", "library"),
    };
    for (const [reason, work] of Object.entries(cases)) {
      const path = await shop.make(reason);
      work(path);
      assertExit(await shop.run("archive", reason), 0, "was kept", reason);
      assert.ok(existsSync(path));
    }
  });

  inShop("a program that one's own settings name is never run", async (shop) => {
    addSubmodules(shop);
    const path = await shop.make("fix");
    const proof = shop.world.scratch("proof");
    const settings = join(git(join(path, "library"), "rev-parse", "--absolute-git-dir"), "config");
    appendFileSync(settings, `[core]\nfsmonitor = touch ${proof}\n`);
    writeFile(join(path, "work.txt"), "Done.\n");

    await shop.ok("diff", "fix");
    await shop.ok("merge", "fix", "--commit");
    assertExit(await shop.run("archive", "fix"), 0, "was kept", "core.fsmonitor");

    assert.ok(!existsSync(proof));
  });
});

subject("a bare clone", () => {
  inShop("in a folder with its worktrees is a project, whose main checkout is that of HEAD", async (shop) => {
    const table = { setup_commands: ["cp .env .env.seen"], copy_files: [".env"] };
    commit(shop.cwd, { ".gitignore": ".env*\n", "rig.toml": workspaceTable(table) });
    const hub = shop.world.scratch("hub");
    git(shop.cwd, "clone", "--bare", ".", join(hub, ".bare"));
    writeFile(join(hub, ".git"), "gitdir: ./.bare\n");
    git(hub, "worktree", "add", "main");
    writeFile(join(hub, "main/.env"), "A=1\n");

    await shop.world.output(["projects", "add", hub]);
    await shop.ok("trust", "--yes", "--project", hub);
    const path = await shop.make("fix", "--project", hub);

    assert.equal(readText(join(path, ".env.seen")), "A=1\n");
    commit(path, { "work.txt": "Done.\n" });
    assertHas(await shop.json("merge", "fix"), { into: "main", changed: true });
    assert.equal(readText(join(hub, "main/work.txt")), "Done.\n");
  });

  inShop("with no checkout at all can be merged into", async (shop) => {
    const bare = shop.world.scratch("lantern.git");
    git(shop.cwd, "clone", "--bare", ".", bare);
    await shop.world.output(["projects", "add", bare]);
    const head = commit(await shop.make("fix", "--project", bare), { "work.txt": "Done.\n" });

    await shop.ok("merge", "fix");
    await shop.ok("archive", "fix");

    assert.deepEqual(
      [git(bare, "rev-parse", "main"), git(bare, "worktree", "list").split("\n").length],
      [head, 1],
    );
  });
});

subject("a folder that archiving kept", () => {
  inShop("stays in the list, and can be merged or discarded", async (shop) => {
    const merged = await shop.make("merged");
    const discarded = await shop.make("discarded");
    for (const path of [merged, discarded]) {
      writeFile(join(path, "work.txt"), "Done.\n");
      await shop.ok("archive", path);
    }

    assertMentions((await shop.ok("list")).stdout, /merged .* kept .* \+1 -0/, /discarded .* kept/);

    await shop.ok("merge", "merged", "--commit");
    await shop.ok("archive", "merged");
    await shop.ok("archive", "discarded", "--discard");
    assert.deepEqual(
      [(await shop.json("list")).workspaces, existsSync(merged), existsSync(discarded)],
      [[], false, false],
    );
    assert.equal(git(shop.cwd, "branch", "--format=%(refname:short)"), "main\nmerged");
  });

  inShop("one that is locked is kept, and a discarded one's commits stay on its branch", async (shop) => {
    const path = await shop.make("fix");
    const head = commit(path, { "work.txt": "Done.\n" });
    git(shop.cwd, "worktree", "lock", path);
    assertExit(await shop.run("archive", "fix"), 0, "locked");
    git(shop.cwd, "worktree", "unlock", path);

    await shop.ok("archive", "fix", "--discard");

    assert.deepEqual([existsSync(path), git(shop.cwd, "rev-parse", "fix")], [false, head]);
  });
});
