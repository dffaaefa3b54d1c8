// The stretch of time that the timeline shows: its period, how far it is zoomed, and the ticks of its axis.

import { clock, DAY, date, HOUR, MINUTE } from "../ui/format.ts";
import { Cell } from "../ui/screen.ts";

export const PERIODS: [number, string][] = [
  [HOUR, "Hour"],
  [DAY, "Day"],
  [7 * DAY, "Week"],
];
const PERIOD_KEY = "mainstay.timeline";
export const SHORTEST_MS = 5000;
const TICK_STEPS = [
  ...[1, 2, 5, 15, 30].flatMap((amount) => [amount * 1000, amount * MINUTE]),
  ...[1, 2, 4, 6, 12, 24, 48, 96].map((amount) => amount * HOUR),
].sort((left, right) => left - right);

export interface Range {
  from: number;
  to: number;
}

/** Without an end, it moves on with the clock. */
interface Zoom {
  length: number;
  end?: number;
}

// Both outlast the view, and the period a reload too.
const period = new Cell(
  PERIODS.find(([length]) => String(length) === localStorage.getItem(PERIOD_KEY))?.[0] ?? DAY,
);
const zoom = new Cell<Zoom | undefined>(undefined);

export const chosenPeriod = {
  get value() {
    return period.value;
  },
  set(length: number) {
    localStorage.setItem(PERIOD_KEY, String(length));
    period.set(length);
    resetZoom();
  },
};

export function isZoomed(): boolean {
  return zoom.value !== undefined;
}

export function isFollowingClock(): boolean {
  return zoom.value?.end === undefined;
}

export function resetZoom(): void {
  zoom.set(undefined);
}

/** It always lies within the period. */
export function shownRange(now: number): Range {
  const { length = period.value, end = now } = zoom.value ?? {};
  const to = Math.max(end, now - period.value + length);
  return { from: to - length, to };
}

export function zoomTo({ from, to }: Range): void {
  const length = Math.max(to - from, SHORTEST_MS);
  const end = from + length;
  zoom.set(
    length >= period.value ? undefined : { length, end: end < Date.now() - length / 100 ? end : undefined },
  );
}

/** `pivot` is the place that stays where it is, from 0 at the left edge to 1 at the right. */
export function zoomBy(factor: number, pivot = isFollowingClock() ? 1 : 0.5): void {
  const { from, to } = shownRange(Date.now());
  const length = Math.max((to - from) * factor, SHORTEST_MS);
  const start = from + (to - from - length) * pivot;
  zoomTo({ from: start, to: start + length });
}

/** By this share of what is shown. */
export function panBy(share: number): void {
  const { from, to } = shownRange(Date.now());
  const shift = (to - from) * share;
  zoomTo({ from: from + shift, to: to + shift });
}

/** The room for a label such as `11:45:30 PM` or `11:45 PM`, and the gap after it, in units of the font's size. */
function labelEms(step: number): number {
  return step < MINUTE ? 7.5 : 5.6;
}

/** Round times, as close as their labels allow on an axis that is `ems` wide. One at the very end has no label. */
export function ticksOf({ from, to }: Range, ems: number): { time: number; label?: string }[] {
  const widthOf = (size: number) => ((to - from) * labelEms(size)) / ems;
  const step = TICK_STEPS.find((size) => size >= widthOf(size)) ?? to - from;
  const width = widthOf(step);
  const zone = new Date(from).getTimezoneOffset() * MINUTE;
  const ticks = [];
  for (let time = Math.ceil((from - zone) / step) * step + zone; time < to; time += step) {
    // A change of the clocks moves midnight by an hour.
    const day = date(time + HOUR);
    const label = step >= DAY || (time - zone) % DAY === 0 ? day : clock(time, step < MINUTE);
    ticks.push({ time, label: to - time >= width ? label : undefined });
  }
  return ticks;
}
