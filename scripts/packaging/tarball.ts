// The tarball: one folder that is named after the version, and holds a prefix.

import { cpSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { NAME, type Release } from "./release.ts";
import { entriesUnder, run, write } from "./tools.ts";

/** Nothing of the builder's account is kept. macOS has BSD's tar. */
const ANONYMOUS =
  process.platform === "darwin"
    ? ["--uid=0", "--gid=0", "--no-xattrs", "--no-mac-metadata"]
    : ["--owner=0", "--group=0"];

export function packTarball(release: Release, prefix: string, scratch: string, output: string): void {
  const name = `${NAME}-${release.version}-${release.platform}`;
  cpSync(prefix, join(scratch, name), { recursive: true });
  const members = entriesUnder(scratch);
  for (const member of members) utimesSync(join(scratch, member), release.time, release.time);
  const list = join(scratch, "members");
  write(list, `${members.join("\n")}\n`);
  const archive = join(output, `${name}.tar`);
  run("tar", "-cf", archive, ...ANONYMOUS, "--numeric-owner", "--no-recursion", "-C", scratch, "-T", list);
  run("gzip", "--no-name", archive);
}
