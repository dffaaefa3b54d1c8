// Packs programs that have been built. `scripts/package` runs this, from the root of the checkout.

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { packDebian } from "./debian.ts";
import { checkLinux, checkMacos } from "./linking.ts";
import { packNpm } from "./npm.ts";
import { writePrefix } from "./prefix.ts";
import { describeRelease } from "./release.ts";
import { packTarball } from "./tarball.ts";
import { filesUnder, write } from "./tools.ts";

const OUTPUT = resolve("target/packages");

function pack(oldestGlibc: string, scratch: string): void {
  const release = describeRelease();
  // dpkg-deb dates its files by this.
  process.env.SOURCE_DATE_EPOCH = String(release.time.getTime() / 1000);
  const needs = process.platform === "linux" ? checkLinux(release.programs, oldestGlibc) : undefined;
  if (process.platform === "darwin") checkMacos(release.programs);

  rmSync(OUTPUT, { recursive: true, force: true });
  mkdirSync(OUTPUT, { recursive: true });
  const prefix = join(scratch, "prefix");
  writePrefix(release, prefix);
  packTarball(release, prefix, join(scratch, "tarball"), OUTPUT);
  packNpm(release, join(scratch, "npm"), OUTPUT);
  if (needs && existsSync("/usr/bin/dpkg-deb"))
    packDebian(release, needs, prefix, join(scratch, "debian"), OUTPUT);

  const sha256 = (file: string) =>
    createHash("sha256")
      .update(readFileSync(join(OUTPUT, file)))
      .digest("hex");
  const packages = filesUnder(OUTPUT);
  write(join(OUTPUT, "SHA256SUMS"), packages.map((file) => `${sha256(file)}  ${file}\n`).join(""));
  for (const file of packages) console.log(join(OUTPUT, file));
}

const [oldestGlibc = ""] = process.argv.slice(2);
// The modes of what is packed do not depend on the builder's.
process.umask(0o022);
const scratch = mkdtempSync(join(tmpdir(), "mainstay-package-"));
try {
  pack(oldestGlibc, scratch);
} catch (error) {
  console.error(`scripts/package: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true });
}
