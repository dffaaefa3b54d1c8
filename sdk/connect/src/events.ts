// The events of the stream that this client folds. The daemon may send others, which only `onEvent` sees.

import type * as generated from "./wire/generated.ts";
import type * as wire from "./wire.ts";

/** Any event, as it came. */
export interface Envelope<Type = string, Data = Record<string, unknown>> {
  /** Increases under string comparison, and is also the stream's cursor. */
  id: string;
  type: Type;
  createdAt: number;
  data: Data & { mutationId?: string };
  sessionId?: string;
  projectId?: string;
  workspaceId?: string;
}

export type AgentEvent =
  | { type: "inference_iteration_start"; messageId: string }
  | ({ type: "text_delta" | "thinking_delta" } & generated.Delta)
  | ({ type: "permission_review" } & wire.Review)
  | { type: "context_compaction_started"; compactionId: string; estimatedTokensBefore: number }
  | { type: "context_compaction_finished"; compactionId: string; status: string };

export interface EventData {
  project_created: { project: wire.Project };
  project_updated: { project: wire.Project };
  workspace_created: { workspace: wire.Workspace };
  workspace_updated: { workspace: wire.Workspace };
  session_created: { session: wire.Session };
  session_updated: { session: wire.Session };
  session_archived: generated.SessionArchived;
  session_deleted: Record<never, never>;
  session_status_changed: { status: wire.SessionStatus };
  session_title_changed: { status: wire.TitleStatus; title?: string };
  session_context_changed: generated.ContextChanged;
  session_activity_changed: { activity: wire.Activity };
  session_draft_changed: { draft?: string; updatedAt: number; origin?: string };
  session_configuration_changed: Omit<generated.ConfigurationChanged, "serviceTier">;
  session_reset: { transcript: wire.Transcript };
  session_rewound: { messageId: string; transcript: wire.Transcript };
  permission_mode_changed: generated.PermissionMode;
  goal_changed: generated.GoalChanged;
  tasks_changed: generated.TasksChanged;
  message_submitted: { runId: string; delivery: "run" | "steer"; message: wire.Message };
  steering_applied: generated.SteeringApplied;
  run_started: generated.RunStarted;
  run_finished: { runId: string; stopReason: string; modelLocked: boolean; cutShort?: string };
  run_error: generated.RunError;
  agent_event: { runId: string; event: AgentEvent };
  agent_message: { runId: string; message: wire.Message };
  system_notice: { message: wire.Message };
  user_input_requested: wire.InputRequest;
  user_input_resolved: generated.InputResolved;
  external_tool_call_requested: { call: wire.ExternalToolCall };
  external_tool_call_resolved: { call: wire.ExternalToolCall };
  plugins_changed: generated.PluginsChanged;
  problems_changed: generated.ProblemsChanged;
  supervisor_changed: generated.SupervisorChanged;
}

export type KnownEvent = { [Type in keyof EventData]: Envelope<Type, EventData[Type]> }[keyof EventData];

export interface RunEnd {
  runId: string;
  outcome: wire.Outcome;
  errorMessage?: string;
}

/** How a run ended, if this is the event that ends it. */
export function runEnd({ type, data }: KnownEvent): RunEnd | undefined {
  if (type === "run_error") return { runId: data.runId, outcome: "error", errorMessage: data.errorMessage };
  if (type !== "run_finished") return undefined;
  return { runId: data.runId, outcome: data.stopReason === "aborted" ? "stopped" : "success" };
}

/** What an event changes among the fields that a row and an open session share. `undefined` clears a field. */
export function basicsChange({ type, data }: KnownEvent): Partial<wire.SessionBasics> | undefined {
  switch (type) {
    case "session_archived":
      return { archived: data.archived };
    case "session_status_changed":
      return { status: data.status };
    case "session_title_changed": {
      const keepsTitle =
        data.title === undefined && (data.status === "generating" || data.status === "error");
      return keepsTitle ? { titleStatus: data.status } : { titleStatus: data.status, title: data.title };
    }
    case "session_draft_changed":
      return { draft: data.draft, draftUpdatedAt: data.updatedAt };
    case "session_configuration_changed":
      return { modelId: data.modelId, providerId: data.providerId, effort: data.effort };
    case "permission_mode_changed":
      return { permissionMode: data.permissionMode };
    default:
      return undefined;
  }
}
