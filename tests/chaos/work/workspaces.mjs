// Workspaces, from set-up to archive: the work reaches its branch whole, and no worktree or half merge is left.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { commit, git, repository } from "../../sessions/support/git.mjs";
import { assertHas, assertStatus } from "../../support/assertions.mjs";
import { readText, writeFile } from "../../support/files.mjs";
import { giveIdentity, stateOf, workspaceTable } from "../../workspaces/support/shop.mjs";
import { demand } from "../arena.mjs";

const PROJECT = "/projects/shop";

export class Workspaces {
  #arena;
  #cwd;
  #merged = [];

  constructor(arena) {
    const { world } = arena;
    this.#arena = arena;
    this.#cwd = repository(world, "shop");
    commit(this.#cwd, { ".gitignore": "ready\n" });
    giveIdentity(world);
    const setUp = workspaceTable({ setup_commands: ["sleep 0.2; touch ready"] });
    world.write("config/happy.toml", `${readText(world.path("config/happy.toml"))}\n${setUp}`);
  }

  open() {
    return this.#arena.daemon.post("/projects", { projectId: "shop", path: this.#cwd });
  }

  async #find(daemon, id) {
    return (await daemon.get("/projects")).workspaces.find((workspace) => workspace.id === id);
  }

  /** A set-up that its daemon's end has cut short fails, and can be tried again. */
  #make(id) {
    return this.#arena.insist(`workspace ${id} to be ready`, async (daemon) => {
      const workspace = await this.#find(daemon, id);
      if (!workspace) {
        assertStatus(await daemon.request("POST", `${PROJECT}/workspaces`, { id, name: id }), 202);
      } else if (workspace.status === "failed") {
        assertStatus(await daemon.request("POST", `${PROJECT}/workspaces/${id}/setup`), 202);
        this.#arena.count("set-ups tried again");
      }
      return workspace?.status === "ready" && workspace;
    });
  }

  #archive(id) {
    return this.#arena.insist(`workspace ${id} to be archived`, async (daemon) => {
      const { status, error } = await this.#find(daemon, id);
      if (status === "ready") {
        const response = await daemon.request("POST", `${PROJECT}/workspaces/${id}/archive`, {
          discard: true,
        });
        assertStatus(response, 202);
      }
      demand(!error, `Archiving ${id} failed: ${error}`);
      return status === "archived";
    });
  }

  async #bringBack(random) {
    const id = `task${this.#merged.length + 1}`;
    const route = `${PROJECT}/workspaces/${id}`;
    const { path } = await this.#make(id);
    demand(existsSync(join(path, "ready")), `Workspace ${id} is ready, and its set-up has not run.`);
    commit(path, { [`${id}/committed`]: `${id}\n` });
    writeFile(join(path, id, "uncommitted"), `${id}\n`);
    if (random.below(2) === 0) commit(this.#cwd, { "README.md": `Meanwhile, beside ${id}.\n` });

    const { files } = await this.#arena.insist(`the diff of ${id}`, (daemon) => daemon.get(`${route}/diff`));
    assert.deepEqual(
      files.map(({ path, status }) => `${status} ${path}`),
      [`added ${id}/committed`, `added ${id}/uncommitted`],
    );
    const how = { commit: true, squash: random.below(2) === 0 };
    const merged = await this.#arena.insist(`${id} to be merged`, (daemon) =>
      daemon.post(`${route}/merge`, how),
    );
    this.#merged.push(id);
    assertHas(stateOf(this.#cwd), { head: merged.commit, status: "", traces: [] });

    await this.#archive(id);
    demand(!existsSync(path), `Workspace ${id} is archived, and its folder is still there.`);
    this.#arena.count("workspaces merged");
  }

  get workers() {
    return [{ pause: 2000, step: (random) => this.#bringBack(random) }];
  }

  audit() {
    const expected = this.#merged.flatMap((id) => [`${id}/committed`, `${id}/uncommitted`]);
    assert.deepEqual(git(this.#cwd, "ls-files", "task*").split("\n").filter(Boolean), expected.sort());
    assert.equal(git(this.#cwd, "worktree", "list").split("\n").length, 1);
    git(this.#cwd, "fsck", "--no-dangling");
  }
}
