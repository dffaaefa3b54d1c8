// One open session: its heading, its transcript, its questions and the box to write in.

import {
  type Answers,
  ConnectError,
  type InputRequest,
  type PermissionMode,
  type SessionState,
  type TimelineAgent,
} from "../../sdk/connect/src/index.ts";
import { sessionCalls } from "../calls/session.ts";
import { changesTab } from "../changes/tab.ts";
import type { Live } from "../live.ts";
import { agentKindMark, agentKindOf, brand } from "../marks.ts";
import { type Child, type Description, h } from "../ui/dom.ts";
import { compact, count, dotted, span } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import {
  badge,
  button,
  command,
  empty,
  Folds,
  form,
  iconButton,
  type Look,
  loading,
  mark,
  select,
} from "../ui/parts.ts";
import { address } from "../ui/route.ts";
import { Cell, closeWith, now, type Render, redraw } from "../ui/screen.ts";
import { showError } from "../ui/toasts.ts";
import { cost } from "../usage/spend.ts";
import { deletion } from "./deletion.ts";
import { draftOf, forgetForm, restoreDraft, sendMessage, setDraft } from "./drafts.ts";
import { isWorking, lookOf, MODES, sessionLookOf, titleOf } from "./looks.ts";
import { questionForm } from "./questions.ts";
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
  const lines = transcript(subscription);
  const deleting = deletion(live, id);
  const calls = sessionCalls(live, id, signal);
  const tabs = changesTab(live, () => subscription.session(), signal);

  function send() {
    const text = draftOf(id).trim();
    if (!text) return;
    setDraft(id, "");
    lines.toEnd();
    const { origin = "driven", agentSessionId = "" } = subscription.session();
    if (origin === "driven") return sendMessage(live, id, text);
    // The session only mirrors such an agent. Its terminal is what takes the text.
    client.request("POST", `/agents/${encodeURIComponent(agentSessionId)}/send`, { text }).catch((error) => {
      showError(error);
      restoreDraft(id, text);
    });
  }

  /** While the agent is at a dialog the box stays, so that what is being typed keeps its place and the focus. */
  function composer(session: SessionState, isDriven: boolean, isAtDialog: boolean): Child {
    const isRunning = session.activeTurn !== undefined;
    const submit = () => {
      if (!isAtDialog) send();
    };
    const keydown = (event: KeyboardEvent) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      submit();
    };
    const input = (event: Event) => setDraft(id, (event.target as HTMLTextAreaElement).value);
    const canSend = !isAtDialog && draftOf(id).trim() !== "";
    const setMode = (mode: string) => void client.setPermissionMode(id, mode as PermissionMode);
    return form(
      { class: "composer" },
      submit,
      h("textarea", {
        "aria-label": "Message",
        rows: 1,
        placeholder: placeholderOf(isDriven, isRunning, isAtDialog),
        value: draftOf(id),
        on: { keydown, input },
      }),
      h(
        "div.toolbar",
        isDriven ? select("Permissions", { value: session.permissionMode, set: setMode }, MODES) : h("span"),
        isDriven && isRunning && button([icon("stop"), "Stop"], () => client.stopRun(id)),
        h("button.button.primary", { type: "submit", disabled: !canSend }, icon("up"), "Send"),
      ),
    );
  }

  function question({ requestId, questions }: InputRequest, elsewhere: Description | undefined): Child {
    const key = `${id} ${requestId}`;
    const reply = (answers: Answers, decline?: boolean) =>
      live.ifRefused(client.answerUserInput(id, requestId, { answers, decline }), forgetForm(key));
    return questionForm(key, questions, elsewhere ?? reply);
  }

  function archive() {
    client.setSessionArchived(id, true);
    location.hash = address("sessions");
  }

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
        h("span", { role: "status" }, badge(sessionLookOf(session, pendingUserInputs.length > 0))),
        row && iconButton("archive", "Archive", archive),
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
          pendingUserInputs.map((request) => question(request, isDriven ? undefined : elsewhere)),
          takesMessages ? composer(session, isDriven, isAtDialog) : h("p.hint.watched", watchedNote(session)),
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

function placeholderOf(isDriven: boolean, isRunning: boolean, isAtDialog: boolean): string {
  if (isAtDialog) return "Write now, and send once its dialog is answered";
  if (!isDriven) return "Type into its terminal";
  return isRunning ? "Steer the agent" : "Send a message";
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
  const working = children.filter(isWorking).length;
  const line = (agent: TimelineAgent) => {
    const outcome = agent.spans.findLast(({ kind }) => kind === "working")?.outcome;
    const ending = outcome === "error" || outcome === "aborted" ? outcome : "completed";
    const look = lookOf(isWorking(agent) ? "running" : ending, live.waiting.has(agent.sessionId));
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
