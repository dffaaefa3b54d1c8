// ScriptBot sessions: each message is stored once, reaches the agent at most once, and its run comes to an end.

import { addScriptbot } from "../../bundles/support/bundles.mjs";
import { repository } from "../../sessions/support/git.mjs";
import { prompts } from "../../sessions/support/journal.mjs";
import { call } from "../../sessions/support/stage.mjs";
import { demand } from "../arena.mjs";
import { LastingChat } from "../lasting-chat.mjs";

export const IDS = ["first", "second"];

/** Each turn streams the numbers up to this, by which a subscriber can tell that it missed none. */
export const PIECES = 12;

export class Sessions {
  #arena;
  #calls;
  #chats = {};
  #sent = Object.fromEntries(IDS.map((id) => [id, []]));
  /** The ids of messages that the event stream has shown. */
  announced = new Set();

  constructor(arena, calls) {
    this.#arena = arena;
    this.#calls = calls;
    addScriptbot(arena.world);
    this.cwd = repository(arena.world);
  }

  async open() {
    for (const id of IDS) {
      const fields = { id, cwd: this.cwd, providerId: "scriptbot", permissionMode: "full_access" };
      this.#chats[id] = await LastingChat.create(this.#arena, fields);
    }
  }

  /** Sends a message, and says whether its run went well. */
  async #turn(id, member) {
    const text = `${call(member.tool("record"), { id: this.#calls.nextId() })}\n@stream ${PIECES} 10`;
    await this.#chats[id].send(text);
    this.#sent[id].push(text);
    const { status } = await this.#chats[id].rest();
    this.#arena.count(status === "error" ? "turns that ended in an error" : "turns completed");
    return status !== "error";
  }

  get workers() {
    return IDS.map((id) => ({
      pause: 500,
      step: (random) => this.#turn(id, random.pick(this.#calls.members)),
    }));
  }

  async #messages(id) {
    const { turns, messages } = await this.#chats[id].transcript();
    for (const { runId, outcome } of turns) demand(outcome, `The run ${runId} of session ${id} never ended.`);
    return messages;
  }

  async audit() {
    const missing = new Set(this.announced);
    for (const id of IDS) {
      await this.#arena.insist(`session ${id} to complete a turn`, () =>
        this.#turn(id, this.#calls.members[0]),
      );
      const messages = await this.#messages(id);
      for (const message of messages) missing.delete(message.id);
      const stored = messages.filter(({ role }) => role === "user").map(({ blocks }) => blocks[0].text);
      const sent = this.#sent[id];
      const wrong = [...sent, undefined].findIndex((text, at) => text !== stored[at]);
      demand(
        wrong < 0,
        `Message ${wrong} of session ${id} was ${sent[wrong]}, and is stored as ${stored[wrong]}.`,
      );
    }
    demand(missing.size === 0, `These messages were announced and are not stored: ${[...missing]}.`);
    // A workflow's call, which this leaves out, is made again if its daemon dies.
    const received = prompts(this.#arena.world)
      .filter((text) => text.startsWith("@call"))
      .sort();
    const repeated = received.find((text, at) => text === received[at + 1]);
    demand(!repeated, `An agent got this prompt twice: ${repeated}`);
  }
}
