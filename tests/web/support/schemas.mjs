// The server of `fixtures/schema-server.mjs`.

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT, readLines } from "../../support/files.mjs";

/** More than a double can hold. */
export const BIG = "1234567890123456789";

/** Configures it as `shop`. `calls()` has the text of the arguments of each call that it got. */
export function addShop(world) {
  const cwd = world.scratch("shop-server");
  mkdirSync(cwd, { recursive: true });
  const args = [join(CHECKOUT, "tests/web/fixtures/schema-server.mjs")];
  world.configureServers({ shop: { command: process.execPath, args, cwd } });
  return { id: "mcp/shop", calls: () => readLines(join(cwd, "calls.txt")) };
}
