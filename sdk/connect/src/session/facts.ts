// Everything about an open session but its conversation.

import { defined } from "../core/values.ts";
import { basicsChange, type KnownEvent } from "../events.ts";
import type { Session, SessionBasics, SessionDetails, SessionRow, TokenCount } from "../wire.ts";

export interface SessionFacts extends SessionBasics, SessionDetails {
  sessionId: string;
  tokens?: TokenCount;
  pendingExternalToolCalls: NonNullable<SessionDetails["pendingExternalToolCalls"]>;
}

const NO_DETAILS = {
  activity: { kind: "idle", label: "Idle", since: 0 },
  modelLocked: false,
  models: [],
  tasks: [],
  pendingUserInputs: [],
  pendingExternalToolCalls: [],
} satisfies SessionDetails;

/** What is shown of a session before the daemon has said anything. */
export const UNKNOWN_BASICS: SessionBasics = {
  projectId: "",
  cwd: "",
  archived: false,
  status: "idle",
  providerId: "",
  modelId: "",
  permissionMode: "auto",
  titleStatus: "idle",
};

export function factsOf(session: Partial<Session> & Pick<SessionRow, "id">): SessionFacts {
  const { id, sessionTokenCount, snapshot, inboxItems, ...listed } = session;
  const { createdAt, updatedAt, lastMessageAt, trackUnread, unread, ...facts } = listed;
  return defined({ ...UNKNOWN_BASICS, ...NO_DETAILS, ...facts, sessionId: id, tokens: sessionTokenCount });
}

export function factsAfter(facts: SessionFacts, event: KnownEvent): SessionFacts {
  const { type, data, id: lastEventId } = event;
  if (type === "session_created" || type === "session_updated") {
    return { ...factsOf(data.session), activity: facts.activity, lastEventId };
  }
  const change = basicsChange(event) ?? detailsChange(facts, event);
  return change ? defined({ ...facts, ...change, lastEventId }) : { ...facts, lastEventId };
}

export function withoutInput({ pendingUserInputs }: SessionFacts, requestId: string) {
  return { pendingUserInputs: pendingUserInputs.filter((input) => input.requestId !== requestId) };
}

export function withoutCall({ pendingExternalToolCalls }: SessionFacts, id: string) {
  return { pendingExternalToolCalls: pendingExternalToolCalls.filter((call) => call.id !== id) };
}

function detailsChange(facts: SessionFacts, { type, data }: KnownEvent): Partial<SessionFacts> | undefined {
  switch (type) {
    case "session_activity_changed":
      return { activity: data.activity };
    case "session_context_changed":
      return { tokens: data.sessionTokenCount };
    case "goal_changed":
      return { goal: data.goal ?? undefined };
    case "tasks_changed":
      return { tasks: data.tasks };
    case "run_finished":
    case "run_error":
      return { modelLocked: data.modelLocked };
    case "user_input_requested": {
      const { requestId, questions } = data;
      return {
        pendingUserInputs: [...withoutInput(facts, requestId).pendingUserInputs, { requestId, questions }],
      };
    }
    case "user_input_resolved":
      return withoutInput(facts, data.requestId);
    case "external_tool_call_requested":
      return {
        pendingExternalToolCalls: [...withoutCall(facts, data.call.id).pendingExternalToolCalls, data.call],
      };
    case "external_tool_call_resolved":
      return withoutCall(facts, data.call.id);
    default:
      return undefined;
  }
}
