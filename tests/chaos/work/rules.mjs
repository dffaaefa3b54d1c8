// Reviews and rules: a call runs only if it was allowed, and a rule holds from its answer until it is withdrawn.

import { repository } from "../../sessions/support/git.mjs";
import { call } from "../../sessions/support/stage.mjs";
import { assertStatus } from "../../support/assertions.mjs";
import { demand, Stored } from "../arena.mjs";
import { isAtRest, LastingChat } from "../lasting-chat.mjs";

const FOR_PROJECT = "Allow for this project";

export class Rules {
  #arena;
  #calls;
  #server;
  #cwd;
  #chat;
  #hasRule = new Stored("Whether there is a rule", false);

  constructor(arena, calls) {
    this.#arena = arena;
    this.#calls = calls;
    this.#server = calls.target;
    this.#cwd = repository(arena.world, "reviewed");
    arena.configure({ "rules.servers.target.deny": '["forbidden"]' });
  }

  async open() {
    const fields = { id: "reviewed", cwd: this.#cwd, providerId: "scriptbot", permissionMode: "auto" };
    this.#chat = await LastingChat.create(this.#arena, fields);
  }

  async #currentRule() {
    const { rules } = await this.#arena.insist("the rules", (daemon) => daemon.get("/rules"));
    const own = rules.filter(({ scope }) => scope === "project");
    demand(own.length <= 1, `One answer made ${own.length} rules.`);
    this.#hasRule.check(own.length === 1);
    return own[0];
  }

  /** Says whether the answer was taken. The question goes when its agent dies. */
  #answer({ requestId, questions }, label) {
    const answers = { [questions[0].id]: [label] };
    return this.#arena.attempt(async (daemon) => {
      const response = await daemon.request("POST", `/sessions/reviewed/user-input/${requestId}`, {
        answers,
      });
      return ![404, 409, 422].includes(response.status) && assertStatus(response, 200);
    });
  }

  async #callUnderReview(label) {
    const rule = await this.#currentRule();
    const id = this.#calls.nextId();
    await this.#chat.send(call(this.#server.tool("record"), { id }));
    const { request } = await this.#chat.insist("a review, or the end", async (chat) => {
      const session = await chat.current();
      const [request] = session.pendingUserInputs;
      return (request || isAtRest(session)) && { request };
    });
    demand(!(rule && request), `The call ${id} was reviewed, although a rule allows it.`);
    if (request && label === FOR_PROJECT) {
      if (await this.#hasRule.write(true, () => this.#answer(request, label)))
        this.#arena.count("rules made");
    } else if (request) {
      await this.#answer(request, label);
    }
    await this.#chat.rest();
    const hasRun = this.#server.count(`call ${id}`) > 0;
    demand(!hasRun || rule || (request && label !== "Deny"), `The call ${id} ran, and nothing allowed it.`);
    if (request) this.#arena.count("reviews answered");
    if (rule && hasRun) this.#arena.count("calls that a rule allowed");
  }

  async #withdraw() {
    const rule = await this.#currentRule();
    const withdraw = async (daemon) => assertStatus(await daemon.request("DELETE", `/rules/${rule.id}`), 200);
    if (rule && (await this.#hasRule.write(false, () => this.#arena.attempt(withdraw)))) {
      this.#arena.count("rules withdrawn");
    }
  }

  /** The rule of `mainstay.toml` holds from a daemon's first moment, and while that file is broken. */
  async #callForbidden() {
    const response = await this.#arena.attempt((daemon) => daemon.tryCall(this.#server.tool("forbidden")));
    demand(this.#server.count("forbidden") === 0, "A tool ran that mainstay.toml denies.");
    if (response?.text.includes("rule")) this.#arena.count("calls that a rule denied");
  }

  get workers() {
    const step = (random) =>
      random.below(4) === 0
        ? this.#withdraw()
        : this.#callUnderReview(random.pick(["Allow", "Deny", FOR_PROJECT]));
    return [
      { pause: 1000, step },
      { pause: 500, step: () => this.#callForbidden() },
    ];
  }

  async audit() {
    await this.#callUnderReview(FOR_PROJECT);
    await this.#callUnderReview("Deny");
    await this.#callForbidden();
  }
}
