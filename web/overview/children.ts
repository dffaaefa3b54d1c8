// How one supervised child is named, described and controlled, wherever it is shown.

import type { Child } from "../../sdk/connect/src/index.ts";
import type { Live } from "../live.ts";
import { agentKindMark, pluginMark } from "../marks.ts";
import { sessionLabelOf } from "../sessions/looks.ts";
import { waitingForYou } from "../timeline/states.ts";
import { type Description, h } from "../ui/dom.ts";
import { ago, capitalised, count, dotted, printable, shortSpan, span } from "../ui/format.ts";
import { type IconName, icon } from "../ui/icons.ts";
import type { Look } from "../ui/parts.ts";
import { address } from "../ui/route.ts";
import { now, redraw } from "../ui/screen.ts";
import { showError } from "../ui/toasts.ts";
import type { Row } from "./servers.ts";

/** The strip of restarts is this many cells of five minutes. */
const STRIP_CELLS = 12;
const STRIP_CELL_MS = 300_000;

export const KINDS: Record<string, [title: string, icon: IconName]> = {
  plugin: ["Plugins", "plugin"],
  mcp: ["MCP servers", "server"],
  session: ["Sessions", "sessions"],
  workflow: ["Workflows", "workflow"],
  happy: ["Happy sync", "sessions"],
  probe: ["Probes", "probe"],
};

export const STATES: Record<Child["state"], Look> = {
  starting: ["Starting", "busy", "busy"],
  running: ["Running", "done", "good"],
  backoff: ["Backing off", "clock", "warn"],
  idle: ["Idle", "idle", "quiet"],
  stopping: ["Stopping", "busy", "quiet"],
  stopped: ["Stopped", "halted", "quiet"],
  failed: ["Failed", "alert", "bad"],
};

function isDown({ state }: Child): boolean {
  return state === "failed" || state === "backoff";
}

export function isBroken(child: Child): boolean {
  return isDown(child) || child.attention !== undefined;
}

/** Why the daemon says that a child needs attention, unless its state shows that already. */
export function concernOf(child: Child): string | undefined {
  return isDown(child) ? undefined : child.attention;
}

export function lookOf(child: Child): Look {
  const look = STATES[child.state];
  return concernOf(child) ? [look[0], "alert", "warn"] : look;
}

export interface Identity {
  name: string;
  /** What it says of itself, or where it works. */
  status?: string;
  picture: Description;
  /** The view that says more about it. */
  more?: { label: string; href: string };
}

/** Returns a function that tells who a child is. Make one for each draw: it indexes what the page knows. */
export function identifier(live: Live): (child: Row) => Identity {
  const plugins = new Map(live.plugins.plugins().map((plugin) => [plugin.folder, plugin]));
  const waiting = waitingForYou(live);
  const byAgent = new Map([...live.sessions.values()].map(({ row }) => [row.agentSessionId, row.id]));
  /** A child is named by its session's id, by the agent's own id for the session, or by its launch. */
  const sessionOf = (name: string) => {
    if (live.sessions.has(name) || live.recent.has(name)) return name;
    if (byAgent.has(name)) return byAgent.get(name);
    const launched = live.agents.read()?.agents.find(({ launchId }) => launchId === name);
    return byAgent.get(launched?.sessionId ?? name);
  };

  return (child) => {
    const { kind, name } = child;
    const plugin = kind === "plugin" ? plugins.get(name) : undefined;
    if (plugin) {
      return {
        name: plugin.name,
        status: plugin.statusMessage,
        // Lazy, so that filtering 500 plugins does not fetch 500 icons.
        get picture() {
          return pluginMark(live, plugin);
        },
      };
    }
    const sessionId = kind === "session" ? sessionOf(name) : undefined;
    const session = sessionId && sessionLabelOf(live, sessionId);
    if (session) {
      const more = { label: "Transcript", href: address("sessions", sessionId) };
      return {
        name: session.title,
        status: dotted(waiting.has(sessionId) && "Needs you", session.where),
        picture: agentKindMark(live, session.providerId),
        more,
      };
    }
    const picture = h("span.tile", icon(KINDS[kind]?.[1] ?? "server"));
    if (child.instances) return { name, status: instancesNote(child.state, child.instances), picture };
    if (child.group && child.group !== child.id) return { name, status: usersOf(child), picture };
    const workflow = kind === "workflow" ? live.workflow(name) : undefined;
    if (!workflow) return { name, picture };
    const more = { label: "Progress", href: address("timeline", name) };
    const status = dotted(waiting.has(name) && "Needs you", workflow.phase);
    return { name: workflow.name, status, picture, more };
  };
}

function instancesNote(state: Child["state"], instances: Child[]): string | undefined {
  if (instances.length > 0) return count(instances.length, "instance");
  return state === "idle" ? "No client is connected" : undefined;
}

/** Whom an instance works for, and where. */
export function usersOf({ agents = [], folder }: Child): string {
  return printable([agents.join(", "), folder].filter(Boolean).join(" in "));
}

export function causeOf(child: Child): string {
  const { lastExit } = child;
  const concern = concernOf(child);
  if (concern) return capitalised(printable(concern));
  return lastExit ? capitalised(printable(lastExit.reason).replace(/^was /, "")) : "It has not started";
}

export function stderrOf({ lastExit }: Child): string {
  return printable(lastExit?.stderr ?? "").trim();
}

/** The time until its next start, counting down. */
export function countdown({ nextStartAt, state }: Child): string | undefined {
  if (nextStartAt === undefined) return undefined;
  const left = nextStartAt - now(nextStartAt - Date.now() < 10_000 ? 100 : 1000);
  return `${state === "idle" ? "next" : "retry"} in ${shortSpan(left)}`;
}

export function uptime({ state, since, instances }: Row): string | undefined {
  return state === "running" && !instances ? span(now() - since) : undefined;
}

/** When it failed in the last hour, oldest at the left, and how often since the daemon started. */
export function restartStrip(child: Child): Description {
  const failures = child.recentFailures ?? [];
  const cells = new Array<number>(STRIP_CELLS).fill(0);
  for (const at of failures) {
    const cell = STRIP_CELLS - 1 - Math.floor(Math.max(now() - at, 0) / STRIP_CELL_MS);
    if (cell >= 0) cells[cell] = (cells[cell] ?? 0) + 1;
  }
  const last = failures.at(-1);
  const label = `${count(child.restarts, "restart")}${last ? `, last failure ${ago(now() - last)}` : ""}`;
  const bars = cells.map((failed, cell) =>
    failed ? `M${cell * 5 + 1.5} 14v-${Math.min(5 + failed * 3, 14)}` : "",
  );
  return h(
    "span.strip",
    { role: "img", "aria-label": label, title: label },
    h(
      "svg",
      { viewBox: "0 0 58 14" },
      h("path.calm", { d: "M0 12.5h58" }),
      h("path.failures", { d: bars.join("") }),
    ),
    h("span", { class: child.restarts === 0 && "faint" }, child.restarts),
  );
}

export interface Command {
  /** Start takes the place of Stop, and with it the focus. */
  key: string;
  label: string;
  icon: IconName;
  isPending: boolean;
  run(): void;
}

/** As `<verb> <id>`. */
const pending = new Set<string>();

export function commandsOf(live: Live, { id, state, instances }: Row): Command[] {
  const verbs = state === "stopped" ? (["start"] as const) : (["restart", "stop"] as const);
  return verbs.map((verb) => {
    const request = `${verb} ${id}`;
    const run = async () => {
      if (pending.has(request)) return;
      pending.add(request);
      redraw();
      await live.supervisor[verb](id).catch(showError);
      // With no instance, no child's event brings the new state.
      if (instances?.length === 0) await live.supervisor.refresh();
      pending.delete(request);
      redraw();
    };
    const key = verb === "restart" ? verb : "switch";
    return { key, label: capitalised(verb), icon: verb, isPending: pending.has(request), run };
  });
}
