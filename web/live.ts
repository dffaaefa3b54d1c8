// What the page knows of the daemon, kept current by the one event stream.
//
// The client's subscriptions fold events themselves. Everything else is a `Query`, which is fetched when it is
// first drawn, and again after an event that concerns it, a reconnection or the window's getting the focus.

import {
  type Child,
  type ConnectOptions,
  connectRig,
  type Envelope,
  type InboxItem,
  type Plugin,
  type ProjectGroup,
  type RigConnection,
  type SessionRow,
  type StreamState,
  type TimelineAgent,
} from "../sdk/connect/src/index.ts";
import { Query, type QueryOptions } from "./query.ts";
import { Drafts } from "./sessions/drafts.ts";
import { Unsent } from "./sessions/unsent.ts";
import { Transport } from "./transport.ts";
import { HOUR } from "./ui/format.ts";
import { Cell, closeWith, redraw } from "./ui/screen.ts";
import { showError } from "./ui/toasts.ts";
import type { Agent, Kind, Workflow } from "./wire.ts";

/** The child that a `supervisor_changed` event is about. */
export function childOf({ type, data }: Envelope): Child | undefined {
  return type === "supervisor_changed" ? (data.child as Child | undefined) : undefined;
}

/** Whether it went well or not. */
export function probeFinished(event: Envelope, name: string): boolean {
  const child = childOf(event);
  return (
    child?.kind === "probe" &&
    ["idle", "backoff", "failed"].includes(child.state) &&
    child.id.endsWith(`/${name}`)
  );
}

export function endsTurn({ type }: Envelope): boolean {
  return type === "run_finished" || type === "run_error";
}

export interface ListedSession {
  row: SessionRow;
  /** The project's name, and the worktree's if it is in one. */
  where: string;
}

export class Live {
  readonly client: RigConnection;
  readonly transport: Transport;
  readonly drafts: Drafts;
  readonly unsent: Unsent;
  readonly supervisor;
  readonly plugins;
  readonly groups;
  readonly stream = new Cell<StreamState>({ connection: "connecting", resumed: false });
  /** Grows each time that the stream opens. Whatever holds a request of its own starts it again. */
  connections = 0;
  /** The listed sessions, by id. */
  sessions = new Map<string, ListedSession>();
  /** Each project and worktree that exists. */
  folders: [path: string, name: string][] = [];
  /** By id, the sessions that have been active of late. It has subagents and workflows' agents, which are not listed. */
  recent = new Map<string, TimelineAgent>();
  /** The oldest open question of each session that has one, oldest first. */
  waiting = new Map<string, InboxItem>();
  /** A turn has ended, under whichever view, since spend was last read. */
  hasUnscannedTurn = false;
  readonly kinds: Query<{ kinds: Kind[] }>;
  readonly agents: Query<{ agents: Agent[] }>;
  readonly workflows: Query<{ workflows: Workflow[] }>;
  readonly #icons = new Map<string, string | undefined>();

  constructor(token: string, signal: AbortSignal) {
    const onMutationRejected: ConnectOptions["onMutationRejected"] = (rejection) => {
      showError(rejection.message);
      this.unsent.refused(rejection);
    };
    this.transport = new Transport(token);
    const options = { endpoint: location.origin, token, fetch: this.transport.fetch, onMutationRejected };
    this.client = closeWith(signal, connectRig(options));
    this.drafts = new Drafts(this.client);
    this.unsent = new Unsent(this.client);
    this.client.connectEvents({
      onEvent: (event) => {
        if (endsTurn(event)) this.hasUnscannedTurn = true;
      },
      onConnection: (state) => {
        if (state.connection === "live") this.#connected();
        this.stream.set(state);
      },
    });
    this.supervisor = this.client.connectSupervisor({ onChange: redraw });
    this.plugins = this.client.connectPlugins({ onChange: (_, plugins) => this.#forgetIcons(plugins) });
    this.groups = this.client.connectGroups({ onChange: (projects) => this.#indexSessions(projects) });
    this.client.connectInbox({ onChange: (items) => this.#noteWaiting(items) });
    this.client.connectTimeline({
      scope: { kind: "global" },
      since: Date.now() - HOUR,
      onChange: (roots) => this.#noteRecent(roots),
    });
    this.workflows = this.get(signal, "/workflows", {
      // A session's workflows are deleted with it.
      after: ({ type }) => type === "workflow_changed" || type === "session_deleted",
    });
    this.kinds = this.get(signal, "/agent-kinds", {
      // The daemon learns an agent's models and efforts as it runs.
      after: (event) =>
        ["session_created", "session_configuration_changed"].includes(event.type) || endsTurn(event),
    });
    this.agents = this.get(signal, "/agents", {
      after: (event) => event.type === "agent_changed" || probeFinished(event, "spend"),
      minIntervalMs: 2000,
    });
  }

  /** Whether an action would reach the daemon now. */
  get isAnswering(): boolean {
    return this.stream.value.connection === "live" && !this.transport.isStalled.value;
  }

  query<T>(
    signal: AbortSignal,
    fetch: () => Promise<T>,
    { after, minIntervalMs = 500 }: QueryOptions,
  ): Query<T> {
    const query = new Query(fetch, minIntervalMs);
    let isSubscribed = false;
    const events = this.client.connectEvents({
      onEvent: (event) => {
        if (after?.(event)) query.expire();
      },
      // Also after a clean resume, since a fetch may have failed meanwhile.
      onConnection: ({ connection }) => {
        if (isSubscribed && connection === "live") query.reload();
      },
    });
    isSubscribed = true;
    closeWith(signal, events);
    // Files change without an event, and people edit them in another window.
    addEventListener("focus", () => query.expire(), { signal });
    return query;
  }

  get<T>(signal: AbortSignal, path: string, options: QueryOptions = {}): Query<T> {
    return this.query(signal, () => this.client.request<T>("GET", path, undefined, { signal }), options);
  }

  workflow(id: string): Workflow | undefined {
    return this.workflows.read()?.workflows.find((workflow) => workflow.id === id);
  }

  plugin(folder: string): Plugin | undefined {
    return this.plugins.plugins().find((plugin) => plugin.folder === folder);
  }

  /** An address for the plugin's icon, once it has arrived. An `img` cannot send the token itself. */
  iconOf(plugin: Plugin): string | undefined {
    const { generation } = plugin.icon;
    if (this.#icons.has(generation)) return this.#icons.get(generation);
    this.#icons.set(generation, undefined);
    const keep = ({ body, mediaType }: { body: Uint8Array<ArrayBuffer>; mediaType: string }) => {
      if (!this.#icons.has(generation) || this.#icons.get(generation)) return;
      this.#icons.set(generation, URL.createObjectURL(new Blob([body], { type: mediaType })));
      redraw();
    };
    // A failure leaves the stand-in until the next connection.
    this.plugins.readIcon(plugin).then(keep, () => undefined);
    return undefined;
  }

  #connected(): void {
    this.connections++;
    for (const [generation, url] of this.#icons) if (!url) this.#icons.delete(generation);
  }

  #forgetIcons(plugins: readonly Plugin[]): void {
    const wanted = new Set(plugins.map(({ icon }) => icon.generation));
    for (const [generation, url] of this.#icons) {
      if (wanted.has(generation)) continue;
      if (url) URL.revokeObjectURL(url);
      this.#icons.delete(generation);
    }
    redraw();
  }

  #indexSessions(projects: readonly ProjectGroup[]): void {
    this.sessions = new Map();
    this.folders = [];
    for (const project of projects) {
      for (const group of [project, ...project.workspaces]) {
        const where = group === project ? project.name : `${project.name} / ${group.name}`;
        if (group.presence === "present") this.folders.push([group.path, where]);
        for (const row of group.sessions) this.sessions.set(row.id, { row, where });
      }
    }
    redraw();
  }

  #noteRecent(roots: readonly TimelineAgent[]): void {
    const withDescendants = (agent: TimelineAgent): TimelineAgent[] => [
      agent,
      ...agent.children.flatMap(withDescendants),
    ];
    this.recent = new Map(roots.flatMap(withDescendants).map((agent) => [agent.sessionId, agent]));
    redraw();
  }

  #noteWaiting(items: readonly InboxItem[]): void {
    this.waiting = new Map();
    for (const item of items) {
      if (item.status === "pending" && !this.waiting.has(item.sessionId))
        this.waiting.set(item.sessionId, item);
    }
    // Not part of a draw, because it matters most while the tab is hidden.
    document.title = this.waiting.size > 0 ? `(${this.waiting.size}) Mainstay` : "Mainstay";
    redraw();
  }
}
