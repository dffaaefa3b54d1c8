// Runs before a plugin, as `node --import loader.js MAIN`, and teaches Node to find the SDK
// and to load the plugin's TypeScript.

import Module from "node:module";
import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import { isMainThread } from "node:worker_threads";
import { resolve, strippedModule } from "./loader/modules.js";

type LoadHook = (url: string, context: object, next: (url: string, context: object) => object) => object;

const { registerHooks } = Module as {
  registerHooks?: (hooks: { resolve: typeof resolve; load: LoadHook }) => void;
};

if (registerHooks) {
  registerHooks({ resolve, load: (url, context, next) => strippedModule(url) ?? next(url, context) });
} else {
  // Before the hooks exist, the SDK's files load without a round trip to their thread for each.
  await import("./loader/require.js");
  Module.register("./loader/hooks.js", import.meta.url);
}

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
