// The plugin's process in a dev run: how it is started on this Node, and how it is stopped.

import { spawn } from "node:child_process";
import { constants } from "node:os";

/** From SIGTERM to SIGKILL, as in the daemon. */
const STOP_GRACE_MS = 2000;

export interface PluginProcess {
  /** Its exit code, or 128 plus the signal that ended it. Rejects if it could not be started. */
  readonly ended: Promise<number>;
  stop(): Promise<void>;
}

function commandFor(entry: string): [string, ...string[]] {
  const node: [string, ...string[]] = [process.execPath, ...process.execArgv];
  // Under `mainstay plugins dev` the types are stripped already, and this process has the loader.
  if (process.env.MAINSTAY_PLUGIN_MODULES) return [...node, entry];

  // The loader makes a plugin find the SDK and outlast its top-level `await`, as it does when installed.
  node.push("--import", new URL("../loader.js", import.meta.url).href);
  if (!/\.[cm]?ts$/i.test(entry) || (process.features as { typescript?: unknown }).typescript)
    return [...node, entry];
  const strip = "--experimental-strip-types";
  if (process.allowedNodeEnvironmentFlags.has(strip)) return [...node, strip, entry];
  return [process.env.MAINSTAY_BIN ?? "mainstay", "plugins", "run", entry];
}

export function startPlugin(entry: string, environment: Record<string, string>): PluginProcess {
  const [program, ...args] = commandFor(entry);
  const child = spawn(program, args, { stdio: "inherit", env: { ...process.env, ...environment } });
  const ended = new Promise<number>((resolve, reject) => {
    child.once("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal ?? "SIGKILL"]));
    child.once("error", (cause) => {
      const why = `Node ${process.version} cannot run TypeScript: use Node 22.6 or later, or put mainstay on PATH.`;
      reject(program === process.execPath ? cause : new Error(why, { cause }));
    });
  });
  return {
    ended,
    async stop() {
      child.kill("SIGTERM");
      const timer = setTimeout(() => child.kill("SIGKILL"), STOP_GRACE_MS);
      await ended.catch(() => {});
      clearTimeout(timer);
    },
  };
}
