// Installs the loader with `module.register`, for Node before 22.15. Its hooks see only `import`,
// so `require` is taught separately. The SDK loads first, which spares each file a trip to their thread.

import Module, { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import * as sdk from "../index.js";
import * as internal from "../internal.js";
import { strippedModule } from "./modules.js";

interface Compilable {
  _compile(source: string, filename: string): void;
}

const provided = new Map<string, unknown>([
  ["happy-plugins", sdk],
  ["happy-plugins/internal", internal],
]);

const original = Module.prototype.require;
Module.prototype.require = function (this: Module, id: string) {
  return provided.get(id) ?? original.call(this, id);
} as typeof original;

const { extensions } = createRequire(import.meta.url);
for (const extension of [".ts", ".cts", ".mts"]) {
  extensions[extension] = (module, filename) => {
    const found = strippedModule(pathToFileURL(filename).href);
    if (!found) throw new Error(`${filename} is not one of the plugin's own TypeScript files.`);
    if (found.format === "module") throw new Error(`${filename} is an ES module: load it with import().`);
    (module as unknown as Compilable)._compile(found.source, filename);
  };
}

Module.register("./hooks.js", import.meta.url);
