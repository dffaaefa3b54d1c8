// The rules that spare calls their review, or deny them.

import type { Live } from "../live.ts";
import { type Child, h } from "../ui/dom.ts";
import { ago, dotted, matches } from "../ui/format.ts";
import { badge, button, errorOf, type Folds, itemLink, type Look, section } from "../ui/parts.ts";
import { showError } from "../ui/toasts.ts";
import type { Rule } from "../wire.ts";

const RULES_STEP = 25;
/** A server that changes can make a rule lapse. */
const CHANGES = ["rules_changed", "session_deleted", "tools_changed"];

const LOOKS: Record<Rule["decision"] | "lapsed", Look> = {
  allow: ["Allowed", "shield", "good"],
  deny: ["Denied", "halted", "bad"],
  lapsed: ["Lapsed", "halted", "warn"],
};

export function ruleList(live: Live, signal: AbortSignal, folds: Folds): (filter: string) => Child {
  const fetch = () => live.client.request<{ rules: Rule[] }>("GET", "/rules", undefined, { signal });
  const known = live.query(signal, fetch, { after: ({ type }) => CHANGES.includes(type) });

  async function withdraw({ id }: Rule) {
    await live.client.request("DELETE", `/rules/${id}`).catch(showError);
    known.reload();
  }

  return (filter) => {
    const shown = (known.read()?.rules ?? []).filter(({ id, subject, project }) =>
      matches(filter, id, subject, project),
    );
    if (shown.length === 0) return errorOf(known);
    const rows = folds.list("rules", shown, RULES_STEP, (rule) => row(rule, () => withdraw(rule)));
    return section("Rules", undefined, errorOf(known), h("div.card.rows", rows));
  };
}

function row(rule: Rule, withdraw: () => void): Child {
  const { id, subject, decision, lapsed, scope, createdAt } = rule;
  const facts = dotted(id, createdAt !== undefined && ago(Date.now() - createdAt));
  return h(
    "article.row.rule",
    { key: id, "aria-label": subject },
    h(
      "div.titles",
      h("h3.whole", subject),
      h("p.whole", place(rule), ` · ${facts}`),
      lapsed && h("p.whole.warn", "Its server has changed or gone, so it allows nothing."),
    ),
    badge(LOOKS[lapsed ? "lapsed" : decision]),
    scope !== "everywhere" && button("Withdraw", withdraw),
  );
}

function place({ sessionId, project }: Rule): Child {
  if (sessionId) return h("a", itemLink("sessions", sessionId), "In one session");
  return project ? `In ${project}` : "Everywhere, by mainstay.toml";
}
