// The timeline: a lane for each session, with subagents under their parents and agents under their workflows.

import type { Live } from "../live.ts";
import { agentKindMark, brand } from "../marks.ts";
import type { Query } from "../query.ts";
import { type Child, h } from "../ui/dom.ts";
import { clock, count, dotted, MINUTE, percent, shortSpan } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { badge, empty, errorOf, Folds, itemLink, loading, pageHead, segments } from "../ui/parts.ts";
import { address, currentRoute } from "../ui/route.ts";
import { closeWith, now, type Render, redraw, slot } from "../ui/screen.ts";
import type { Workflow, WorkflowCall, WorkflowDetails } from "../wire.ts";
import { Axis } from "./axis.ts";
import {
  type Bar,
  type BarKind,
  inOrderOfCalls,
  isWithin,
  type Lane,
  lanesOf,
  overlaps,
  timeAtWork,
} from "./lanes.ts";
import { chosenPeriod, isZoomed, PERIODS, type Range, shownRange } from "./range.ts";
import { isQueued, workflowLook } from "./states.ts";
import { workflowPanel } from "./workflow.ts";

const LANES_STEP = 50;
/** Bars that would fall in the same one of this many slices of a lane are drawn once. */
const SLICES = 200;

const BAR_NAMES: Record<BarKind, string> = {
  working: "Working",
  asking: "Waiting for you",
  failed: "Ended in failure",
};

export function timeline(live: Live, signal: AbortSignal): Render {
  const chart = slot(signal, (key, slotSignal) => chartOf(live, Number(key), slotSignal));
  const details = slot(signal, (id, slotSignal) => workflowPanel(live, id, slotSignal));
  return () => [
    h(
      "div.page",
      pageHead(
        "Timeline",
        "When sessions, subagents and workflows worked, and when they waited for you.",
        segments("Period", chosenPeriod, PERIODS),
      ),
      errorOf(live.workflows),
      chart(String(chosenPeriod.value)),
    ),
    details(currentRoute().item),
  ];
}

function chartOf(live: Live, period: number, signal: AbortSignal): Render {
  const folds = new Folds();
  const axis = new Axis(signal);
  const agents = closeWith(
    signal,
    live.client.connectTimeline({ scope: { kind: "global" }, since: Date.now() - period, onChange: redraw }),
  );
  /** By id, for the workflows that have been drawn. */
  const details = new Map<string, Query<WorkflowDetails>>();

  function callsOf({ id }: Workflow): WorkflowCall[] {
    const query =
      details.get(id) ??
      live.get<WorkflowDetails>(signal, `/workflows/${encodeURIComponent(id)}`, {
        after: ({ type, data }) => type === "workflow_call" && data.workflowId === id,
      });
    details.set(id, query);
    return query.read()?.calls ?? [];
  }

  function family(lane: Lane, depth: number, range: Range, time: number): Child {
    const { workflow } = lane;
    const calls =
      workflow && (workflow.status === "running" || lane.children.length > 1) ? callsOf(workflow) : [];
    const children = inOrderOfCalls(live, lane.children, calls).filter((child) =>
      isWithin(child, range, time),
    );
    const own = workflow ? { ...lane, look: workflowLook(live, workflow, calls) } : lane;
    return h(
      "div",
      { key: lane.id },
      drawLane(live, own, depth, range, calls.filter((call) => isQueued(live, call)).length),
      folds.list(lane.id, children, LANES_STEP, (child) => family(child, depth + 1, range, time)),
    );
  }

  return () => {
    const time = now(MINUTE);
    const whole = { from: time - period, to: time };
    const workflows = live.workflows.read()?.workflows ?? [];
    if (agents.state().connection === "connecting") return loading();
    const lanes = lanesOf(live, agents.agents(), workflows).filter((lane) => isWithin(lane, whole, time));
    if (lanes.length === 0) return nothingRan();
    const bars = barsOf(lanes).filter((bar) => overlaps(bar, whole));
    // An open bar grows, and a close view moves.
    if (isZoomed() || bars.some(({ endedAt }) => endedAt === undefined)) now();
    const range = shownRange(time);
    const shown = lanes.filter((lane) => isWithin(lane, range, time));
    return h(
      "div.card.lanes",
      { on: axis.gestures(range) },
      axis.head(range, extentOf(bars, whole)),
      h(
        "div.lane-rows",
        axis.rules(range),
        folds.list("lanes", shown, LANES_STEP, (lane) => family(lane, 0, range, time)),
        shown.length === 0 && empty("timeline", "Nothing ran in this stretch", "Zoom out, or move along."),
      ),
      h(
        "p.legend",
        Object.entries(BAR_NAMES).map(([kind, name]) => h("span", h("i.bar", { class: kind }), name)),
      ),
    );
  };
}

function nothingRan(): Child {
  return h(
    "div.card",
    empty(
      "timeline",
      "Nothing ran in this period",
      "Each turn of an agent appears here as a bar. Start a session, or choose a longer period.",
      h("a.button", { href: address("sessions") }, "Go to sessions"),
    ),
  );
}

function barsOf(lanes: Lane[]): Bar[] {
  return lanes.flatMap(({ bars, children }) => [...bars, ...barsOf(children)]);
}

/** From a little before the first bar to a little after the last. */
function extentOf(bars: Bar[], whole: Range): Range | undefined {
  if (bars.length === 0) return undefined;
  const from = bars.reduce((time, { startedAt }) => Math.min(time, startedAt), Infinity);
  const to = bars.reduce((time, { endedAt = whole.to }) => Math.max(time, endedAt), from);
  const margin = (to - from) / 20;
  return { from: from - margin, to: Math.min(to + margin, whole.to) };
}

function drawBars(bars: Bar[], { from, to }: Range): Child {
  const sliceOf = (time: number) => Math.floor(((time - from) / (to - from)) * SLICES);
  const distinct = new Map(
    bars.map((bar) => [`${bar.kind} ${sliceOf(bar.startedAt)} ${sliceOf(bar.endedAt ?? to)}`, bar]),
  );
  return [...distinct.values()].map(({ kind, startedAt, endedAt = Date.now() }) =>
    h("i.bar", {
      class: kind,
      style: {
        left: percent(startedAt - from, to - from),
        width: percent(Math.min(endedAt, to) - Math.max(startedAt, from), to - from),
      },
      title: dotted(BAR_NAMES[kind], clock(startedAt, true), shortSpan(endedAt - startedAt)),
    }),
  );
}

function drawLane(live: Live, lane: Lane, depth: number, range: Range, queued: number): Child {
  const { id, label, session, workflow, look } = lane;
  const bars = lane.bars.filter((bar) => overlaps(bar, range));
  const worked = bars.length > 0 && shortSpan(timeAtWork(bars, range));
  const summary = dotted(
    session && count(bars.filter(({ kind }) => kind !== "asking").length, "turn"),
    worked && `${worked} at work`,
    bars.some(({ kind }) => kind === "failed") && "with a failure",
  );
  const view = session ? "sessions" : workflow && "timeline";
  return h(
    "div.lane",
    {
      role: "group",
      "aria-label": label,
      style: { "--depth": depth, ...(session && brand(live, session.providerId)) },
    },
    h(
      "div.lane-name",
      { class: depth > 0 && "nested" },
      session
        ? agentKindMark(live, session.providerId)
        : h("span.tile", icon(workflow ? "workflow" : "sessions")),
      view ? h("a.lane-label", itemLink(view, id), label) : h("span.lane-label", label),
      h(
        "span.lane-state",
        queued > 0 && h("span.hint", `${queued} queued`),
        badge(look),
        h("span.hint.worked", { title: "Time at work in what is shown" }, worked),
      ),
    ),
    h("div.track", { role: "img", "aria-label": summary || "Not started" }, drawBars(bars, range)),
  );
}
