// The states of subagents, workflows and their calls. The daemon calls them all running, also while they cannot go on.

import type { SessionStatus, TimelineAgent } from "../../sdk/connect/src/index.ts";
import type { Live } from "../live.ts";
import { lookOf } from "../sessions/looks.ts";
import type { Look } from "../ui/parts.ts";
import type { Workflow, WorkflowCall } from "../wire.ts";

const STATUSES: Record<Workflow["status"], SessionStatus> = {
  running: "running",
  completed: "completed",
  failed: "error",
  stopped: "aborted",
};

/** The ids of the sessions that wait for you, and of every session and workflow above them. */
export function waitingForYou(live: Live): Set<string> {
  const ids = new Set(live.waiting.keys());
  // A set also visits what is added to it meanwhile.
  for (const id of ids) {
    const { parentSessionId, workflowId } = live.recent.get(id) ?? {};
    for (const above of [parentSessionId, workflowId]) if (above) ids.add(above);
  }
  return ids;
}

/** Of a session that is not listed, which the page knows only by its spans. */
export function statusOf({ spans }: TimelineAgent): SessionStatus {
  // From its message until it has a place, a session neither works nor waits for the next one.
  if (spans.every(({ endedAt }) => endedAt !== undefined)) return "queued";
  const turn = spans.findLast(({ kind }) => kind === "working");
  if (!turn) return "idle";
  if (turn.endedAt === undefined) return "running";
  return turn.outcome === "error" || turn.outcome === "aborted" ? turn.outcome : "completed";
}

export function isQueued(live: Live, { status, sessionId }: WorkflowCall): boolean {
  const agent = live.recent.get(sessionId ?? "");
  return status === "running" && (agent ? statusOf(agent) === "queued" : sessionId === undefined);
}

export function callLook(live: Live, call: WorkflowCall): Look {
  const isWaiting = call.status === "running" && waitingForYou(live).has(call.sessionId ?? "");
  return lookOf(isQueued(live, call) ? "queued" : STATUSES[call.status], isWaiting);
}

/** With its calls, it is queued if all that are left are. */
export function workflowLook(live: Live, { id, status }: Workflow, calls: WorkflowCall[] = []): Look {
  if (status !== "running") return lookOf(STATUSES[status], false);
  const open = calls.filter((call) => call.status === "running");
  const isStuck = open.length > 0 && open.every((call) => isQueued(live, call));
  return lookOf(isStuck ? "queued" : "running", waitingForYou(live).has(id));
}
