// Seeded comings and goings of readers, checked against a witness that never leaves.

import assert from "node:assert/strict";
import { assertHas } from "../support/assertions.mjs";
import { PROMPT_ONLY } from "../support/plugins.mjs";
import { Random } from "../support/random.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { Follower } from "./support/follower.mjs";

const BUFFERED_EVENTS = 1000;

/** Early cursors leave the buffer in the first two. In the last, the hub gathers events before it writes them. */
const CASES = [
  { seed: 1, events: BUFFERED_EVENTS + 300, idle: 0 },
  { seed: 2, events: BUFFERED_EVENTS + 50, idle: 0 },
  { seed: 3, events: 300, idle: 300 },
];

/** A well-formed cursor that differs from `id` in one bit, as another daemon's might. */
function foreign(id) {
  return id.slice(0, 24) + (Number.parseInt(id[24], 16) ^ 1).toString(16) + id.slice(25);
}

/** Every cursor of the daemon so far: the one before its first event, then each event's. */
function cursorsOf(witness) {
  return [witness.hello.cursor, ...witness.frames.slice(1).map(({ id }) => id)];
}

function reaches(subscriber, cursor) {
  const reached = () => subscriber.frames.at(-1).id ?? subscriber.hello.cursor;
  return eventually(`the stream to reach ${cursor}`, () => reached() >= cursor);
}

/** Waits until the witness has had every event so far, and returns its cursors. */
async function caughtUp(daemon, witness) {
  const { hello, response } = await daemon.subscribe();
  response.destroy();
  await reaches(witness, hello.cursor);
  return cursorsOf(witness);
}

/** Connects and hangs up again and again while events flow, and is left connected. */
async function wander(daemon, random, isFlowing) {
  const follower = new Follower();
  for (;;) {
    await follower.connect(daemon, random.below(2) === 0);
    const wanted = random.below(40);
    await eventually("some events", () => follower.subscriber.frames.length > wanted || !isFlowing());
    if (!isFlowing()) return follower;
    follower.disconnect(random.below(5));
  }
}

/** With no events flowing, the answer to any cursor is known exactly. */
async function assertAnswer(daemon, after, cursors) {
  const [at, head] = [cursors.indexOf(after), cursors.at(-1)];
  const isKept = at >= 0 && cursors.length - 1 - at <= BUFFERED_EVENTS;
  const subscriber = await daemon.subscribe({ after });
  assertHas(subscriber.hello, { resumed: isKept, gap: !isKept, cursor: isKept ? after : head });
  await reaches(subscriber, head);
  assert.deepEqual(cursorsOf(subscriber), isKept ? cursors.slice(at) : [head]);
  subscriber.response.destroy();
}

subject(
  "resuming at random",
  () => {
    for (const { seed, events, idle } of CASES) {
      scenario(`no event is missed or repeated unannounced (seed ${seed}, ${idle} others)`, async (world) => {
        const random = new Random(seed);
        const earlier = await world.serveInstalled("notes", { manifest: PROMPT_ONLY });
        const ofEarlier = (await earlier.get("/supervisor")).cursor;
        await earlier.kill(random.pick(["SIGKILL", "SIGTERM"]));
        const daemon = await world.serveWith({ id: "plugin/notes" });
        const others = await Promise.all(Array.from({ length: idle }, () => daemon.stream("/events/live")));
        for (const response of others) response.on("error", () => response.destroy()).resume();
        const witness = await daemon.subscribe();

        let isFlowing = true;
        const flow = async () => {
          while (witness.frames.length < events) await daemon.control("plugin/notes", "restart");
          isFlowing = false;
        };
        const wandering = [1, 2, 3, 4].map((name) => wander(daemon, random.fork(name), () => isFlowing));
        const [, ...followers] = await Promise.all([flow(), ...wandering]);
        const cursors = await caughtUp(daemon, witness);

        for (const follower of followers) {
          await reaches(follower.subscriber, cursors.at(-1));
          follower.disconnect();
          follower.assertMissedNothing(cursors);
        }
        assert.ok(followers.some(({ resumes }) => resumes > 0));
        assert.ok(others.every((response) => !response.destroyed));

        const edges = [0, -1, -BUFFERED_EVENTS - 1, -BUFFERED_EVENTS - 2].flatMap(
          (at) => cursors.at(at) ?? [],
        );
        const own = Array.from({ length: 12 }, () => random.pick(cursors));
        const strangers = [
          ofEarlier,
          "ffffffff-ffff-7fff-bfff-ffffffffffff",
          ...own.slice(0, 4).map(foreign),
        ];
        for (const after of [...edges, ...own, ...strangers]) await assertAnswer(daemon, after, cursors);
      });
    }
  },
  { concurrency: 1 },
);
