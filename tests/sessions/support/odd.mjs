// Puts the agent of `fixtures/agent.mjs` into a world as a kind of its own.

import { join } from "node:path";
import { addBundle } from "../../bundles/support/bundles.mjs";
import { CHECKOUT, readJsonLines, replaceFile } from "../../support/files.mjs";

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
