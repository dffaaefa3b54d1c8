// At rest, the command line, the routes and a subscriber that has followed all along say the same.

import assert from "node:assert/strict";
import { eventually } from "../../support/wait.mjs";
import { PARTS, Picture } from "../picture.mjs";

/** Each command that reports, with the route that it must agree with. */
const REPORTS = {
  status: "/supervisor",
  "plugins list": "/plugins",
  "tools list": "/tools",
  "agents list --all": "/agents?all=true",
  "sessions list": "/sessions",
  "workspaces list": "/workspaces",
  "workflows list": "/workflows",
  "rules list": "/rules",
  "browsers list": "/browsers",
  "happy status": "/happy",
  providers: "/providers",
  "spend --by kind": "/spend?by=kind",
  "calls --limit 100": "/calls?limit=100",
};
/** These differ from one moment to the next, even at rest. */
const FLEETING = ["cursor", "memoryBytes"];
/** Each caller has an instance of its own of an imported server. */
const OWN_INSTANCE = /(?<="child": ?"mcp\/moved)@session-\d+/g;

function lasting(json) {
  return JSON.parse(json.replace(OWN_INSTANCE, ""), (key, value) =>
    FLEETING.includes(key) ? undefined : value,
  );
}

export class Agreement {
  #arena;
  #picture = new Picture();

  constructor(arena) {
    this.#arena = arena;
  }

  async #catchUp() {
    const { loads } = this.#picture;
    const events = await this.#arena.attempt((daemon) => this.#picture.catchUp(daemon));
    this.#arena.count("events applied to a subscriber's picture", events ?? 0);
    this.#arena.count("times that the picture was loaded afresh", this.#picture.loads - loads);
  }

  get workers() {
    return [{ pause: 200, step: () => this.#catchUp() }];
  }

  /** A timer may change something between two looks, so only a difference that stays is a fault. */
  async audit() {
    const { world, daemon } = this.#arena;
    for (const [name, { route, view }] of Object.entries(PARTS)) {
      await eventually(`a subscriber's ${name} to agree with ${route}`, async () => {
        await this.#catchUp();
        assert.deepEqual(this.#picture.views[name], view(await daemon.get(route)));
        return true;
      });
      this.#arena.count("routes that a subscriber agreed with");
    }
    for (const [command, route] of Object.entries(REPORTS)) {
      await eventually(`\`mainstay ${command}\` to agree with ${route}`, async () => {
        const printed = await world.output([...command.split(" "), "--json"]);
        assert.deepEqual(lasting(printed), lasting((await daemon.request("GET", route)).text));
        return true;
      });
      this.#arena.count("routes that the command line agreed with");
    }
  }
}
