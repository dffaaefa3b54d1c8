// A dot for each call: when it began, how long it took, and whether it failed.

import { type Child, h } from "../ui/dom.ts";
import { count, dotted, percent } from "../ui/format.ts";
import { address } from "../ui/route.ts";
import type { RecordedCall } from "../wire.ts";
import { duration, OUTCOMES, when } from "./looks.ts";

/** Times run from microseconds to minutes, so each line of the grid is ten times the one below. */
const powerOf = (ms: number) => Math.log10(Math.max(ms, 0.01));

/** `calls` are newest first. Those under way have no place in it yet. */
export function plot(calls: RecordedCall[]): Child {
  const ended = calls.flatMap(({ durationMs, ...call }) =>
    durationMs === undefined ? [] : { ...call, durationMs },
  );
  const [newest, oldest] = [ended[0], ended.at(-1)];
  if (!newest || !oldest) return undefined;
  const powers = ended.map(({ durationMs }) => powerOf(durationMs));
  const lowest = Math.floor(Math.min(...powers));
  const decades = Math.max(Math.ceil(Math.max(...powers)) - lowest, 1);
  const period = newest.at - oldest.at;

  const grid = Array.from({ length: decades + 1 }, (_, line) =>
    h("div", h("span", duration(10 ** (lowest + decades - line)))),
  );
  const dots = ended.map(({ id, at, server, tool, outcome, durationMs }) => {
    const [label, , tone] = OUTCOMES[outcome];
    return h("a.dot", {
      key: id,
      class: outcome !== "ok" && `failed ${tone}`,
      href: address("calls", id),
      // The list below has the same links, with their words.
      tabindex: -1,
      title: dotted(`${server} ${tool}`, label, duration(durationMs)),
      style: {
        left: period > 0 ? percent(at - oldest.at, period) : "100%",
        bottom: percent(powerOf(durationMs) - lowest, decades),
      },
    });
  });
  const failed = ended.filter(({ outcome }) => outcome !== "ok").length;
  const summary = `${count(ended.length, "call")} since ${when(oldest.at)}, of which ${failed} failed`;
  return h(
    "figure.card.latency",
    { "aria-label": "Latency and errors" },
    h("figcaption", h("h2", "Latency and errors"), h("p.hint", `${summary}. A diamond is a failure.`)),
    h(
      "div.chart",
      { "aria-hidden": "true" },
      h("div.grid", grid),
      h("div.dots", dots),
      h("div.period", h("span", when(oldest.at)), h("span", when(newest.at))),
    ),
  );
}
