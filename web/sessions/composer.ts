// The box to write in, with the session's settings and Stop.

import type { PermissionMode, SessionState } from "../../sdk/connect/src/index.ts";
import type { Live } from "../live.ts";
import { type Child, h } from "../ui/dom.ts";
import { icon } from "../ui/icons.ts";
import { button, form } from "../ui/parts.ts";
import { picker } from "../ui/picker.ts";
import { isStopping, MODES } from "./looks.ts";
import { effortPicker, modelPicker } from "./models.ts";

/** A keyboard on a screen has no Shift-Enter. */
const onPhone = matchMedia("(max-width: 45rem), (pointer: coarse)");

/**
 * While the agent is at a dialog the box stays, so that what is being typed keeps its place and the focus.
 *
 * Handlers ask for the `current` session, since the draft may have passed to the daemon since the last draw.
 */
export function composer(
  live: Live,
  current: () => SessionState,
  isAtDialog: boolean,
  onSend: () => void,
): Child {
  const session = current();
  const { sessionId, origin = "driven", agentSessionId, activeTurn } = session;
  const isDriven = origin === "driven";
  const submit = () => {
    const text = live.drafts.of(current()).trim();
    if (isAtDialog || !text) return;
    // The session only mirrors an agent that is not driven. Its terminal is what takes the text.
    live.unsent.send(sessionId, text, isDriven ? undefined : agentSessionId);
    live.drafts.set(current(), "");
    onSend();
  };
  const keydown = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    if (onPhone.matches && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    submit();
  };
  const input = (event: Event) => live.drafts.set(current(), (event.target as HTMLTextAreaElement).value);
  const draft = live.drafts.of(session);
  const stop = () => live.client.stopRun(sessionId);
  return form(
    { class: "composer" },
    submit,
    h("textarea", {
      "aria-label": "Message",
      rows: 1,
      placeholder: placeholderOf(isDriven, activeTurn !== undefined, isAtDialog),
      value: draft,
      on: { keydown, input },
    }),
    h(
      "div.toolbar",
      h("div.settings", isDriven && settings(live, session)),
      isDriven && activeTurn && button([icon("stop"), "Stop"], stop, { disabled: isStopping(session) }),
      h(
        "button.button.primary",
        { type: "submit", disabled: isAtDialog || !draft.trim() },
        icon("up"),
        "Send",
      ),
    ),
  );
}

function settings(live: Live, session: SessionState): Child {
  const { client } = live;
  const { sessionId, providerId, permissionMode } = session;
  const choose = (mode: string) => client.setPermissionMode(sessionId, mode as PermissionMode);
  return [
    picker("Permissions", { value: permissionMode, choices: MODES, choose }),
    modelPicker(live, session, (modelId) => client.switchModel(sessionId, { modelId, providerId })),
    effortPicker(live, session, (effort) => client.setEffort(sessionId, effort)),
  ];
}

function placeholderOf(isDriven: boolean, isRunning: boolean, isAtDialog: boolean): string {
  if (isAtDialog) return "Write now, and send once its dialog is answered";
  if (!isDriven) return "Type into its terminal";
  return isRunning ? "Steer the agent" : "Send a message";
}
