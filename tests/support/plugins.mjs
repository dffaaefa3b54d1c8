// Builds plugin folders. A plugin's name defaults to its folder.

import { basename, join } from "node:path";
import { fixtureFiles, writeTree } from "./files.mjs";
import { png } from "./png.mjs";

const IDLE_PLUGIN = `import { happy } from "happy-plugins";
await happy.ready("Ready.");
setInterval(() => {}, 60_000);
`;

/** Manifest fields for a plugin without a process, which is the cheapest kind to run. */
export const PROMPT_ONLY = { main: undefined, systemPrompt: { text: "Answer briefly." } };

export function manifestText(fields) {
  const manifest = {
    name: "Sample",
    author: "Mainstay Tests",
    category: "utilities",
    description: "A plugin made by a test.",
    main: "index.ts",
    icon: "icon.png",
    ...fields,
  };
  return `${JSON.stringify(manifest, null, 2)}\n`;
}

/**
 * Writes a valid plugin into `directory`. `fixture` names a folder of `tests/fixtures/plugins`
 * to take the code from; `manifest` and `files` override, and remove with `undefined`.
 */
export function writePlugin(directory, { fixture, manifest, files } = {}) {
  const code = fixture ? fixtureFiles(join("plugins", fixture)) : { "index.ts": IDLE_PLUGIN };
  const main = Object.keys(code).find((name) => name.startsWith("index."));
  return writeTree(directory, {
    "happy.plugin.json": manifestText({ name: basename(directory), main, ...manifest }),
    "icon.png": png(8),
    ...code,
    ...files,
  });
}
