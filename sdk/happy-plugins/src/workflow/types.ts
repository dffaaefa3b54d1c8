// What a workflow script sees.

export interface WorkflowAgentOptions {
  provider: string;
  /** One that the provider offers, or `default` if it offers none. The same goes for `effort`. */
  model: string;
  effort: string;
  /** Names the call in progress and in `workflows show`. */
  label?: string;
  /** A JSON Schema. The call then gives the validated value in place of text. */
  schema?: object;
  readOnly?: boolean;
  /** Work in a new workspace of this name, made from the workflow's `HEAD`. With `true`, the label is its name. */
  worktree?: string | boolean;
  /** Work in the worktree that an earlier call has made under this name, or in another workspace of the project. */
  workspace?: string;
}

/** All that a workspace has changed since its base, committed or not. */
export interface WorkflowDiff {
  base: string;
  totals: { commits: number; files: number; added: number; removed: number };
  files: {
    path: string;
    status: "added" | "modified" | "deleted" | "renamed";
    from?: string;
    added: number | null;
    removed: number | null;
    omitted?: "binary" | "too_large";
  }[];
  patch: string;
  /** The patch ends at 512 KiB, before the changes do. */
  patchIsCut: boolean;
}

export interface WorkflowMergeOptions {
  squash?: boolean;
  /** For the commit of what is uncommitted, and for a squash. */
  message?: string;
}

export interface WorkflowMerge {
  into: string;
  commit: string;
  /** False if the branch had all of the work already. */
  changed: boolean;
}

export type WorkflowCall = WorkflowAgentOptions & { prompt: string };

// biome-ignore lint/suspicious/noExplicitAny: each stage states for itself what the one before it gives
type Step<Item, Result> = (previous: any, item: Item, index: number) => Result;

/** A function, or one agent call for each item. The first stage gets the item as `previous`. */
export type WorkflowStage<Item> =
  Step<Item, unknown> | (WorkflowAgentOptions & { prompt: string | Step<Item, string> });

export interface WorkflowContext<Args = Record<string, unknown>> {
  args: Args;
  /** Runs one agent in a session of its own. Rejects if the call fails. */
  agent<Result = string>(prompt: string, options: WorkflowAgentOptions): Promise<Result>;
  /** Results in input order, with `null` for a call that failed. */
  parallel<Result = string>(calls: readonly WorkflowCall[]): Promise<(Result | null)[]>;
  /** Moves each item through the stages on its own. An item that fails in any of them gives `null`. */
  pipeline<Item, Result = unknown>(
    items: readonly Item[],
    stages: readonly WorkflowStage<Item>[],
  ): Promise<(Result | null)[]>;
  diff(workspace: string): Promise<WorkflowDiff>;
  /** Commits and merges a worktree that this workflow has made. Rejects on a conflict, with nothing changed. */
  merge(workspace: string, options?: WorkflowMergeOptions): Promise<WorkflowMerge>;
  /** Names the part of the run that later calls belong to. */
  phase(title: string): void;
  log(...values: unknown[]): void;
}

/** The default export of a workflow. Its result must be JSON. */
export type Workflow<Args = Record<string, unknown>, Result = unknown> = (
  context: WorkflowContext<Args>,
) => Result | Promise<Result>;
