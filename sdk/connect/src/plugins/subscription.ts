// `connectPlugins`: the installed plugins, and the applications of those that run.

import type { Connection, Listeners, Model } from "../core/feed.ts";
import { type CallOptions, type Http, route } from "../core/http.ts";
import type { Hub } from "../core/hub.ts";
import { compare, reuse } from "../core/values.ts";
import type { KnownEvent } from "../events.ts";
import type { Application, Plugin, PluginFailure, PluginsSnapshot } from "../wire/generated.ts";
import { type ApplicationCalls, applicationCalls } from "./applications.ts";
import type { PluginList } from "./calls.ts";

export interface PluginsState {
  connection: Connection;
  failures: PluginFailure[];
}

type View = [applications: readonly Application[], plugins: readonly Plugin[], state: PluginsState];

export type PluginsOptions = Listeners<View>;

export interface PluginsSubscription extends ApplicationCalls {
  /** Of all running plugins, in sidebar order. */
  apps(): readonly Application[];
  /** The same, by the name that Rig's guide has. */
  applications(): readonly Application[];
  plugins(): readonly Plugin[];
  state(): PluginsState;
  readIcon(
    plugin: Pick<Plugin, "folder" | "icon">,
    options?: CallOptions,
  ): Promise<{ body: Uint8Array<ArrayBuffer>; mediaType: "image/png" }>;
  close(): void;
}

class PluginsModel implements Model<PluginsSnapshot> {
  list: PluginList = { plugins: [], failures: [] };
  readonly #http: Http;
  #version = "";

  constructor(http: Http) {
    this.#http = http;
  }

  fetch(signal: AbortSignal): Promise<PluginsSnapshot> {
    return this.#http.json("GET", "/plugins", undefined, { signal });
  }

  reset({ version, plugins, failures }: PluginsSnapshot): void {
    this.#version = version;
    this.list = reuse(this.list, { plugins, failures });
  }

  wants({ type }: KnownEvent): boolean {
    return type === "plugins_changed";
  }

  /** The daemon reads the cursor first, so the catalog can be newer than an event after that cursor. */
  apply({ id, type, data }: KnownEvent): "changed" | "unchanged" {
    if (type !== "plugins_changed" || data.version <= this.#version) return "unchanged";
    this.reset({ ...data, cursor: id });
    return "changed";
  }
}

function bySidebar(left: Application, right: Application): number {
  return (
    left.sidebar.order - right.sidebar.order ||
    compare(left.sidebar.label, right.sidebar.label) ||
    compare(left.id, right.id)
  );
}

export function connectPlugins(hub: Hub, options: PluginsOptions): PluginsSubscription {
  const { view, close } = hub.subscribe(
    PluginsModel,
    () => new PluginsModel(hub.http),
    options,
    ({ model, connection }, before) => {
      const { plugins, failures } = model.list;
      const applications = plugins.flatMap((plugin) => plugin.apps).sort(bySidebar);
      return reuse<View>(before, [applications, plugins, { connection, failures }]);
    },
  );
  return {
    apps: () => view()[0],
    applications: () => view()[0],
    plugins: () => view()[1],
    state: () => view()[2],
    async readIcon({ folder, icon }, callOptions) {
      const body = await hub.http.bytes(
        route`/plugins/${folder}/generations/${icon.generation}/icon`,
        callOptions,
      );
      return { body, mediaType: icon.mediaType };
    },
    ...applicationCalls(hub.http),
    close,
  };
}
