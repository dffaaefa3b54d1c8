// Opens a connection to a Unix socket, however long its path is.

import { createConnection, type Socket } from "node:net";
import { basename, dirname } from "node:path";
import { fs } from "../builtins.js";

/** `sun_path` holds 108 bytes with its terminator. Node cuts a longer path short or refuses it. */
const MAX_PATH_BYTES = 107;

export function connect(path: string): Socket {
  if (Buffer.byteLength(path) <= MAX_PATH_BYTES) return createConnection({ path });

  // An open directory has a short name under /proc, wherever it is.
  const directory = fs.openSync(dirname(path), fs.constants.O_RDONLY | fs.constants.O_DIRECTORY);
  return createConnection({ path: `/proc/self/fd/${directory}/${basename(path)}` }).once("close", () =>
    fs.closeSync(directory),
  );
}
