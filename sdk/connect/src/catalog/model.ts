// The catalog as the daemon has it: projects, workspaces and the rows of sessions. Groups and the inbox share it.

import type { Model } from "../core/feed.ts";
import type { Http } from "../core/http.ts";
import type { Prediction } from "../core/outbox.ts";
import { defined, patched, reuse } from "../core/values.ts";
import { basicsChange, type KnownEvent } from "../events.ts";
import type * as wire from "../wire.ts";

/** How many answered questions a row keeps. The daemon keeps as many, so a reload changes nothing. */
const ANSWERED_LIMIT = 20;

export type CatalogFacts = Pick<
  wire.CatalogSnapshot,
  "catalog" | "identity" | "presence" | "sessionsComplete"
>;

export interface Entities {
  projects: Map<string, wire.Project>;
  workspaces: Map<string, wire.Workspace>;
  sessions: Map<string, wire.SessionRow>;
}

export class CatalogModel implements Model<wire.CatalogSnapshot>, Entities {
  facts: CatalogFacts | undefined;
  projects = new Map<string, wire.Project>();
  workspaces = new Map<string, wire.Workspace>();
  sessions = new Map<string, wire.SessionRow>();
  readonly #http: Http;

  constructor(http: Http) {
    this.#http = http;
  }

  fetch(signal?: AbortSignal): Promise<wire.CatalogSnapshot> {
    return this.#http.json("GET", "/catalog", undefined, { signal });
  }

  reset({ catalog, identity, presence, sessionsComplete, ...lists }: wire.CatalogSnapshot): void {
    this.facts = { catalog, identity, presence, sessionsComplete };
    this.projects = byId(lists.projects);
    this.workspaces = byId(lists.workspaces);
    this.sessions = byId(lists.sessions.map(rowOf));
  }

  wants({ type }: KnownEvent): boolean {
    return type !== "agent_event" && type !== "agent_message";
  }

  shows(): boolean {
    return true;
  }

  apply(event: KnownEvent): "changed" | "unchanged" | "stale" {
    const { type, data } = event;
    switch (type) {
      case "project_created":
      case "project_updated":
      case "workspace_created":
      case "workspace_updated":
        return this.adopt(data) ? "changed" : "unchanged";
      case "session_created":
      case "session_updated":
        return this.#keep(rowOf(data.session));
      case "session_deleted":
        return this.sessions.delete(event.sessionId ?? "") ? "changed" : "unchanged";
      default: {
        const row = this.sessions.get(event.sessionId ?? "");
        // A snapshot has a subagent's row only while it asks.
        if (!row && type === "user_input_requested") return "stale";
        const change = row && (basicsChange(event) ?? rowChange(row, event));
        return change ? this.#keep(patched<wire.SessionRow>(row, change)) : "unchanged";
      }
    }
  }

  /** Takes a project or workspace from an event or an answer, unless a newer version is known. */
  adopt({ project, workspace }: { project?: wire.Project; workspace?: wire.Workspace }): boolean {
    return keepNewer(this.projects, project) || keepNewer(this.workspaces, workspace);
  }

  /** The entities as they will be if every waiting action succeeds. */
  predicted(predictions: Prediction[]): Entities {
    if (predictions.length === 0) return this;
    const projects = new Map(this.projects);
    const workspaces = new Map(this.workspaces);
    const sessions = new Map(this.sessions);
    for (const { sessionId = "", row, answer, folder, newSession, newWorkspace } of predictions) {
      if (newWorkspace && !workspaces.has(newWorkspace.id)) workspaces.set(newWorkspace.id, newWorkspace);
      if (newSession && !sessions.has(sessionId)) sessions.set(sessionId, this.#withFolderIds(newSession));
      if (row) update(sessions, sessionId, () => row);
      if (answer) update(sessions, sessionId, (known) => answered(known, answer));
      if (folder) update(projects, folder.id, () => folder);
      if (folder) update(workspaces, folder.id, () => folder);
    }
    return { projects, workspaces, sessions };
  }

  /** A new session is listed where its folder is. */
  #withFolderIds(row: wire.SessionRow): wire.SessionRow {
    const isHere = ({ path, archivedAt }: wire.Folder) => path === row.cwd && archivedAt === undefined;
    const workspace =
      this.workspaces.get(row.workspaceId ?? "") ?? [...this.workspaces.values()].find(isHere);
    const projectId = workspace?.projectId ?? [...this.projects.values()].find(isHere)?.id ?? row.projectId;
    return defined({ ...row, projectId, workspaceId: workspace?.id });
  }

  #keep(row: wire.SessionRow): "changed" | "unchanged" {
    const known = this.sessions.get(row.id);
    this.sessions.set(row.id, reuse(known, row));
    return this.sessions.get(row.id) === known ? "unchanged" : "changed";
  }
}

function byId<T extends { id: string }>(items: T[]): Map<string, T> {
  return new Map(items.map((item) => [item.id, item]));
}

function keepNewer<T extends wire.Folder>(known: Map<string, T>, folder: T | undefined): boolean {
  if (!folder || folder.version <= (known.get(folder.id)?.version ?? 0)) return false;
  known.set(folder.id, folder);
  return true;
}

function update<T extends object>(
  known: Map<string, T>,
  id: string,
  change: (value: T) => NoInfer<Partial<T>>,
) {
  const value = known.get(id);
  if (value) known.set(id, patched(value, change(value)));
}

/** Events carry whole sessions. `lastEventId` goes too, or each streamed word would change the row. */
function rowOf(session: wire.SessionRow & Partial<wire.Session>): wire.SessionRow {
  const { lastEventId, activity, activeTurn, modelLocked, models, snapshot, tasks, goal, ...rest } = session;
  const { pendingUserInputs, pendingSteeringMessages, pendingExternalToolCalls, ...settings } = rest;
  const { systemPrompt, appendSystemPrompt, externalTools, skills, ...listed } = settings;
  const { undeliveredMessageIds, droppedMessageIds, ...row } = listed;
  return row;
}

function rowChange(row: wire.SessionRow, event: KnownEvent): Partial<wire.SessionRow> | undefined {
  const { type, data, createdAt } = event;
  const unread = (reason: wire.Unread["reason"]) =>
    row.trackUnread ? { reason, since: createdAt } : undefined;
  const without = (id: string) => (row.inboxItems ?? []).filter(({ requestId }) => requestId !== id);
  switch (type) {
    case "session_context_changed":
      return { sessionTokenCount: data.sessionTokenCount };
    case "run_finished":
    case "run_error":
      return row.unread?.reason === "attention_needed" ? undefined : { unread: unread("turn_finished") };
    case "external_tool_call_requested":
      return { unread: unread("attention_needed") };
    case "user_input_requested": {
      const { requestId, questions } = data;
      const asked = { requestId, questions, createdAt, status: "pending" } as const;
      return { unread: unread("attention_needed"), inboxItems: [...without(requestId), asked] };
    }
    case "user_input_resolved": {
      const { requestId, answers } = data;
      if (data.status === "answered") return answered(row, { requestId, answers, resolvedAt: createdAt });
      const left = without(requestId);
      return { inboxItems: left.length > 0 ? left : undefined };
    }
    default:
      return undefined;
  }
}

/** The daemon keeps a review's command or diff only while the review is open. */
function withoutProposal({ proposal: _, ...question }: wire.Question): wire.Question {
  return question;
}

function answered(row: wire.SessionRow, answer: NonNullable<Prediction["answer"]>): Partial<wire.SessionRow> {
  const items = row.inboxItems?.map((item) =>
    item.requestId === answer.requestId && item.status === "pending"
      ? defined({
          ...item,
          ...answer,
          questions: item.questions.map(withoutProposal),
          status: "answered" as const,
        })
      : item,
  );
  const kept = items?.filter(({ status }) => status === "answered").slice(-ANSWERED_LIMIT);
  return { inboxItems: items?.filter((item) => item.status === "pending" || kept?.includes(item)) };
}
