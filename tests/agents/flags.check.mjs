// Every flag and value in the built-in manifests is one that the agent's own help offers.

import assert from "node:assert/strict";
import { join } from "node:path";
import { assertExit, assertMentions } from "../support/assertions.mjs";
import { CHECKOUT, readText } from "../support/files.mjs";
import { scenario } from "../support/scenario.mjs";
import { FIVE_AGENTS } from "./five.mjs";
import { putOnPath } from "./installed.mjs";

/** The agents take these without listing them. launch.check.mjs shows that they work. */
const UNLISTED = { claude: ["--system-prompt-file", "default"], opencode: ["plan"] };

/** The one-line values of a manifest that hold a flag, each as an array of words. */
function argumentLists(kind) {
  const manifest = readText(join(CHECKOUT, "agents", kind, "agent.toml"));
  return [...manifest.matchAll(/^[\w-]+ = (.*"-.*)$/gm)].map(([, value]) => [JSON.parse(value)].flat());
}

/** The part of a help text that describes one option. */
function entryOf(help, flag) {
  const entry = help
    .split(/\n(?= {2}-| {6}--)/)
    .find((text) => new RegExp(`^ +(-\\w, )?${flag}[,\\s]`).test(`${text}\n`));
  assert.ok(entry, `The help has no ${flag}`);
  return entry;
}

for (const agent of FIVE_AGENTS) {
  scenario(`${agent.name} offers the flags in its manifest, at a start and at a resume`, async (world) => {
    putOnPath(world);
    const lists = argumentLists(agent.kind);
    assert.ok(lists.length >= 5, "Modes, a model flag and a resume");
    const isListed = (word) => !UNLISTED[agent.kind]?.includes(word);

    for (const subcommand of agent.kind === "codex" ? [[], ["resume"]] : [[]]) {
      const outcome = await world.spawn(agent.kind, [...subcommand, "--help"]).finished();
      assertExit(outcome, 0);
      for (const words of lists) {
        for (const [at, flag] of words.entries()) {
          if (!flag.startsWith("-") || !isListed(flag)) continue;
          const entry = entryOf(outcome.stdout + outcome.stderr, flag);
          const value = words[at + 1];
          if (value && /^\w/.test(value) && isListed(value)) assertMentions(entry, value);
        }
      }
    }
  });
}
