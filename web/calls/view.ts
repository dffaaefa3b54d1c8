// Calls: who called what, how long it took, and what came back.

import type { Live } from "../live.ts";
import { type Child, h } from "../ui/dom.ts";
import { count } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import {
  button,
  empty,
  errorOf,
  Folds,
  filterBox,
  itemLink,
  loading,
  mark,
  notice,
  pageHead,
  segments,
} from "../ui/parts.ts";
import { currentRoute } from "../ui/route.ts";
import { Cell, type Render, slot } from "../ui/screen.ts";
import type { CallList, RecordedCall } from "../wire.ts";
import { callPanel } from "./details.ts";
import { OUTCOMES, took, when, whoCalled } from "./looks.ts";
import { plot } from "./plot.ts";

const CALLS_LIMIT = 500;
const ROWS_STEP = 50;
/** A search reads the whole record, so neither typing nor a flood of calls causes more than two a second. */
const MIN_INTERVAL_MS = 500;

/** Set by a session's link, for the view's next opening. */
let sessionToShow: string | undefined;

export function showCallsOf(sessionId: string): void {
  sessionToShow = sessionId;
}

export function calls(live: Live, signal: AbortSignal): Render {
  const search = new Cell("");
  const shown = new Cell<"all" | "failed">("all");
  const session = new Cell(sessionToShow);
  sessionToShow = undefined;
  const folds = new Folds();
  const changes = new EventTarget();

  const filter = () => {
    const given = { search: search.value.trim(), session: session.value, failed: shown.value === "failed" };
    return Object.entries(given)
      .map(([key, value]) => (value ? `&${key}=${encodeURIComponent(String(value).toWellFormed())}` : ""))
      .join("");
  };
  const fetch = async () => {
    const asked = filter();
    const path = `/calls?limit=${CALLS_LIMIT}${asked}`;
    return { ...(await live.client.request<CallList>("GET", path, undefined, { signal })), asked };
  };
  const list = live.query(signal, fetch, { minIntervalMs: MIN_INTERVAL_MS });
  changes.addEventListener("change", () => list.expire());
  const follow = slot(signal, (_, streamSignal) => {
    void announceCalls(live, changes, streamSignal);
    return () => undefined;
  });
  const details = slot(signal, (item, panelSignal) => callPanel(live, item, panelSignal, changes));
  let lastFilter = filter();

  function body({ calls: found, more, problems, asked }: CallList & { asked: string }): Child {
    const nothing = asked
      ? empty("search", "No call matches", "The search covers names, callers, arguments, results and errors.")
      : empty("calls", "No calls yet", "Each call to a tool shows here, whoever makes it.");
    return [
      problems.map((problem) => notice("warn", problem)),
      plot(found),
      h(
        "section.card.rows",
        { "aria-label": "Calls" },
        found.length > 0 ? folds.list("calls", found, ROWS_STEP, row) : nothing,
      ),
      more && h("p.hint", `These are the newest ${count(CALLS_LIMIT, "call")}. Search to reach older ones.`),
    ];
  }

  return () => {
    follow(String(live.connections));
    if (filter() !== lastFilter) list.expire();
    lastFilter = filter();
    const known = list.read();
    return [
      h(
        "div.page",
        pageHead(
          "Calls",
          "Who called what, how long it took, and what came back.",
          session.value !== undefined &&
            button(["One session", icon("close")], () => session.set(undefined), {
              title: "Show the calls of all sessions",
            }),
          segments("Outcome", shown, [
            ["all", "All"],
            ["failed", "Failed"],
          ]),
          filterBox("Search calls", search),
        ),
        errorOf(list),
        known ? body(known) : !list.error && loading(),
      ),
      details(currentRoute().item),
    ];
  };
}

/** Calls are too many for the event stream, and have one of their own. The list is fetched, so one line will do. */
async function announceCalls(live: Live, changes: EventTarget, signal: AbortSignal): Promise<void> {
  try {
    let isOpen = false;
    for await (const text of live.client.stream("/calls/live?limit=1", { signal })) {
      // Its first, empty line covers whatever came before it was open.
      if (!isOpen || text.trim() !== "") changes.dispatchEvent(new Event("change"));
      isOpen = true;
    }
  } catch {
    // The shell says that the daemon is away, and the next connection opens this again.
  }
}

function row(call: RecordedCall): Child {
  const { id, at, server, tool, outcome, error } = call;
  return h(
    "div.row.recorded",
    { key: id },
    mark(OUTCOMES[outcome]),
    h(
      "div.titles",
      h("div.title-line", h("a.cover", itemLink("calls", id), tool), h("span.note", server)),
      h("p", whoCalled(call)),
      error && h("p", h("span.bad", error)),
    ),
    h("div.timing", h("span", took(call)), h("span.hint", when(at))),
  );
}
