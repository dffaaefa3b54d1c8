// The user's messages, each with what has become of it. Only one that the agent has is an ordinary bubble.

import type { SessionSubscription, UserMessageElement } from "../../sdk/connect/src/index.ts";
import type { Live } from "../live.ts";
import { type Child, h } from "../ui/dom.ts";
import { badge, button, Folds, type Look, picture } from "../ui/parts.ts";
import { showError } from "../ui/toasts.ts";
import type { Outgoing } from "./unsent.ts";

export const NOT_SENT: Look = ["Not sent", "alert", "warn"];
const NOT_DELIVERED: Look = ["Not delivered", "alert", "warn"];
const SMALL = { class: "small" };

export function deliveries(live: Live, subscription: SessionSubscription) {
  const folds = new Folds();

  function bubble(id: string, text: string, state: Child, attachments: Child = undefined): Child {
    return [
      h("div.bubble", { class: !!state && "waiting" }, folds.text(id, text), attachments),
      state && h("div.delivery", state),
    ];
  }

  function drop(messageId: string) {
    const parts = [subscription.session().sessionId, "undelivered", messageId].map(encodeURIComponent);
    live.client.request("DELETE", `/sessions/${parts.join("/")}`).catch(showError);
  }

  function underWay(): Child {
    if (live.isAnswering) return h("span.hint", "Sending…");
    return [badge(NOT_SENT), h("span.hint", "It goes once the daemon answers.")];
  }

  function stateOf(element: UserMessageElement): Child {
    const { messageId, delivery } = element;
    const { undeliveredMessageIds, droppedMessageIds } = subscription.session();
    if (isPredicted(element)) return underWay();
    if (delivery === "pending_steering") return h("span.hint", "Waiting to be handed to the agent");
    if (droppedMessageIds?.includes(messageId)) return h("span.hint", "Dropped. The agent never got it.");
    if (!undeliveredMessageIds?.includes(messageId)) return undefined;
    return [
      badge(NOT_DELIVERED),
      h("span.hint", "It goes with your next message."),
      button("Drop", () => drop(messageId), SMALL),
    ];
  }

  function choices(message: Outgoing): Child {
    const discard = () => live.unsent.forget(message.id);
    const edit = () => {
      live.drafts.append(subscription.session(), message.text);
      discard();
    };
    return [
      badge(NOT_SENT),
      message.refusal && h("span.hint", message.refusal),
      h(
        "div.controls",
        button("Send again", () => live.unsent.sendAgain(message), SMALL),
        button("Edit", edit, SMALL),
        button("Discard", discard, SMALL),
      ),
    ];
  }

  /** One of the transcript's. */
  function message(element: UserMessageElement): Child {
    const pictures = element.attachments?.map(({ mediaType, data }) => picture(mediaType, data));
    return bubble(element.id, element.text, stateOf(element), pictures);
  }

  /** The entries of those that the transcript does not have. */
  function unsent(): Child[] {
    return live.unsent.of(subscription.session().sessionId).flatMap((outgoing) => {
      const { id, text } = outgoing;
      const listed = subscription
        .elements()
        .findLast((element) => element.kind === "user_message" && element.messageId === id);
      // The daemon took it while no event could say so.
      if (listed && !isPredicted(listed)) live.unsent.forget(id);
      if (listed) return [];
      const state = live.unsent.isUnderWay(id) ? underWay() : choices(outgoing);
      return h("div.entry.entry-user_message", { key: id }, bubble(id, text, state));
    });
  }

  return { message, unsent };
}

export type Deliveries = ReturnType<typeof deliveries>;

/** The client shows a message before the daemon has it, in a run that does not exist. */
function isPredicted({ runId }: { runId: string }): boolean {
  return runId.startsWith("pending:");
}
