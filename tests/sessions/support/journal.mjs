// Reads what ScriptBot's driven sessions have written down. examples/scriptbot/README.md has the format.

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { readText } from "../../support/files.mjs";

/** The complete lines of a JSON Lines file that may be growing, or not there yet. */
export function readLines(path) {
  const lines = existsSync(path) ? readText(path).split("\n") : [];
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}

/** The entries of every ScriptBot session in the world, oldest first, each with its `agentSessionId`. */
export function journal(world, type) {
  const folder = join(world.env.HOME, ".scriptbot/acp");
  const read = (name) =>
    readLines(join(folder, name)).map((entry) => ({ ...entry, agentSessionId: name.replace(".jsonl", "") }));
  const entries = existsSync(folder) ? readdirSync(folder).flatMap(read) : [];
  return entries.filter((entry) => type === undefined || entry.type === type).sort((a, b) => a.at - b.at);
}

/** The text of every prompt that ScriptBot has received in the world, oldest first. */
export function prompts(world) {
  return journal(world, "prompt").map(({ text }) => text);
}
