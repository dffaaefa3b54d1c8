// Lines of JSON, times relative to now, and reading what a command shows.

import { spawnSync } from "node:child_process";
import { assertMentions } from "../../support/assertions.mjs";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const ESCAPE = "\u001b";

/** Text that would clear the screen, set the title and ring the bell if it were shown as it is. */
export const HOSTILE_TEXT = `before${ESCAPE}[2J${ESCAPE}]0;title\u0007\u009b1mafter`;

export const NEEDS_SCRIPT = {
  skip: spawnSync("script", ["--version"]).status !== 0 && "script(1) is not installed",
};

/** An RFC 3339 time in whole seconds, `offset` milliseconds from now. */
export function fromNow(offset) {
  return new Date(Date.now() + offset).toISOString().replace(/\.\d+/, "");
}

export function jsonLines(values) {
  return values.map((value) => `${JSON.stringify(value)}\n`).join("");
}

export function lineWith(text, fact) {
  assertMentions(text, fact);
  return text.split("\n").find((line) => line.includes(fact));
}

/** Starts `mainstay` on a wide pseudo-terminal. What is written to the program's stdin is typed. */
export function onTerminal(world, command, env) {
  const line = `stty cols 200 rows 50; exec "$MAINSTAY" ${command}`;
  const options = { env: { TERM: "xterm-256color", MAINSTAY: world.binary, ...env } };
  return world.spawn("script", ["-qec", line, "/dev/null"], options);
}
