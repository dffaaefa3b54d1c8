// Runs before a plugin, as `node --import loader.js MAIN`, and teaches Node to find the SDK
// and to load the plugin's TypeScript.

import Module, { createRequire } from "node:module";
import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";

await import("registerHooks" in Module ? "./loader/in-thread.js" : "./loader/off-thread.js");

const main = process.argv[1];
process.once("beforeExit", () => {
  // Threads and forks inherit `--import`, but only the plugin itself is a service. Asked only now, because
  // loading the module would slow every start.
  const { isMainThread } = createRequire(import.meta.url)("node:worker_threads");
  if (isMainThread && !process.send && main && isAbsolute(main)) outlastTopLevelAwait(main);
});

/**
 * A service without tools ends in an `await` for SIGTERM. Signal listeners do not hold Node's event loop
 * open, so Node would exit with code 13. Importing the main module again settles when its code has ended.
 */
function outlastTopLevelAwait(path: string): void {
  const hold = setInterval(() => {}, 2 ** 31 - 1);
  const release = () => clearInterval(hold);
  import(pathToFileURL(path).href).then(release, release);
}
