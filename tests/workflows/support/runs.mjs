// Writing workflow scripts, and following their runs.

import assert from "node:assert/strict";
import { join } from "node:path";
import { assertStatus } from "../../support/assertions.mjs";
import { writeFile } from "../../support/files.mjs";
import { eventually } from "../../support/wait.mjs";
import { BOT } from "./agents.mjs";

/**
 * Writes a workflow into the stage's repository. `body` starts on line 2, and has the context's members and
 * `bot`, ScriptBot's options, in scope.
 */
export function writeScript(stage, body, name = "job.ts") {
  const opening = "export default async ({ args, agent, parallel, pipeline, diff, merge, phase, log }) => {";
  return writeFile(join(stage.cwd, name), `${opening}\n${body}\n};\nconst bot = ${JSON.stringify(BOT)};\n`);
}

export class Run {
  #stage;

  constructor(stage, id) {
    this.#stage = stage;
    this.id = id;
    this.childId = `workflow/${id}`;
  }

  /** `{workflow, calls, log}`. */
  details() {
    return this.#stage.daemon.get(`/workflows/${this.id}`);
  }

  /** Waits for details that pass `test`, and returns them. */
  until(what, test) {
    return eventually(`${what} in run ${this.id}`, async () => {
      const details = await this.details();
      return test(details) && details;
    });
  }

  ended() {
    return this.until("the end", ({ workflow }) => workflow.status !== "running");
  }

  /** The result of a run that must complete. */
  async result() {
    const { workflow, log } = await this.ended();
    assert.equal(workflow.status, "completed", JSON.stringify({ workflow, log }));
    return workflow.result;
  }

  /** The error of a run that must fail. */
  async error() {
    const { workflow } = await this.ended();
    assert.equal(workflow.status, "failed", JSON.stringify(workflow));
    return workflow.error;
  }

  async logLines() {
    return (await this.details()).log.map(({ text }) => text);
  }
}

export function tryStart(stage, file, fields) {
  return stage.daemon.request("POST", "/workflows", { file, cwd: stage.cwd, ...fields });
}

export async function startFile(stage, file, fields) {
  return new Run(stage, assertStatus(await tryStart(stage, file, fields), 202).workflow.id);
}

/** Writes a script with this body and starts it. */
export function start(stage, body, fields) {
  return startFile(stage, writeScript(stage, body), fields);
}

export async function resultOf(stage, body, fields) {
  return (await start(stage, body, fields)).result();
}

export async function errorOf(stage, body, fields) {
  return (await start(stage, body, fields)).error();
}

/** Waits until the supervisor has no workflow, and no process of a script or an agent is left. */
export function nothingRuns({ daemon, world }) {
  return eventually("every script and agent to end", async () => {
    const isBusy = ({ id, pid }) => id.startsWith("workflow/") || (id.startsWith("session/") && pid);
    assert.deepEqual((await daemon.children()).filter(isBusy), []);
    assert.deepEqual(
      world.processes().filter(({ pid }) => pid !== daemon.pid),
      [],
    );
    return true;
  });
}
