// Workflows whose agents are ScriptBot.

import { assertStatus } from "../../support/assertions.mjs";
import { writeFile } from "../../support/files.mjs";

export const AGENT = { provider: "scriptbot", model: "script-small", effort: "low" };

/** `body` is the script's code, in which `options` are those of an agent. */
export function writeWorkflow(world, body, name = "voyage") {
  const source = `export default async ({ agent, log, phase }) => { const options = ${JSON.stringify(AGENT)}; ${body} };`;
  return writeFile(world.scratch(`${name}.mjs`), source);
}

export async function runWorkflow({ world, daemon, cwd }, body, name) {
  const file = writeWorkflow(world, body, name);
  return assertStatus(await daemon.request("POST", "/workflows", { file, cwd }), 202).workflow;
}
