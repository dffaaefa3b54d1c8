// What an agent says after its turn: it is a run of its own and is stored once, unless the agent dies first.

import { repository } from "../../sessions/support/git.mjs";
import { readJsonLines, writeFile } from "../../support/files.mjs";
import { isAlive } from "../../support/processes.mjs";
import { demand } from "../arena.mjs";
import { LastingChat } from "../lasting-chat.mjs";

const say = (text) => ({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });

export class Background {
  #arena;
  #deletions;
  #cwd;
  #made = 0;

  constructor(arena, deletions) {
    this.#arena = arena;
    this.#deletions = deletions;
    this.#cwd = repository(arena.world, "background");
  }

  /** Says whether the agent lived to be heard. */
  async #speakLater() {
    const { world } = this.#arena;
    const id = `later${++this.#made}`;
    const gate = world.scratch("gates", id);
    const words = `The build of ${id} has passed.`;
    const script = JSON.stringify([say("Building."), { meanwhile: [{ until: gate }, say(words)] }]);
    const chat = await LastingChat.create(this.#arena, { id, cwd: this.#cwd, providerId: "odd" });
    await chat.send(script);
    await chat.rest();
    const received = readJsonLines(world.scratch("odd/received.jsonl"));
    const { pid } = received.find(({ params }) => params?.prompt?.at(-1).text === script) ?? {};

    writeFile(gate, "");
    await chat.insist("a later run, or the agent's end", async (current) => {
      return !isAlive(pid) || (await current.ok("GET", "/transcript")).turns.length > 1;
    });
    await chat.rest();
    const { turns } = await chat.transcript();
    const times = (await chat.said("agent")).filter((text) => text === words).length;
    const isHeard = turns[1]?.outcome === "success";
    demand(
      turns.length <= 2 && turns.every(({ outcome }) => outcome) && (isHeard ? times === 1 : times <= 1),
      `Session ${id} has its later words ${times} times, in ${JSON.stringify(turns)}.`,
    );
    this.#arena.count(isHeard ? "turns that an agent took by itself" : "such turns cut off");
    await this.#deletions.delete(id, words);
    return isHeard;
  }

  get workers() {
    return [{ pause: 3000, step: () => this.#speakLater() }];
  }

  async audit() {
    if (this.#arena.checked["turns that an agent took by itself"]) return;
    demand(await this.#speakLater(), "With no fault, an agent's later turn was cut off.");
  }
}
