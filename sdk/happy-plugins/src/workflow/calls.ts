// `agent`, `parallel`, `pipeline`, `diff`, `merge` and `phase`, and the calls that wait for the daemon's answer.

import { isRecord } from "../wire/shape.js";
import { type Answer, clip, log, send, type Work } from "./channel.js";
import { strictJson } from "./json.js";
import type {
  WorkflowAgentOptions,
  WorkflowCall,
  WorkflowContext,
  WorkflowMergeOptions,
  WorkflowStage,
} from "./types.js";

const MAX_AGENTS = 1000;
const MAX_BATCH = 4096;
const MAX_NAME_CHARACTERS = 200;

const REQUIRED = ["provider", "model", "effort"];
const OPTIONAL = new Map([
  ["label", ["string"]],
  ["schema", ["object"]],
  ["readOnly", ["boolean"]],
  ["worktree", ["string", "boolean"]],
  ["workspace", ["string"]],
]);
const MERGE_OPTIONS = new Map([
  ["squash", ["boolean"]],
  ["message", ["string"]],
]);

/** A call that failed. The daemon has logged why. */
class AgentError extends Error {
  override name = "AgentError";
}

export interface Failures {
  describe(error: unknown): string;
  /** Ends the workflow, whatever the script catches. */
  fail(error: unknown): void;
}

export class Calls {
  readonly #failures: Failures;
  readonly #waiting = new Map<number, (answer: Answer) => void>();
  #callCount = 0;
  #phase: string | undefined;

  constructor(failures: Failures) {
    this.#failures = failures;
  }

  get waiting(): boolean {
    return this.#waiting.size > 0;
  }

  answer(answer: Answer): void {
    this.#waiting.get(answer.id)?.(answer);
    this.#waiting.delete(answer.id);
  }

  context(args: WorkflowContext["args"]): WorkflowContext {
    return {
      args,
      log,
      agent: (prompt, options) => this.#call(checkedCall(prompt, options, "agent")),
      parallel: (calls) => this.#parallel(calls),
      pipeline: (items, stages) => this.#pipeline(items, stages),
      diff: (name) => this.#call({ type: "chore", action: "diff", workspace: checkedName(name, "diff") }),
      merge: (name, options = {}) => this.#call(checkedMerge(name, options)),
      phase: (title) => {
        if (!isText(title)) throw new TypeError("phase needs a title.");
        this.#phase = clip(title, MAX_NAME_CHARACTERS);
        send({ type: "phase", title: this.#phase });
      },
    };
  }

  #call<Result>(work: Work): Promise<Result> {
    if (this.#callCount === MAX_AGENTS) this.#exceed("A workflow may run at most 1,000 agents.");
    send({ ...work, id: this.#callCount + 1, phase: this.#phase });
    const id = ++this.#callCount;
    // Made now, while the script's line is on the stack.
    const failure = new AgentError();
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, ({ value, error }) => {
        if (typeof error === "string") reject(Object.assign(failure, { message: error }));
        else resolve(value as Result);
      });
    });
  }

  #parallel<Result>(calls: readonly WorkflowCall[]): Promise<(Result | null)[]> {
    const checked = this.#batch(calls, "parallel").map((call, index) => {
      if (!isRecord(call))
        throw new TypeError(`parallel item ${index} must be {prompt, provider, model, effort}.`);
      const { prompt, ...options } = call;
      return checkedCall(prompt, options, `parallel item ${index}`);
    });
    return Promise.all(checked.map((call) => this.#call<Result>(call).catch(() => null)));
  }

  #pipeline<Item, Result>(items: readonly Item[], stages: readonly WorkflowStage<Item>[]) {
    const batch = this.#batch(items, "pipeline");
    if (!Array.isArray(stages)) throw new TypeError("pipeline needs an array of stages.");
    const steps = Array.from(stages, (stage, index) => this.#step<Item>(stage, `pipeline stage ${index}`));
    const move = async (item: Item, index: number) => {
      let value: unknown = item;
      for (const [stage, step] of steps.entries()) {
        try {
          value = await step(value, item, index);
        } catch (error) {
          if (error instanceof AgentError) return null;
          log(`Pipeline item ${index} failed in stage ${stage}: ${this.#failures.describe(error)}`);
          return null;
        }
      }
      return value as Result;
    };
    return Promise.all(batch.map(move));
  }

  #step<Item>(stage: WorkflowStage<Item>, where: string) {
    if (typeof stage === "function") return stage;
    if (!isRecord(stage))
      throw new TypeError(`${where} must be a function or {prompt, provider, model, effort}.`);
    const { prompt, ...options } = stage;
    if (typeof prompt === "function") checkOptions(options, where);
    else checkedCall(prompt, options, where);
    return (previous: unknown, item: Item, index: number) => {
      const text = typeof prompt === "function" ? prompt(previous, item, index) : prompt;
      return this.#call(checkedCall(text, options, where));
    };
  }

  #batch<Item>(items: readonly Item[], where: string): Item[] {
    if (!Array.isArray(items)) throw new TypeError(`${where} needs an array.`);
    if (items.length > MAX_BATCH)
      this.#exceed(`${where} takes at most 4,096 items, and got ${items.length}.`);
    return Array.from(items);
  }

  #exceed(limit: string): never {
    const error = new RangeError(limit);
    this.#failures.fail(error);
    throw error;
  }
}

const isText = (value: unknown): value is string => typeof value === "string" && value.trim() !== "";

function checkedCall(prompt: unknown, options: WorkflowAgentOptions, where: string): Work {
  if (!isText(prompt)) throw new TypeError(`${where} needs a prompt.`);
  checkOptions(options, where);
  const { provider, model, effort, label, schema, readOnly, worktree, workspace } = options;
  return {
    type: "call",
    prompt,
    provider,
    model,
    effort,
    label: label ? clip(label, MAX_NAME_CHARACTERS) : undefined,
    schema,
    readOnly: readOnly || undefined,
    worktree: worktree || undefined,
    workspace,
  };
}

function checkedName(name: unknown, where: string): string {
  if (!isText(name)) throw new TypeError(`${where} needs the name of a workspace.`);
  return name;
}

function checkedMerge(name: unknown, options: WorkflowMergeOptions): Work {
  if (!isRecord(options as unknown)) throw new TypeError("merge takes its options as {squash, message}.");
  checkTypes(options, [], MERGE_OPTIONS, "merge");
  const { squash = false, message } = options;
  return { type: "chore", action: "merge", workspace: checkedName(name, "merge"), squash, message };
}

function checkOptions(options: WorkflowAgentOptions, where: string): void {
  const given = new Map(Object.entries(isRecord(options) ? options : {}));
  const missing = REQUIRED.filter((name) => !isText(given.get(name)));
  if (missing.length > 0) throw new TypeError(`${where} needs ${missing.join(", ")}: nothing is inherited.`);
  checkTypes(options, REQUIRED, OPTIONAL, where);
  strictJson(options.schema, "schema");
  const { worktree, workspace } = options;
  // An empty name must not leave the agent in the workflow's own folder.
  for (const name of [worktree, workspace]) if (typeof name === "string") checkedName(name, where);
  if (worktree && workspace) throw new TypeError(`${where} takes worktree or workspace, and not both.`);
}

function checkTypes(
  options: object,
  required: string[],
  optional: Map<string, string[]>,
  where: string,
): void {
  for (const [name, value] of Object.entries(options)) {
    if (required.includes(name)) continue;
    const types = optional.get(name);
    if (!types) {
      const known = [...required, ...optional.keys()].join(", ");
      throw new TypeError(`${where} has the unknown option "${name}". The options are ${known}.`);
    }
    const fits = (type: string) => (type === "object" ? isRecord(value) : typeof value === type);
    if (value !== undefined && !types.some(fits)) {
      throw new TypeError(`${where}: ${name} must be of type ${types.join(" or ")}.`);
    }
  }
}
