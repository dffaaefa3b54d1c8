// A driven session whose requests are repeated until one of the daemons answers them.

import { Chat } from "../sessions/support/chat.mjs";
import { assertStatus } from "../support/assertions.mjs";

export function isAtRest({ activeTurn, status }) {
  return !activeTurn && !["running", "queued"].includes(status);
}

export class LastingChat {
  #arena;
  #sent = 0;

  constructor(arena, id) {
    this.#arena = arena;
    this.id = id;
  }

  static async create(arena, fields) {
    await arena.insist(`session ${fields.id} to be made`, async (daemon) => {
      const response = await daemon.request("POST", "/sessions", fields);
      return response.status === 200 || assertStatus(response, 201);
    });
    return new LastingChat(arena, fields.id);
  }

  insist(what, use) {
    return this.#arena.insist(`${what} in session ${this.id}`, (daemon) => use(new Chat({ daemon }, this)));
  }

  /** A message whose answer is lost is sent again with the same id. */
  send(text, fields) {
    const clientSubmissionId = `m${++this.#sent}`;
    return this.insist("a message to be taken", (chat) => chat.send(text, { clientSubmissionId, ...fields }));
  }

  /** Waits for the end of its run, and returns the session. */
  rest() {
    return this.insist("the run to end", async (chat) => {
      const session = await chat.current();
      return isAtRest(session) && session;
    });
  }

  /** All its `turns` and `messages`. */
  transcript() {
    return this.insist("the transcript", async (chat) => {
      const pages = [await chat.ok("GET", "/transcript")];
      while (!pages[0].complete) {
        pages.unshift(await chat.ok("GET", `/transcript?before=${pages[0].turns[0].runId}`));
      }
      return {
        turns: pages.flatMap(({ turns }) => turns),
        messages: pages.flatMap(({ messages }) => messages),
      };
    });
  }

  /** The texts that one role has said, in order. */
  async said(by) {
    const { messages } = await this.transcript();
    return messages.flatMap(({ role, blocks }) =>
      role === by ? blocks.flatMap(({ text }) => text ?? []) : [],
    );
  }
}
