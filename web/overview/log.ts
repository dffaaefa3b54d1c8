// A child's log, followed across its generations.

import type { Live } from "../live.ts";
import { type Description, h } from "../ui/dom.ts";
import { count, messageOf, printable } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { button, isAtEnd } from "../ui/parts.ts";
import { Cell, type Render, redraw } from "../ui/screen.ts";

const LINES_LIMIT = 1000;
const LINE_LIMIT = 2000;
const HEADING = /^--- generation (\d+) ---$/;
const INSTANCE = /^=== (mcp\/.*) ===$/;
const CUT = /^--- cut: (\d+) bytes are no longer kept ---$/;
const SOURCE = /^\[(stdout|stderr|mainstay)\] ?/;

function describe(text: string, key: number): Description {
  const generation = HEADING.exec(text)?.[1];
  if (generation) return h("div.log-heading", { key }, `Generation ${generation}`);
  const missed = CUT.exec(text)?.[1];
  if (missed) return h("div.log-cut", { key }, `Cut: ${count(Number(missed), "byte")} are no longer kept.`);
  const instance = INSTANCE.exec(text)?.[1];
  if (instance) return h("div.log-instance", { key }, printable(instance));
  const [prefix = "", source] = SOURCE.exec(text) ?? [];
  const cut = text.length > LINE_LIMIT && h("span.log-cut", "… This line is cut.");
  return h(
    "div.log-line",
    { key },
    h("span.log-source", source),
    h("span", printable(text.slice(prefix.length, LINE_LIMIT)), cut),
  );
}

export function logPane(live: Live, id: string, signal: AbortSignal): Render {
  const isFollowing = new Cell(true);
  const failure = new Cell<string | undefined>(undefined);
  let lines: string[] = [];
  let dropped = 0;
  let unfinished = "";
  /** Made at most once a frame, however fast the child writes. It stands still while the reader looks back. */
  let described: Description[] = [];
  let droppedAbove = 0;
  let isChanged = false;

  async function follow() {
    for await (const text of live.supervisor.followLogs(id, { signal })) {
      const added = (unfinished + text).split("\n").map((line) => line.slice(0, LINE_LIMIT + 1));
      unfinished = added.pop() ?? "";
      dropped += Math.max(lines.length + added.length - LINES_LIMIT, 0);
      lines = lines.concat(added).slice(-LINES_LIMIT);
      isChanged = true;
      redraw();
    }
  }
  follow().catch((error) => {
    if (!signal.aborted) failure.set(messageOf(error));
  });

  let scrolledTo = 0;
  const scroll = (event: Event) => {
    const pane = event.currentTarget as HTMLElement;
    if (isAtEnd(pane)) isFollowing.set(true);
    else if (pane.scrollTop < scrolledTo) isFollowing.set(false);
  };
  const drawn = (pane: HTMLElement) => {
    if (!isFollowing.value) return;
    pane.scrollTop = pane.scrollHeight;
    scrolledTo = pane.scrollTop;
  };

  return () => {
    if (isChanged && isFollowing.value) {
      described = (unfinished ? [...lines, unfinished] : lines).map((line, at) =>
        describe(line, dropped + at),
      );
      droppedAbove = dropped;
      isChanged = false;
    }
    const props = {
      role: "log",
      "aria-label": "Log",
      "aria-live": "off",
      tabindex: 0,
      on: { scroll },
      drawn,
    };
    const resume = () => isFollowing.set(true);
    return h(
      "section.log-pane",
      h(
        "header",
        h("h3", "Log"),
        isFollowing.value
          ? h("span.hint", failure.value ?? "Following")
          : button([icon("down"), "Follow"], resume, { class: "small" }),
      ),
      droppedAbove > 0 &&
        h(
          "p.hint",
          `This log is cut to its last ${count(LINES_LIMIT, "line")}. `,
          h("code", `mainstay logs ${id}`),
          " has all that is kept.",
        ),
      h(
        "div.log",
        props,
        described,
        described.every(({ selector }) => selector === "div.log-heading") &&
          h("p.hint", "It has written nothing yet."),
      ),
    );
  };
}
