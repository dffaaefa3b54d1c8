// Waiting for conditions. Tests never sleep for a guessed time and never assert on speed.

import { setTimeout as pause } from "node:timers/promises";

/** Far longer than anything should take, so that a busy machine does not fail a test. */
export const DEADLINE_MS = 45_000;

const POLL_MS = 25;

/** Polls `check` until it returns something truthy, and returns that. A throw means "not yet". */
export async function eventually(what, check) {
  const deadline = performance.now() + DEADLINE_MS;
  for (;;) {
    let detail = "";
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      detail = `: ${error.message}`;
    }
    if (performance.now() > deadline) throw new Error(`Gave up waiting for ${what}${detail}`);
    await pause(POLL_MS);
  }
}

/** Settles like `promise`, or rejects at the deadline. */
export function inTime(what, promise) {
  let timer;
  const late = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Error(`Gave up waiting for ${what}`)), DEADLINE_MS);
  });
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}

/** Waits until the wall clock has passed `time`, for promises that are about time itself. */
export function clockPasses(time) {
  return eventually("the clock", () => Date.now() > time);
}
