// Assembles the client. Each subscription and each group of actions is a function over the one connection.

import { type CatalogActions, catalogActions } from "./catalog/actions.ts";
import {
  connectGroups,
  connectInbox,
  type GroupsOptions,
  type GroupsSubscription,
  type InboxOptions,
  type InboxSubscription,
} from "./catalog/views.ts";
import { type CallOptions, type RequestOptions, route } from "./core/http.ts";
import {
  type Compatibility,
  type ConnectOptions,
  type EventListeners,
  Hub,
  type StreamState,
} from "./core/hub.ts";
import { type PluginCalls, pluginCalls } from "./plugins/calls.ts";
import { connectPlugins, type PluginsOptions, type PluginsSubscription } from "./plugins/subscription.ts";
import { type SessionActions, sessionActions } from "./session/actions.ts";
import { connectSession, type SessionOptions, type SessionSubscription } from "./session/subscription.ts";
import {
  connectSupervisor,
  type SupervisorOptions,
  type SupervisorSubscription,
} from "./supervisor/subscription.ts";
import { connectTimeline, type TimelineOptions, type TimelineSubscription } from "./timeline.ts";
import { connectProviderUsage, type UsageOptions, type UsageSubscription } from "./usage.ts";
import type { Deleted } from "./wire/generated.ts";

export interface EventsSubscription {
  state(): StreamState;
  close(): void;
}

export interface RigConnection extends SessionActions, CatalogActions, PluginCalls {
  connectSession(options: SessionOptions): SessionSubscription;
  connectGroups(options?: GroupsOptions): GroupsSubscription;
  connectInbox(options?: InboxOptions): InboxSubscription;
  connectTimeline(options: TimelineOptions): TimelineSubscription;
  connectProviderUsage(options?: UsageOptions): UsageSubscription;
  connectPlugins(options?: PluginsOptions): PluginsSubscription;
  connectSupervisor(options?: SupervisorOptions): SupervisorSubscription;
  /** The shared stream itself, for events that no subscription folds. */
  connectEvents(listeners: EventListeners): EventsSubscription;
  /**
   * Deletes a session with its subagents and workflows, and resolves to the ids of the sessions that are gone. It cannot
   * be undone, so unlike an action it is not shown early and does not wait for a daemon that is away.
   */
  deleteSession(sessionId: string, options?: CallOptions): Promise<string[]>;
  /** Any route, with the token. Sent once; resolves to the answer's JSON, and a refusal is a `ConnectError`. */
  request<T = unknown>(method: string, path: string, body?: unknown, options?: RequestOptions): Promise<T>;
  /** The text of a route that streams, as it comes. It is not opened again, and leaving the loop ends it. */
  stream(path: string, options?: CallOptions): AsyncGenerator<string, void>;
  compatibility(): Compatibility;
  /** Ends the stream, every subscription and every request. Actions not yet accepted are rejected. */
  close(): void;
}

/** Opens the event stream, and keeps it open until `close()`. */
export function connectRig(options: ConnectOptions): RigConnection {
  const hub = new Hub(options);
  return {
    connectSession: (session) => connectSession(hub, session),
    connectGroups: (groups = {}) => connectGroups(hub, groups),
    connectInbox: (inbox = {}) => connectInbox(hub, inbox),
    connectTimeline: (timeline) => connectTimeline(hub, timeline),
    connectProviderUsage: (usage = {}) => connectProviderUsage(hub, usage),
    connectPlugins: (plugins = {}) => connectPlugins(hub, plugins),
    connectSupervisor: (supervisor = {}) => connectSupervisor(hub, supervisor),
    connectEvents: (listeners) => ({ state: () => hub.state, close: hub.watch(listeners) }),
    ...sessionActions(hub),
    ...catalogActions(hub),
    ...pluginCalls(hub.http),
    async deleteSession(sessionId, call) {
      return (await hub.http.json<Deleted>("DELETE", route`/sessions/${sessionId}`, undefined, call)).deleted;
    },
    request: (method, path, body, request) => hub.http.json(method, path, body, request),
    stream: (path, call) => hub.http.text(path, call),
    compatibility: () => hub.compatibility,
    close: () => hub.close(),
  };
}
