// The supervision tree: the daemon, a branch for each kind of child, a row for each child or server, and under
// a server a row for each of its instances.

import type { Child } from "../../sdk/connect/src/index.ts";
import type { Live } from "../live.ts";
import { type Child as Content, h } from "../ui/dom.ts";
import { dotted, matches, memory, printable, span } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { badge, command, empty, Folds, iconButton, itemLink } from "../ui/parts.ts";
import { now, redraw } from "../ui/screen.ts";
import {
  causeOf,
  commandsOf,
  countdown,
  type Identity,
  identifier,
  isBroken,
  KINDS,
  lookOf,
  restartStrip,
  STATES,
  uptime,
  usersOf,
} from "./children.ts";
import { type Row, rowsOf } from "./servers.ts";

/** Rows of one branch that are drawn at first, and added by each "Show more". */
const ROWS_STEP = 50;
/** Likewise for the instances of one server. */
const INSTANCES_STEP = 8;

export function tree(live: Live): (filter: string) => Content {
  const folds = new Folds();
  /** Whether a branch is open, once the user has said. */
  const chosen = new Map<string, boolean>();

  function branch(kind: string, children: Row[], identify: (child: Row) => Identity, isFiltered: boolean) {
    const broken = children.filter(isBroken);
    // Probes are housekeeping, and of interest only when one fails.
    const isOpen = isFiltered || (chosen.get(kind) ?? (kind !== "probe" || broken.length > 0));
    const states = Object.entries(Object.groupBy(children, ({ state }) => state));
    const summary = states.map(
      ([state, inState]) => `${inState.length} ${STATES[state as Child["state"]][0].toLowerCase()}`,
    );
    const click = () => {
      chosen.set(kind, !isOpen);
      redraw();
    };
    const toggle = { type: "button", "aria-expanded": String(isOpen), on: { click } };
    const ordered = [...broken, ...children.filter((child) => !isBroken(child))];
    return h(
      "div.branch",
      { key: kind },
      h(
        "button.branch-head",
        toggle,
        icon("next"),
        h("strong", KINDS[kind]?.[0] ?? kind),
        h("span", dotted(...summary)),
      ),
      isOpen &&
        folds.list(kind, ordered, ROWS_STEP, (child) => [
          row(live, child, identify(child)),
          child.instances &&
            h(
              "div.instances",
              { key: `instances of ${child.id}` },
              folds.list(child.id, child.instances, INSTANCES_STEP, (instance) =>
                instanceRow(live, instance),
              ),
            ),
        ]),
    );
  }

  return (filter) => {
    const children = rowsOf(live);
    const identify = identifier(live);
    const isFiltered = filter.trim() !== "";
    const shown = isFiltered
      ? children.filter((child) =>
          matches(
            filter,
            child.id,
            child.state,
            identify(child).name,
            child.instances?.map(usersOf).join(" "),
          ),
        )
      : children;
    const byKind = Map.groupBy(shown, ({ kind }) => kind);
    const kinds = [...new Set([...Object.keys(KINDS), ...byKind.keys()])].filter((kind) => byKind.has(kind));
    return h(
      "div.card.tree",
      root(live, shown.length > 0),
      kinds.map((kind) => branch(kind, byKind.get(kind) ?? [], identify, isFiltered)),
      children.length > 0 &&
        shown.length === 0 &&
        empty("search", "Nothing matches", "Try part of a name, or a state."),
      children.length === 0 &&
        empty(
          "overview",
          "Nothing is supervised yet",
          "Add an MCP server or install a plugin, and it appears here.",
          command("mainstay mcp add NAME -- COMMAND"),
          command("mainstay plugins install FOLDER"),
        ),
    );
  };
}

function root(live: Live, hasColumns: boolean): Content {
  const { daemon } = live.supervisor.state();
  const about =
    daemon && dotted(`v${daemon.version}`, `pid ${daemon.pid}`, `up ${span(now() - daemon.startedAt)}`);
  const column = (name: string, title: string) => h(`span.cell-${name}`, { "aria-hidden": "true" }, title);
  return h(
    "div.tree-row.tree-root",
    h("span.cell-name", h("strong", "Daemon"), h("span.note", about)),
    hasColumns && [
      column("state", "State"),
      column("generation", "Gen"),
      column("time", "Uptime"),
      column("memory", "Memory"),
      column("restarts", "Restarts"),
    ],
  );
}

/** Its cause is on its server's row. The shared instance has the server's id, and so the server's controls. */
function instanceRow(live: Live, child: Child): Content {
  const isShared = child.id === child.group;
  const name = isShared ? "Shared" : printable(child.agents?.join(", ") ?? "Unnamed client");
  const folder = child.folder && printable(child.folder);
  const title = [
    isShared ? h("span", name) : h("a.cover", itemLink("overview", child.id), name),
    h("span.note", { title: folder }, folder?.split("/").slice(-2).join("/")),
  ];
  const controls = isShared ? [] : controlsOf(live, child, child.name);
  return leaf(child, isShared ? `${child.id}, shared` : child.id, title, controls);
}

function row(live: Live, child: Row, { name, status, picture }: Identity): Content {
  const title = [
    picture,
    h("a.cover", itemLink("overview", child.id), name),
    isBroken(child)
      ? h("span.note.bad", { title: causeOf(child) }, causeOf(child))
      : h("span.note", { title: status }, status),
  ];
  return leaf(child, child.id, title, controlsOf(live, child, name));
}

function controlsOf(live: Live, child: Row, name: string): Content[] {
  return commandsOf(live, child).map(({ key, label, icon: shape, isPending, run }) =>
    iconButton(isPending ? "busy" : shape, `${label} ${name}`, run, { key }),
  );
}

function leaf(child: Row, label: string, title: Content[], controls: Content[]): Content {
  const cell = (column: string, heading: string, value: string | number | undefined) =>
    h(
      `span.cell-${column}`,
      value === undefined ? h("span.faint", "–") : [h("span.unseen", `${heading} `), value],
    );
  return h(
    "div.tree-row.leaf",
    { key: child.id, role: "group", "aria-label": label },
    h("span.cell-name", title),
    h("span.cell-state", badge(lookOf(child))),
    cell("generation", "Generation", child.generation || undefined),
    cell("time", "Time", uptime(child) ?? countdown(child)),
    cell("memory", "Memory", child.memoryBytes ? memory(child.memoryBytes) : undefined),
    h("span.cell-restarts", restartStrip(child)),
    h("span.cell-controls", controls),
  );
}
