// The panel of one workflow: its progress, its agents by phase, its log and its result.

import type { Live } from "../live.ts";
import { lookOf } from "../sessions/looks.ts";
import { type Child, h } from "../ui/dom.ts";
import { clock, compact, shortSpan } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import {
  badge,
  button,
  errorOf,
  Folds,
  facts,
  type Look,
  loading,
  mark,
  notice,
  panel,
} from "../ui/parts.ts";
import { address } from "../ui/route.ts";
import { now, type Render } from "../ui/screen.ts";
import { showError } from "../ui/toasts.ts";
import { cost } from "../usage/spend.ts";
import type { Workflow, WorkflowDetails } from "../wire.ts";

const CALLS_STEP = 30;
const LOG_LINES = 200;

export const WORKFLOW_STATES: Record<Workflow["status"], Look> = {
  running: lookOf("running", false),
  completed: lookOf("completed", false),
  failed: lookOf("error", false),
  stopped: lookOf("aborted", false),
};

export function workflowPanel(live: Live, id: string, signal: AbortSignal): Render {
  const folds = new Folds();
  const path = `/workflows/${encodeURIComponent(id)}`;
  const query = live.get<WorkflowDetails>(signal, path, {
    after: ({ type, data }) =>
      type === "session_deleted" ||
      data.workflowId === id ||
      (data.workflow as Workflow | undefined)?.id === id,
  });
  const stop = () => live.client.request("POST", `${path}/stop`).catch(showError);

  return () => {
    const tile = h("span.tile", icon("workflow"));
    const details = query.read();
    if (!details) return panel("Workflow", id, tile, errorOf(query) ?? loading());
    const { name, cwd, status, createdAt, endedAt, phase, agents, totalTokens, result, error } =
      details.workflow;
    const phases = [...Map.groupBy(details.calls, (call) => call.phase ?? "Agents")];
    const listing = (title: string, text: string) =>
      h("section.result", h("h3", title), h("pre.output", folds.text(title, text)));
    return panel(
      name,
      h("code", cwd),
      tile,
      errorOf(query),
      error && notice("bad", h("p.whole", error)),
      h(
        "div.toolbar",
        badge(WORKFLOW_STATES[status]),
        status === "running" && button([icon("stop"), "Stop"], stop),
      ),
      facts([
        ["Time", shortSpan((endedAt ?? now()) - createdAt)],
        ["Phase", status === "running" && phase],
        ["Agents done", agents.done],
        ["Failed", agents.failed || undefined],
        ["Reused", agents.reused || undefined],
        ["Tokens", compact(totalTokens)],
        ["Cost", details.workflow.costUsd !== undefined && cost(details.workflow)],
      ]),
      result !== undefined &&
        listing("Result", typeof result === "string" ? result : JSON.stringify(result, null, 2)),
      folds.list("phases", phases, CALLS_STEP, ([title, calls]) =>
        h(
          "section.result",
          { key: title },
          h("h3", title),
          h("div.card.rows", folds.list(`phase ${title}`, calls, CALLS_STEP, callRow)),
        ),
      ),
      details.log.length > 0 &&
        listing(
          "Log",
          details.log
            .slice(-LOG_LINES)
            .map(({ at, text }) => `${clock(at, true)}  ${text}`)
            .join("\n"),
        ),
    );
  };
}

function callRow({ key, label, status, sessionId, error }: WorkflowDetails["calls"][number]): Child {
  const look = WORKFLOW_STATES[status as Workflow["status"]] ?? lookOf("queued", false);
  const title = sessionId ? h("a.cover", { href: address("sessions", sessionId) }, label) : h("span", label);
  return h("div.row.call", { key }, mark(look), h("div.titles", title, error && h("p.whole", error)));
}
