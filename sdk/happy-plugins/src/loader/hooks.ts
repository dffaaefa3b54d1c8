// The hooks for `module.register`, which runs them on a thread of their own.

import { readFileSync } from "node:fs";
import type { LoadHook } from "node:module";
import { parsesAsCommonJs, strippedModule } from "./modules.js";

export { resolve } from "./modules.js";

export const load: LoadHook = async (url, context, next) => {
  const found = strippedModule(url);
  // Without a source, Node hands the file to the real `require`, which `off-thread.ts` has prepared.
  if (found) return found.format === "module" ? found : { format: "commonjs", shortCircuit: true };

  const loaded = await next(url, context);
  if (loaded.format !== "commonjs" || !url.endsWith(".js")) return loaded;
  // Node recognises an ES module by its syntax only from 20.19.
  const source = readFileSync(new URL(url), "utf8");
  return parsesAsCommonJs(source) ? loaded : { format: "module", source };
};
