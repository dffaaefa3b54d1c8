// Reads what ScriptBot's driven sessions have written down. examples/scriptbot/README.md has the format.

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { readJsonLines } from "../../support/files.mjs";

/** The entries of every ScriptBot session in the world, oldest first, each with its `agentSessionId`. */
export function journal(world, type) {
  const folder = join(world.env.HOME, ".scriptbot/acp");
  const read = (name) =>
    readJsonLines(join(folder, name)).map((entry) => ({
      ...entry,
      agentSessionId: name.replace(".jsonl", ""),
    }));
  const entries = existsSync(folder) ? readdirSync(folder).flatMap(read) : [];
  return entries.filter((entry) => type === undefined || entry.type === type).sort((a, b) => a.at - b.at);
}

/** The text of every prompt that ScriptBot has received in the world, oldest first. */
export function prompts(world) {
  return journal(world, "prompt").map(({ text }) => text);
}
