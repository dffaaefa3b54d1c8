// Puts the agent of `fixtures/agent.mjs` into a world as a kind of its own.

import { chmodSync } from "node:fs";
import { join } from "node:path";
import { addBundle } from "../../bundles/support/bundles.mjs";
import { CHECKOUT, readJsonLines, replaceFile, writeFile } from "../../support/files.mjs";

const AGENT = join(CHECKOUT, "tests/sessions/fixtures/agent.mjs");

/** `acp` holds more keys for the manifest's table. Call it before the daemon starts. */
export function addOddAgent(world, traits = [], acp = {}) {
  const folder = world.scratch("odd");
  addBundle(world, {
    kind: "odd",
    manifest: { acp: { command: [process.execPath, AGENT, folder], ...acp } },
  });
  const agent = {
    /** Sets the traits of its next generations. */
    become: (...next) => replaceFile(join(folder, "traits.json"), JSON.stringify(next)),
    /** The parameters of each message of one method that it has received. */
    received: (method) =>
      readJsonLines(join(folder, "received.jsonl")).flatMap((line) =>
        line.method === method ? line.params : [],
      ),
    /** Each prompt, as the texts of its blocks. */
    prompts: () => agent.received("session/prompt").map(({ prompt }) => prompt.map(({ text }) => text)),
  };
  agent.become(...traits);
  return agent;
}

/** The same agent, as the program that the kind `claude` runs too. */
export function addOddClaude(world) {
  const agent = addOddAgent(world, ["old-options", "loads"]);
  const script = `#!/bin/sh\nexec '${process.execPath}' '${AGENT}' '${world.scratch("odd")}'\n`;
  chmodSync(writeFile(world.scratch("programs", "claude-agent-acp"), script), 0o755);
  world.env.PATH = `${world.scratch("programs")}:${world.env.PATH}`;
  world.writeProfile();
  return agent;
}
