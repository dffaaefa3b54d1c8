// The user's part in `mcp login`.

import { eventually } from "../../support/wait.mjs";

/** Starts a login. `consent` visits the page, if the command came that far, and returns the command's outcome. */
export async function beginLogin(world, name, flags = []) {
  const program = world.launch(["mcp", "login", name, "--print", ...flags]);
  await eventually("the sign-in address", () => program.stdout.includes("\n") || !program.running);
  const address = program.stdout.match(/^http\S+/)?.[0];
  async function consent() {
    if (address) await (await fetch(address)).text();
    return program.finished();
  }
  return { program, address, consent };
}
