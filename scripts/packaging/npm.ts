// The npm packages: a launcher, and this platform's programs, which the launcher names as an optional dependency.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { writeNotices } from "./notices.ts";
import { writePrograms } from "./prefix.ts";
import { NAME, type Release } from "./release.ts";
import { EXECUTABLE, run, write } from "./tools.ts";

const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"];

export function packNpm(release: Release, scratch: string, output: string): void {
  const { version, description, platform } = release;

  const launcher = join(scratch, "launcher");
  write(join(launcher, "bin", NAME), readFileSync(join(import.meta.dirname, "launcher")), EXECUTABLE);
  write(join(launcher, "README.md"), readFileSync("README.md"));
  pack(launcher, output, {
    name: NAME,
    version,
    description,
    bin: { [NAME]: `bin/${NAME}` },
    os: ["linux", "darwin"],
    optionalDependencies: Object.fromEntries(PLATFORMS.map((each) => [`${NAME}-${each}`, version])),
  });

  const programs = join(scratch, "programs");
  writePrograms(release, programs);
  writeNotices(release, programs);
  pack(programs, output, {
    name: `${NAME}-${platform}`,
    version,
    description: `Mainstay's programs for ${platform}`,
    os: [process.platform],
    cpu: [process.arch],
    libc: process.platform === "linux" ? ["glibc"] : undefined,
    // Yarn would otherwise leave the programs in an archive.
    preferUnplugged: true,
  });
}

function pack(folder: string, output: string, manifest: object): void {
  write(join(folder, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  run("npm", "pack", "--offline", "--loglevel=error", `--pack-destination=${output}`, folder);
}
