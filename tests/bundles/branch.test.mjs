// The branch of a session's folder, in every kind of repository that the installed Git can make.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { commit, git, repository } from "../sessions/support/git.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { addBundle } from "./support/bundles.mjs";
import { envelope, post, session } from "./support/sessions.mjs";

const [MAJOR, MINOR] = git("/", "--version").match(/\d+/g).map(Number);
const NEEDS_REFTABLE = { skip: MAJOR === 2 && MINOR < 45 && "Git has reftable from 2.45" };

/** Starts a daemon, and returns a function that gives the branch of a session in a folder. */
async function branchReader(world) {
  addBundle(world);
  const daemon = await world.serve();
  return async (cwd) => {
    await post(daemon, envelope("session_start", { cwd }));
    return (await session(daemon)).branch;
  };
}

subject("the branch", () => {
  for (const [name, flags, options] of [
    ["an ordinary repository", []],
    ["one with SHA-256", ["--object-format=sha256"]],
    ["one with reftable", ["--ref-format=reftable"], NEEDS_REFTABLE],
    ["one with both", ["--ref-format=reftable", "--object-format=sha256"], NEEDS_REFTABLE],
  ]) {
    scenario(
      `it follows ${name} from before its first commit through a rebase`,
      async (world) => {
        const branchOf = await branchReader(world);
        const top = world.scratch("shop");
        git(world.scratch(), "init", "--initial-branch=trunk", ...flags, top);
        assert.equal(await branchOf(top), "trunk");

        const first = commit(top, { "src/a": "1" });
        for (let count = 0; count < 150; count++) git(top, "branch", `a-long-name-for-many-blocks-${count}`);
        git(top, "switch", "--create", "fix/été");
        commit(top, { "src/a": "2" });
        assert.equal(await branchOf(join(top, "src")), "fix/été");

        git(top, "worktree", "add", world.scratch("side"), "trunk");
        commit(world.scratch("side"), { "src/a": "3" });
        assert.equal(await branchOf(world.scratch("side/src")), "trunk");

        for (const backend of ["--merge", "--apply"]) {
          assert.throws(() => git(top, "rebase", backend, "trunk"), /conflict/);
          assert.equal(await branchOf(top), "fix/été");
          git(top, "rebase", "--abort");
        }

        git(top, "switch", "--detach", first);
        git(top, "pack-refs", "--all");
        assert.equal(await branchOf(top), first.slice(0, 7));
        assert.throws(() => git(top, "rebase", "--root", "--exec=false"));
        assert.equal(await branchOf(top), git(top, "rev-parse", "HEAD").slice(0, 7));
      },
      options,
    );
  }

  scenario("a submodule, a bare repository and its worktree each have their own", async (world) => {
    const branchOf = await branchReader(world);
    const [top, library] = [repository(world), repository(world, "library")];
    git(library, "switch", "--create", "stable");
    git(top, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor");
    git(top, "clone", "--bare", library, "mirror.git");
    git(join(top, "mirror.git"), "worktree", "add", "-b", "next", "../next");

    assert.equal(await branchOf(join(top, "vendor")), "stable");
    assert.equal(await branchOf(join(top, "mirror.git/refs")), "stable");
    assert.equal(await branchOf(join(top, "next")), "next");
  });

  scenario("a symlink, an empty .git and a bisection do not hide it", async (world) => {
    const branchOf = await branchReader(world);
    const top = repository(world);
    for (const text of ["1", "2", "3"]) commit(top, { "src/a": text });
    mkdirSync(join(top, "src/.git"));
    assert.equal(await branchOf(writeFile(world.scratch("link"), { link: join(top, "src") })), "main");

    git(top, "bisect", "start", "HEAD", "HEAD~3");
    assert.equal(await branchOf(top), "main");
    git(top, "bisect", "reset");

    git(top, "-c", "core.preferSymlinkRefs=true", "switch", "--create", "linked");
    assert.equal(await branchOf(top), "linked");
  });

  scenario("a folder that is gone has none, and nor has a damaged repository", async (world) => {
    const branchOf = await branchReader(world);
    const top = repository(world);
    assert.equal(await branchOf(join(top, "removed-worktree")), undefined);
    writeFile(join(top, ".git/HEAD"), "something else\n");
    assert.equal(await branchOf(top), undefined);
  });

  scenario(
    "a table that is cut short anywhere gives the branch or none",
    async (world) => {
      const branchOf = await branchReader(world);
      git(world.scratch(), "init", "--initial-branch=trunk", "--ref-format=reftable", "shop");
      const tables = world.scratch("shop/.git/reftable");
      const table = readdirSync(tables).find((name) => name.endsWith(".ref"));
      const found = new Set();
      for (let length = 70; length >= 0; length--) {
        truncateSync(join(tables, table), length);
        found.add(await branchOf(world.scratch("shop")));
      }
      assert.deepEqual([...found], ["trunk", undefined]);
    },
    NEEDS_REFTABLE,
  );
});
