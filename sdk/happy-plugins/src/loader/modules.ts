// What the loader serves: the SDK under its package name, and the plugin's TypeScript with the types
// blanked out by the daemon. The text keeps its positions and its `.ts` URL, so stack traces are right.

import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { compileFunction } from "node:vm";

// Importing `node:fs` would load its streams and promises too. `builtins.ts` would bring HTTP to the hooks' thread.
const { readFileSync }: typeof import("node:fs") = createRequire(import.meta.url)("node:fs");

export interface Loaded {
  format: "module" | "commonjs";
  source: string;
  shortCircuit: true;
}

type Resolved = { url: string; format: "module"; shortCircuit: true };

type Stripped = { source: string } | { error: string };

const SDK_FOLDER = new URL("../", import.meta.url).href;

export const SDK = new Map([
  ["happy-plugins", new URL("../index.js", import.meta.url).href],
  ["happy-plugins/internal", new URL("../internal.js", import.meta.url).href],
]);

const COMMONJS_NAMES = ["exports", "require", "module", "__filename", "__dirname"];

let stripped: Record<string, Stripped> | undefined;

export function resolve<Result>(
  specifier: string,
  context: object,
  next: (specifier: string, context: object) => Result,
): Result | Resolved {
  const url = SDK.get(specifier);
  return url ? { url, format: "module", shortCircuit: true } : next(specifier, context);
}

/** The SDK's own files need no search for real paths and `package.json`, which is much of the time that they take to load. */
export function resolveInSdk(specifier: string, parent: string | undefined): Resolved | undefined {
  if (!specifier.startsWith(".") || !parent?.startsWith(SDK_FOLDER)) return undefined;
  return { url: new URL(specifier, parent).href, format: "module", shortCircuit: true };
}

export function sdkModule(url: string): Loaded | undefined {
  if (!url.startsWith(SDK_FOLDER)) return undefined;
  return { format: "module", source: readFileSync(new URL(url), "utf8"), shortCircuit: true };
}

/** `undefined` for anything but a TypeScript file that the daemon prepared. */
export function strippedModule(url: string): Loaded | undefined {
  if (!url.startsWith("file:")) return undefined;
  const path = fileURLToPath(url);
  if (!/\.[cm]?ts$/i.test(path)) return undefined;

  const table = process.env.MAINSTAY_PLUGIN_MODULES;
  stripped ??= table ? (JSON.parse(readFileSync(table, "utf8")) as Record<string, Stripped>) : {};
  const found = stripped[path];
  if (!found) return undefined;
  if ("error" in found) throw unreadable(found.error);
  return { format: formatOf(path, found.source), source: found.source, shortCircuit: true };
}

/** The message has the place in the plugin; the loader's own frames would only bury it. */
function unreadable(message: string): SyntaxError {
  const error = new SyntaxError(message);
  error.stack = `SyntaxError: ${message}`;
  return error;
}

function formatOf(path: string, source: string): Loaded["format"] {
  if (/\.cts$/i.test(path)) return "commonjs";
  if (/\.mts$/i.test(path)) return "module";
  const mentionsCommonJs = new RegExp(`\\b(${COMMONJS_NAMES.join("|")})\\b`).test(source);
  const commonJs = mentionsCommonJs && parsesAsCommonJs(source) && packageType(dirname(path)) !== "module";
  return commonJs ? "commonjs" : "module";
}

/** False for `import`, `export`, `import.meta` and top-level `await`. Nothing is run. */
export function parsesAsCommonJs(source: string): boolean {
  try {
    compileFunction(source, COMMONJS_NAMES);
    return true;
  } catch {
    return false;
  }
}

/** The `type` of the nearest readable `package.json`. */
function packageType(directory: string): unknown {
  try {
    return JSON.parse(readFileSync(join(directory, "package.json"), "utf8")).type;
  } catch {
    const parent = dirname(directory);
    return parent === directory ? undefined : packageType(parent);
  }
}
