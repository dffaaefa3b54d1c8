// Writes agent bundles into a world.

import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT, readText, writeFile } from "../../support/files.mjs";
import { tomlPairs } from "../../support/toml.mjs";

export const EVENTS = [
  "session_start",
  "turn_start",
  "turn_end",
  "tool_use",
  "awaiting_input",
  "compaction_start",
  "compaction_end",
  "subagent_start",
  "subagent_end",
  "session_end",
  "context",
];

export function fixture(...parts) {
  return join(CHECKOUT, "tests/bundles/fixtures", ...parts);
}

export function script(body) {
  return `#!/bin/sh\n${body}\n`;
}

/** A manifest that reports everything. `fields` replace its top-level keys; `undefined` removes one. */
export function manifestText(kind, fields) {
  const manifest = {
    protocol: 1,
    kind,
    "display-name": "MyBot",
    "process-names": [kind],
    emits: EVENTS,
    "setup-doc": "README.md",
    capabilities: { "native-ask-ui": true, subagents: true },
    tools: { mutating: ["write", "shell"], editing: ["write"] },
    ...fields,
  };
  return `${tomlPairs(manifest).join("\n")}\n`;
}

/** Writes a bundle and returns its folder. Files that start with `#!` are executable. */
export function addBundle(world, { kind = "mybot", manifest, files } = {}) {
  const directory = world.path("agents.d", kind);
  const all = { "README.md": "How to set it up.\n", ...files };
  all["agent.toml"] ??= manifestText(kind, manifest);
  for (const [name, text] of Object.entries(all)) {
    writeFile(join(directory, name), text, text.startsWith("#!") ? 0o755 : 0o644);
  }
  return directory;
}

/** Adds the example manifest of RimZ's format, with working probes for the three that it declares. */
export function addGuideBundle(world) {
  const probes = `
[probes]
spend = ["./probes/spend"]
account = ["./probes/account"]
version = ["mybot", "--version"]
`;
  addProgram(world, "mybot", script("echo; echo '  mybot 1.4.2 '; echo 'a second line'"));
  return addBundle(world, {
    files: {
      "agent.toml": readText(fixture("replay/guide-example/agent.toml")) + probes,
      "probes/spend": script(`cat >/dev/null; echo '{"entries":[]}'`),
      "probes/account": script(`echo '{"plan":"pro"}'`),
    },
  });
}

export function addScriptbot(world) {
  const directory = world.path("agents.d/scriptbot");
  cpSync(join(CHECKOUT, "examples/scriptbot"), directory, { recursive: true });
  return directory;
}

/** Puts a program on the world's PATH, ahead of any real one of that name. */
export function addProgram(world, name, text) {
  const directory = world.scratch("programs");
  if (!existsSync(directory)) {
    world.env.PATH = `${directory}:${world.env.PATH}`;
    world.writeProfile();
  }
  return writeFile(join(directory, name), text, 0o755);
}
