// `connectTimeline`: when each agent worked, waited and asked, with subagents under their parents.

import type { Connection, Listeners, Model } from "./core/feed.ts";
import type { Http } from "./core/http.ts";
import type { Hub } from "./core/hub.ts";
import { compare, defined, grouped, patched, reuse, sameItems } from "./core/values.ts";
import { basicsChange, type KnownEvent, runEnd } from "./events.ts";
import type { Lane as Agent, Span, TimelineScope } from "./wire/generated.ts";
import type { Session } from "./wire.ts";

const UNTITLED = "Untitled chat";
const RUN_OUTCOMES = { success: "completed", stopped: "aborted", error: "error" } as const;

export type { Span, TimelineScope };

export interface TimelineAgent extends Agent {
  children: TimelineAgent[];
  startedAt: number;
  /** Absent while one of its own spans is open. */
  endedAt?: number;
}

export interface TimelineState {
  connection: Connection;
  scope: TimelineScope;
  /** The earliest and the latest time that any span names. */
  from?: number;
  to?: number;
}

type View = [agents: readonly TimelineAgent[], state: TimelineState];

export interface TimelineOptions extends Listeners<View> {
  scope: TimelineScope;
  includeArchived?: boolean;
  /** Leaves out spans that ended earlier. */
  since?: number;
}

export interface TimelineSubscription {
  /** Oldest first. An agent whose parent is not shown is at the top. */
  agents(): readonly TimelineAgent[];
  state(): TimelineState;
  close(): void;
}

interface Snapshot {
  cursor: string;
  agents: Agent[];
}

/** One agent as it was last shown, which stands until it or one of its children changes. */
interface Drawn {
  node: TimelineAgent;
  latest: number;
}

class TimelineModel implements Model<Snapshot> {
  readonly #http: Http;
  readonly #query: Pick<TimelineOptions, "scope" | "includeArchived" | "since">;
  /** By session id. */
  #agents = new Map<string, Agent>();
  readonly #drawn = new WeakMap<Agent, Drawn>();

  constructor(http: Http, { scope, includeArchived, since }: TimelineOptions) {
    this.#http = http;
    this.#query = { scope, includeArchived, since };
  }

  fetch(signal: AbortSignal): Promise<Snapshot> {
    return this.#http.json("POST", "/timeline?lead=false", this.#query, { signal });
  }

  reset({ agents }: Snapshot): void {
    const before = this.#agents;
    this.#agents = new Map(
      agents.map((agent) => [agent.sessionId, reuse(before.get(agent.sessionId), agent)]),
    );
  }

  wants({ type, sessionId }: KnownEvent): boolean {
    return sessionId !== undefined && type !== "agent_event" && type !== "agent_message";
  }

  apply(event: KnownEvent): "changed" | "unchanged" | "stale" {
    const { type, data, sessionId = "" } = event;
    const agent = this.#agents.get(sessionId);
    if (type === "session_deleted") return this.#agents.delete(sessionId) ? "changed" : "unchanged";
    if (type === "session_archived" && !this.#query.includeArchived) {
      if (data.archived) return this.#agents.delete(sessionId) ? "changed" : "unchanged";
      // Its spans were never loaded.
      return agent ? "unchanged" : "stale";
    }
    if (!agent) {
      if (type !== "session_created" || !this.#covers(data.session)) return "unchanged";
      this.#agents.set(sessionId, newAgent(data.session, event.createdAt));
      return "changed";
    }
    const change = labelChange(event);
    const spans = spansAfter(agent.spans, event);
    let changed = agent;
    if (change) changed = patched(agent, change);
    else if (spans !== agent.spans) changed = { ...agent, spans };
    this.#agents.set(sessionId, changed);
    return changed === agent ? "unchanged" : "changed";
  }

  render(connection: Connection, before?: View): View {
    const agents = [...this.#agents.values()].sort(
      (left, right) => left.createdAt - right.createdAt || compare(left.agentId, right.agentId),
    );
    const byAgentId = new Map(agents.map((agent) => [agent.agentId, agent]));
    const childrenOf = grouped(
      agents,
      (agent) => byAgentId.get(agent.parentAgentId ?? "") ?? this.#agents.get(agent.parentSessionId ?? ""),
    );
    const state: TimelineState = { connection, scope: this.#query.scope };
    const draw = (agent: Agent): TimelineAgent => {
      const { node, latest } = this.#draw(agent, (childrenOf.get(agent) ?? []).map(draw));
      state.from = Math.min(state.from ?? Infinity, node.startedAt);
      state.to = Math.max(state.to ?? 0, latest);
      return node;
    };
    const roots = (childrenOf.get(undefined) ?? []).map(draw);
    return [before && sameItems(before[0], roots) ? before[0] : roots, reuse(before?.[1], state)];
  }

  #draw(agent: Agent, children: TimelineAgent[]): Drawn {
    const known = this.#drawn.get(agent);
    if (known && sameItems(known.node.children, children)) return known;
    const { spans, createdAt } = agent;
    const startedAt = spans[0]?.startedAt ?? createdAt;
    const latest = spans.reduce((time, span) => Math.max(time, span.endedAt ?? span.startedAt), startedAt);
    const endedAt = spans.some(isOpen) ? undefined : latest;
    const drawn = { node: defined({ ...agent, children, startedAt, endedAt }), latest };
    this.#drawn.set(agent, drawn);
    return drawn;
  }

  #covers({ id, projectId, workspaceId, parentSessionId = "" }: Session): boolean {
    const { scope } = this.#query;
    if (scope.kind === "project") return scope.projectId === projectId;
    if (scope.kind === "workspace") return scope.workspaceId === workspaceId;
    return scope.kind === "global" || scope.sessionId === id || this.#agents.has(parentSessionId);
  }
}

function newAgent(session: Session, at: number): Agent {
  const { id, depth = 0, parentSessionId, workflowId, providerId, modelId, projectId, workspaceId } = session;
  return defined({
    sessionId: id,
    agentId: id,
    type: depth > 0 ? "subagent" : "primary",
    depth,
    parentSessionId,
    parentAgentId: parentSessionId,
    workflowId,
    label: session.title ?? UNTITLED,
    providerId,
    modelId,
    projectId,
    workspaceId,
    createdAt: session.createdAt,
    spans: [{ kind: "waiting", startedAt: at }],
  });
}

function labelChange(event: KnownEvent): Partial<Agent> | undefined {
  const isWhole = event.type === "session_updated";
  const change = isWhole ? event.data.session : basicsChange(event);
  if (!change) return undefined;
  const label = isWhole || "title" in change ? (change.title ?? UNTITLED) : undefined;
  return defined({ label, providerId: change.providerId, modelId: change.modelId });
}

function isOpen(span: Span): boolean {
  return span.endedAt === undefined;
}

/** The same array if the event changes nothing. */
function spansAfter(spans: Span[], event: KnownEvent): Span[] {
  const { type, data, createdAt: at } = event;
  const close = (matches: (span: Span) => boolean, outcome: Span["outcome"]): Span[] => {
    const position = spans.findLastIndex((span) => isOpen(span) && matches(span));
    const span = spans[position];
    if (!span) return spans;
    if (span.kind === "waiting" && span.startedAt >= at) return spans.toSpliced(position, 1);
    return spans.with(position, { ...span, endedAt: at, outcome });
  };
  const stopWaiting = () => close((span) => span.kind === "waiting", "completed");
  const end = runEnd(event);
  if (end) {
    const closed = close(
      (span) => span.kind === "working" && span.runId === end.runId,
      RUN_OUTCOMES[end.outcome],
    );
    const last = closed.at(-1);
    return last?.kind === "waiting" && isOpen(last)
      ? closed
      : [...closed, { kind: "waiting", startedAt: at }];
  }
  switch (type) {
    case "message_submitted":
      return stopWaiting();
    case "run_started":
      return [...stopWaiting(), { kind: "working", startedAt: at, runId: data.runId }];
    case "user_input_requested":
      return [...spans, { kind: "asking", startedAt: at, requestId: data.requestId }];
    case "user_input_resolved":
      return close((span) => span.requestId === data.requestId, data.status);
    default:
      return spans;
  }
}

export function connectTimeline(hub: Hub, options: TimelineOptions): TimelineSubscription {
  const { view, close } = hub.subscribe(
    Symbol(),
    () => new TimelineModel(hub.http, options),
    options,
    ({ model, connection }, before) => model.render(connection, before),
  );
  return { agents: () => view()[0], state: () => view()[1], close };
}
