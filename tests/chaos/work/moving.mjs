// An agent that is connected and disconnected again and again. Whatever hits the trial, its settings come back whole.

import { actions, livedInSettings, program, userFile } from "../../moving/support/settings.mjs";
import { readText, writeFile } from "../../support/files.mjs";
import { demand } from "../arena.mjs";

const AGENT = "cursor";
const ORIGINAL = livedInSettings(AGENT, { moved: program("moved") });

export class Moving {
  #arena;
  #file;

  constructor(arena) {
    this.#arena = arena;
    this.#file = writeFile(userFile(arena.world, AGENT), ORIGINAL);
  }

  open() {
    return this.#arena.world.output(["mcp", "import", AGENT]);
  }

  /** Says whether the server's entry was replaced, which a fault in its trial rightly prevents. */
  async #moveInAndOut() {
    const { world } = this.#arena;
    const { code } = await this.#arena.sparing(() => world.run(["connect", AGENT]));
    const { moved } = await actions(world, ["disconnect", AGENT]);
    const now = readText(this.#file);
    demand(now === ORIGINAL, `\`connect\` ended with ${code}, and \`disconnect\` has left this:\n${now}`);
    if (moved === "restored") this.#arena.count("agents connected and put back");
    return moved === "restored";
  }

  get workers() {
    return [{ pause: 12_000, step: () => this.#moveInAndOut() }];
  }

  audit() {
    return this.#arena.insist(`${AGENT} to be connected`, () => this.#moveInAndOut());
  }
}
