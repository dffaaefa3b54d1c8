// Sessions and workflows as a tree of lanes, each with its bars and its state.

import type { Span, TimelineAgent } from "../../sdk/connect/src/index.ts";
import type { Live } from "../live.ts";
import { lookOf, sessionLookOf } from "../sessions/looks.ts";
import type { Look } from "../ui/parts.ts";
import type { Workflow, WorkflowCall } from "../wire.ts";
import type { Range } from "./range.ts";
import { callLook, statusOf, waitingForYou, workflowLook } from "./states.ts";

export type BarKind = "working" | "asking" | "failed";

export interface Bar {
  kind: BarKind;
  startedAt: number;
  endedAt?: number;
}

export interface Lane {
  id: string;
  label: string;
  /** A call that has no session yet is neither a session nor a workflow. */
  session?: TimelineAgent;
  workflow?: Workflow;
  look: Look;
  bars: Bar[];
  /** What it started, oldest first. */
  children: Lane[];
}

/** Those with the latest turn come first. */
export function lanesOf(live: Live, roots: readonly TimelineAgent[], workflows: Workflow[]): Lane[] {
  const waiting = waitingForYou(live);
  const withDescendants = (agent: TimelineAgent): TimelineAgent[] => [
    agent,
    ...agent.children.flatMap(withDescendants),
  ];
  const sessions = roots.flatMap(withDescendants).map((session): Lane => {
    const { sessionId: id, label, spans } = session;
    const row = live.sessions.get(id)?.row;
    const look = row ? sessionLookOf(row, waiting.has(id)) : lookOf(statusOf(session), waiting.has(id));
    return { id, label, session, look, bars: spans.flatMap(barOf), children: [] };
  });
  const scripts = workflows.map((workflow): Lane => {
    const { id, name, status, createdAt, endedAt } = workflow;
    const bar: Bar = { kind: status === "failed" ? "failed" : "working", startedAt: createdAt, endedAt };
    return { id, label: name, workflow, look: workflowLook(live, workflow), bars: [bar], children: [] };
  });
  const createdAt = (lane: Lane) => (lane.session ?? lane.workflow)?.createdAt ?? 0;
  const all = [...sessions, ...scripts].sort((left, right) => createdAt(left) - createdAt(right));
  const byId = new Map(all.map((lane) => [lane.id, lane]));
  const top: Lane[] = [];
  for (const lane of all) {
    // The agents of a workflow have the session that started it as their parent too.
    const parent =
      byId.get(lane.session?.workflowId ?? "") ??
      byId.get((lane.session ?? lane.workflow)?.parentSessionId ?? "");
    (parent?.children ?? top).push(lane);
  }
  for (const script of scripts) script.bars.push(...standstills(script.children));
  const latest = ({ bars }: Lane) => bars.findLast(({ kind }) => kind !== "asking")?.startedAt ?? 0;
  return top.sort((left, right) => latest(right) - latest(left));
}

function barOf({ kind, outcome, startedAt, endedAt }: Span): Bar[] {
  if (kind === "waiting") return [];
  const turn = outcome === "error" ? "failed" : "working";
  return [{ kind: kind === "asking" ? kind : turn, startedAt, endedAt }];
}

/** A workflow's agents in the order of its calls, with a lane for each call that is queued. */
export function inOrderOfCalls(live: Live, agents: Lane[], calls: WorkflowCall[]): Lane[] {
  const left = new Map(agents.map((lane) => [lane.id, lane]));
  const ordered = calls.flatMap((call): Lane[] => {
    const lane = left.get(call.sessionId ?? "");
    if (lane) left.delete(lane.id);
    if (lane || call.status !== "running") return lane ? [lane] : [];
    return [{ id: call.key, label: call.label, look: callLook(live, call), bars: [], children: [] }];
  });
  return [...ordered, ...left.values()];
}

/** Whether it, or anything below it, has something to show in the range. One that is queued has, while that ends now. */
export function isWithin(lane: Lane, range: Range, now: number): boolean {
  const isQueued = lane.session ? statusOf(lane.session) === "queued" : !lane.workflow;
  return (
    (isQueued && range.to >= now) ||
    lane.bars.some((bar) => overlaps(bar, range)) ||
    lane.children.some((child) => isWithin(child, range, now))
  );
}

export function overlaps({ startedAt, endedAt = Infinity }: Bar, { from, to }: Range): boolean {
  return startedAt <= to && endedAt >= from;
}

/** The time that the bars cover, in order and without overlaps. */
function covered(ranges: Range[]): Range[] {
  const merged: Range[] = [];
  for (const { from, to } of ranges.toSorted((left, right) => left.from - right.from)) {
    const last = merged.at(-1);
    if (last && from <= last.to) last.to = Math.max(last.to, to);
    else merged.push({ from, to });
  }
  return merged;
}

/** Both are in order and without overlaps, and so is the answer. */
function without(ranges: Range[], holes: Range[]): Range[] {
  const rest: Range[] = [];
  let next = 0;
  for (let { from, to } of ranges) {
    for (let hole = holes[next]; hole && hole.from < to; hole = holes[next]) {
      if (hole.from > from) rest.push({ from, to: hole.from });
      from = Math.max(from, hole.to);
      if (hole.to > to) break;
      next++;
    }
    if (from < to) rest.push({ from, to });
  }
  return rest;
}

function rangesOf(bars: Bar[], isAsking: boolean): Range[] {
  const own = bars.filter(({ kind }) => (kind === "asking") === isAsking);
  return covered(own.map(({ startedAt, endedAt = Infinity }) => ({ from: startedAt, to: endedAt })));
}

/** The time in turns during which no question was open. */
function work(bars: Bar[]): Range[] {
  return without(rangesOf(bars, false), rangesOf(bars, true));
}

export function timeAtWork(bars: Bar[], range: Range): number {
  const within = ({ from, to }: Range) => Math.max(Math.min(to, range.to) - Math.max(from, range.from), 0);
  return work(bars).reduce((total, part) => total + within(part), 0);
}

/** A workflow waits for you while one of its agents does and none works. */
function standstills(agents: Lane[]): Bar[] {
  const asking = rangesOf(
    agents.flatMap(({ bars }) => bars),
    true,
  );
  return without(asking, covered(agents.flatMap(({ bars }) => work(bars)))).map(({ from, to }) => ({
    kind: "asking",
    startedAt: from,
    endedAt: to === Infinity ? undefined : to,
  }));
}
