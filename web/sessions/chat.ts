// One open session: its heading, its transcript, its questions and the box to write in.

import { ConnectError, type SessionState, type TimelineAgent } from "../../sdk/connect/src/index.ts";
import { sessionCalls } from "../calls/session.ts";
import { changesTab } from "../changes/tab.ts";
import type { Live } from "../live.ts";
import { agentKindMark, agentKindOf, brand } from "../marks.ts";
import { statusOf, waitingForYou } from "../timeline/states.ts";
import { type Child, type Description, h } from "../ui/dom.ts";
import { compact, count, dotted, span } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { badge, command, empty, Folds, type Look, loading, mark } from "../ui/parts.ts";
import { address } from "../ui/route.ts";
import { Cell, closeWith, now, type Render, redraw } from "../ui/screen.ts";
import { showError } from "../ui/toasts.ts";
import { cost } from "../usage/spend.ts";
import { answers } from "./answers.ts";
import { archiveButton } from "./archive.ts";
import { composer } from "./composer.ts";
import { deletion } from "./deletion.ts";
import { deliveries } from "./delivery.ts";
import { isStopping, isWorking, lookOf, STOPPING, sessionLookOf, titleOf } from "./looks.ts";
import { transcript } from "./transcript.ts";

const STEPS: Record<string, Look> = {
  pending: ["To do", "idle", "quiet"],
  in_progress: ["In progress", "busy", "busy"],
  completed: ["Done", "done", "good"],
};

export function backLink(): Child {
  return h("a.icon-button.back", { href: address("sessions"), "aria-label": "All sessions" }, icon("back"));
}

export function chat(live: Live, id: string, signal: AbortSignal): Render {
  const { client } = live;
  const missing = new Cell<string | undefined>(undefined);
  const folds = new Folds();
  let readSince: number | undefined;

  const subscription = closeWith(
    signal,
    client.connectSession({
      sessionId: id,
      onChange: redraw,
      onError(error) {
        if (!(error instanceof ConnectError)) return;
        if (error.status === 404) missing.set(error.message);
        else showError(error.message);
      },
    }),
  );
  const lines = transcript(subscription, deliveries(live, subscription));
  const current = () => subscription.session();
  const questions = answers(live, id, current, signal);
  const deleting = deletion(live, id);
  const calls = sessionCalls(live, id, signal);
  const tabs = changesTab(live, current, signal);

  return () => {
    const session = subscription.session();
    if (session.deleted) return absent("This session was deleted", "What it spent is still under Usage.");
    if (session.providerId === "") {
      return missing.value ? absent("No such session", missing.value) : h("div.chat", loading());
    }
    const { row, where } = live.sessions.get(id) ?? {};
    if (row?.unread && row.unread.since !== readSince) {
      readSince = row.unread.since;
      client.markSessionRead(id);
    }
    const { origin = "driven", agentSessionId = "" } = session;
    const isDriven = origin === "driven";
    const agent = isDriven
      ? undefined
      : live.agents
          .read()
          ?.agents.find((candidate) => candidate.sessionId === agentSessionId && !candidate.parentId);
    const takesMessages = isDriven || (agent?.detached === true && !agent.ended);
    const { providerId, modelId, tokens, parentSessionId, workflowId, pendingUserInputs } = session;
    const about = dotted(
      agentKindOf(live, providerId)?.name ?? providerId,
      modelId !== "default" && modelId,
      where ?? session.cwd,
      !!tokens?.totalTokens && `${compact(tokens.totalTokens)} tokens`,
      !!(agent ?? session).costUsd && cost(agent ?? session),
    );
    const isAtDialog = !isDriven && pendingUserInputs.length > 0;
    const isWaiting = pendingUserInputs.length > 0 || waitingForYou(live).has(id);
    const look = isStopping(session) ? STOPPING : sessionLookOf(session, isWaiting);
    const elsewhere = takesMessages
      ? attachHint(agentSessionId)
      : h("p.hint", "Answer in the agent’s own terminal.");
    return h(
      "section.chat",
      { key: id, "aria-label": titleOf(session), style: brand(live, providerId) },
      h(
        "header.chat-head",
        backLink(),
        agentKindMark(live, providerId),
        h("div.titles", h("h2", titleOf(session)), h("p", { title: session.cwd }, about)),
        parentSessionId && h("a.button.small", { href: address("sessions", parentSessionId) }, "Parent"),
        workflowId && h("a.button.small", { href: address("timeline", workflowId) }, "Workflow"),
        h("span", { role: "status" }, badge(look)),
        archiveButton(live, session),
        !session.depth && deleting.opener(),
      ),
      deleting.confirmation(session),
      tabs(() => [
        lines.render(activity(session)),
        h(
          "div.dock",
          subagents(live, id, folds),
          !isDriven && calls(),
          plan(session, folds),
          questions(session, isDriven ? undefined : elsewhere),
        ),
        h(
          "div.chat-foot",
          takesMessages
            ? composer(live, current, isAtDialog, lines.toEnd)
            : h("p.hint.watched", watchedNote(session)),
        ),
      ]),
    );
  };
}

function absent(title: string, advice: string): Child {
  const back = h("a.button", { href: address("sessions") }, "All sessions");
  return h("div.chat", empty("sessions", title, advice, back));
}

function watchedNote({ ended }: SessionState): string {
  return ended
    ? "This agent has ended."
    : "This agent runs in a terminal of its own. Mainstay only watches it.";
}

function attachHint(agentSessionId: string): Description {
  return h(
    "div.commands",
    h(
      "p.hint",
      "The agent waits at a dialog, where a message’s Enter could approve something. Answer in its terminal:",
    ),
    command(`mainstay agents attach ${agentSessionId}`),
  );
}

function activity({ activeTurn, stale, activity: { kind, label } }: SessionState): Child {
  if (!activeTurn || kind === "awaiting_input") return undefined;
  if (stale)
    return h("p.activity", icon("clock"), h("span", "No sign of life for a while. Look at its terminal."));
  return h("p.activity", icon("busy"), h("span", label), h("span.faint", span(now() - activeTurn.startedAt)));
}

function subagents(live: Live, id: string, folds: Folds): Child {
  const children = live.recent.get(id)?.children ?? [];
  if (children.length === 0) return undefined;
  const waiting = waitingForYou(live);
  const working = children.filter((agent) => isWorking(agent) && !waiting.has(agent.sessionId)).length;
  const line = (agent: TimelineAgent) => {
    const look = lookOf(statusOf(agent), waiting.has(agent.sessionId));
    return h("p", mark(look), h("a", { href: address("sessions", agent.sessionId) }, agent.label));
  };
  return h(
    "details.plan",
    h(
      "summary",
      icon("next"),
      h("strong", count(children.length, "recent subagent")),
      working > 0 && h("span.note", `${working} at work`),
    ),
    folds.list("subagents", children, 50, line),
  );
}

function plan({ tasks }: SessionState, folds: Folds): Child {
  const next =
    tasks.find(({ status }) => status === "in_progress") ?? tasks.find(({ status }) => status === "pending");
  if (!next) return undefined;
  const done = tasks.filter(({ status }) => status === "completed").length;
  return h(
    "details.plan",
    h(
      "summary",
      icon("next"),
      h("strong", `Plan, ${done} of ${tasks.length} done`),
      h("span.note", next.subject),
    ),
    folds.list("plan", tasks, 50, ({ status, subject }) => h("p", mark(STEPS[status] as Look), subject)),
  );
}
