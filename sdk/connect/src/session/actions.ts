// Actions on sessions: for each, the request that it sends and what it is expected to do.

import { LAST_ORDER_KEY } from "../catalog/actions.ts";
import { asError, route } from "../core/http.ts";
import type { Hub } from "../core/hub.ts";
import type { Prediction } from "../core/outbox.ts";
import { defined, newId } from "../core/values.ts";
import type * as wire from "../wire.ts";
import { UNKNOWN_BASICS, withoutCall, withoutInput } from "./facts.ts";
import { SessionModel } from "./subscription.ts";

export interface NewSession {
  cwd: string;
  workspaceId?: string;
  projectId?: string;
  /** The agent kind. */
  providerId?: string;
  modelId?: string;
  effort?: string;
  permissionMode?: wire.PermissionMode;
  appendSystemPrompt?: string;
  trackUnread?: boolean;
}

export interface OutgoingMessage {
  text: string;
  /** Replaces `text` as the message's blocks. */
  content?: wire.ContentBlock[];
  displayText?: string;
  /** The message's id. Give that of an earlier try, and the daemon takes the message once. */
  clientSubmissionId?: string;
  /** This and the next two replace the session's setting. `null` restores the default. */
  systemPrompt?: string | null;
  externalTools?: wire.ExternalTool[];
  skills?: wire.DurableSkill[];
  /** Nobody is there to be asked whether the project's servers are trusted. */
  unattended?: boolean;
  /** The run stays open until what the agent leaves running in it has ended. */
  awaitBackground?: boolean;
}

/** Each returns its mutation id at once. A refusal undoes it and is reported as `mutation_rejected`. */
export interface SessionActions {
  /** Returns the session's id, which can be subscribed to and acted on straight away. */
  createSession(session: NewSession): string;
  /** Starts a run, or steers the one under way. The mutation id is also the message's id. */
  sendMessage(sessionId: string, message: string | OutgoingMessage): string;
  stopRun(sessionId: string): string;
  /** An empty text clears the draft. */
  setDraft(sessionId: string, text: string | null): string;
  setPermissionMode(sessionId: string, mode: wire.PermissionMode): string;
  switchModel(sessionId: string, model: string | { modelId: string; providerId?: string }): string;
  setEffort(sessionId: string, effort?: string): string;
  setGoal(sessionId: string, objective: string): string;
  setGoalStatus(sessionId: string, status: wire.GoalStatus): string;
  clearGoal(sessionId: string): string;
  setSessionArchived(sessionId: string, archived: boolean): string;
  markSessionRead(sessionId: string): string;
  /** `decline` is for a form, whose questions have a `field`. */
  answerUserInput(
    sessionId: string,
    requestId: string,
    response: { answers: wire.Answers; decline?: boolean },
  ): string;
  compactSession(sessionId: string): string;
  resetSession(sessionId: string): string;
  /** Removes the turn that this user message began, and all later ones. */
  rewindSession(sessionId: string, messageId: string): string;
  resolveExternalToolCall(sessionId: string, callId: string, resolution: wire.Resolution): string;
}

interface Request {
  method: string;
  /** Below the session's own path. A function is asked when the action's turn has come. */
  path: string | (() => string);
  body?: object;
  id?: string;
}

/** A change that shows both in the session and in its row. */
function inSessionAndRow(change: Partial<wire.SessionBasics>): Prediction {
  return { facts: () => change, row: change };
}

function activityChange(kind: wire.Activity["kind"], label: string): { activity: wire.Activity } {
  return { activity: { kind, label, since: Date.now() } };
}

export function sessionActions(hub: Hub): SessionActions {
  let lastDraftAt = 0;

  function enqueue(
    action: string,
    sessionId: string,
    prediction: Prediction,
    request: Request,
    base: string,
  ) {
    const { method, id = newId() } = request;
    let path: string | undefined;
    let body: unknown;
    const send = () => {
      path ??= base + (typeof request.path === "string" ? request.path : request.path());
      return hub.http.json(method, path, body, { headers: { "x-rig-mutation-id": id } });
    };
    const mutation = { id, action, entity: sessionId, prediction: { ...prediction, sessionId }, send };
    try {
      // A copy: every attempt sends what was asked for now, and what JSON cannot hold is not tried for ever.
      body = request.body && JSON.parse(JSON.stringify(request.body));
    } catch (error) {
      hub.outbox.refuse(mutation, `The request cannot be written as JSON: ${asError(error).message}`);
      return id;
    }
    return hub.outbox.add(mutation);
  }

  const act = (action: string, sessionId: string, request: Request, prediction: Prediction) =>
    enqueue(action, sessionId, prediction, request, route`/sessions/${sessionId}/`);

  /** The open subscriptions to a session, each with the run that it last knew of. */
  function feedsOf(sessionId: string) {
    return hub.feeds().flatMap(({ model, connection }) => {
      const isThis = model instanceof SessionModel && model.sessionId === sessionId;
      return isThis ? { connection, runId: model.conversation.turn?.runId } : [];
    });
  }

  /** The run under way, if an open subscription knows of one. */
  function activeRun(sessionId: string): string | undefined {
    return feedsOf(sessionId).find(({ connection }) => connection === "live")?.runId;
  }

  return {
    createSession(session) {
      const id = newId();
      const now = Date.now();
      const row = { id, orderKey: LAST_ORDER_KEY + now, createdAt: now, updatedAt: now, trackUnread: false };
      const newSession = { ...UNKNOWN_BASICS, ...row, ...defined(session) };
      const request = { id, method: "POST", path: "", body: { ...session, id } };
      return enqueue("createSession", id, { newSession }, request, "/sessions");
    },

    sendMessage(sessionId, outgoing) {
      const fields: OutgoingMessage = typeof outgoing === "string" ? { text: outgoing } : outgoing;
      const id = fields.clientSubmissionId ?? newId();
      const blocks = fields.content ?? [{ type: "text", text: fields.text }];
      const path = () => (activeRun(sessionId) ? "steer" : "messages");
      const request = { id, method: "POST", path, body: { ...fields, clientSubmissionId: id } };
      const message = { message: { id, role: "user", blocks }, createdAt: Date.now() } as const;
      return act("sendMessage", sessionId, request, { message, ...inSessionAndRow({ archived: false }) });
    },

    stopRun(sessionId) {
      // Naming the run keeps a late or repeated request from stopping the next one.
      const path = () => {
        const runId = activeRun(sessionId);
        return runId ? route`abort?expectedRunId=${runId}` : "abort";
      };
      const stopping = activityChange("stopped", "Stopping");
      const facts = () => (feedsOf(sessionId).some(({ runId }) => runId) ? stopping : {});
      return act("stopRun", sessionId, { method: "POST", path }, { facts });
    },

    setDraft(sessionId, text) {
      // The newer draft wins, and two keystrokes can share a millisecond.
      lastDraftAt = Math.max(Date.now(), lastDraftAt + 1);
      const request = { method: "PUT", path: "draft", body: { draft: text || null, updatedAt: lastDraftAt } };
      return act(
        "setDraft",
        sessionId,
        request,
        inSessionAndRow({ draft: text || undefined, draftUpdatedAt: lastDraftAt }),
      );
    },

    setPermissionMode(sessionId, permissionMode) {
      const body = { permissionMode };
      return act(
        "setPermissionMode",
        sessionId,
        { method: "PATCH", path: "permissions", body },
        inSessionAndRow(body),
      );
    },

    switchModel(sessionId, model) {
      const body = typeof model === "string" ? { modelId: model } : defined(model);
      return act("switchModel", sessionId, { method: "PATCH", path: "model", body }, inSessionAndRow(body));
    },

    setEffort(sessionId, effort) {
      const body = { effort };
      return act("setEffort", sessionId, { method: "PATCH", path: "effort", body }, inSessionAndRow(body));
    },

    setGoal(sessionId, objective) {
      const now = Date.now();
      const goal = { objective, status: "active", createdAt: now, updatedAt: now } as const;
      const request = { method: "POST", path: "goal", body: { objective } };
      return act("setGoal", sessionId, request, { facts: () => ({ goal }) });
    },

    setGoalStatus(sessionId, status) {
      const request = { method: "PATCH", path: "goal", body: { status } };
      return act("setGoalStatus", sessionId, request, {
        facts: ({ goal }) => ({ goal: goal && { ...goal, status } }),
      });
    },

    clearGoal: (sessionId) =>
      act("clearGoal", sessionId, { method: "DELETE", path: "goal" }, { facts: () => ({ goal: undefined }) }),

    setSessionArchived(sessionId, archived) {
      const request = { method: "POST", path: archived ? "archive" : "unarchive" };
      return act("setSessionArchived", sessionId, request, inSessionAndRow({ archived }));
    },

    markSessionRead: (sessionId) =>
      act("markSessionRead", sessionId, { method: "POST", path: "read" }, { row: { unread: undefined } }),

    answerUserInput(sessionId, requestId, { answers, decline }) {
      const request = { method: "POST", path: route`user-input/${requestId}`, body: { answers, decline } };
      return act("answerUserInput", sessionId, request, {
        facts: (facts) => withoutInput(facts, requestId),
        answer: { requestId, answers, resolvedAt: Date.now() },
      });
    },

    compactSession(sessionId) {
      const compacting = activityChange("compacting", "Compacting");
      return act(
        "compactSession",
        sessionId,
        { method: "POST", path: "compact" },
        { facts: () => compacting },
      );
    },

    resetSession(sessionId) {
      const prediction = { cut: {}, facts: () => ({ goal: undefined }) };
      return act("resetSession", sessionId, { method: "POST", path: "reset" }, prediction);
    },

    rewindSession(sessionId, messageId) {
      const body = { messageId };
      return act("rewindSession", sessionId, { method: "POST", path: "rewind", body }, { cut: body });
    },

    resolveExternalToolCall(sessionId, callId, resolution) {
      const request = { method: "POST", path: route`external-tool-calls/${callId}`, body: resolution };
      return act("resolveExternalToolCall", sessionId, request, {
        facts: (facts) => withoutCall(facts, callId),
      });
    },
  };
}
