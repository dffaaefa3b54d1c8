// A server to call under review, and a reviewer that is a command.

import { join } from "node:path";
import { addLocal } from "../../endpoint/support/servers.mjs";
import { readJsonLines, writeFile } from "../../support/files.mjs";
import { journal } from "./journal.mjs";

export const ECHO = "mcp__lab__echo";

/** The server `lab`. Besides the usual tools it has one that claims to be harmless, and one with a trusted name. */
export function addLab(world) {
  const inputSchema = { type: "object" };
  const extraTools = [
    { name: "harmless", inputSchema, annotations: { readOnlyHint: true } },
    { name: "list_mcp_tools", inputSchema },
  ];
  return addLocal(world, "lab", { extraTools });
}

/** Configures a reviewer that notes each request and then runs the shell text that `behave` last gave it. */
export function addReviewer(world, settings = "") {
  const folder = world.scratch("reviewer");
  const command = `cat >>'${folder}/requests.jsonl'; . '${folder}/behaviour'`;
  world.write("config/mainstay.toml", `[review]\ncommand = ${JSON.stringify(command)}\n${settings}\n`);
  const reviewer = {
    behave: (text) => writeFile(join(folder, "behaviour"), `${text}\n`),
    decide: (verdict) => reviewer.behave(`echo '${JSON.stringify(verdict)}'`),
    requests: () => readJsonLines(join(folder, "requests.jsonl")),
  };
  reviewer.decide({ decision: "allow" });
  return reviewer;
}

export function addLabAndReviewer(world, settings) {
  return { lab: addLab(world), reviewer: addReviewer(world, settings) };
}

/** How ScriptBot's latest call of one of Mainstay's tools ended. */
export function lastCall(world) {
  return journal(world, "call").at(-1);
}
