// Spend as a column for each day, stacked by model.

import { type Child, h } from "../ui/dom.ts";
import { compact, date, money, percent } from "../ui/format.ts";
import type { Cell } from "../ui/screen.ts";
import type { Spend, SpendRow, Sum } from "../wire.ts";
import { cost, dayOf, sum } from "./spend.ts";

/** More colours than this cannot be told apart. Further models share a grey. */
const SERIES_LIMIT = 5;
const GRID_LINES = 4;
const DATE_LABELS = 5;

export type Measure = "cost" | "tokens";

export interface Share extends Sum {
  name: string;
}

export function amountOf(total: Sum, measure: Measure): number {
  return measure === "cost" ? (total.costUsd ?? 0) : total.tokens;
}

/** The rows added up by model or project, largest first. */
export function shares(rows: SpendRow[], by: "model" | "project", measure: Measure): Share[] {
  return [...Map.groupBy(rows, (row) => row[by] || "unknown")]
    .map(([name, own]) => ({ name, ...sum(own) }))
    .sort((left, right) => amountOf(right, measure) - amountOf(left, measure) || right.tokens - left.tokens);
}

export function seriesColour(rank: number): Record<string, string> {
  return { "--series": `var(--series-${Math.min(rank, SERIES_LIMIT)})` };
}

/** The smallest round step with which the grid reaches `most`. */
function gridStep(most: number): number {
  const power = 10 ** Math.floor(Math.log10(most / GRID_LINES));
  return ([1, 1.5, 2, 2.5, 3, 4, 5].find((factor) => factor * power * GRID_LINES >= most) ?? 10) * power;
}

/** Noon of each day, oldest first. */
function daysOf({ days, firstDay }: Spend): number[] {
  const first = new Date(`${firstDay}T12:00`);
  return Array.from({ length: days }, (_, later) =>
    new Date(first.getFullYear(), first.getMonth(), first.getDate() + later, 12).getTime(),
  );
}

/** `picked` is the position of the day under the pointer, or the one that the arrow keys have reached. */
export function chart(spend: Spend, measure: Measure, picked: Cell<number | undefined>): Child {
  const byDay = Map.groupBy(spend.rows, ({ day }) => day);
  const ranks = shares(spend.rows, "model", measure).map(({ name }) => name);
  const days = daysOf(spend).map((at) => {
    const rows = byDay.get(dayOf(at)) ?? [];
    const parts = shares(rows, "model", measure).map((share) => ({
      ...share,
      rank: ranks.indexOf(share.name),
    }));
    return { at, total: sum(rows), parts: parts.sort((left, right) => left.rank - right.rank) };
  });
  const step = gridStep(
    Math.max(...days.map(({ total }) => amountOf(total, measure)), measure === "cost" ? 0.04 : 4),
  );
  const formatTotal = (total: Sum) => (measure === "cost" ? cost(total) : `${compact(total.tokens)} tokens`);
  const last = days.length - 1;
  const labelEvery = days.length <= 8 ? 1 : Math.ceil(days.length / DATE_LABELS);

  const grid = Array.from({ length: GRID_LINES + 1 }, (_, line) => {
    const amount = step * (GRID_LINES - line);
    const label = measure === "cost" ? money(amount).replace(/\.00$/, "") : compact(amount);
    return h("div", h("span", label));
  });
  // A narrow chart leaves out every second label, and then every second of the rest.
  const dateLabel = (at: number, fromEnd: number) =>
    h("span", { class: fromEnd % 2 === 1 ? "every-second" : fromEnd % 4 === 2 && "every-fourth" }, date(at));
  const columns = days.map(({ at, parts }, position) =>
    h(
      "div.column",
      { class: position === picked.value && "picked", on: { pointerenter: () => picked.set(position) } },
      parts
        .filter((part) => amountOf(part, measure) > 0)
        .map((part) =>
          h("i", {
            style: {
              ...seriesColour(part.rank),
              height: percent(amountOf(part, measure), step * GRID_LINES),
            },
          }),
        ),
      (last - position) % labelEvery === 0 && dateLabel(at, (last - position) / labelEvery),
    ),
  );
  const day = days[picked.value ?? -1];
  const isLate = (picked.value ?? 0) > last / 2;
  const side: Record<string, string> = isLate
    ? { right: percent(days.length - (picked.value ?? 0), days.length) }
    : { left: percent((picked.value ?? 0) + 1, days.length) };
  const readout =
    day &&
    h(
      "div.readout",
      { style: side },
      h("p", h("strong", date(day.at)), " ", h("strong", formatTotal(day.total))),
      day.parts.map((part) =>
        h(
          "p",
          h("span", h("i.swatch", { style: seriesColour(part.rank) }), part.name),
          " ",
          h("span", formatTotal(part)),
        ),
      ),
    );

  const keydown = (event: KeyboardEvent) => {
    const from = picked.value ?? last;
    const to = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: last }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    picked.set(Math.min(Math.max(to, 0), last));
  };
  const leave = () => picked.set(undefined);
  const on = { keydown, focus: () => picked.set(picked.value ?? last), blur: leave, mouseleave: leave };
  return h(
    "div.chart",
    { role: "group", "aria-label": "Spend by day. The arrow keys read out each day.", tabindex: 0, on },
    h("div.grid", { "aria-hidden": "true" }, grid),
    h("div.columns", { "aria-hidden": "true" }, columns),
    h("div.readouts", { "aria-live": "polite" }, readout),
  );
}
