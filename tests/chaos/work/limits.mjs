// An account's limit, which is nearly used in one period after another. The user is told of none of them twice.

import { providerOf, showStatus, status } from "../../bundles/support/limits.mjs";
import { HOUR } from "../../bundles/support/text.mjs";
import { Desktop } from "../../notices/support/desktop.mjs";
import { assertExit } from "../../support/assertions.mjs";
import { readJsonLines, writeFile } from "../../support/files.mjs";
import { demand } from "../arena.mjs";

const FARTHEST_RESET = 2 ** 24 * HOUR;

export class Limits {
  #arena;
  #told;
  #desktop;
  #resetsIn = HOUR;
  #reports = 0;

  constructor(arena) {
    this.#arena = arena;
    this.#told = writeFile(arena.world.scratch("told"), "");
    arena.configure({ notify_command: `"cat >> ${this.#told}"`, "notifications.command": '["limit"]' });
  }

  async prepare() {
    this.#desktop = await Desktop.open(this.#arena.world);
  }

  /** A period counts as new only if it ends much later than the last. */
  #beginPeriod() {
    if (this.#resetsIn < FARTHEST_RESET) this.#resetsIn *= 2;
  }

  /** The status line must work with or without a daemon. Returns when the period ends. */
  async #report() {
    const input = status({ usd: 0, apiMs: ++this.#reports, used: 95, resetsIn: this.#resetsIn });
    assertExit(await showStatus(this.#arena.world, input), 0);
    return input.rate_limits.five_hour.resets_at * 1000;
  }

  get workers() {
    return [{ pause: 1500, step: () => this.#report() }];
  }

  /** A fault may cost a notice, but at rest each is given. The next period begins under faults. */
  async audit() {
    this.#beginPeriod();
    const end = await this.#report();
    const told = () => readJsonLines(this.#told).map(({ resetsAt }) => resetsAt);
    await this.#arena.insist("the last reading to be shown, and told of", async (daemon) => {
      const [{ usedPercent, resetsAt } = {}] = (await providerOf(daemon, "claude")).windows;
      return usedPercent === 95 && resetsAt === end && told().includes(end);
    });
    const ends = told();
    demand(new Set(ends).size === ends.length, `A period was told of twice: ${ends}`);
    await this.#desktop.shows(/of its 5h limit/);
    this.#arena.checked["periods of a limit told of once"] = ends.length;
    this.#beginPeriod();
  }
}
