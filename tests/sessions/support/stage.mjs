// A world with ScriptBot installed, a Git repository to work in, a daemon and a subscriber to it.

import { addScriptbot } from "../../bundles/support/bundles.mjs";
import { assertHas, assertStatus } from "../../support/assertions.mjs";
import { writeFile } from "../../support/files.mjs";
import { eventually } from "../../support/wait.mjs";
import { Chat } from "./chat.mjs";
import { repository } from "./git.mjs";

/** A directive that makes ScriptBot call one of Mainstay's tools, keeping the result as `name`. */
export function call(tool, input = {}, name = "result") {
  return `@call ${name} = ${tool} ${JSON.stringify(input)}`;
}

export class Stage {
  #gates = 0;

  constructor(world) {
    this.world = world;
    /** The repository in which sessions are created unless a test names another folder. */
    this.cwd = repository(world);
  }

  /** Starts a daemon. `stream` then holds the events of that daemon alone. */
  async serve() {
    this.daemon = await this.world.serve();
    this.stream = await this.daemon.subscribe();
  }

  async restart(signal = "SIGKILL") {
    await this.daemon.kill(signal);
    await this.serve();
  }

  tryCreate(fields) {
    return this.daemon.request("POST", "/sessions", { cwd: this.cwd, providerId: "scriptbot", ...fields });
  }

  /** Creates a session and returns its `Chat`. */
  async create(fields) {
    return new Chat(this, assertStatus(await this.tryCreate(fields), 201).session);
  }

  /** The `Chat` of a session that something else has created. */
  chat(id) {
    return new Chat(this, { id });
  }

  /** Registers a repository and returns the project. */
  async project(path = this.cwd) {
    return (await this.daemon.post("/projects", { path })).project;
  }

  /** Creates a workspace of the project and returns it once it is ready. */
  async workspace(project, fields) {
    const response = await this.daemon.request("POST", `/projects/${project.id}/workspaces`, fields);
    return this.workspaceReaches(assertStatus(response, 202).workspace.id, "ready");
  }

  workspaceReaches(workspaceId, status) {
    return eventually(`workspace ${workspaceId} to be ${status}`, async () => {
      const workspace = (await this.daemon.get("/projects")).workspaces.find(({ id }) => id === workspaceId);
      assertHas(workspace, { status });
      return workspace;
    });
  }

  /** A file for ScriptBot's `@wait` that does not exist until `open()`. */
  gate() {
    const path = this.world.scratch("gates", String(++this.#gates));
    return { path, open: () => writeFile(path, "") };
  }
}

/** Installs ScriptBot and starts the daemon. `settings` is the text of `mainstay.toml`. */
export async function openStage(world, settings) {
  addScriptbot(world);
  if (settings !== undefined) world.write("config/mainstay.toml", settings);
  const stage = new Stage(world);
  await stage.serve();
  return stage;
}
