// The panel of one workflow: its progress, its agents by phase, its log and its result.

import type { Live } from "../live.ts";
import { type Child, h } from "../ui/dom.ts";
import { clock, compact, shortSpan } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { badge, button, errorOf, Folds, facts, loading, notice, panel } from "../ui/parts.ts";
import { address } from "../ui/route.ts";
import { now, type Render } from "../ui/screen.ts";
import { showError } from "../ui/toasts.ts";
import { cost } from "../usage/spend.ts";
import type { Workflow, WorkflowCall, WorkflowDetails } from "../wire.ts";
import { callLook, isQueued, workflowLook } from "./states.ts";

const CALLS_STEP = 30;
const LOG_LINES = 200;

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
    const listing = (title: string, text: string, remark?: Child) =>
      h(
        "section.result",
        h("h3", title),
        remark && h("p.hint", remark),
        h("pre.output", folds.text(title, text)),
      );
    return panel(
      name,
      h("code", cwd),
      tile,
      errorOf(query),
      error && notice("bad", h("p.whole", error)),
      h(
        "div.toolbar",
        badge(workflowLook(live, details.workflow, details.calls)),
        status === "running" && button([icon("stop"), "Stop"], stop),
      ),
      facts([
        ["Time", shortSpan((endedAt ?? now()) - createdAt)],
        ["Phase", status === "running" && phase],
        ["Agents done", agents.done],
        ["Queued", details.calls.filter((call) => isQueued(live, call)).length || undefined],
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
          h(
            "div.card.rows",
            folds.list(`phase ${title}`, calls, CALLS_STEP, (call) => callRow(live, call)),
          ),
        ),
      ),
      details.log.length > 0 &&
        listing(
          "Log",
          details.log
            .slice(-LOG_LINES)
            .map(({ at, text }) => `${clock(at, true)}  ${text}`)
            .join("\n"),
          details.log.length > LOG_LINES && [
            `This log is cut to its last ${LOG_LINES} lines. `,
            h("code", `mainstay workflows show ${id}`),
            " has all of it.",
          ],
        ),
    );
  };
}

function callRow(live: Live, call: WorkflowCall): Child {
  const { key, label, sessionId, error } = call;
  const title = sessionId ? h("a.cover", { href: address("sessions", sessionId) }, label) : h("span", label);
  return h(
    "div.row.call",
    { key },
    h("div.titles", title, error && h("p.whole", error)),
    badge(callLook(live, call)),
  );
}
