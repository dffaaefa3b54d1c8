// A bundle whose agent notes how it was started and what it was told.

import { join } from "node:path";
import { readJsonLines, readLines, readText, replaceFile } from "../../support/files.mjs";
import { eventually } from "../../support/wait.mjs";
import { addBundle, fixture } from "./bundles.mjs";
import { sessionBecomes } from "./sessions.mjs";

const LAUNCH = {
  bin: "./mybot",
  args: ["--first", "two words"],
  "model-flag": "--model",
  "effort-flag": "--effort",
  "system-prompt-file-flag": "--system",
  resume: ["./mybot", "--resume={session_id}"],
  "compact-command": "/squeeze",
  "permission-args": { auto: ["--auto"], yolo: ["--yolo", "--really"], plan: ["--plan"] },
};

export class Launchable {
  #world;

  /** `launch` replaces keys of the `[launch]` table, and `manifest` top-level ones. */
  constructor(world, { launch, manifest } = {}) {
    this.#world = world;
    this.bundle = addBundle(world, {
      manifest: { launch: { ...LAUNCH, ...launch }, ...manifest },
      files: { mybot: readText(fixture("launched-agent.sh")) },
    });
  }

  #note(name) {
    return join(this.#world.env.HOME, name);
  }

  /** Every start so far, as `{pid, cwd, terminal, program, args}`. */
  runs() {
    return readJsonLines(this.#note("runs.txt")).map((run) => {
      const [program, ...args] = readText(this.#note(`arguments-${run.pid}`)).split("\0");
      return { ...run, program, args: args.slice(0, -1) };
    });
  }

  /** Waits for its `number`th start, counted from 1. */
  run(number) {
    return eventually(`start ${number} of the agent`, () => this.runs()[number - 1]);
  }

  typed() {
    return readLines(this.#note("typed.txt"));
  }

  hears(line) {
    return eventually(`the agent to read "${line}"`, () => this.typed().includes(line));
  }

  /** Shell commands that the agent runs before it reports its session. */
  misbehave(commands) {
    replaceFile(this.#note("mischief.sh"), commands);
  }

  /** Launches it detached, and returns the run once its session is listed. */
  async detach(daemon, args = [], options = {}) {
    const earlier = this.runs().length;
    const { id } = await this.#world.json(["agents", "run", "mybot", "--detach", ...args], options);
    const run = await this.run(earlier + 1);
    const sessionId = `run-${run.pid}`;
    await sessionBecomes(daemon, sessionId, { launchId: id });
    return { ...run, id, sessionId, childId: `session/${id}` };
  }
}
