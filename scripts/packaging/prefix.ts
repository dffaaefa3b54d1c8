// The installed files, laid out as under /usr/local. Every package is made from these.

import { mkdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { writeNotices } from "./notices.ts";
import { NAME, type Release } from "./release.ts";
import { EXECUTABLE, run, write } from "./tools.ts";

export const DOCUMENTS = `share/doc/${NAME}`;
export const MANUAL = "share/man/man1";
export const ZSH_COMPLETIONS = "share/zsh/site-functions";

const COMPLETIONS = {
  bash: `share/bash-completion/completions/${NAME}`,
  zsh: `${ZSH_COMPLETIONS}/_${NAME}`,
  fish: `share/fish/vendor_completions.d/${NAME}.fish`,
};

export function writePrograms(release: Release, prefix: string): void {
  for (const program of release.programs) {
    write(join(prefix, "bin", basename(program)), readFileSync(program), EXECUTABLE);
  }
}

export function writePrefix(release: Release, prefix: string): void {
  writePrograms(release, prefix);
  for (const [shell, path] of Object.entries(COMPLETIONS)) {
    write(join(prefix, path), run(release.main, "completions", shell));
  }
  mkdirSync(join(prefix, MANUAL), { recursive: true });
  run(
    release.main,
    "write-manual",
    join(prefix, MANUAL),
    release.time.toISOString().slice(0, "YYYY-MM-DD".length),
  );
  for (const helper of release.programs.map((program) => basename(program)).filter((name) => name !== NAME)) {
    write(join(prefix, MANUAL, `${helper}.1`), `.so man1/${NAME}.1\n`);
  }
  const documents = run("git", "ls-files", "README.md", "CHANGELOG.md", "docs").trim().split("\n");
  for (const document of documents) write(join(prefix, DOCUMENTS, document), readFileSync(document));
  writeNotices(release, join(prefix, DOCUMENTS));
}
