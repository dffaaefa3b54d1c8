// `connectSupervisor`: every child that the daemon keeps alive, with the commands and logs of each.

import type { Connection, Listeners, Model } from "../core/feed.ts";
import { type CallOptions, type Http, route } from "../core/http.ts";
import type { Hub } from "../core/hub.ts";
import { compare, defined, reuse } from "../core/values.ts";
import type { KnownEvent } from "../events.ts";
import type { Child, ChildLogs, Daemon, Overview, ScopedServer } from "../wire/generated.ts";

export interface SupervisorState {
  connection: Connection;
  daemon?: Daemon;
  /** The user's home folder. */
  home?: string;
  /** What is wrong that belongs to no child, such as an invalid file. */
  problems: string[];
  /** The servers that have children only while they have clients, as of the last load or `refresh()`. */
  scopedServers?: ScopedServer[];
}

export type SupervisorOptions = Listeners<[children: readonly Child[], state: SupervisorState]>;

export interface SupervisorSubscription {
  /** Sorted by id. */
  children(): readonly Child[];
  state(): SupervisorState;
  /** These three resolve once the child has settled, and reject with the cause if it did not come up. */
  start(id: string, options?: CallOptions): Promise<Child>;
  stop(id: string, options?: CallOptions): Promise<Child>;
  restart(id: string, options?: CallOptions): Promise<Child>;
  logs(id: string, options?: CallOptions): Promise<ChildLogs>;
  /** The log so far, then what is added, across generations. It ends with the loop, the signal or the daemon. */
  followLogs(id: string, options?: CallOptions): AsyncGenerator<string, void>;
  /** Loads everything again. A failure goes to `onError`. */
  refresh(): Promise<void>;
  close(): void;
}

class SupervisorModel implements Model<Overview> {
  facts: Omit<SupervisorState, "connection"> = { problems: [] };
  readonly #http: Http;
  #children: Child[] = [];
  #shown: readonly Child[] | undefined;

  constructor(http: Http) {
    this.#http = http;
  }

  get children(): readonly Child[] {
    this.#shown ??= this.#children.slice();
    return this.#shown;
  }

  fetch(signal: AbortSignal): Promise<Overview> {
    return this.#http.json("GET", "/supervisor", undefined, { signal });
  }

  reset({ daemon, home, problems, children, scopedServers }: Overview): void {
    const sorted = children.sort((left, right) => compare(left.id, right.id));
    this.facts = defined({ daemon, home, problems, scopedServers });
    this.#shown = reuse(this.children, sorted);
    this.#children = this.#shown.slice();
  }

  wants({ type }: KnownEvent): boolean {
    return type === "supervisor_changed" || type === "problems_changed";
  }

  apply({ type, data }: KnownEvent): "changed" | "unchanged" {
    if (type === "problems_changed") {
      this.facts = { ...this.facts, problems: data.problems };
      return "changed";
    }
    if (type !== "supervisor_changed") return "unchanged";
    const id = "child" in data ? data.child.id : data.removed;
    const position = this.#positionOf(id);
    const known = this.#children[position]?.id === id ? this.#children[position] : undefined;
    if ("child" in data) {
      const memoryBytes = known?.pid === data.child.pid ? known?.memoryBytes : undefined;
      this.#children.splice(position, known ? 1 : 0, reuse(known, defined({ memoryBytes, ...data.child })));
    } else if (known) {
      this.#children.splice(position, 1);
    }
    this.#shown = undefined;
    return "changed";
  }

  /** Where the child is, or would be. */
  #positionOf(id: string): number {
    let low = 0;
    let high = this.#children.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#children[middle]?.id ?? id) < id) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

export function connectSupervisor(hub: Hub, options: SupervisorOptions): SupervisorSubscription {
  const { http } = hub;
  const { feed, view, close } = hub.subscribe(
    SupervisorModel,
    () => new SupervisorModel(http),
    options,
    ({ model, connection }, before) =>
      [model.children, reuse(before?.[1], { connection, ...model.facts })] as const,
  );
  const command = (verb: string) => async (id: string, callOptions?: CallOptions) =>
    (await http.json<{ child: Child }>("POST", route`/supervisor/${id}/${verb}`, undefined, callOptions))
      .child;
  return {
    children: () => view()[0],
    state: () => view()[1],
    start: command("start"),
    stop: command("stop"),
    restart: command("restart"),
    logs: (id, callOptions) => http.json("GET", route`/supervisor/${id}/logs`, undefined, callOptions),
    followLogs: (id, callOptions) =>
      http.text(route`/supervisor/${id}/logs?follow=true&keepalive=true`, callOptions),
    refresh: () => feed.load(),
    close,
  };
}
