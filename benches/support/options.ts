// What `scripts/bench` was asked for, and where it has put things.

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { smoke: { type: "boolean" }, peer: { type: "string", multiple: true } },
});

export const SECTIONS = positionals;
export const IS_SMOKE = values.smoke === true;
export const BINARY = resolve(process.env.MAINSTAY_BIN ?? "target/release/mainstay");

export const inCheckout = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const installed = (path: string) => inCheckout(`target/tools/peers/${path}`);
export const compiled = (name: string) => inCheckout(`target/tools/bench/${name}`);

/** An amount of work, or about a fiftieth of it in a smoke run. */
export const scaled = (amount: number) => (IS_SMOKE ? Math.max(2, Math.ceil(amount / 50)) : amount);

/** Starts those of the peers that have not been left out. */
export async function startPeers<T>(peers: Record<string, () => Promise<T>>): Promise<Record<string, T>> {
  const started: Record<string, T> = {};
  for (const [name, start] of Object.entries(peers)) {
    if (values.peer?.includes(name)) started[name] = await start();
  }
  return started;
}
