// A `mainstay.toml` that is broken for a while: it is reported until it is mended, and its last valid content holds.

import { setTimeout as pause } from "node:timers/promises";
import { readText, writeFile } from "../../support/files.mjs";

export class Settings {
  #arena;

  constructor(arena) {
    this.#arena = arena;
  }

  #awaitReport(isBroken) {
    return this.#arena.insist(
      `mainstay.toml to be called ${isBroken ? "broken" : "whole"}`,
      async (daemon) => {
        const { problems } = await daemon.get("/supervisor");
        return problems.some((problem) => problem.includes("mainstay.toml")) === isBroken;
      },
    );
  }

  async #breakAndMend(random) {
    const file = this.#arena.world.path("config/mainstay.toml");
    const whole = readText(file);
    writeFile(file, "[supervision\n");
    await this.#awaitReport(true);
    await pause(random.below(2000));
    writeFile(file, whole);
    await this.#awaitReport(false);
    this.#arena.count("problems that came and went");
  }

  get workers() {
    return [{ pause: 6000, step: (random) => this.#breakAndMend(random) }];
  }

  audit() {
    return this.#awaitReport(false);
  }
}
