// The timeline's axis, and the buttons and gestures that zoom it.

import { type Child, h, type Props } from "../ui/dom.ts";
import { clock, date, HOUR, percent } from "../ui/format.ts";
import { button, iconButton } from "../ui/parts.ts";
import { Cell, redraw } from "../ui/screen.ts";
import {
  chosenPeriod,
  isFollowingClock,
  isZoomed,
  panBy,
  type Range,
  resetZoom,
  SHORTEST_MS,
  ticksOf,
  zoomBy,
  zoomTo,
} from "./range.ts";

/** A shorter drag is a click. */
const DRAG_PIXELS = 6;
/** How far the wheel turns to double what is shown. */
const WHEEL_PIXELS = 200;

export class Axis {
  /** Its width in units of the font's size, which decides how many labels fit. */
  readonly #ems = new Cell(1);
  /** The places between which the mouse is dragged, from 0 at the left edge to 1 at the right. */
  readonly #drag = new Cell<[number, number] | undefined>(undefined);
  #track: HTMLElement | undefined;

  constructor(signal: AbortSignal) {
    addEventListener("resize", redraw, { signal });
  }

  /** `fit` is the range in which something happened, if anything did. */
  head(range: Range, fit: Range | undefined): Child {
    const { from, to } = range;
    const moment = (at: number) => `${date(at)}, ${clock(at, to - from < HOUR)}`;
    const drawn = (track: HTMLElement) => {
      this.#track = track;
      const ems = Math.max(track.clientWidth / Number.parseFloat(getComputedStyle(track).fontSize), 1);
      if (ems !== this.#ems.value) this.#ems.set(ems);
    };
    // Not `disabled`, which would drop the focus. At its limit, each of these changes nothing.
    const spent = (isSpent: boolean): Props => ({ "aria-disabled": isSpent && "true" });
    // A run of quick clicks is how these are used, so they do not ignore the second of a double click.
    const step = (
      shape: "back" | "next" | "add" | "subtract",
      label: string,
      click: () => void,
      isSpent: boolean,
    ) => iconButton(shape, label, click, { ...spent(isSpent), on: { click } });
    return h(
      "div.axis",
      h(
        "div.zoom",
        h("p.hint", `${moment(from)} to ${isFollowingClock() ? "now" : moment(to)}`),
        h(
          "div.controls",
          step("back", "Earlier", () => panBy(-0.5), from <= Date.now() - chosenPeriod.value),
          step("next", "Later", () => panBy(0.5), isFollowingClock()),
          step("subtract", "Zoom out", () => zoomBy(2), !isZoomed()),
          step("add", "Zoom in", () => zoomBy(0.5), to - from <= SHORTEST_MS),
          button("Fit", () => fit && zoomTo(fit), {
            class: "small",
            title: "Zoom to what ran",
            ...spent(!fit),
          }),
          button("Reset", resetZoom, {
            class: "small",
            title: "Show the whole period",
            ...spent(!isZoomed()),
          }),
        ),
      ),
      h(
        "div.lane",
        { "aria-hidden": "true" },
        h("span"),
        h(
          "div.track",
          { drawn },
          ticksOf(range, this.#ems.value).map(
            ({ time, label }) =>
              label && h("span.tick", { style: { left: percent(time - from, to - from) } }, label),
          ),
        ),
      ),
    );
  }

  /** The lines behind the lanes, and what is being dragged over. */
  rules(range: Range): Child {
    const { from, to } = range;
    const [start = 0, end = 0] = this.#drag.value?.toSorted((left, right) => left - right) ?? [];
    return h(
      "div.lane.rules",
      h("span"),
      h(
        "div.track",
        ticksOf(range, this.#ems.value).map(({ time }) =>
          h("b", { style: { left: percent(time - from, to - from) } }),
        ),
        end > start &&
          h("i.selection", { style: { left: percent(start, 1), width: percent(end - start, 1) } }),
      ),
    );
  }

  /** Dragging over a track zooms to that stretch, and Ctrl with the wheel, which a pinch also is, zooms at the pointer. */
  gestures({ from, to }: Range): Props["on"] {
    const placeOf = ({ clientX }: MouseEvent) => {
      const { left = 0, width = 1 } = this.#track?.getBoundingClientRect() ?? {};
      return Math.min(Math.max((clientX - left) / width, 0), 1);
    };
    return {
      pointerdown: (event) => {
        if (
          event.pointerType === "touch" ||
          event.button !== 0 ||
          !(event.target as Element).closest(".track")
        )
          return;
        event.preventDefault();
        (event.currentTarget as Element).setPointerCapture(event.pointerId);
        this.#drag.set([placeOf(event), placeOf(event)]);
      },
      pointermove: (event) => {
        if (this.#drag.value) this.#drag.set([this.#drag.value[0], placeOf(event)]);
      },
      pointerup: () => {
        const [start = 0, end = 0] = this.#drag.value?.toSorted((left, right) => left - right) ?? [];
        if ((end - start) * (this.#track?.clientWidth ?? 0) < DRAG_PIXELS) return;
        zoomTo({ from: from + (to - from) * start, to: from + (to - from) * end });
      },
      lostpointercapture: () => this.#drag.set(undefined),
      wheel: (event) => {
        if (!event.ctrlKey) return;
        event.preventDefault();
        zoomBy(2 ** (event.deltaY / WHEEL_PIXELS), placeOf(event));
      },
    };
  }
}
