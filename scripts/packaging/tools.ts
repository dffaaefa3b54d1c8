// Running programs and writing files, as every step of packaging does.

import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export const EXECUTABLE = 0o755;

/** Runs a program that must succeed, and returns what it prints. */
export function run(program: string, ...args: string[]): string {
  return execFileSync(program, args, {
    encoding: "utf8",
    maxBuffer: 1 << 28,
    stdio: ["ignore", "pipe", "inherit"],
  });
}

/** Writes a file and its folders. */
export function write(path: string, content: string | Uint8Array, mode = 0o644): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  chmodSync(path, mode);
}

/** All that is below a folder, as sorted paths from there. */
export function entriesUnder(folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: "utf8" }).sort();
}

export function filesUnder(folder: string): string[] {
  return entriesUnder(folder).filter((path) => statSync(join(folder, path)).isFile());
}
