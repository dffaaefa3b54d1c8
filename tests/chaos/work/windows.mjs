// Agents' windows that come and go over MCP: each gets a server of its own, which ends when the window closes.

import { connect } from "../../endpoint/support/client.mjs";
import { textOf } from "../../support/daemon.mjs";
import { allGone } from "../../support/processes.mjs";
import { eventually } from "../../support/wait.mjs";
import { demand } from "../arena.mjs";

export class Windows {
  #arena;
  #cwd;

  constructor(arena, calls) {
    this.#arena = arena;
    this.#cwd = calls.personal.directory;
  }

  /** Opens a window, and gives it with the pid of its server, unless a fault has hit that. */
  async #open(daemon) {
    const client = await connect(
      { connect: () => daemon },
      { over: "http", server: "personal", cwd: this.#cwd },
    );
    let answer;
    client.beginCall("pid").response.then((response) => {
      answer = response;
    });
    // An answer that is being streamed is lost with its daemon.
    await eventually("a window's answer", () => answer || this.#arena.isEnding(daemon));
    return {
      client,
      pid: answer?.result?.isError ? undefined : Number(answer?.result && textOf(answer.result)),
    };
  }

  #visit() {
    return this.#arena.attempt(async (daemon) => {
      const windows = [await this.#open(daemon), await this.#open(daemon)];
      const pids = windows.map(({ pid }) => pid).filter(Boolean);
      demand(new Set(pids).size === pids.length, `Two windows share the process ${pids[0]}.`);
      for (const { client } of windows) await client.wire.close();
      await allGone(pids);
      this.#arena.count("windows with a server of their own", pids.length);
    });
  }

  get workers() {
    return [{ pause: 6000, step: () => this.#visit() }];
  }

  audit() {
    return this.#visit();
  }
}
