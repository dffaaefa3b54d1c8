// Usage: spend by day, model and project, and what is left of each account's limits.

import type { Envelope } from "../../sdk/connect/src/index.ts";
import { endsTurn, type Live, probeFinished } from "../live.ts";
import { type Child, h } from "../ui/dom.ts";
import { compact, count, dotted, percent } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import {
  button,
  command,
  empty,
  errorOf,
  Folds,
  loading,
  notice,
  pageHead,
  section,
  segments,
} from "../ui/parts.ts";
import { Cell, now, type Render, slot } from "../ui/screen.ts";
import { showError } from "../ui/toasts.ts";
import type { Provider, Spend } from "../wire.ts";
import { breakdown } from "./breakdown.ts";
import { amountOf, chart, type Measure, seriesColour, shares } from "./chart.ts";
import { providerCard } from "./limits.ts";
import { cost, shortNames, spendQuery } from "./spend.ts";

const PERIODS = [7, 30, 90, 365];
const SHARES_STEP = 8;

/** A bundle that is left out, or is mended, takes its provider along. */
function changesLimits(event: Envelope): boolean {
  const isReading = probeFinished(event, "account") || probeFinished(event, "version");
  return isReading || endsTurn(event) || event.type === "agent_changed" || event.type === "problems_changed";
}

export function usage(live: Live, signal: AbortSignal): Render {
  const days = new Cell(30);
  const chosenMeasure = new Cell<Measure | undefined>(undefined);
  const isRefreshing = new Cell(false);
  const spend = slot(signal, (key, slotSignal) => spendSection(live, slotSignal, Number(key), chosenMeasure));
  const limits = live.get<{ providers: Provider[] }>(signal, "/providers", {
    after: changesLimits,
    minIntervalMs: 2000,
  });

  let lastDrawAt = Date.now();

  /** The probes that this runs report by events, which bring the new figures. */
  async function refresh() {
    if (isRefreshing.value) return;
    isRefreshing.set(true);
    const routes = ["/spend?refresh=true", "/providers?refresh=true"];
    await Promise.all(routes.map((route) => live.client.request("GET", route))).catch(showError);
    limits.reload();
    isRefreshing.set(false);
  }

  return () => {
    const providers = limits.read()?.providers;
    // No event tells of a reset, and it can change other windows too, such as those that it blocked.
    const resets =
      providers?.flatMap(({ windows }) => windows.flatMap(({ resetsAt }) => resetsAt ?? [])) ?? [];
    if (resets.some((at) => lastDrawAt < at && at <= now())) limits.expire();
    lastDrawAt = Date.now();
    return h(
      "div.page",
      pageHead(
        "Usage",
        "What your agents’ transcripts say they have used.",
        segments(
          "Period",
          days,
          PERIODS.map((length) => [length, `${length} days`]),
        ),
        button([icon(isRefreshing.value ? "busy" : "restart"), "Refresh"], refresh),
      ),
      spend(String(days.value)),
      section(
        "Rate limits",
        providers?.some(({ windows }) => windows.length > 0) &&
          h("span.hint", "The tick marks how much of the window’s time has gone"),
        errorOf(limits) ?? (!providers && loading()),
        providers?.length === 0 &&
          h(
            "div.card",
            empty(
              "clock",
              "No limits are known",
              "They appear once an agent with an account has reported them.",
            ),
          ),
        h(
          "div.providers",
          providers
            ?.toSorted((left, right) => Number(right.windows.length > 0) - Number(left.windows.length > 0))
            .map((provider) => providerCard(live, provider)),
        ),
      ),
    );
  };
}

function spendSection(
  live: Live,
  signal: AbortSignal,
  days: number,
  chosen: Cell<Measure | undefined>,
): Render {
  const query = spendQuery(live, signal, days);
  const picked = new Cell<number | undefined>(undefined);
  const folds = new Folds();
  const measureOf = (spend?: Spend) => chosen.value ?? (spend?.total.costUsd === null ? "tokens" : "cost");
  const details = breakdown(live, signal, days, () => measureOf(query.read()));

  function table(spend: Spend, by: "model" | "project", measure: Measure): Child {
    const ranked = shares(spend.rows, by, measure);
    const most = Math.max(...ranked.map((share) => amountOf(share, measure)));
    const names = shortNames(ranked.map(({ name }) => name));
    const rows = folds.list(by, [...ranked.entries()], SHARES_STEP, ([rank, share]) =>
      h(
        "div.share",
        { key: share.name, style: by === "model" ? seriesColour(rank) : {} },
        h(
          "span.share-name",
          { title: share.name },
          by === "model" ? [h("i.swatch"), share.name] : names.get(share.name),
        ),
        h("span.meter", h("i", { style: { width: percent(amountOf(share, measure), most) } })),
        h("span.hint", `${compact(share.tokens)} tokens`),
        h("strong", cost(share)),
      ),
    );
    return section(`By ${by}`, undefined, h("div.card.rows", rows));
  }

  return () => {
    const spend = query.read();
    if (!spend) return errorOf(query) ?? loading();
    const problems = [errorOf(query), spend.problems.map((problem) => notice("warn", problem))];
    if (spend.rows.length === 0) {
      const advice = "Figures come from your agents’ transcripts. Run an agent, or choose a longer period.";
      return [
        problems,
        h(
          "div.card",
          empty("usage", `Nothing spent in ${days} days`, advice, command("mainstay agents run claude")),
        ),
      ];
    }
    const { total } = spend;
    const measure = measureOf(spend);
    const note = dotted(
      `${compact(total.tokens)} tokens`,
      count(total.sessions, "session"),
      total.costIsListPrice && "~ at list prices, which are not what a subscription costs",
      total.costIsPartial && `+ without ${spend.unpricedModels.join(", ") || "some use"}, which has no price`,
    );
    return [
      problems,
      h(
        "section.card.spend",
        { "aria-label": "Spend" },
        h(
          "header",
          h(
            "div.figure",
            h("span.figure-label", `Last ${days} days`),
            h("strong", cost(total)),
            h("span.note", note),
          ),
          segments<Measure>("Measure", { value: measure, set: chosen.set }, [
            ["cost", "Cost"],
            ["tokens", "Tokens"],
          ]),
        ),
        chart(spend, measure, picked),
      ),
      h("div.pair", table(spend, "model", measure), table(spend, "project", measure)),
      details(),
    ];
  };
}
