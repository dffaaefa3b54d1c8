// What an application may ask of its host, by the methods of MCP Apps.
//
// Every call is for the application that was mounted. Nothing in a request can choose another.

import type { Application, ApplicationCalls } from "../../sdk/connect/src/index.ts";
import { shownTheme } from "../theme.ts";
import type { StorageVerb } from "./storage.ts";

const PROTOCOL_VERSION = "2026-01-26";
const STORAGE = /^(?:extensions\/)?io\.slopus\.happy\/storage\//;
/** The server under which the daemon lists an application's actions. */
const ACTIONS = "actions";

const INVALID_PARAMS = -32602;
const NO_SUCH_METHOD = -32601;

/** The names that MCP Apps gives to a host's style variables, and ours for the same. */
const VARIABLES = {
  "--color-background-primary": "--surface",
  "--color-background-secondary": "--canvas",
  "--color-background-tertiary": "--sunken",
  "--color-background-inverse": "--text",
  "--color-text-primary": "--text",
  "--color-text-secondary": "--muted",
  "--color-text-tertiary": "--faint",
  "--color-text-inverse": "--surface",
  "--color-text-info": "--accent",
  "--color-text-danger": "--bad",
  "--color-text-success": "--good",
  "--color-text-warning": "--warn",
  "--color-border-primary": "--edge",
  "--color-border-secondary": "--line",
  "--color-ring-primary": "--accent",
  "--font-sans": "--sans",
  "--font-mono": "--mono",
  "--border-radius-md": "--radius",
};

export class BridgeError extends Error {
  readonly code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}

export interface Host {
  calls: Pick<ApplicationCalls, "readResource" | "callTool">;
  storage(verb: StorageVerb, body: object): Promise<unknown>;
  app: Application;
  version: string;
  signal: AbortSignal;
}

function hostContext() {
  const style = getComputedStyle(document.documentElement);
  const variables = Object.entries(VARIABLES).map(([name, own]) => [name, style.getPropertyValue(own)]);
  return {
    theme: shownTheme(),
    styles: { variables: Object.fromEntries(variables) },
    displayMode: "fullscreen",
    availableDisplayModes: ["fullscreen"],
    locale: navigator.language,
    timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    platform: "web",
  };
}

function text(params: Record<string, unknown>, name: string): string {
  const value = params[name];
  if (typeof value !== "string") throw new BridgeError(INVALID_PARAMS, `${name} must be a string.`);
  return value;
}

/** An action goes before a tool of the same name. Between two tools, `server` decides. */
function toolOf(app: Application, params: Record<string, unknown>) {
  const name = text(params, "name");
  const named = app.tools.filter(
    (tool) => tool.name === name && (params.server ?? tool.server) === tool.server,
  );
  const tool = named.length === 1 ? named[0] : named.find(({ server }) => server === ACTIONS);
  if (tool) return tool;
  const fault =
    named.length === 0 ? `has no tool or action ${name}` : `has several tools named ${name}: give a server`;
  throw new BridgeError(INVALID_PARAMS, `${app.title} ${fault}.`);
}

/** Whether a request goes to the plugin or for its files, and so may hold a connection for long. */
export function takesATurn(method: string): boolean {
  return method === "tools/call" || method === "resources/read";
}

export async function answer(host: Host, method: string, params: Record<string, unknown>): Promise<unknown> {
  const { calls, storage, app, version, signal } = host;
  const options = { signal };
  switch (method.replace(STORAGE, "storage ")) {
    case "ui/initialize":
      return {
        protocolVersion: PROTOCOL_VERSION,
        hostInfo: { name: "Mainstay", version },
        hostCapabilities: {
          serverTools: {},
          serverResources: {},
          experimental: { "io.slopus.happy/storage": {} },
        },
        hostContext: hostContext(),
      };
    case "ping":
      return {};
    case "ui/request-display-mode":
      return { mode: "fullscreen" };
    case "resources/list":
      return { resources: app.resources.map(({ path, ...rest }) => ({ name: path, ...rest })) };
    case "resources/read": {
      const wanted = text(params, "uri");
      const resource = app.resources.find(({ uri, path }) => uri === wanted || path === wanted);
      if (!resource) throw new BridgeError(INVALID_PARAMS, `${app.title} has no resource ${wanted}.`);
      return calls.readResource(app, resource.uri, options);
    }
    case "tools/call": {
      const { server, name } = toolOf(app, params);
      return calls.callTool(app, server, name, params.arguments, options);
    }
    case "storage get":
      return storage("get", { key: text(params, "key") });
    case "storage set":
      return storage("set", { key: text(params, "key"), value: params.value });
    case "storage delete":
      return storage("delete", { key: text(params, "key") });
    case "storage list":
      return storage("list", {});
    default:
      throw new BridgeError(NO_SUCH_METHOD, `The host has no method ${method}.`);
  }
}
