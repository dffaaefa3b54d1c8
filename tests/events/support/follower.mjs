// A reader of /events/live that comes and goes, and remembers what it was promised and what it got.

import assert from "node:assert/strict";

export class Follower {
  /** Each `{from, ids}` is a run of events with no announced gap, over any number of connections. */
  stretches = [];
  resumes = 0;
  gaps = 0;
  subscriber;

  /** The id of the last event that it has taken. */
  get cursor() {
    const stretch = this.stretches.at(-1);
    return stretch?.ids.at(-1) ?? stretch?.from;
  }

  /** Connects at its cursor, which it sends in the query or, with `inHeader`, as `Last-Event-ID`. */
  async connect(daemon, inHeader = false) {
    const after = this.cursor;
    const options = after && inHeader ? { headers: { "last-event-id": after } } : { after };
    this.subscriber = await daemon.subscribe(options);
    const { cursor, gap, resumed } = this.subscriber.hello;
    this.resumes += Number(resumed);
    this.gaps += Number(gap);
    // Without word of a gap the stretch goes on, whatever else the hello says.
    if (gap || after === undefined) this.stretches.push({ from: cursor, ids: [] });
  }

  /** Hangs up and returns the events that it takes: all but the last `dropped`, as if those were in flight. */
  disconnect(dropped = 0) {
    const { events, response } = this.subscriber;
    response.destroy();
    const taken = events.slice(0, Math.max(0, events.length - dropped));
    for (const { id } of taken) this.stretches.at(-1).ids.push(id);
    return taken;
  }

  /** Asserts that each stretch is an unbroken part of `all`, the sorted ids of every event. */
  assertMissedNothing(all) {
    let reached = "";
    for (const { from, ids } of this.stretches) {
      assert.ok(from >= reached, `The stream went back from ${reached} to ${from}.`);
      const first = all.findIndex((id) => id > from);
      const wrong = ids.findIndex((id, at) => id !== all[first + at]);
      assert.equal(
        wrong,
        -1,
        `After ${ids[wrong - 1] ?? from} came ${ids[wrong]}, not ${all[first + wrong]}.`,
      );
      reached = ids.at(-1) ?? from;
    }
  }
}
