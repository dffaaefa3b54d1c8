// Workflows: each comes to an end, repeats no call that had finished, and keeps to its cost limit.

import { repository } from "../../sessions/support/git.mjs";
import { prompts } from "../../sessions/support/journal.mjs";
import { assertStatus } from "../../support/assertions.mjs";
import { writeScript } from "../../workflows/support/runs.mjs";
import { demand } from "../arena.mjs";

const STEPS = [1, 2, 3];
/** Each step costs $1, so the second passes this. */
const LIMIT_USD = 1.5;

/** A step whose agent is killed gives `null`. */
const SCRIPT = String.raw`const answers = [];
for (const step of ${JSON.stringify(STEPS)}) {
  const prompt = "@tokens 1000\n@sleep 100\n@say " + args.name + " step " + step;
  answers.push(...(await parallel([{ prompt, ...bot }])));
}
return answers;`;

export class Workflows {
  #arena;
  #deletions;
  #started = 0;

  constructor(arena, deletions) {
    this.#arena = arena;
    this.#deletions = deletions;
    this.cwd = repository(arena.world, "scripted");
    arena.configure({ "prices.script-small.input": 0, "prices.script-small.output": 1000 });
  }

  /** Gives the workflow's id. A start has no id of the client's, so after a lost answer the list tells. */
  #start(name, maxCostUsd) {
    const file = writeScript(this, SCRIPT, `${name}.ts`);
    return this.#arena.insist(`workflow ${name} to start`, async (daemon) => {
      const listed = (await daemon.get("/workflows?limit=1")).workflows.find((known) => known.file === file);
      const body = { file, cwd: this.cwd, args: { name }, maxCostUsd };
      return (listed ?? assertStatus(await daemon.request("POST", "/workflows", body), 202).workflow).id;
    });
  }

  /** Each step gets a deadline of its own. */
  async #end(id) {
    for (let finished = 0; ; finished++) {
      const details = await this.#arena.insist(`workflow ${id} to get on`, async (daemon) => {
        const details = await daemon.get(`/workflows/${id}`);
        const { status, agents } = details.workflow;
        return (status !== "running" || agents.done + agents.failed > finished) && details;
      });
      if (details.workflow.status !== "running") return details;
    }
  }

  async #run(maxCostUsd) {
    const name = `job-${++this.#started}`;
    const { workflow, calls } = await this.#end(await this.#start(name, maxCostUsd));
    const about = `Workflow ${name}, ${JSON.stringify({ workflow, calls })},`;
    const steps = prompts(this.#arena.world).flatMap((text) => text.split(`${name} step `).slice(1));
    demand(`${steps}` === `${steps.toSorted()}`, `${about} went back to a finished step: ${steps}.`);

    const paid = calls.filter(({ status }) => status === "completed").length;
    if (maxCostUsd && workflow.status === "failed") {
      demand(/cost limit/.test(workflow.error) && paid <= 2, `${about} did not fail at its limit.`);
      this.#arena.count("workflows stopped at their cost limit");
    } else {
      const answers = STEPS.map((step) =>
        calls[step - 1]?.status === "completed" ? `${name} step ${step}` : null,
      );
      demand(JSON.stringify(workflow.result) === JSON.stringify(answers), `${about} has the wrong result.`);
      demand(!maxCostUsd || paid < 2, `${about} went past its cost limit.`);
      this.#arena.count("workflows completed");
    }
    const { sessions } = await this.#arena.insist("the sessions", (daemon) =>
      daemon.get("/sessions?archived=true"),
    );
    for (const { id } of sessions.filter(({ cwd }) => cwd === this.cwd)) await this.#deletions.delete(id);
  }

  get workers() {
    return [{ pause: 3000, step: () => this.#run(this.#started % 2 ? LIMIT_USD : undefined) }];
  }

  async audit() {
    const { workflows } = await this.#arena.daemon.get("/workflows?limit=1000");
    const running = workflows.filter(({ status }) => status === "running");
    demand(running.length === 0, `These still run: ${JSON.stringify(running)}`);
    demand(
      workflows.length === this.#started,
      `${this.#started} workflows began, and ${workflows.length} are listed.`,
    );
  }
}
