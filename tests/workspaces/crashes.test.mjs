// SIGKILL at every step of set-up, merge and archive.
//
// The daemon finds a `git` that counts its calls, and hangs at a chosen one. Hooks and filters stop Git in mid-command.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { commit, git } from "../sessions/support/git.mjs";
import { assertExit, assertHas } from "../support/assertions.mjs";
import { readText, writeFile, writeTree } from "../support/files.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { giveIdentity, inShop, stateOf } from "./support/shop.mjs";

const GIT = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();
/** The commands that change a repository. Between two of them, every moment is like every other. */
const CHANGING = "worktree add|worktree remove|reset|hook|update-index|commit|merge|checkout-index|branch";

/** A step is the moment before such a command, or the moment after it. */
function prepare(world) {
  giveIdentity(world);
  const patterns = CHANGING.split("|").map((command) => `*" ${command} "*`);
  const left = world.scratch("steps-left");
  const shim = `#!/bin/sh
step() {
  read -r left < ${left} || return 0
  echo $((left - 1)) > ${left}
  if [ "$left" = 0 ]; then touch ${world.scratch("reached")}; exec sleep 600; fi
}
case " $* " in ${patterns.join("|")}) ;; *) exec ${GIT} "$@" ;; esac
step; ${GIT} "$@"; code=$?; step; exit $code
`;
  writeFile(left, "");
  world.env.PATH = `${dirname(writeFile(world.scratch("shim/git"), shim, 0o755))}:${world.env.PATH}`;
}

/** Runs a command, and kills the daemon at the step with this number. Says whether there was such a step. */
async function killAt(step, { world, stage }, launch) {
  const reached = world.scratch("reached");
  rmSync(reached, { force: true });
  writeFile(world.scratch("steps-left"), `${step}\n`);
  const command = launch();
  await eventually("the step or the end", () => existsSync(reached) || !command.running);
  writeFile(world.scratch("steps-left"), "");
  if (existsSync(reached)) await stage.restart();
  assertExit(await command.finished(), existsSync(reached) ? 1 : 0);
  return existsSync(reached);
}

async function atEveryStep(least, round) {
  let step = 0;
  while (await round(step)) step++;
  assert.ok(step >= least, `There were only ${step} steps.`);
}

/** Has `script` run for each `.big` file as Git writes it. */
function addFilter(shop, script) {
  const filter = writeFile(shop.world.scratch("filter"), `#!/bin/sh\n${script}\ncat\n`, 0o755);
  git(shop.cwd, "config", "filter.slow.smudge", filter);
  commit(shop.cwd, { ".gitattributes": "*.big filter=slow\n" });
}

/** A workspace with committed and uncommitted work, whose target has moved on unless `isBehind` is false. */
async function diverge(shop, name, isBehind = true) {
  commit(shop.cwd, { [`${name}/edited`]: "Old.\n", [`${name}/gone`]: "Gone.\n" });
  const path = await shop.make(name);
  rmSync(join(path, name, "gone"));
  commit(path, { [`${name}/edited`]: "New.\n", [`${name}/m.big`]: "Big.\n" });
  writeTree(path, { [`${name}/z/new`]: "Uncommitted.\n" });
  if (isBehind) commit(shop.cwd, { [`${name}.txt`]: "Ours.\n" });
  writeFile(join(shop.cwd, "README.md"), `My own edit, beside ${name}.\n`);
}

/** Asserts that the next merge brings in all of the work, once, and that the user's edit has outlived it all. */
async function assertFinishes(shop, name, how, before) {
  await shop.ok("merge", name, "--commit", ...how);
  assertHas(stateOf(shop.cwd), { status: "M README.md", traces: [] });
  assert.equal(readText(join(shop.cwd, "README.md")), `My own edit, beside ${name}.\n`);
  assert.deepEqual(readdirSync(join(shop.cwd, name)), ["edited", "m.big", "z"]);
  assert.equal(git(shop.cwd, "diff", name, "main", "--", name), "");
  if (before) assert.equal(git(shop.cwd, "rev-parse", "main^"), before);
  git(shop.cwd, "fsck", "--no-dangling");
}

subject("a daemon that is killed", () => {
  inShop(
    "at any step of set-up leaves a failed workspace, which `setup` finishes",
    async (shop) => {
      await shop.configure({ setup_commands: ["git -c a.b=c reset --quiet", "touch ready"] });
      await atEveryStep(8, async (step) => {
        const name = `w${step}`;
        if (!(await killAt(step, shop, () => shop.launch("new", name)))) return false;
        assertHas(await shop.listed(name), { status: "failed" });
        const { path } = (await shop.json("setup", name)).workspace;
        assert.equal(git(path, "status", "--porcelain", "--branch"), `## ${name}\n?? ready`);
        await shop.ok("archive", name, "--discard");
        shop.assertNothingLeft();
        return true;
      });
    },
    { prepare },
  );

  inShop("in the middle of a checkout leaves no branch or folder", async (shop, stage) => {
    const trap = shop.trap();
    addFilter(shop, trap.script);
    commit(shop.cwd, { "m.big": "Big.\n", z: "Last.\n" });
    trap.arm();
    shop.launch("new", "fix");
    await trap.sprung();

    await stage.restart();

    await shop.nothingIsLeft();
    assert.equal(git((await shop.json("setup", "fix")).workspace.path, "status", "--porcelain"), "");
  });

  for (const how of [[], ["--squash"]]) {
    inShop(
      `at any step of a ${how.length > 0 ? "squash" : "merge"} leaves it to the next one`,
      (shop) =>
        atEveryStep(8, async (step) => {
          const name = `w${step}`;
          await diverge(shop, name);
          const before = git(shop.cwd, "rev-parse", "main");
          const wasKilled = await killAt(step, shop, () => shop.launch("merge", name, "--commit", ...how));
          await assertFinishes(shop, name, how, before);
          return wasKilled;
        }),
      { prepare },
    );
  }

  inShop(
    "at any step of a merge into a branch with no checkout leaves no checkout",
    (shop) =>
      atEveryStep(8, async (step) => {
        const name = `w${step}`;
        git(shop.cwd, "branch", `for-${name}`);
        const path = await shop.make(name, "--base", `for-${name}`);
        const head = commit(path, { "work.txt": "Done.\n" });
        const wasKilled = await killAt(step, shop, () => shop.launch("merge", name));
        await shop.ok("merge", name);
        assert.equal(git(shop.cwd, "rev-parse", `for-${name}`), head);
        assert.equal(git(shop.cwd, "worktree", "list").split("\n").length, step + 2);
        return wasKilled;
      }),
    { prepare },
  );

  inShop("inside a merge, at a hook or between two files, has the target put back", async (shop, stage) => {
    const trap = shop.trap();
    const only = (moment) =>
      `[ "$PWD $(cat ${shop.world.scratch("moment")})" != "${shop.cwd} ${moment}" ] || { ${trap.script}; }`;
    writeFile(shop.world.scratch("moment"), "");
    addFilter(shop, only("filter"));
    for (const hook of ["pre-merge-commit", "pre-commit", "post-merge"]) shop.hook(hook, only(hook));
    const cases = [
      { moment: "filter", isBehind: false },
      { moment: "filter" },
      { moment: "pre-merge-commit" },
      { moment: "pre-commit", how: ["--squash"] },
      { moment: "post-merge", how: ["--squash"] },
      { moment: "post-merge", isMade: true },
    ];
    for (const [at, { moment, isBehind, how = [], isMade }] of cases.entries()) {
      const name = `w${at}`;
      await diverge(shop, name, isBehind);
      const before = stateOf(shop.cwd);
      writeFile(shop.world.scratch("moment"), moment);
      trap.arm();
      shop.launch("merge", name, "--commit", ...how);
      await trap.sprung();

      await stage.restart();

      await eventually(`the target to be whole after ${moment}`, () => {
        const after = stateOf(shop.cwd);
        assert.deepEqual(after, { ...before, head: isMade ? after.head : before.head });
        return true;
      });
      await assertFinishes(shop, name, how);
    }
  });

  inShop(
    "at any step of archiving has it finished by the next",
    (shop, stage) =>
      atEveryStep(4, async (step) => {
        const { id, path } = (await shop.json("new", `w${step}`)).workspace;
        writeFile(join(path, "litter"), "");
        const wasKilled = await killAt(step, shop, () => shop.launch("archive", id, "--discard"));
        assert.equal((await stage.workspaceReaches(id, "archived")).error, undefined);
        shop.assertNothingLeft();
        return wasKilled;
      }),
    { prepare },
  );
});

subject("another Git that locks the index for a moment", () => {
  /** Each command that writes the index finds it locked at its first try. */
  function lockEachOnce(world) {
    giveIdentity(world);
    const tried = world.scratch("tried");
    const shim = `#!/bin/sh
case "$GIT_INDEX_FILE $* " in
  /*) exec ${GIT} "$@" ;;
  *" update-index "* | *" checkout-index "* | *" commit "* | *" reset "*) ;;
  *) exec ${GIT} "$@" ;;
esac
if rm ${tried} 2>/dev/null; then exec ${GIT} "$@"; fi
lock=$(${GIT} rev-parse --git-path index.lock)
touch "$lock"
${GIT} "$@"; code=$?
rm "$lock"
[ $code = 0 ] || touch ${tried}
exit $code
`;
    world.env.PATH = `${dirname(writeFile(world.scratch("shim/git"), shim, 0o755))}:${world.env.PATH}`;
  }

  inShop(
    "keeps no workspace from being made or committed, and no target from being put back",
    async (shop) => {
      await diverge(shop, "fix");
      const before = stateOf(shop.cwd);
      shop.hook("pre-merge-commit", "echo 'Not today.' >&2; exit 1");

      assertExit(await shop.launch("merge", "fix", "--commit").finished(), 1, "Not today.");

      assert.deepEqual(stateOf(shop.cwd), before);
      shop.hook("pre-merge-commit", "true");
      await assertFinishes(shop, "fix", ["--squash"]);
    },
    { prepare: lockEachOnce },
  );
});

subject("a Git that is killed inside a merge", () => {
  inShop("has the target put back, at the latest once its lock is removed", async (shop) => {
    const trap = shop.trap();
    addFilter(shop, trap.script);
    await diverge(shop, "fix");
    trap.arm();
    const merging = shop.launch("merge", "fix", "--commit");

    process.kill(await trap.sprung(), "SIGKILL");

    // Only the user can know that a lock in their checkout is not another Git's.
    assertExit(await merging.finished(), 1, "index.lock");
    rmSync(join(shop.cwd, ".git/index.lock"));
    await assertFinishes(shop, "fix", []);
  });
});
