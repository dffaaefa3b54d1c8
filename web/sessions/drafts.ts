// What has been typed and not yet sent: the message in each session's box, and the values of forms.

import { ConnectError, type RigConnection, type SessionBasics } from "../../sdk/connect/src/index.ts";
import { forgetComments } from "../changes/comments.ts";
import type { Props } from "../ui/dom.ts";
import { Kept } from "../ui/kept.ts";

/** A pause in the typing, after which the daemon is given the draft. */
const PAUSE_MS = 500;

type Drafted = Pick<SessionBasics, "draft" | "draftUpdatedAt"> & { sessionId: string };

/** By session, for as long as the daemon does not have them. */
const unsaved = new Kept<{ text: string; at: number }>("draft");
const forms = new Kept<{ values?: [name: string, value: string][]; typed?: string }>("form");

/** The daemon keeps each session's draft, so it follows the user to any client. The later one wins. */
export class Drafts {
  readonly #client: RigConnection;
  readonly #pauses = new Map<string, number>();
  /** The sessions whose drafts this tab has sent. What another has stored may be newer than this one knows. */
  readonly #saving = new Set<string>();

  constructor(client: RigConnection) {
    this.#client = client;
    client.connectEvents({
      onEvent: ({ type, sessionId = "", data }) => {
        if (type === "session_draft_changed") this.#saved(sessionId, Number(data.updatedAt));
        if (type === "session_deleted") forgetSession(sessionId);
      },
      onConnection: ({ connection }) => {
        if (connection === "live") for (const [sessionId] of unsaved.entries()) this.#save(sessionId);
      },
    });
  }

  of({ sessionId, draft = "", draftUpdatedAt = 0 }: Drafted): string {
    const local = unsaved.get(sessionId);
    return local && local.at > draftUpdatedAt ? local.text : draft;
  }

  set({ sessionId, draftUpdatedAt = 0 }: Drafted, text: string): void {
    // Two keystrokes can share a millisecond, and another client's clock may be ahead.
    const at = Math.max(Date.now(), draftUpdatedAt + 1, (unsaved.get(sessionId)?.at ?? 0) + 1);
    unsaved.set(sessionId, { text, at });
    clearTimeout(this.#pauses.get(sessionId));
    this.#pauses.set(
      sessionId,
      setTimeout(() => this.#save(sessionId), text ? PAUSE_MS : 0),
    );
  }

  /** Puts a text into the box, after anything that is there. */
  append(session: Drafted, text: string): void {
    this.set(session, [this.of(session), text].filter(Boolean).join("\n\n"));
  }

  #save(sessionId: string): void {
    this.#pauses.delete(sessionId);
    const local = unsaved.get(sessionId);
    if (!local) return;
    this.#saving.add(sessionId);
    const body = { draft: local.text || null, updatedAt: local.at };
    this.#client.request("PUT", `/sessions/${encodeURIComponent(sessionId)}/draft`, body).catch((error) => {
      // After any other failure it stays in the browser, and is tried again at the next connection.
      if (error instanceof ConnectError && error.status === 404) forgetSession(sessionId);
    });
  }

  #saved(sessionId: string, at: number): void {
    const isNewest = at >= (unsaved.get(sessionId)?.at ?? 0);
    if (isNewest && this.#saving.delete(sessionId)) unsaved.delete(sessionId);
  }
}

function forgetSession(sessionId: string): void {
  forgetComments(sessionId);
  unsaved.delete(sessionId);
  for (const [key] of forms.entries()) if (key.startsWith(`${sessionId} `)) forms.delete(key);
}

/** The props of a form that is filled in again when it returns to the document. */
export function keptForm(key: string): Props {
  const input = (event: Event) => {
    const form = event.currentTarget as HTMLFormElement;
    const values = [...new FormData(form)].map(([name, value]): [string, string] => [name, String(value)]);
    forms.set(key, { ...forms.get(key), values });
  };
  const drawn = (form: HTMLElement, isNew: boolean) => {
    const kept = forms.get(key)?.values;
    if (!isNew || !kept) return;
    const values = new URLSearchParams(kept);
    for (const control of form.querySelectorAll<HTMLInputElement>("[name]")) {
      const given = values.getAll(control.name);
      if (control.matches("[type=radio], [type=checkbox]")) control.checked = given.includes(control.value);
      else control.value = given[0] ?? "";
    }
  };
  return { key, on: { input }, drawn };
}

/** Keeps the text in a form's fields, for when the form itself is gone. */
export function keepTyped(key: string, form: HTMLElement): void {
  const fields = form.querySelectorAll<HTMLInputElement>(
    "textarea, input:not([type=radio], [type=checkbox])",
  );
  const texts = [...fields].map(({ value }) => value.trim()).filter(Boolean);
  forms.set(key, { ...forms.get(key), typed: texts.join("\n") });
}

export function forgetForm(key: string): void {
  forms.delete(key);
}

/** The kept forms of a session, whose keys begin with its id, each with the text that was typed into it. */
export function formsOf(sessionId: string): [key: string, typed: string][] {
  const own = forms.entries().filter(([key]) => key.startsWith(`${sessionId} `));
  return own.map(([key, { typed = "" }]) => [key, typed]);
}
