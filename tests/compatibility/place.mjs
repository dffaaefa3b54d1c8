// Where the archived homes live while they are used. Trust is tied to a project's path and a login to a server's
// address, so both are fixed.

import { once } from "node:events";
import { mkdirSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { FIXTURES, readText, writeTree } from "../support/files.mjs";
import { eventually } from "../support/wait.mjs";

export const ROOT = "/tmp/mainstay-fixture-1";
export const PROJECT = join(ROOT, "lantern");
export const GATE = join(ROOT, "gate");
/** The token that the made-up sign-in gave out, for the server to go on accepting. */
export const ISSUED = join(ROOT, "issued-token");
/** The credential of a browser that has signed in. Homes that have this file also have a rule and a trusted set-up. */
export const BROWSER = join(ROOT, "browser-token");

/** Below the ports that the system hands out. */
const PORT = 24_517;

/**
 * Moves a world's homes into an empty ROOT, and a remote server's site to the fixed address. Holding that port
 * is the lock on ROOT, so two runs on one machine take turns.
 */
export async function occupy(world, site) {
  const { port } = new URL(site.origin);
  site.origin = `http://127.0.0.1:${PORT}`;
  site.url = `${site.origin}/mcp`;

  const relay = createServer((socket) =>
    pipeline(socket, connect(port, "127.0.0.1"), socket, () => socket.destroy()),
  );
  await eventually(`port ${PORT} to be free`, () => once(relay.listen(PORT, "127.0.0.1"), "listening"));
  const clear = () => rmSync(ROOT, { recursive: true, force: true });
  world.onClose(() => {
    clear();
    relay.close();
  });
  clear();
  mkdirSync(ROOT, { mode: 0o700 });
  Object.assign(world.env, { MAINSTAY_HOME: join(ROOT, "home"), HOME: join(ROOT, "user") });
  world.writeProfile();
}

/** An entry for the fixture server. It has no path of the checkout, and `addServerCode` supplies what it runs. */
export const SERVER = { command: "node", args: [join(ROOT, "code/mcp-server.mjs")], startup_timeout_sec: 40 };

export function addServerCode() {
  const files = ["mcp-server.mjs", "mischief.mjs"].map((name) => [name, readText(join(FIXTURES, name))]);
  writeTree(join(ROOT, "code"), Object.fromEntries(files));
}

/** Runs a turn in the project, and leaves its question about the server that is not trusted undecided. */
export async function turnWithoutTrust(chat, text, fields) {
  const sent = await chat.send(text, fields);
  await chat.answer("Later");
  return chat.finished(sent);
}
