// What a session is called, and how its state and its permission mode read.

import type {
  PermissionMode,
  Question,
  SessionBasics,
  SessionRow,
  SessionState,
  SessionStatus,
  TimelineAgent,
} from "../../sdk/connect/src/index.ts";
import type { Live } from "../live.ts";
import { preview } from "../ui/format.ts";
import type { Look } from "../ui/parts.ts";
import { within } from "./diff.ts";

const STATUSES: Record<SessionStatus, Look> = {
  idle: ["Idle", "idle", "quiet"],
  queued: ["Queued", "clock", "quiet"],
  running: ["Working", "busy", "busy"],
  completed: ["Done", "done", "good"],
  aborted: ["Stopped", "halted", "quiet"],
  error: ["Failed", "alert", "bad"],
  suspended: ["Suspended", "idle", "quiet"],
  archived: ["Archived", "archive", "quiet"],
};

/** By the names that the daemon's refusals and the command line's modes have. */
export const MODES: { value: PermissionMode; name: string; about: string }[] = [
  { value: "read_only", name: "Read only", about: "Reads, and changes nothing" },
  { value: "workspace_write", name: "Workspace write", about: "Also edits files in its folder" },
  { value: "auto", name: "Auto", about: "Most calls need a review" },
  { value: "full_access", name: "Full access", about: "Everything is allowed" },
];

export const STOPPING: Look = ["Stopping", "busy", "warn"];

/** Stop has been pressed, and the run has yet to end. */
export function isStopping({ activeTurn, activity }: SessionState): boolean {
  return activeTurn !== undefined && activity.kind === "stopped";
}

export function activeAt(row: SessionRow): number {
  return row.lastMessageAt ?? row.createdAt;
}

export function lookOf(status: SessionStatus, isWaiting: boolean): Look {
  return isWaiting ? ["Needs you", "question", "warn"] : (STATUSES[status] ?? STATUSES.idle);
}

/** Like `lookOf`, and also says whether an agent in a terminal has ended or fallen silent. */
export function sessionLookOf(
  { status, stale, ended }: Pick<SessionBasics, "status" | "stale" | "ended">,
  isWaiting: boolean,
): Look {
  if (ended) return status === "error" ? ["Ended in failure", "alert", "bad"] : ["Ended", "halted", "quiet"];
  return stale && !isWaiting ? ["Stale", "clock", "warn"] : lookOf(status, isWaiting);
}

export function titleOf({ title }: Pick<SessionBasics, "title">): string {
  return title || "Untitled session";
}

/** What a list says of an open question. */
export function askedIn([first]: Question[]): string {
  const { folder = "", files = [] } = first?.proposal ?? {};
  const paths = files.map(({ path }) => within(folder, path));
  return preview(paths.length > 0 ? `Edit ${paths.join(", ")}` : (first?.question ?? "An agent is waiting"));
}

export interface SessionLabel {
  title: string;
  /** Its project, or what started it. */
  where?: string;
  providerId: string;
}

/** Names any session, listed or not. */
export function sessionLabelOf(live: Live, id: string): SessionLabel | undefined {
  const listed = live.sessions.get(id);
  if (listed) return { title: titleOf(listed.row), where: listed.where, providerId: listed.row.providerId };
  const agent = live.recent.get(id);
  if (!agent) return undefined;
  const { label, providerId, parentSessionId = "", workflowId } = agent;
  const starter = workflowId ? live.workflow(workflowId)?.name : sessionLabelOf(live, parentSessionId)?.title;
  return { title: label, where: starter && `for ${starter}`, providerId };
}

export function isWorking({ spans }: TimelineAgent): boolean {
  return spans.some(({ kind, endedAt }) => kind === "working" && endedAt === undefined);
}
