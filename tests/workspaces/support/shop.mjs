// A repository with a daemon beside it, and the `workspaces` commands as someone in that repository runs them.

import assert from "node:assert/strict";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { git } from "../../sessions/support/git.mjs";
import { staged } from "../../sessions/support/rules.mjs";
import { assertExit } from "../../support/assertions.mjs";
import { readText, writeFile } from "../../support/files.mjs";
import { eventually } from "../../support/wait.mjs";

export function giveIdentity(world) {
  writeFile(join(world.env.HOME, ".gitconfig"), "[user]\nname = Shop Owner\nemail = owner@example.invalid\n");
}

export class Shop {
  constructor(stage) {
    this.stage = stage;
    this.world = stage.world;
    this.cwd = stage.cwd;
  }

  launch(...words) {
    return this.world.launch(["workspaces", ...words], { cwd: this.cwd });
  }

  run(...words) {
    return this.launch(...words).finished();
  }

  /** Runs a command that must succeed. */
  async ok(...words) {
    const outcome = await this.run(...words);
    assertExit(outcome, 0);
    return outcome;
  }

  async json(...words) {
    return JSON.parse((await this.ok(...words, "--json")).stdout);
  }

  /** Makes a workspace, and returns its path. */
  async make(...words) {
    return (await this.ok("new", ...words)).stdout.trim();
  }

  async listed(name) {
    return (await this.json("list")).workspaces.find((workspace) => workspace.name === name);
  }

  /** Gives the user's own file a `[workspace]` table. */
  async configure(table) {
    this.world.write("config/happy.toml", workspaceTable(table));
    await this.stage.daemon.reload();
  }

  hook(name, script) {
    return writeFile(join(this.cwd, ".git/hooks", name), `#!/bin/sh\n${script}\n`, 0o755);
  }

  /** `script` hangs the first time that it is run after `arm()`, and does nothing at any other time. */
  trap() {
    const armed = this.world.scratch("trap-armed");
    const sprung = this.world.scratch("trap-sprung");
    return {
      script: `if rm ${armed} 2>/dev/null; then echo $PPID > ${sprung}; sleep 600; fi`,
      arm() {
        rmSync(sprung, { force: true });
        writeFile(armed, "");
      },
      /** Resolves to the pid of the program that ran the script. */
      sprung: () => eventually("the trap to be sprung", () => Number(readText(sprung))),
    };
  }

  /** Asserts that the repository has no branch but `main`, and that no worktree is on record or on disk. */
  assertNothingLeft() {
    assert.equal(git(this.cwd, "branch", "--format=%(refname:short)"), "main");
    assert.equal(git(this.cwd, "worktree", "list").split("\n").length, 1);
    const folder = this.world.path("workspaces/lantern");
    assert.deepEqual(existsSync(folder) ? readdirSync(folder) : [], []);
  }

  nothingIsLeft() {
    return eventually("nothing to be left", () => this.assertNothingLeft() ?? true);
  }
}

export function workspaceTable(table) {
  const lines = Object.entries(table).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`);
  return `[workspace]\n${lines.join("")}`;
}

/** All that a failed merge must leave as it was. */
export function stateOf(checkout) {
  const own = git(checkout, "rev-parse", "--absolute-git-dir");
  return {
    head: git(checkout, "rev-parse", "HEAD"),
    status: git(checkout, "status", "--porcelain", "--untracked-files=all", "--ignored"),
    diff: git(checkout, "diff", "HEAD"),
    traces: readdirSync(own).filter((name) => /^(MERGE_|SQUASH_)|\.lock$/.test(name)),
  };
}

export function inShop(name, body, options) {
  staged(name, (stage) => body(new Shop(stage), stage), { prepare: giveIdentity, ...options });
}

/** Adds 5,000 small files, a binary one, and one of 50 MB. */
export function writeHugeChange(path) {
  for (let number = 0; number < 5000; number++) {
    writeFile(join(path, `many/${String(number).padStart(4, "0")}.txt`), `File ${number}\n`);
  }
  writeFile(join(path, "image.png"), Buffer.from([0x89, 0, 1, 2]));
  writeFile(join(path, "dump.sql"), Buffer.alloc(50_000_000, "INSERT INTO lanterns;\n"));
}
