// One driven session, as an application sees it: its routes and its share of the event stream.

import assert from "node:assert/strict";
import { assertStatus } from "../../support/assertions.mjs";
import { eventually } from "../../support/wait.mjs";

const RUN_ENDS = ["run_finished", "run_error"];

/** The blocks of one type in the committed messages among `events`. */
export function blocksOf(events, type) {
  const messages = events.filter((event) => event.type === "agent_message").map(({ data }) => data.message);
  return messages
    .flatMap(({ role, blocks }) => (role === "agent" ? blocks : []))
    .filter((block) => block.type === type);
}

/** The inner events of one type among `events`, such as `text_delta`. */
export function innerEvents(events, type) {
  return events.filter((event) => event.data.event?.type === type).map(({ data }) => data.event);
}

export class Chat {
  #stage;

  /** `session` is the session as it was created, or any object with its `id`. */
  constructor(stage, session) {
    this.#stage = stage;
    this.session = session;
    this.id = session.id;
    this.childId = `session/${session.id}`;
  }

  /** Its events on the stage's current stream. */
  get events() {
    return this.#stage.stream.events.filter((event) => event.sessionId === this.id);
  }

  /** Requests a route below the session and returns the response, whatever it is. */
  request(method, route, body, options) {
    return this.#stage.daemon.request(method, `/sessions/${this.id}${route}`, body, options);
  }

  /** Like `request`, for one that must answer 200. Returns the body. */
  async ok(method, route, body, options) {
    return assertStatus(await this.request(method, route, body, options), 200);
  }

  state(query = "") {
    return this.ok("GET", `/state${query}`);
  }

  /** The full session as it is now. */
  async current() {
    return (await this.ok("GET", "")).session;
  }

  /** Its row in the catalog, if it is listed. */
  async row() {
    return (await this.#stage.daemon.get("/catalog")).sessions.find(({ id }) => id === this.id);
  }

  /** Waits for one of its events of `type` whose data passes `test`. */
  sees(type, test = () => true) {
    return eventually(`a ${type} event of ${this.id}`, () =>
      this.events.find((event) => event.type === type && test(event.data)),
    );
  }

  /** Sends a message and returns the 202 answer. `text` is a string or its lines. */
  async send(text, fields) {
    const body = { text: [text].flat().join("\n"), ...fields };
    return assertStatus(await this.request("POST", "/messages", body), 202);
  }

  /**
   * Waits for a run's last event, the activity after its end. Returns `{runId, end, events, text}`:
   * the `run_finished` or `run_error` event, all events of the run, and its committed text.
   */
  ended({ runId }) {
    return eventually(`run ${runId} to end`, () => {
      const all = this.events;
      const first = all.findIndex(({ data }) => data.runId === runId);
      const end = all.findIndex(({ type, data }) => RUN_ENDS.includes(type) && data.runId === runId);
      const last = all.findIndex(({ type }, at) => at > end && type === "session_activity_changed");
      if (end < 0 || last < 0) return undefined;
      const events = all.slice(first, last + 1);
      const texts = blocksOf(events, "text").map(({ text }) => text);
      return { runId, end: all[end], events, text: texts.join("\n") };
    });
  }

  /** Like `ended`, for a run that must finish well. */
  async finished(sent) {
    const run = await this.ended(sent);
    assert.equal(run.end.data.stopReason, "stop", JSON.stringify(run.end));
    return run;
  }

  /** Sends a message whose run must finish well, and returns what `ended` does. */
  async turn(text, fields) {
    return this.finished(await this.send(text, fields));
  }

  /** Like `turn`, and returns only the agent's text. */
  async reply(text, fields) {
    return (await this.turn(text, fields)).text;
  }

  /** Starts a run and returns once ScriptBot is inside it. It lasts until `release()` or a stop. */
  async hold(...then) {
    const gate = this.#stage.gate();
    const sent = await this.send(["@say Holding.", `@wait ${gate.path}`, ...then]);
    await this.sees("agent_event", ({ runId, event }) => runId === sent.runId && event.delta);
    return { ...sent, release: gate.open };
  }

  /** Waits for an open question and returns its request. */
  question() {
    return eventually(`${this.id} to ask`, async () => (await this.current()).pendingUserInputs[0]);
  }

  /** Waits for an open request and gives one answer to each of its questions. Returns the request. */
  async answer(...replies) {
    const request = await this.question();
    const answers = Object.fromEntries(request.questions.map(({ id }, at) => [id, [replies[at]].flat()]));
    await this.ok("POST", `/user-input/${request.requestId}`, { answers });
    return request;
  }
}
