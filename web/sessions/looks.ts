// What a session is called, and how its state and its permission mode read.

import type { PermissionMode, SessionBasics, SessionStatus } from "../../sdk/connect/src/index.ts";
import type { Look } from "../ui/parts.ts";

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

export const MODES: [PermissionMode, string][] = [
  ["auto", "Review each action"],
  ["read_only", "Read only"],
  ["workspace_write", "Edit this folder"],
  ["full_access", "Full access"],
];

export function lookOf(status: SessionStatus, isWaiting: boolean): Look {
  return isWaiting ? ["Needs you", "question", "warn"] : (STATUSES[status] ?? STATUSES.idle);
}

export function titleOf({ title }: Pick<SessionBasics, "title">): string {
  return title || "Untitled session";
}
