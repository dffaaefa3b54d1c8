// The overview: four figures, whatever needs the user, and the supervision tree.

import { childOf, type Live } from "../live.ts";
import { agentKindMark } from "../marks.ts";
import type { Query } from "../query.ts";
import { askedIn, isWorking, sessionLabelOf } from "../sessions/looks.ts";
import { inline } from "../sessions/prose.ts";
import { asksForTrust } from "../tools/trust.ts";
import { type Child, h } from "../ui/dom.ts";
import { compact, count, dotted, memory, printable, span } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { button, Folds, filterBox, loading, pageHead, section, type Tone } from "../ui/parts.ts";
import { address, currentRoute } from "../ui/route.ts";
import { Cell, now, type Render, slot } from "../ui/screen.ts";
import { cost, spendQuery, sum, todayOf } from "../usage/spend.ts";
import type { Spend } from "../wire.ts";
import { causeOf, commandsOf, concernOf, countdown, identifier, isBroken } from "./children.ts";
import { details } from "./details.ts";
import { phone } from "./phone.ts";
import { rowsOf } from "./servers.ts";
import { tree } from "./tree.ts";

const ATTENTION_STEP = 5;

export function overview(live: Live, signal: AbortSignal): Render {
  const filter = new Cell("");
  const folds = new Folds();
  const drawTree = tree(live);
  const drawPhone = phone(live, signal);
  const drawDetails = slot(signal, (id, slotSignal) => details(live, id, slotSignal));
  const spend = spendQuery(live, signal, 7);
  // Events carry neither memory nor the scoped servers, so those are read again when something has changed.
  const figures = live.query(signal, () => live.supervisor.refresh(), {
    after: (event) =>
      event.type === "tools_changed" || ["running", "failed"].includes(childOf(event)?.state ?? ""),
    minIntervalMs: 2000,
  });

  return () => {
    if (!live.supervisor.state().daemon) return h("div.page", loading());
    figures.read();
    const open = attentionItems(live);
    const headline =
      open.length === 0
        ? "Nothing needs you right now."
        : `${count(open.length, "thing needs", "things need")} you.`;
    return [
      h(
        "div.page",
        pageHead("Overview", headline),
        summary(live, spend),
        open.length > 0 &&
          section(
            "Needs attention",
            undefined,
            h(
              "div.card.rows",
              folds.list("concerns", open, ATTENTION_STEP, (draw) => draw()),
            ),
          ),
        section("Supervision tree", filterBox("Filter children", filter), drawTree(filter.value)),
        drawPhone(),
      ),
      drawDetails(currentRoute().item),
    ];
  };
}

function summary(live: Live, query: Query<Spend>): Child {
  const spend = query.read();
  const children = live.supervisor.children();
  const broken = rowsOf(live).filter(isBroken).length;
  const bytes = children.reduce((total, child) => total + (child.memoryBytes ?? 0), 0);
  const working = [...live.recent.values()].filter(
    (agent) => isWorking(agent) && !live.waiting.has(agent.sessionId),
  );
  const today = spend && sum(spend.rows.filter(({ day }) => day === todayOf(spend)));
  const restarts = children.reduce((total, child) => total + child.restarts, 0);
  const figure = (label: string, value: Child, note: Child, view?: string, tone?: Tone | false) =>
    h(
      view ? "a.figure" : "div.figure",
      { href: view && address(view), class: tone },
      h("span.figure-label", label),
      h("strong", value, tone && icon(tone === "bad" ? "alert" : "question")),
      h("span.note", note),
    );
  return h(
    "div.card.figures",
    figure(
      "Running",
      children.filter(({ state }) => state === "running").length,
      dotted(`of ${count(children.length, "child", "children")}`, bytes > 0 && memory(bytes)),
    ),
    figure("Broken", broken, `${count(restarts, "restart")} so far`, undefined, broken > 0 && "bad"),
    figure(
      "Waiting for you",
      live.waiting.size,
      `${count(working.length, "agent")} at work`,
      "sessions",
      live.waiting.size > 0 && "warn",
    ),
    figure(
      "Spent today",
      today ? cost(today) : "–",
      query.error ?? (today ? `${compact(today.tokens)} tokens` : "Reading transcripts"),
      "usage",
    ),
  );
}

/** Functions, so that only the few that are shown are described. */
function attentionItems(live: Live): (() => Child)[] {
  const identify = identifier(live);
  const alarm = h("span.tile.bad", icon("alert"));
  const attentionRow = (key: string, picture: Child, title: Child, note: Child, ...rest: Child[]) =>
    h("div.row.concern", { key }, picture, h("div.titles", title, h("p", note)), rest);

  const broken = rowsOf(live)
    .filter(isBroken)
    .map((child) => () => {
      const [restart] = commandsOf(live, child);
      const title = h(
        "a.cover",
        { href: address("overview", child.id) },
        `${identify(child).name}: ${causeOf(child).replace(/^[A-Z](?=[a-z])/, (first) => first.toLowerCase())}`,
      );
      const concern = concernOf(child);
      // A concern has the clue in it.
      const clue = concern ? "" : printable(child.lastExit?.clue ?? "");
      return attentionRow(
        child.id,
        alarm,
        title,
        clue ? h("code", clue) : child.id,
        h("span.hint.when", countdown(child)),
        restart && button(restart.isPending ? "Trying…" : concern ? "Restart" : "Retry now", restart.run),
      );
    });
  const waiting = [...live.waiting.values()].map(({ sessionId, questions, createdAt }) => () => {
    const sessionLabel = sessionLabelOf(live, sessionId);
    const isWatched = live.sessions.get(sessionId)?.row.origin === "observed";
    const href = address("sessions", sessionId);
    return attentionRow(
      sessionId,
      sessionLabel ? agentKindMark(live, sessionLabel.providerId) : h("span.tile.warn", icon("question")),
      h("a.cover", { href }, askedIn(questions)),
      dotted(sessionLabel?.title, sessionLabel?.where),
      h("span.hint.when", `waiting ${span(now() - createdAt, 1)}`),
      h("a.button", { href, tabindex: -1 }, isWatched ? "View" : "Answer"),
    );
  });
  const known = new Set(live.supervisor.children().map(({ id }) => id));
  const unloaded = live.plugins.state().failures.filter(({ folder }) => !known.has(`plugin/${folder}`));
  const { problems } = live.supervisor.state();
  const faults = [
    ...problems,
    ...unloaded
      .filter(({ error }) => !problems.some((text) => text.includes(error)))
      .map(({ folder, error }) => `Plugin ${folder}: ${error}`),
  ].map((text) => () => {
    const href = asksForTrust(text) && address("tools");
    return attentionRow(
      text,
      h("span.tile.warn", icon(href ? "shield" : "alert")),
      href ? h("a.cover", { href }, "A server waits for trust") : h("strong", "Configuration"),
      h("span.whole.prose", inline(text)),
      href && h("a.button", { href, tabindex: -1 }, "Review"),
    );
  });
  return [...waiting, ...broken, ...faults];
}
