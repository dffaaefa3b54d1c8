// Has several agents solve one task, each in a worktree of its own. Another picks the best, and that one is merged.
//
//   mainstay workflows run examples/workflows/best-of.ts --args '{
//     "task": "Make the cart keep its items after a reload",
//     "solvers": {
//       "claude": {"provider": "claude", "model": "default", "effort": "default"},
//       "codex": {"provider": "codex", "model": "default", "effort": "default"}
//     },
//     "judge": {"provider": "claude", "model": "default", "effort": "default"}
//   }'
//
// The worktrees stay, under the solvers' names, until you archive them.

import type { WorkflowAgentOptions, WorkflowContext, WorkflowDiff } from "happy-plugins";

interface Args {
  task?: string;
  /** By the name of each one's worktree. A `hint` is added to that solver's task. */
  solvers?: Record<string, WorkflowAgentOptions & { hint?: string }>;
  judge?: WorkflowAgentOptions;
  /** What makes one solution better than another. */
  criteria?: string;
}

interface Solution {
  name: string;
  changes: WorkflowDiff;
}

interface Verdict {
  winner: string;
  reason: string;
  commitMessage: string;
}

const CRITERIA = "Prefer the one that is correct and complete, and then the simpler one.";

function verdictOn(solutions: Solution[]) {
  const text = { type: "string", minLength: 1 };
  const properties = {
    winner: { enum: solutions.map(({ name }) => name) },
    reason: text,
    commitMessage: text,
  };
  return { type: "object", properties, required: Object.keys(properties) };
}

function exhibit({ name, changes }: Solution): string {
  const note = changes.patchIsCut ? " (only the start of a long patch)" : "";
  return `## Solution "${name}"${note}\n\n${changes.patch}`;
}

export default async function bestOf({ args, agent, diff, merge, phase, log }: WorkflowContext<Args>) {
  const { task, solvers = {}, judge, criteria = CRITERIA } = args;
  if (!task || !judge || Object.keys(solvers).length < 2) {
    throw new Error("Give a task, at least two solvers and a judge. The top of this file has an example.");
  }

  phase("Solve");
  const attempts = await Promise.allSettled(
    Object.entries(solvers).map(async ([name, { hint = "", ...solver }]) => {
      await agent(`${task}\n\n${hint}`, { ...solver, label: `solve: ${name}`, worktree: name });
      return { name, changes: await diff(name) };
    }),
  );
  const finished = attempts.flatMap((attempt) => (attempt.status === "fulfilled" ? attempt.value : []));
  const solutions = finished.filter(({ changes }) => changes.files.length > 0);
  if (solutions.length === 0) throw new Error("No solver has changed anything. The log has any failures.");

  phase("Judge");
  const question = `Pick the best solution, and write a commit message for it.\n${criteria}\n\n## Task\n\n${task}`;
  const { winner, reason, commitMessage } = await agent<Verdict>(
    [question, ...solutions.map(exhibit)].join("\n\n"),
    { ...judge, label: "judge", readOnly: true, schema: verdictOn(solutions) },
  );
  log(`${winner} wins: ${reason}`);

  phase("Merge");
  const { into, commit } = await merge(winner, { squash: true, message: commitMessage });
  return { winner, reason, into, commit };
}
