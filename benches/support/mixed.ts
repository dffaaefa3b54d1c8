// A spell of mixed work: plugins, a server, driven sessions and the reports.

import { cpSync } from "node:fs";
import { Mainstay } from "./mainstay.ts";
import { compiled, inCheckout } from "./options.ts";
import { repeat } from "./sampling.ts";

/** A running daemon with a server, three of the example plugins, and ScriptBot. */
export async function furnished(): Promise<Mainstay> {
  const mainstay = await new Mainstay({ e: [compiled("trivial"), "1"] }).start();
  const { place, binary } = mainstay;
  cpSync(inCheckout("examples/scriptbot"), place.path("home/agents.d/scriptbot"), { recursive: true });
  await place.run([binary, "reload"]);
  for (const plugin of ["clock", "notes", "usage"]) {
    await place.run([binary, "plugins", "install", inCheckout(`examples/plugins/${plugin}`)]);
  }
  return mainstay;
}

export async function mixedWork({ place, binary }: Mainstay): Promise<void> {
  const run = (...args: string[]) => place.run([binary, ...args]);
  await repeat(3, 1, async () => {
    await run("tools", "call", "mcp__Notes___Notebook__add_note", '{"text": "Hello"}');
    await run("tools", "call", "mcp__e__t0", '{"text": "Hello"}');
    await run("exec", "--provider", "scriptbot", "--mode", "full_access", "Fix the parser");
  });
  for (const report of [["status"], ["sessions", "list"], ["spend"], ["calls"]]) await run(...report);
}
