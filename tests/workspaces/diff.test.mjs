// `workspaces diff` and `workspaces list`.

import assert from "node:assert/strict";
import { appendFileSync, renameSync, rmSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { commit, git } from "../sessions/support/git.mjs";
import { assertExit, assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { readText, writeFile, writeTree } from "../support/files.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { createParent, spawn } from "../workflows/support/agents.mjs";
import { inShop, stateOf, writeHugeChange } from "./support/shop.mjs";

const numbered = (count, word) => Array.from({ length: count }, (_, at) => `${word} ${at}\n`).join("");

subject("a workspace's diff", () => {
  inShop("has committed, staged, unstaged and untracked changes, and makes none", async (shop) => {
    const files = {
      ".gitignore": "*.log\n",
      "gone.txt": "Gone.\n",
      "old.txt": numbered(20, "line"),
      same: "Same\n",
    };
    const base = commit(shop.cwd, files);
    for (const setting of [
      "diff.noprefix=true",
      "diff.external=false",
      "color.ui=always",
      "diff.renames=copies",
    ]) {
      git(shop.cwd, "config", ...setting.split("="));
    }
    const path = await shop.make("fix");
    commit(shop.cwd, { "later.txt": "Not the workspace's.\n" });
    commit(path, { "committed.txt": "One.\n" });
    writeTree(path, { "staged.txt": "Two.\n", "README.md": "# Beacon\n", "debug.log": "Ignored.\n" });
    git(path, "add", "staged.txt");
    writeTree(path, { "new/:é *\t.txt": "Three.\r\n", empty: "" });
    rmSync(join(path, "gone.txt"));
    renameSync(join(path, "old.txt"), join(path, "moved.txt"));
    symlinkSync("README.md", join(path, "link"));
    utimesSync(join(path, "same"), 1, 1);
    const before = [stateOf(shop.cwd).head, git(path, "ls-files", "--stage"), git(path, "count-objects")];

    const diff = await shop.json("diff", "fix");

    const added = (path, lines = 1) => ({ path, status: "added", added: lines, removed: 0 });
    assert.deepEqual(diff.files, [
      { path: "README.md", status: "modified", added: 1, removed: 1 },
      added("committed.txt"),
      added("empty", 0),
      { path: "gone.txt", status: "deleted", added: 0, removed: 1 },
      added("link"),
      { path: "moved.txt", from: "old.txt", status: "renamed", added: 0, removed: 0 },
      added("new/:é *\t.txt"),
      added("staged.txt"),
    ]);
    assertHas(diff, { base, patchIsCut: false, totals: { commits: 1, files: 8, added: 5, removed: 2 } });
    assert.deepEqual(
      [git(shop.cwd, "rev-parse", "HEAD"), git(path, "ls-files", "--stage"), git(path, "count-objects")],
      before,
    );
    assert.deepEqual((await shop.json("diff", "fix", "new")).files, [added("new/:é *\t.txt")]);
    assertMentions((await shop.ok("diff", "fix", "--stat")).stdout, "old.txt → moved.txt", "8 changed");

    git(shop.cwd, "apply", writeFile(shop.world.scratch("patch"), (await shop.ok("diff", "fix")).stdout));
    assert.equal(readText(join(shop.cwd, "new/:é *\t.txt")), "Three.\r\n");
  });

  inShop("leaves out what it has taken from its branch, and what it has merged", async (shop) => {
    const path = await shop.make("fix");
    const paths = async () => (await shop.json("diff", "fix")).files.map((file) => file.path);
    commit(path, { "first.txt": "One.\n" });
    commit(shop.cwd, { "theirs.txt": "Theirs.\n" });
    git(path, "merge", "main");
    assert.deepEqual(await paths(), ["first.txt"]);

    await shop.ok("merge", "fix", "--squash");
    commit(path, { "second.txt": "Two.\n" });

    assert.deepEqual(await paths(), ["second.txt"]);
    git(shop.cwd, "reset", "--hard", "HEAD~");
    assert.deepEqual(await paths(), ["first.txt", "second.txt"]);
  });

  inShop("of 5,000 files, a binary file and one of 50 MB is small", async (shop) => {
    const path = await shop.make("huge");
    writeHugeChange(path);

    const { files, patch, totals, patchIsCut } = await shop.json("diff", "huge");

    assert.deepEqual(files.slice(0, 2), [
      { path: "dump.sql", status: "added", added: null, removed: null, omitted: "too_large" },
      { path: "image.png", status: "added", added: null, removed: null, omitted: "binary" },
    ]);
    assert.deepEqual([files.length, totals.added, patchIsCut, patch.length < 1e6], [5002, 5000, false, true]);
    assertMentions(patch, "+File 4999");
    assertExit(await shop.run("diff", "huge", "dump.sql"), 0, "dump.sql", "not shown");
  });

  inShop("omits a file that was too large before, and cuts a long patch between files", async (shop) => {
    commit(shop.cwd, { "shrunk.txt": numbered(300_000, "line"), "zgrown.txt": "Small.\n" });
    const path = await shop.make("long");
    writeFile(join(path, "shrunk.txt"), "Small.\n");
    appendFileSync(join(path, "zgrown.txt"), numbered(300_000, "line"));
    for (const name of "abcdef") writeFile(join(path, `${name}.txt`), `${name.repeat(999)}\n`.repeat(1900));

    const { files, patch, patchIsCut } = await shop.json("diff", "long");

    assert.deepEqual(
      files.slice(-2).map(({ status, omitted }) => `${status} ${omitted}`),
      ["modified too_large", "modified too_large"],
    );
    assert.deepEqual([patchIsCut, files.length, patch.match(/^\+d+$/gm).length], [true, 8, 1900]);
    assertOmits(patch, "e.txt");
  });
});

subject("the list of workspaces", () => {
  const settings = "[prices.script-small]\ninput = 0\noutput = 1000\n";
  inShop(
    "has each one's sessions, cost, commits ahead and lines",
    async (shop, stage) => {
      await shop.make("idle");
      const path = await shop.make("busy");
      commit(path, { "README.md": "One.\nTwo.\n" });
      const parent = await createParent(stage, { cwd: path, modelId: "script-small" });
      await parent.turn(spawn("@edit new.txt Three.", { background: false }));

      const busy = await eventually("the cost to be known", async () => {
        const listed = await shop.listed("busy");
        return listed.costUsd > 0 && listed.costUsd === (await parent.current()).costUsd && listed;
      });

      assertHas(busy, { sessions: 2, working: 0, changes: { commits: 1, files: 2, added: 3, removed: 1 } });
      assert.equal((await shop.listed("idle")).costUsd, undefined);
      assertMentions((await shop.ok("list")).stdout, /busy +2 +~?\$\S+ +1 +\+3 -1/, /idle +0 +- +0 +\+0 -0/);
    },
    { settings },
  );
});
