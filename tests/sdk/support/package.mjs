// The SDK as npm packs it, and installing that without a registry.

import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT } from "../../support/files.mjs";
import { scratch } from "./sdk.mjs";

let tarball;

function npm(cwd, ...args) {
  const env = { PATH: process.env.PATH, HOME: scratch() };
  const quiet = ["--offline", "--silent", "--no-audit", "--no-fund", "--no-update-notifier"];
  return execFileSync("npm", [...args, ...quiet], { cwd, env, encoding: "utf8" }).trim();
}

/** Packs a copy, so that the checkout is not built in and tests can pack side by side. */
function pack() {
  const root = scratch();
  const copy = join(root, "happy-plugins");
  cpSync(join(CHECKOUT, "sdk/happy-plugins"), copy, { recursive: true });
  symlinkSync(join(CHECKOUT, "node_modules"), join(root, "node_modules"));
  return join(copy, npm(copy, "pack"));
}

/** Installs the package in `folder`, and returns the path of its `happy-plugin` program. */
export function installPackage(folder) {
  tarball ??= pack();
  npm(folder, "install", "--prefix", folder, "--save-dev", tarball);
  return join(folder, "node_modules/.bin/happy-plugin");
}

/** Runs the TypeScript compiler in `folder`, with Node's types at hand, and returns what it complains of. */
export function typeErrors(folder) {
  mkdirSync(join(folder, "node_modules"), { recursive: true });
  symlinkSync(join(CHECKOUT, "node_modules/@types"), join(folder, "node_modules/@types"));
  try {
    return execFileSync(join(CHECKOUT, "node_modules/.bin/tsc"), [], { cwd: folder, encoding: "utf8" });
  } catch (error) {
    return error.stdout || error.message;
  }
}
