// The messages that the daemon has yet to take. Each is kept in the browser until the daemon has it.

import type { MutationRejected, RigConnection } from "../../sdk/connect/src/index.ts";
import { messageOf } from "../ui/format.ts";
import { Kept } from "../ui/kept.ts";

export interface Outgoing {
  /** The message's id, which makes a repeat harmless. */
  id: string;
  sessionId: string;
  /** Set for an agent in a terminal, into which the text is typed. */
  agentSessionId?: string;
  text: string;
  at: number;
  refusal?: string;
}

const messages = new Kept<Outgoing>("unsent");

export class Unsent {
  readonly #client: RigConnection;
  /** Those that this tab is sending. The others wait for the user, who may no longer want them sent. */
  readonly #underWay = new Set<string>();

  constructor(client: RigConnection) {
    this.#client = client;
    client.connectEvents({
      onEvent: ({ type, sessionId = "", data }) => {
        if (data.mutationId) this.forget(data.mutationId);
        if (type === "session_deleted") for (const { id } of this.of(sessionId)) this.forget(id);
      },
    });
  }

  /** Oldest first. */
  of(sessionId: string): Outgoing[] {
    const all = messages.entries().map(([, message]) => message);
    return all.filter((message) => message.sessionId === sessionId).sort((left, right) => left.at - right.at);
  }

  isUnderWay(id: string): boolean {
    return this.#underWay.has(id);
  }

  send(sessionId: string, text: string, agentSessionId?: string): void {
    this.sendAgain({ id: crypto.randomUUID(), sessionId, agentSessionId, text, at: Date.now() });
  }

  sendAgain(message: Outgoing): void {
    const { id, sessionId, agentSessionId, text } = message;
    messages.set(id, { ...message, refusal: undefined });
    this.#underWay.add(id);
    if (agentSessionId === undefined) {
      this.#client.sendMessage(sessionId, { text, clientSubmissionId: id });
      return;
    }
    this.#client.request("POST", `/agents/${encodeURIComponent(agentSessionId)}/send`, { text }).then(
      () => this.forget(id),
      (error) => this.refused({ mutationId: id, message: messageOf(error) }),
    );
  }

  refused({ mutationId, message: refusal }: Pick<MutationRejected, "mutationId" | "message">): void {
    const message = messages.get(mutationId);
    this.#underWay.delete(mutationId);
    if (message) messages.set(mutationId, { ...message, refusal });
  }

  forget(id: string): void {
    this.#underWay.delete(id);
    messages.delete(id);
  }
}
