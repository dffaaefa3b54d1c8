// Loads the stored text of a workflow, and words its errors with their place in it.

import { spawnSync } from "node:child_process";
import { isBuiltin } from "node:module";
import { inspect } from "node:util";
import { clip } from "./channel.js";
import type { Workflow } from "./types.js";

/** The script's name in stack traces. Its path will not do: a `sourceURL` holds no spaces or quotes. */
const NAME = "mainstay-workflow";
const FRAME = new RegExp(`${NAME}(:\\d+(?::\\d+)?)`);
const DATA_URL = /data:text\/javascript;base64,[\w+/=]*/g;
const SPECIFIER = /^(?![ \t]*(?:\/\/|\/?\*)).*?(?<![.\w])(?:from|import)[ (]*["']([^"'\n]+)["']/gm;
const UNRESOLVED =
  /^ERR_(UNSUPPORTED_RESOLVE_REQUEST|INVALID_URL|UNSUPPORTED_ESM_URL_SCHEME|MODULE_NOT_FOUND)$/;

export class Script {
  readonly #file: string;
  readonly #source: string;

  constructor(file: string, source: string) {
    this.#file = file;
    this.#source = source;
  }

  async load(): Promise<Workflow> {
    const text = Buffer.from(`${this.#source}\n//# sourceURL=${NAME}`).toString("base64");
    const module = await import(`data:text/javascript;base64,${text}`).catch((error) => {
      if (error instanceof SyntaxError && !FRAME.test(error.stack ?? "")) this.#locate(error);
      throw error;
    });
    if (typeof module.default === "function") return module.default;
    throw new TypeError("A workflow's default export must be a function.");
  }

  /** `TypeError: x (/a/b.ts:12:5)`. A thrown value that is no Error has no line. */
  describe(error: unknown): string {
    if (!(error instanceof Error)) return `${clip(`Thrown: ${inspect(error)}`, 2000)} (${this.#file})`;
    const named = (text: string) => text.replace(DATA_URL, NAME);
    const place = FRAME.exec(named(error.stack ?? ""))?.[1] ?? "";
    const message = named(String(error.message)).replaceAll(NAME, () => this.#file);
    return this.#unresolved(error) ?? `${clip(`${error.name}: ${message}`, 2000)} (${this.#file}${place})`;
  }

  /** Finds the import in the text, because each version of Node words this error in its own way. */
  #unresolved(error: Error & { code?: unknown }): string | undefined {
    if (!UNRESOLVED.test(String(error.code)) || FRAME.test(error.stack ?? "")) return undefined;
    const found = [...this.#source.matchAll(SPECIFIER)].find(([, name = ""]) => !isBuiltin(name));
    if (!found) return undefined;
    const line = this.#source.slice(0, found.index).split("\n").length;
    const rule = "A workflow is one file, which may import only node: modules, and types with `import type`";
    return `Error: Cannot import "${found[1]}". ${rule}. (${this.#file}:${line})`;
  }

  /** Node keeps the line of a module's syntax error to itself, except when it only checks the syntax. */
  #locate(error: SyntaxError): void {
    const check = ["--check", "--input-type=module"];
    const { stderr } = spawnSync(process.execPath, check, { input: this.#source, encoding: "utf8" });
    const line = /^\[stdin\](:\d+)/.exec(stderr ?? "")?.[1];
    if (line) error.stack = `${NAME}${line}`;
  }
}
