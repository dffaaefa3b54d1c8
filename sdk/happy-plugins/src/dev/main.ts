#!/usr/bin/env node
// The dev runner, behind both `happy-plugin dev` and `mainstay plugins dev`: runs a plugin against a test host,
// prints its requests, and lists or calls its tools.

import { readFileSync, realpathSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { parseArgs } from "node:util";
import { messageOf } from "../errors.js";
import { startTestHost } from "../test-host/index.js";
import type { HappyPluginTestHost, HappyPluginTestRequest, HappyPluginTestSeed } from "../test-host/types.js";
import { checkManifestIn } from "./manifest.js";
import { startPlugin } from "./process.js";

const USAGE =
  "usage: happy-plugin dev ENTRY [--seed FILE] [--list-tools] [--call SERVER/TOOL] [--arguments JSON]";

/** The daemon's limit on a call. */
const CALL_TIMEOUT_MS = 30_000;

const options = {
  seed: { type: "string" },
  "list-tools": { type: "boolean" },
  call: { type: "string" },
  arguments: { type: "string" },
  help: { type: "boolean", short: "h" },
} as const;

function parseJson(text: string, source: string): unknown {
  try {
    return JSON.parse(text.replace(/^\ufeff/, ""));
  } catch (cause) {
    throw new Error(`${source} is not JSON: ${messageOf(cause)}`, { cause });
  }
}

function printRequest({ method, path, body }: HappyPluginTestRequest): void {
  console.log(`[fake Happy] ${method} ${path}${body === undefined ? "" : ` ${JSON.stringify(body)}`}`);
}

async function useTools(host: HappyPluginTestHost, call: string | undefined, args: unknown): Promise<void> {
  // Only `ready` says that every server is there.
  await host.waitForReady().catch(async (late: unknown) => {
    if (host.mcp.listTools().length === 0) throw late;
    console.error("The plugin has not called happy.ready(), so it would fail to start when installed.");
  });
  const tools = host.mcp.listTools();
  console.log(JSON.stringify({ tools }, null, 2));
  if (call === undefined) return;

  const found = tools.find(
    ({ server, tool }) => call === `${server}/${tool}` || call === `${server}.${tool}`,
  );
  if (!found) {
    const choices = tools.map(({ server, tool }) => `${server}/${tool}`).join(", ") || "none";
    throw new Error(`The plugin has no tool ${call}. Its tools are: ${choices}.`);
  }
  const result = await host.mcp.callTool(found.server, found.tool, args, {
    cwd: process.cwd(),
    timeoutMs: CALL_TIMEOUT_MS,
  });
  console.log(JSON.stringify({ result }, null, 2));
}

async function main(): Promise<number> {
  const { values: flags, positionals } = parseArgs({ options, allowPositionals: true });
  if (flags.help) {
    console.log(USAGE);
    return 0;
  }
  const [command, given, ...extra] = positionals;
  if (command !== "dev" || given === undefined || extra.length > 0) throw new Error(USAGE);
  if (flags.arguments !== undefined && flags.call === undefined) throw new Error("--arguments needs --call.");
  if (!statSync(given, { throwIfNoEntry: false })?.isFile()) throw new Error(`${given} is not a file.`);

  const entry = realpathSync(given);
  const args = parseJson(flags.arguments ?? "{}", "--arguments");
  const seed = flags.seed === undefined ? {} : parseJson(readFileSync(flags.seed, "utf8"), flags.seed);
  checkManifestIn(dirname(entry));

  // Listening from before the host exists, so that Ctrl-C never leaves its folder behind.
  const interrupted = new Promise<void>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => resolve());
  });
  const host = await startTestHost(seed as HappyPluginTestSeed, { onRequest: printRequest });
  const plugin = startPlugin(entry, host.environment);
  void interrupted.then(() => plugin.stop());
  try {
    if (!flags["list-tools"] && flags.call === undefined) return await plugin.ended;
    const endedEarly = plugin.ended.then((code) => {
      throw new Error(`The plugin ended with exit code ${code} before its tools could be used.`);
    });
    await Promise.race([useTools(host, flags.call, args), endedEarly]);
    return 0;
  } finally {
    await plugin.stop();
    await host.close();
  }
}

process.exitCode = await main().catch((error: unknown) => {
  console.error(messageOf(error));
  return 1;
});
