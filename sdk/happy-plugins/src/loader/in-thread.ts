// Installs the loader with `module.registerHooks`, which runs on the plugin's own thread
// and sees both `import` and `require`.

import Module from "node:module";
import { fileURLToPath } from "node:url";
import { type Loaded, resolve, resolveInSdk, SDK, sdkModule, strippedModule } from "./modules.js";

type Hook = (
  name: string,
  context: { parentURL?: string },
  next: (name: string, context: object) => object,
) => object;

const node = Module as unknown as {
  registerHooks(hooks: { resolve: Hook; load: Hook }): void;
  _resolveFilename(specifier: string, ...rest: unknown[]): string;
};

// CommonJS that comes through a load hook gets an imitation of `require`. It skips the resolve hook for
// package names, and in early Node 22 and 24 cannot load an ES module. So it is pointed at a made-up
// CommonJS file, which fetches the SDK with the real `require`.
const bridges = new Map([...SDK.values()].map((url) => [`${url}.cjs`, bridgeTo(fileURLToPath(url))]));

function bridgeTo(path: string): Loaded {
  const source = `module.exports = module.require(${JSON.stringify(path)});`;
  return { format: "commonjs", source, shortCircuit: true };
}

const resolveFilename = node._resolveFilename;
node._resolveFilename = (specifier, ...rest) => {
  const url = SDK.get(specifier);
  return url ? fileURLToPath(`${url}.cjs`) : resolveFilename.call(node, specifier, ...rest);
};

node.registerHooks({
  resolve: (specifier, context, next) =>
    bridges.has(specifier)
      ? { url: specifier, shortCircuit: true }
      : (resolveInSdk(specifier, context.parentURL) ?? resolve(specifier, context, next)),
  load: (url, context, next) =>
    bridges.get(url) ?? sdkModule(url) ?? strippedModule(url) ?? next(url, context),
});
