// Reviews a diff with several agents at once, then has a fresh agent try to refute each finding.
//
//   mainstay workflows run examples/workflows/review-diff.ts --args '{
//     "base": "main",
//     "reviewer": {"provider": "claude", "model": "default", "effort": "default"},
//     "verifier": {"provider": "codex", "model": "default", "effort": "default"}
//   }'

import { execFileSync } from "node:child_process";
import type { WorkflowAgentOptions, WorkflowContext } from "happy-plugins";

interface Args {
  reviewer?: WorkflowAgentOptions;
  /** The reviewer's provider, model and effort by default. */
  verifier?: WorkflowAgentOptions;
  /** The revision that the working tree is compared with. `HEAD` by default. */
  base?: string;
  /** What each reviewer looks for, by its name. */
  angles?: Record<string, string>;
}

interface Finding {
  file: string;
  line: number;
  claim: string;
}

interface Verdict {
  real: boolean;
  reason: string;
}

const MAX_DIFF_BYTES = 400 * 1024;

const ANGLES = {
  correctness: "Look for wrong results, missed edge cases and races.",
  security: "Look for untrusted input that reaches a shell, a path, a query or a page.",
  tests: "Look for changed behaviour that no test would notice breaking.",
};

function record(properties: Record<string, object>) {
  return { type: "object", properties, required: Object.keys(properties) };
}

const FINDING = record({ file: { type: "string" }, line: { type: "integer" }, claim: { type: "string" } });
const REVIEW = record({ findings: { type: "array", items: FINDING, maxItems: 20 } });
const VERDICT = record({ real: { type: "boolean" }, reason: { type: "string" } });

function readDiff(base: string): string {
  const command = [
    "--no-optional-locks",
    "diff",
    "--no-color",
    "--no-ext-diff",
    "--end-of-options",
    base,
    "--",
  ];
  try {
    return execFileSync("git", command, { encoding: "utf8", stdio: "pipe", maxBuffer: MAX_DIFF_BYTES });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOBUFS") throw error;
    throw new Error(`The diff against ${base} is larger than 400 KiB. Choose a nearer base.`);
  }
}

export default async function reviewDiff({ args, parallel, phase, log }: WorkflowContext<Args>) {
  const { reviewer, verifier = reviewer, base = "HEAD", angles = ANGLES } = args;
  if (!reviewer || !verifier) throw new Error('Name a reviewer: {"reviewer": {provider, model, effort}}.');
  const diff = readDiff(base);
  if (diff === "") {
    log(`Nothing has changed since ${base}.`);
    return { confirmed: [], refuted: [], unverified: [], failedReviews: [] };
  }

  phase("Review");
  const reviews = await parallel<{ findings: Finding[] }>(
    Object.entries(angles).map(([name, angle]) => ({
      ...reviewer,
      label: `review: ${name}`,
      prompt: `Review this diff. Report only faults that it introduces.\n${angle}\n\n${diff}`,
      schema: REVIEW,
      readOnly: true,
    })),
  );
  const failedReviews = Object.keys(angles).filter((_, at) => reviews[at] === null);
  if (failedReviews.length === reviews.length)
    throw new Error("No review succeeded. The log has the causes.");
  const all = reviews.flatMap((review) => review?.findings ?? []);
  const findings = [...new Map(all.map((it) => [`${it.file}:${it.line}:${it.claim}`, it])).values()];
  log(`Findings to verify: ${findings.length}`);

  phase("Verify");
  const verdicts = await parallel<Verdict>(
    findings.map(({ file, line, claim }) => ({
      ...verifier,
      label: `verify: ${file}:${line}`,
      prompt: `Read the code and try to refute this claim about ${file}:${line}.\n${claim}\n\n${diff}`,
      schema: VERDICT,
      readOnly: true,
    })),
  );
  const judged = (real: boolean | undefined) =>
    findings.flatMap((it, at) =>
      verdicts[at]?.real === real ? { ...it, reason: verdicts[at]?.reason } : [],
    );
  return { confirmed: judged(true), refuted: judged(false), unverified: judged(undefined), failedReviews };
}
