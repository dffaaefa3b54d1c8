// What the programs need of the system that runs them.

import { run } from "./tools.ts";

/** Every distribution with glibc has these. */
const GLIBC_LIBRARY = /^(libc|libm|libdl|libpthread|librt|libutil|ld-linux[\w-]*)\.so\.\d+$/;
const UNWINDER = "libgcc_s.so.1";
const MACOS_LIBRARY = /^(\/usr\/lib|\/System\/Library)\//;
/** The first that loads packed relocations, which programs ask for by a name and not by a number. */
const PACKING_GLIBC = "2.36";

export interface LinuxNeeds {
  glibc: string;
  unwinder: boolean;
}

const compareVersions = new Intl.Collator("en", { numeric: true }).compare;

function captures(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].flatMap(([, captured]) => captured ?? []);
}

/** Fails if a program would not start on a plain distribution with this glibc. */
export function checkLinux(programs: string[], oldestGlibc: string): LinuxNeeds {
  let unwinder = false;
  for (const program of programs) {
    const headers = run("readelf", "--wide", "--dynamic", "--version-info", program);
    const versions = captures(headers, /Name: GLIBC_(\d[\d.]*)/g);
    if (headers.includes("(RELR)")) versions.push(PACKING_GLIBC);
    const needed = versions.sort(compareVersions).at(-1);
    if (needed === undefined) throw new Error(`${program} is not linked with glibc.`);
    if (compareVersions(needed, oldestGlibc) > 0) {
      throw new Error(
        `${program} needs glibc ${needed}, and not ${oldestGlibc}. Build it with scripts/portable.`,
      );
    }
    if (/\((RPATH|RUNPATH)\)/.test(headers))
      throw new Error(`${program} looks for libraries in a folder of its own.`);
    const libraries = captures(headers, /\(NEEDED\).*\[(.*)\]/g);
    const other = libraries.find((library) => library !== UNWINDER && !GLIBC_LIBRARY.test(library));
    if (other !== undefined) throw new Error(`${program} needs ${other}, which not every system has.`);
    unwinder ||= libraries.includes(UNWINDER);
  }
  return { glibc: oldestGlibc, unwinder };
}

/** Fails if a program needs a library that is not part of macOS, such as one of Homebrew's. */
export function checkMacos(programs: string[]): void {
  for (const program of programs) {
    const libraries = captures(run("otool", "-L", program), /^\t(.*) \(/gm);
    const other = libraries.find((library) => !MACOS_LIBRARY.test(library));
    if (other !== undefined) throw new Error(`${program} needs ${other}, which not every Mac has.`);
  }
}
