// Spend by week, month, five-hour block or session.

import type { Live } from "../live.ts";
import { type Child, h } from "../ui/dom.ts";
import { compact, date, dotted, percent, span } from "../ui/format.ts";
import { errorOf, Folds, loading, section, segments } from "../ui/parts.ts";
import { Cell, now, type Render, slot } from "../ui/screen.ts";
import type { Spend, SpendGroup } from "../wire.ts";
import { amountOf, type Measure } from "./chart.ts";
import { cost, shortNames, spendQuery } from "./spend.ts";

const GROUPINGS = { session: "Session", block: "5 hours", week: "Week", month: "Month" } as const;
const GROUPS_STEP = 8;
/** Enough of an agent's id for a session to find it by. */
const ID_SHOWN = 8;

type Grouping = keyof typeof GROUPINGS;

export function breakdown(live: Live, signal: AbortSignal, days: number, measure: () => Measure): Render {
  const chosen = new Cell<Grouping>("session");
  const list = slot(signal, (by, slotSignal) => {
    const query = spendQuery(live, slotSignal, days, by as Grouping);
    const folds = new Folds();
    return () => {
      const spend = query.read();
      return spend ? rows(spend, by as Grouping, measure(), folds) : (errorOf(query) ?? loading());
    };
  });
  const choices = Object.entries(GROUPINGS) as [Grouping, string][];
  return () => section("Breakdown", segments("Breakdown by", chosen, choices), list(chosen.value));
}

function rows(spend: Spend, by: Grouping, measure: Measure, folds: Folds): Child {
  const listed = spend.tables[0]?.groups ?? [];
  const groups =
    by === "session"
      ? listed.toSorted((left, right) => amountOf(right, measure) - amountOf(left, measure))
      : listed.toReversed();
  const most = groups.reduce((largest, group) => Math.max(largest, amountOf(group, measure)), 0);
  const projects = shortNames(groups.flatMap(({ project }) => project ?? []));
  const from = `from ${date(new Date(`${spend.firstDay}T12:00`).getTime())}`;
  const row = (group: SpendGroup) => {
    const name = dotted(...labelOf(group, by, projects), group.isCut && from);
    return h(
      "div.share",
      { key: `${group.kind} ${group.name}` },
      h("span.share-name", { title: dotted(group.name ?? undefined, group.project) }, name),
      h("span.meter", h("i", { style: { width: percent(amountOf(group, measure), most) } })),
      h("span.hint", `${compact(group.tokens)} tokens`),
      h("strong", cost(group)),
    );
  };
  return h("div.card.rows", folds.list(by, groups, GROUPS_STEP, row));
}

function labelOf(
  group: SpendGroup,
  by: Grouping,
  projects: Map<string, string>,
): (string | false | undefined)[] {
  const { kind, project, endsAt = 0 } = group;
  const name = group.name ?? "";
  switch (by) {
    case "session":
      // A bundle's session may be known only by its transcript.
      return [project && projects.get(project), kind, name.split("/").at(-1)?.slice(0, ID_SHOWN)];
    case "block":
      return [name, kind, endsAt > now() && `${span(endsAt - now())} left`];
    case "week":
      return [`Week of ${name}`];
    case "month":
      return [name];
  }
}
