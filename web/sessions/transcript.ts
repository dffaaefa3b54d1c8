// The scrolling transcript. However long it is, the document holds one window of it.
//
// The window follows the end until the reader scrolls up. From then on it is pinned to an element, so that new
// output moves nothing, and it slides as the reader nears either edge.

import type { SessionSubscription } from "../../sdk/connect/src/index.ts";
import { type Child, h } from "../ui/dom.ts";
import { icon } from "../ui/icons.ts";
import { button, empty, isAtEnd } from "../ui/parts.ts";
import { redraw } from "../ui/screen.ts";
import type { Deliveries } from "./delivery.ts";
import { elementDrawer } from "./elements.ts";

const WINDOW = 200;
const SLIDE = 80;
/** How near an edge, in pixels, the window slides. */
const EDGE = 300;

export function transcript(subscription: SessionSubscription, deliveries: Deliveries) {
  const drawElement = elementDrawer(() => subscription.session().cwd, deliveries);
  /** The id of the window's first element, or `undefined` while it follows the end. */
  let pinned: string | undefined;
  /** An element that is in view, and where, so that a slide can leave it there. */
  let anchor: { element: Element; top: number } | undefined;
  let pane: HTMLElement;
  let scrolledTo = 0;
  let isSliding = false;

  function start(): number {
    const elements = subscription.elements();
    const found = pinned === undefined ? -1 : elements.findIndex(({ id }) => id === pinned);
    return found >= 0 ? found : Math.max(elements.length - WINDOW, 0);
  }

  function pin(position: number) {
    const elements = subscription.elements();
    pinned = elements[Math.max(Math.min(position, elements.length - WINDOW), 0)]?.id;
    redraw();
  }

  async function slide(by: number) {
    if (isSliding) return;
    isSliding = true;
    pin(start());
    if (by < 0 && start() === 0) await subscription.loadMore(subscription.session().loadMoreToken);
    isSliding = false;
    if (pinned === undefined) return;
    const { top } = pane.getBoundingClientRect();
    const element = [...pane.querySelectorAll(".entry")].find(
      (entry) => entry.getBoundingClientRect().bottom > top,
    );
    anchor = element && { element, top: element.getBoundingClientRect().top };
    pin(start() + by);
  }

  const hasEarlier = () => start() > 0 || subscription.session().loadMoreToken !== undefined;
  const hasLater = () => start() + WINDOW < subscription.elements().length;

  function toEnd() {
    pinned = undefined;
    redraw();
  }

  function scroll() {
    const { scrollTop, scrollHeight, clientHeight } = pane;
    const moved = scrollTop - scrolledTo;
    scrolledTo = scrollTop;
    if (moved === 0 || anchor) return;
    if (isAtEnd(pane) && !hasLater()) toEnd();
    else if (moved < 0 && scrollTop < EDGE && hasEarlier()) void slide(-SLIDE);
    else if (moved < 0 && pinned === undefined) pin(start());
    else if (moved > 0 && scrollHeight - scrollTop - clientHeight < EDGE && hasLater()) void slide(SLIDE);
  }

  function drawn(element: HTMLElement) {
    pane = element;
    if (pinned === undefined) pane.scrollTop = pane.scrollHeight;
    else if (anchor?.element.isConnected)
      pane.scrollTop += anchor.element.getBoundingClientRect().top - anchor.top;
    if (pinned === undefined || anchor) scrolledTo = pane.scrollTop;
    anchor = undefined;
  }

  /** Opening a tool call must not push it out of view, as following the end would. */
  function click(event: Event) {
    if ((event.target as Element).closest(".entry button")) pin(start());
  }

  function render(activity: Child): Child {
    const first = start();
    const shown = subscription.elements().slice(first, first + WINDOW);
    const unsent = deliveries.unsent();
    const edge = (label: string, by: number) =>
      h("button.more", { type: "button", on: { click: () => slide(by) } }, label);
    const props = {
      role: "log",
      "aria-label": "Transcript",
      "aria-live": "off",
      tabindex: 0,
      on: { scroll, click },
      drawn,
    };
    const isAway = pinned !== undefined && (hasLater() || !isAtEnd(pane));
    return h(
      "div.transcript-frame",
      h(
        "div.transcript",
        props,
        h(
          "div.entries",
          hasEarlier() && edge(subscription.session().loadingMore ? "Loading…" : "Show earlier", -SLIDE),
          shown.map(drawElement),
          hasLater() ? edge("Show later", SLIDE) : [activity, unsent],
          shown.length + unsent.length === 0 &&
            empty("sessions", "Nothing has been said yet", "Messages appear here as they are written."),
        ),
      ),
      isAway && button([icon("down"), "Jump to latest"], toEnd, { class: "jump" }),
    );
  }

  return { render, toEnd };
}
