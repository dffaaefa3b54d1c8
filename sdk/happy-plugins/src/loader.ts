// Runs before a plugin, as `node --import loader.js MAIN`, and teaches Node to find the SDK
// and to load the plugin's TypeScript.

import Module from "node:module";
import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import { isMainThread } from "node:worker_threads";

await import("registerHooks" in Module ? "./loader/in-thread.js" : "./loader/off-thread.js");

// Threads and forks inherit `--import`, but only the plugin itself is a service.
const main = process.argv[1];
if (isMainThread && !process.send && main && isAbsolute(main)) {
  process.once("beforeExit", () => outlastTopLevelAwait(main));
}

/**
 * A service without tools ends in an `await` for SIGTERM. Signal listeners do not hold Node's event loop
 * open, so Node would exit with code 13. Importing the main module again settles when its code has ended.
 */
function outlastTopLevelAwait(path: string): void {
  const hold = setInterval(() => {}, 2 ** 31 - 1);
  const release = () => clearInterval(hold);
  import(pathToFileURL(path).href).then(release, release);
}
