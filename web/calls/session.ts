// The calls of an agent in a terminal, whose transcript has only what its hooks report.

import type { Live } from "../live.ts";
import { h } from "../ui/dom.ts";
import { count } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { mark } from "../ui/parts.ts";
import { address } from "../ui/route.ts";
import type { Render } from "../ui/screen.ts";
import type { CallList, RecordedCall } from "../wire.ts";
import { OUTCOMES, took } from "./looks.ts";
import { showCallsOf } from "./view.ts";

const SHOWN = 20;

export function sessionCalls(live: Live, id: string, signal: AbortSignal): Render {
  // A hook follows each use of a tool, so this needs no stream of its own.
  const list = live.get<CallList>(signal, `/calls?limit=${SHOWN}&session=${encodeURIComponent(id)}`, {
    after: ({ type }) => type === "agent_changed",
    minIntervalMs: 2000,
  });
  const line = (call: RecordedCall) =>
    h(
      "p",
      { key: call.id },
      mark(OUTCOMES[call.outcome]),
      h("a", { href: address("calls", call.id) }, `${call.server} ${call.tool}`),
      h("span.note", took(call)),
    );

  return () => {
    const { calls = [], more } = list.read() ?? {};
    if (calls.length === 0) return undefined;
    const failed = calls.filter(({ outcome }) => outcome !== "ok" && outcome !== "running").length;
    const all = { href: address("calls"), on: { click: () => showCallsOf(id) } };
    return h(
      "details.plan",
      h(
        "summary",
        icon("next"),
        h("strong", more ? `The last ${SHOWN} calls` : count(calls.length, "call")),
        failed > 0 && h("span.note", `${failed} failed`),
      ),
      calls.map(line),
      h("p", h("a.link", all, "Search this session’s calls")),
    );
  };
}
