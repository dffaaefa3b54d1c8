// One provider's rate-limit windows: how much is used, how fast, and when each resets.

import type { Live } from "../live.ts";
import { agentKindMark, brand } from "../marks.ts";
import { type Child, h } from "../ui/dom.ts";
import { ago, clock, count, DAY, date, dotted, MINUTE, percent, span } from "../ui/format.ts";
import { badge, type Look, notice } from "../ui/parts.ts";
import { now } from "../ui/screen.ts";
import type { LimitWindow, Provider } from "../wire.ts";

const CONDITIONS: Partial<Record<LimitWindow["state"], Look>> = {
  ready: ["Not started", "idle", "quiet"],
  spent: ["Used up", "alert", "bad"],
  blocked: ["Blocked by a longer window", "alert", "bad"],
  lifted: ["No limit", "done", "quiet"],
  unknown: ["Not read since its reset", "question", "quiet"],
};

export function providerCard(live: Live, provider: Provider): Child {
  const { kind, name, status, plan, accountId, version, error, windows, advice } = provider;
  return h(
    "article.card.provider",
    { key: kind, "aria-label": name, style: brand(live, kind) },
    h(
      "header.row",
      agentKindMark(live, kind),
      h("div.titles", h("h3", name), h("p", dotted(plan, accountId, version))),
      status === "logged_out" && badge(["Logged out", "idle", "quiet"]),
      status === "unavailable" && badge(["Unavailable", "alert", "warn"]),
    ),
    error && notice("warn", error),
    windows.length > 0 && h("div.windows", windows.map(meter)),
    (advice || windows.length === 0) && h("p.hint", advice ? withCode(advice) : "It has reported no limits."),
  );
}

/** The daemon puts a command between backticks. */
function withCode(text: string): Child[] {
  return text.split("`").map((part, index) => (index % 2 === 1 ? h("code", part) : part));
}

function titleOf({ scoped, durationMins, label, subCapOf }: LimitWindow): string {
  if (subCapOf) return `${label}, within ${subCapOf}`;
  if (scoped || !durationMins || durationMins % 60 !== 0) return label;
  return durationMins % 1440 === 0 ? count(durationMins / 1440, "day") : count(durationMins / 60, "hour");
}

/** Pace is the share used over the share of time gone. */
function paceOf(pace: number): Look {
  const times = `${pace.toFixed(1)}× pace`;
  if (pace <= 1) return [`${times}, will last`, "done", "quiet"];
  return [`${times}, runs out early`, "alert", pace >= 2 ? "bad" : "warn"];
}

/** A reading says nothing of the time after its reset. */
function asOfNow(window: LimitWindow): LimitWindow {
  const { usedPercent, resetsAt, pace, ...lasting } = window;
  return resetsAt !== undefined && resetsAt <= now() ? { ...lasting, state: "unknown" } : window;
}

function meter(window: LimitWindow): Child {
  const { id, state, usedPercent, resetsAt, durationMins, observedAt, pace } = asOfNow(window);
  const left = resetsAt !== undefined && state !== "ready" ? resetsAt - now() : undefined;
  const length = (durationMins ?? 0) * MINUTE;
  const look = CONDITIONS[state] ?? (pace === undefined ? undefined : paceOf(pace));
  const title = titleOf(window);
  // A meter must have a value, and an unknown one is not zero.
  const range =
    usedPercent === undefined ? {} : { role: "meter", "aria-label": title, "aria-valuenow": usedPercent };
  const age = observedAt !== undefined && `Read ${ago(now() - observedAt)}`;
  const reset = left !== undefined && `Resets in ${span(left)}`;
  const moment = resetsAt && `${(left ?? 0) > DAY / 2 ? `${date(resetsAt)}, ` : ""}${clock(resetsAt)}`;
  return h(
    "div.window",
    { key: id },
    h(
      "p",
      h("strong", title),
      h("span", usedPercent === undefined ? state !== "lifted" && "Use unknown" : `${usedPercent}% used`),
    ),
    h(
      "div.meter",
      { ...range, class: (state === "blocked" || (usedPercent ?? 0) >= 90) && "bad" },
      h("i", { style: { width: percent(usedPercent ?? 0, 100) } }),
      left !== undefined &&
        length > 0 &&
        h("b", { style: { left: percent(length - left, length) }, title: "Time gone" }),
    ),
    h("p.hint", look ? badge(look) : h("span"), h("span", { title: moment }, dotted(reset, age))),
  );
}
