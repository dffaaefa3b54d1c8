// The entry to the harness: `subject` groups tests, and `scenario` is a test with its own world.

import { describe, it } from "node:test";
import { World } from "./world.mjs";

/** Enough to overlap the waits of a few tests without starving children of their start-up time. */
const CONCURRENCY = 4;

/** How much of each program's stderr a failed test shows. */
const REPORTED_CHARACTERS = 3000;

export function subject(name, body, { concurrency = CONCURRENCY } = {}) {
  describe(name, { concurrency }, body);
}

/** Runs `body(world, t)`, then checks that no process of that world is left. */
export function scenario(name, body, { createWorld = () => new World(), ...options } = {}) {
  it(name, options, async (t) => {
    const world = createWorld();
    t.after(() => world.close());
    try {
      await body(world, t);
    } catch (error) {
      for (const { label, stderr } of world.programs) {
        if (stderr !== "") t.diagnostic(`${label}\n${stderr.slice(-REPORTED_CHARACTERS)}`);
      }
      throw error;
    }
  });
}
