// A client of /events/live that keeps everything it has read.

import { eventually } from "./wait.mjs";

export class Subscriber {
  /** Frames other than comments, as `{id?, event, data}` with `data` parsed. */
  frames = [];
  /** Frames that begin with a comment, whole. */
  comments = [];
  ended = false;
  #unread = "";

  constructor(response) {
    this.response = response;
    response.setEncoding("utf8");
    response.on("data", (text) => this.#read(text));
    // A dropped subscriber sees a reset, which counts as the end like any other.
    response.on("error", () => response.destroy());
    response.on("close", () => {
      this.ended = true;
    });
  }

  #read(text) {
    const frames = (this.#unread + text).split("\n\n");
    this.#unread = frames.pop();
    for (const frame of frames) {
      if (frame.startsWith(":")) {
        this.comments.push(frame);
        continue;
      }
      const lines = frame.split("\n").map((line) => line.match(/^(\w+): ?(.*)$/s).slice(1));
      const fields = Object.fromEntries(lines);
      this.frames.push({ ...fields, data: JSON.parse(fields.data) });
    }
  }

  get hello() {
    return this.frames[0]?.data;
  }

  get events() {
    return this.frames.slice(1).map((frame) => frame.data.event);
  }

  /** Every announced state of one child, oldest first. */
  history(id) {
    return this.events
      .filter((event) => event.type === "supervisor_changed" && event.data.child?.id === id)
      .map((event) => event.data.child);
  }

  /** Waits for an event of `type` whose data passes `test`. */
  sees(type, test = () => true) {
    return eventually(`a ${type} event`, () =>
      this.events.find((event) => event.type === type && test(event.data)),
    );
  }

  /** Waits for an announced state of the child `id` that passes `test`. */
  seesChild(id, test) {
    return eventually(`an event about ${id}`, () => this.history(id).find(test));
  }
}
