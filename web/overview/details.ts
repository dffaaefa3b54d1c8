// The panel of one child: why it is broken, its figures, its controls and its log.

import type { Child, Envelope } from "../../sdk/connect/src/index.ts";
import type { Live } from "../live.ts";
import { type Child as Content, h } from "../ui/dom.ts";
import { ago, capitalised, dotted, memory } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { badge, button, empty, facts, notice, panel } from "../ui/parts.ts";
import { closeWith, now, type Render, slot } from "../ui/screen.ts";
import {
  causeOf,
  commandsOf,
  countdown,
  identifier,
  isBroken,
  lookOf,
  restartStrip,
  stderrOf,
  uptime,
} from "./children.ts";
import { logPane } from "./log.ts";
import { rowsOf } from "./servers.ts";

export function details(live: Live, id: string, signal: AbortSignal): Render {
  const log = slot(signal, (_, slotSignal) => logPane(live, id, slotSignal));
  // A log ends with its child, and another may have taken the id before the next draw.
  let removals = 0;
  const onEvent = ({ type, data }: Envelope) => {
    if (type === "supervisor_changed" && data.removed === id) removals++;
  };
  closeWith(signal, live.client.connectEvents({ onEvent }));

  return () => {
    const child = [...rowsOf(live), ...live.supervisor.children()].find((candidate) => candidate.id === id);
    const output = log(child && `${live.connections} ${removals}`);
    if (!child) {
      return panel(
        id,
        undefined,
        undefined,
        empty("idle", "Not supervised", "It has ended, or has been removed."),
      );
    }
    const { name, status, picture, more } = identifier(live)(child);
    const controls = commandsOf(live, child).map(({ key, label, icon: shape, isPending, run }) =>
      button([icon(isPending ? "busy" : shape), label], run, { key }),
    );
    const { lastExit } = child;
    return panel(
      name,
      h("code", id),
      picture,
      isBroken(child) && cause(child),
      h(
        "div.toolbar",
        badge(lookOf(child)),
        more && h("a.button", { href: more.href }, more.label),
        controls,
      ),
      (child.kind === "plugin" || child.kind === "mcp") && status && h("p.own-status", status),
      facts([
        ["Generation", "instances" in child ? undefined : child.generation],
        ["Uptime", uptime(child)],
        ["Memory", child.memoryBytes ? memory(child.memoryBytes) : undefined],
        ["Process", child.pid],
        ["Next run", child.state === "idle" && countdown(child)?.replace("next ", "")],
        ["Restarts", restartStrip(child)],
      ]),
      lastExit &&
        !isBroken(child) &&
        h("p.hint", dotted(`Last exit ${ago(now() - lastExit.at)}`, causeOf(child))),
      output,
    );
  };
}

function cause(child: Child): Content {
  const stderr = stderrOf(child);
  const when = dotted(child.lastExit && ago(now() - child.lastExit.at), countdown(child));
  return notice(
    "bad",
    h("strong", causeOf(child)),
    h("p.hint", capitalised(when)),
    stderr && h("pre", { tabindex: 0 }, stderr),
  );
}
