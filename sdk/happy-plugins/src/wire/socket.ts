// Reaches a Unix socket, however long its path is.

import { createConnection, type Socket } from "node:net";
import { basename, dirname } from "node:path";
import { fs } from "../builtins.js";

/** `sun_path` holds 108 bytes with its terminator. Node cuts a longer path short or refuses it. */
const MAX_PATH_BYTES = 107;

/** A name for the socket that fits, and holds until `release` is called. */
export function addressOf(path: string): { address: string; release(): void } {
  if (Buffer.byteLength(path) <= MAX_PATH_BYTES) return { address: path, release() {} };

  // An open directory has a short name under /proc, wherever it is.
  const directory = fs.openSync(dirname(path), fs.constants.O_RDONLY | fs.constants.O_DIRECTORY);
  return { address: `/proc/self/fd/${directory}/${basename(path)}`, release: () => fs.closeSync(directory) };
}

export function connect(path: string): Socket {
  const { address, release } = addressOf(path);
  return createConnection({ path: address }).once("close", release);
}
