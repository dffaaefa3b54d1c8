// A session's open questions, and what becomes of an answer. A question stays until the daemon has taken its answer,
// and what was typed into one that ends without it is kept.

import type { Answers, InputRequest, SessionState } from "../../sdk/connect/src/index.ts";
import type { Live } from "../live.ts";
import { type Child, type Description, h } from "../ui/dom.ts";
import { messageOf } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { button, notice } from "../ui/parts.ts";
import { redraw } from "../ui/screen.ts";
import { showError } from "../ui/toasts.ts";
import { forgetForm, formsOf, keepTyped } from "./drafts.ts";
import { questionForm } from "./questions.ts";

export function answers(live: Live, sessionId: string, current: () => SessionState, signal: AbortSignal) {
  /** By the key of the question's form. An answer that was taken stays here, since its event may come later. */
  const sent = new Map<string, { failure?: string }>();
  const keyOf = (requestId: string) => `${sessionId} ${requestId}`;
  const isSending = (key: string) => sent.has(key) && sent.get(key)?.failure === undefined;

  async function send(requestId: string, body: object) {
    const key = keyOf(requestId);
    if (isSending(key)) return;
    sent.set(key, {});
    redraw();
    try {
      const parts = [sessionId, "user-input", requestId].map(encodeURIComponent);
      await live.client.request("POST", `/sessions/${parts.join("/")}`, body);
      forgetForm(key);
    } catch (error) {
      sent.set(key, { failure: messageOf(error) });
      if (signal.aborted) showError(error);
    }
    redraw();
  }

  function open({ requestId, questions }: InputRequest, cwd: string, elsewhere?: Description): Child {
    const key = keyOf(requestId);
    const reply = (given: Answers, decline?: boolean) => void send(requestId, { answers: given, decline });
    const input = (event: Event) => keepTyped(key, event.currentTarget as HTMLElement);
    const failure = sent.get(key)?.failure;
    return h(
      "div.asking",
      { key, "aria-busy": isSending(key) && "true", on: { input } },
      failure && h("div", { role: "alert" }, notice("bad", h("strong", "Not sent. "), failure)),
      questionForm(key, questions, cwd, elsewhere ?? reply),
    );
  }

  function leftOver(key: string, typed: string): Child {
    if (typed === "") {
      forgetForm(key);
      return undefined;
    }
    const keep = () => {
      live.drafts.append(current(), typed);
      forgetForm(key);
    };
    const title = "The question no longer waits";
    return h(
      "section.question",
      { key, "aria-label": title },
      h("h3", icon("question"), title),
      h("p.hint", "You had typed:"),
      h("p.whole", typed),
      h(
        "div.controls",
        button("Put in the message box", keep),
        button("Discard", () => forgetForm(key)),
      ),
    );
  }

  /** `elsewhere` says where to answer an agent that the page only watches. */
  return (session: SessionState, elsewhere?: Description): Child => {
    const asked = new Set(session.pendingUserInputs.map(({ requestId }) => keyOf(requestId)));
    const ended = formsOf(sessionId).filter(([key]) => !asked.has(key) && !isSending(key));
    return [
      session.connection === "live" && ended.map(([key, typed]) => leftOver(key, typed)),
      session.pendingUserInputs.map((request) => open(request, session.cwd, elsewhere)),
    ];
  };
}
