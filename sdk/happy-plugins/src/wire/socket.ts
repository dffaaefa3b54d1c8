// Reaches a Unix socket, however long its path is.

import { createConnection, type Socket } from "node:net";
import { basename, dirname, join, relative } from "node:path";
import { fs } from "../builtins.js";

/** `sun_path` holds 108 bytes on Linux and 104 on macOS, with its terminator. Node cuts a longer path short or refuses it. */
const MAX_PATH_BYTES = process.platform === "linux" ? 107 : 103;

interface Address {
  address: string;
  release(): void;
}

const fits = (path: string): boolean => Buffer.byteLength(path) <= MAX_PATH_BYTES;

/** A name for the socket that fits, and holds until `release` is called. */
export function addressOf(path: string): Address {
  if (fits(path)) return { address: path, release() {} };
  return process.platform === "linux" ? throughDescriptor(path) : withoutDescriptor(path);
}

/** An open directory has a short name under /proc, wherever it is. */
function throughDescriptor(path: string): Address {
  const directory = fs.openSync(dirname(path), fs.constants.O_RDONLY | fs.constants.O_DIRECTORY);
  return { address: `/proc/self/fd/${directory}/${basename(path)}`, release: () => fs.closeSync(directory) };
}

/** A plugin starts in the folder that has its socket. Anything else is outside the sandbox, and can make a link. */
function withoutDescriptor(path: string): Address {
  const directory = fs.realpathSync(dirname(path));
  const fromHere = join(relative(process.cwd(), directory), basename(path));
  if (fits(fromHere)) return { address: fromHere, release() {} };

  const scratch = fs.mkdtempSync("/tmp/socket-");
  fs.symlinkSync(directory, join(scratch, "in"));
  return {
    address: join(scratch, "in", basename(path)),
    release: () => fs.rmSync(scratch, { recursive: true }),
  };
}

export function connect(path: string): Socket {
  const { address, release } = addressOf(path);
  return createConnection({ path: address }).once("close", release);
}
