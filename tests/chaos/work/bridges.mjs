// One agent's window on stdio, which stays open through every daemon. Each of its requests gets one answer, its own.

import { connect } from "../../endpoint/support/client.mjs";
import { textOf } from "../../support/daemon.mjs";
import { eventually, inTime } from "../../support/wait.mjs";
import { demand } from "../arena.mjs";

const LONGEST_CALL_MS = 400;

export class Bridges {
  #arena;
  #calls;
  #client;
  #lastDaemon;

  constructor(arena, calls) {
    this.#arena = arena;
    this.#calls = calls;
  }

  async open() {
    this.#client = await connect(this.#arena.world);
    this.#arena.clients.push(this.#client.wire.program.pid);
    this.#lastDaemon = this.#arena.daemon;
  }

  /** Makes one call, and says whether it succeeded. Once the server has the call, the daemon may die. */
  async #call(wait) {
    const { target } = this.#calls;
    const id = this.#calls.nextId();
    let response;
    let isAnswered = false;
    const daemon = await this.#arena.sparing(async (spared) => {
      response = this.#client.beginCall(target.tool("record"), { id, wait }).response;
      response.then(() => {
        isAnswered = true;
      });
      await eventually(
        `the call ${id} to leave the bridge`,
        () => isAnswered || target.count(`call ${id}`) > 0,
      );
      return spared;
    });
    const { result } = await inTime(`the bridge's answer to ${id}`, response);
    if (!result || result.isError) {
      this.#arena.count("calls that failed at a bridge");
      return false;
    }
    demand(textOf(result) === id, `The call ${id} got the answer ${textOf(result)}.`);
    this.#arena.count("calls answered through a bridge");
    if (daemon !== this.#lastDaemon) this.#arena.count("daemons that a bridge rejoined");
    this.#lastDaemon = daemon;
    return true;
  }

  get workers() {
    return [{ pause: 300, step: (random) => this.#call(random.below(LONGEST_CALL_MS)) }];
  }

  async audit() {
    await this.#arena.insist("the bridge to answer again", async () => {
      await this.#arena.revive();
      return this.#call(0);
    });
    const { strays } = this.#client;
    demand(strays.length === 0, `The bridge has answered twice: ${JSON.stringify(strays)}`);
  }

  close() {
    return this.#client.wire.close();
  }
}
