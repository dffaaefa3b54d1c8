// What surrounds every view: the navigation, the state of the connection, and the keys that work everywhere.

import { applications } from "./apps/view.ts";
import { calls } from "./calls/view.ts";
import type { Live } from "./live.ts";
import { pluginMark } from "./marks.ts";
import { isBroken } from "./overview/children.ts";
import { rowsOf } from "./overview/servers.ts";
import { overview } from "./overview/view.ts";
import { sessions } from "./sessions/view.ts";
import { themeSwitch } from "./theme.ts";
import { timeline } from "./timeline/view.ts";
import { tools } from "./tools/view.ts";
import { type Child, h } from "./ui/dom.ts";
import { icon } from "./ui/icons.ts";
import { badge, iconButton, itemLink, type Look } from "./ui/parts.ts";
import { address, currentRoute } from "./ui/route.ts";
import { type Render, slot } from "./ui/screen.ts";
import { toastList } from "./ui/toasts.ts";
import { usage } from "./usage/view.ts";

const VIEWS = {
  overview: ["Overview", overview],
  sessions: ["Sessions", sessions],
  timeline: ["Timeline", timeline],
  tools: ["Tools", tools],
  calls: ["Calls", calls],
  usage: ["Usage", usage],
  apps: ["Apps", applications],
} as const;

type ViewName = keyof typeof VIEWS;

const CONNECTIONS: Record<string, Look> = {
  connecting: ["Connecting", "busy", "quiet"],
  live: ["Live", "done", "good"],
  reconnecting: ["Offline", "alert", "warn"],
  closed: ["Offline", "alert", "warn"],
};

export function shell(live: Live, signOut: () => void, signal: AbortSignal): Render {
  const view = slot(signal, (name, slotSignal) => VIEWS[name as ViewName][1](live, slotSignal));
  addEventListener("keydown", onKeyDown, { signal });
  let before = currentRoute();

  /** Closing a panel would otherwise drop the focus at the top of the document. */
  const restoreFocus = (main: HTMLElement) => {
    const here = currentRoute();
    if (here.view === before.view && before.item !== undefined && here.item === undefined) {
      main.querySelector<HTMLElement>(`[data-item="${CSS.escape(before.item)}"]`)?.focus();
    }
    before = here;
  };

  return () => {
    const name = Object.hasOwn(VIEWS, currentRoute().view) ? (currentRoute().view as ViewName) : "overview";
    const trouble = troubleOf(live);
    const skip = { type: "button", on: { click: () => document.querySelector("main")?.focus() } };
    return h(
      "div.shell",
      { class: trouble && "offline" },
      h("button.button.skip", skip, "Skip to content"),
      sidebar(live, name, signOut),
      h(
        "main",
        { tabindex: -1, drawn: restoreFocus },
        h("div", { role: "status" }, trouble && banner(trouble)),
        h("div.view", { key: name }, view(name)),
        // Outside the view, so that an application outlives it for long enough to save its work.
        h("div.stage", { id: "stage", foreign: true }),
      ),
      toastList(),
    );
  };
}

function troubleOf(live: Live): [title: string, advice: string] | undefined {
  if (live.transport.isStalled.value) {
    return [
      "The daemon is not answering.",
      "This is the last known state. What you do waits until it answers.",
    ];
  }
  if (live.stream.value.connection !== "reconnecting") return undefined;
  return [
    "Disconnected.",
    "This is the last known state. The page reconnects as soon as the daemon is back.",
  ];
}

function banner([title, advice]: [string, string]): Child {
  return h("p.banner", icon("busy"), h("span", h("strong", `${title} `), advice));
}

function sidebar(live: Live, current: ViewName, signOut: () => void): Child {
  const counts: Partial<Record<ViewName, [number, string, string]>> = {
    overview: [rowsOf(live).filter(isBroken).length, "bad", "broken"],
    sessions: [live.waiting.size, "warn", "waiting"],
  };
  const tab = (name: ViewName) => {
    const [amount = 0, tone, meaning] = counts[name] ?? [];
    return h(
      "a.tab",
      { href: address(name), "aria-current": name === current && "page" },
      icon(name),
      h("span", VIEWS[name][0]),
      amount > 0 && h("span.count", { class: tone }, amount, h("span.unseen", ` ${meaning}`)),
    );
  };
  const shortcuts = live.plugins
    .applications()
    .map(({ id, pluginFolder, sidebar: { label } }) =>
      h(
        "a.tab.shortcut",
        { key: id, ...itemLink("apps", id) },
        pluginMark(live, live.plugin(pluginFolder)),
        h("span", label),
      ),
    );
  const connection = CONNECTIONS[troubleOf(live) ? "reconnecting" : live.stream.value.connection];
  const logo = h("img", { src: "/web/icon.svg", alt: "", width: 26, height: 26 });
  return h(
    "header.sidebar",
    h("div.wordmark", logo, "Mainstay"),
    h("nav", { "aria-label": "Views" }, (Object.keys(VIEWS) as ViewName[]).map(tab), shortcuts),
    h("div.sidebar-foot", badge(connection as Look), themeSwitch(), iconButton("leave", "Sign out", signOut)),
  );
}

function onKeyDown(event: KeyboardEvent): void {
  const target = event.target as HTMLElement;
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("input, textarea, select")) {
    // A first Escape only leaves the field, so that it cannot cost what was typed there.
    if (event.key === "Escape") target.closest<HTMLElement>(".panel, main")?.focus();
    return;
  }
  if (event.key === "Escape" && document.querySelector(".panel")) {
    location.hash = address(currentRoute().view);
  } else if (event.key === "/") {
    event.preventDefault();
    document.querySelector<HTMLElement>(".filter input")?.focus();
  } else if ((event.key === "ArrowDown" || event.key === "ArrowUp") && target.matches("main [data-item]")) {
    event.preventDefault();
    const links = [...document.querySelectorAll<HTMLElement>("main [data-item]")];
    links[links.indexOf(target) + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
  }
}
