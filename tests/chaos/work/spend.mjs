// Spend: each response of a transcript counts once and for good, and a run that reaches its cost limit fails.

import { appendFileSync, rmSync } from "node:fs";
import { refreshedSpend } from "../../bundles/support/ledger.mjs";
import { repository } from "../../sessions/support/git.mjs";
import { response, writeClaude } from "../../spend/support/transcripts.mjs";
import { demand } from "../arena.mjs";
import { LastingChat } from "../lasting-chat.mjs";

const DOLLARS_A_RESPONSE = 5;

function costing(amount) {
  return { sessionUpdate: "usage_update", used: 1, size: 100, cost: { amount, currency: "USD" } };
}

export class Spend {
  #arena;
  #deletions;
  #cwd;
  #transcript;
  #transcripts = 0;
  #responses = 0;
  /** The rest of a line that is half written. */
  #unwritten = "";
  #limited = 0;

  constructor(arena, deletions) {
    this.#arena = arena;
    this.#deletions = deletions;
    this.#cwd = repository(arena.world, "limited");
    this.#beginTranscript();
  }

  #beginTranscript() {
    this.#transcript = writeClaude(this.#arena.world, `chat-${++this.#transcripts}`, []);
  }

  /** Ends the last line, adds a few, and leaves the next one half written. */
  #write(random) {
    const lines = Array.from({ length: 1 + random.below(20) }, () => {
      return `${JSON.stringify(response(`r${++this.#responses}`))}\n`;
    });
    const text = this.#unwritten + lines.join("");
    const cut = text.length - 2 - random.below(100);
    appendFileSync(this.#transcript, text.slice(0, cut));
    this.#unwritten = text.slice(cut);
  }

  /** A scan can be cut short by a fault, and its report must then say so. */
  async #check() {
    const expected = (this.#responses - (this.#unwritten ? 1 : 0)) * DOLLARS_A_RESPONSE;
    await this.#arena.insist("a whole report of spend", async (daemon) => {
      const { tables, problems } = await refreshedSpend(daemon, "&by=kind");
      // A daemon that is shutting down scans no more.
      if (this.#arena.isEnding(daemon)) return false;
      const { costUsd = 0 } = tables[0].groups.find(({ name }) => name === "claude") ?? {};
      demand(
        costUsd === expected || (costUsd < expected && problems.length > 0),
        `Claude has spent $${expected}, and the report says $${costUsd}. Its problems: ${problems}`,
      );
      return costUsd === expected;
    });
    this.#arena.count("reports of spend");
  }

  async #spend(random) {
    this.#write(random);
    await this.#check();
    if (random.below(4) > 0) return;
    // What has been counted outlasts its transcript. The half line never was a response.
    rmSync(this.#transcript);
    this.#responses--;
    this.#unwritten = "";
    this.#beginTranscript();
  }

  async #passLimit() {
    const id = `limited${++this.#limited}`;
    const chat = await LastingChat.create(this.#arena, { id, cwd: this.#cwd, providerId: "odd" });
    await chat.send(JSON.stringify([costing(0.5), costing(1.25)]), { maxCostUsd: 1 });
    const { status } = await chat.rest();
    demand(status !== "completed", `Session ${id} spent $1.25 of $1, and completed its run.`);
    if (JSON.stringify(await chat.transcript()).includes("cost limit")) {
      this.#arena.count("runs stopped at their cost limit");
    }
    await this.#deletions.delete(id);
  }

  get workers() {
    return [
      { pause: 1000, step: (random) => this.#spend(random) },
      { pause: 8000, step: () => this.#passLimit() },
    ];
  }

  async audit() {
    await this.#check();
    await this.#passLimit();
  }
}
