// The switch between a session's conversation and its workspace's changes.

import type { SessionState } from "../../sdk/connect/src/index.ts";
import type { Live } from "../live.ts";
import { type Child, h } from "../ui/dom.ts";
import { count } from "../ui/format.ts";
import { segments } from "../ui/parts.ts";
import { Cell, slot } from "../ui/screen.ts";
import { changes } from "./view.ts";

/** Returns what to draw below a session's heading. Outside a workspace, that is only the conversation. */
export function changesTab(live: Live, current: () => SessionState, signal: AbortSignal) {
  const isOpen = new Cell(false);
  const view = slot(signal, (workspaceId, slotSignal) => {
    const { sessionId, projectId, origin = "driven" } = current();
    const takesMessages = origin === "driven";
    const isWorking = () => takesMessages && current().activeTurn !== undefined;
    const onTold = () => isOpen.set(false);
    return changes(live, { sessionId, projectId, workspaceId, takesMessages, isWorking, onTold }, slotSignal);
  });

  return (conversation: () => Child): Child => {
    const { workspaceId, pendingUserInputs } = current();
    const waiting = pendingUserInputs.length;
    const tabs: [boolean, Child][] = [
      [false, isOpen.value && waiting > 0 ? `Conversation (${count(waiting, "question")})` : "Conversation"],
      [true, "Changes"],
    ];
    return [
      workspaceId && h("div.session-tabs", segments("View", isOpen, tabs)),
      view(isOpen.value ? workspaceId : undefined) ?? conversation(),
    ];
  };
}
