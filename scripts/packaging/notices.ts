// The notices that the licences of other people's code and data in the programs require.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Crate, Release } from "./release.ts";
import { filesUnder, run, write } from "./tools.ts";

export const NOTICES = "NOTICES.txt";
const STANDARD_LIBRARY = "COPYRIGHT-library.html";

/** At any depth, since a crate keeps the licence of a C library beside that library's source. */
const LICENSE_FILE =
  /(^|\/)(licen[sc]e|unlicense|copying|copyright|notice)[^/]*(?<!\.(rs|c|h|py|yml|toml))$/i;
/** Zstandard is under the BSD licence or the GPL, and is used under the first. */
const NOT_CHOSEN = "zstd/COPYING";

const INTRODUCTION = `Mainstay's programs contain the work of others, which is under the terms below.
These terms are not a licence for Mainstay itself.

Rust's standard library is under the MIT licence or the Apache License 2.0. ${STANDARD_LIBRARY}
has its notices and those of its parts. SQLite is in the public domain. On Linux the programs may
contain GCC's unwinder, under the GCC Runtime Library Exception.
`;

/** A text, and the work that it is for. */
type Notice = [work: string, text: string];

/** Writes the notices into a folder. Fails if a crate's terms cannot be found. */
export function writeNotices(release: Release, folder: string): void {
  const toolchain = join(run("rustc", "--print", "sysroot").trim(), "share/doc/rust");
  const standardTexts = [join(import.meta.dirname, "licenses"), join(toolchain, "licenses")];
  const vendored = readdirSync("web/vendor").filter((name) => name.endsWith(".LICENSE"));
  const notices: Notice[] = [
    ["The table of prices", readText("prices/LICENSE")],
    ...vendored.map(
      (name): Notice => [`The web page's ${name.replace(".LICENSE", "")}`, readText("web/vendor", name)],
    ),
    ["Rust's standard library", readText(toolchain, "licenses/Apache-2.0.txt")],
    ...release.dependencies.flatMap((crate) => noticesOf(crate, standardTexts)),
  ];

  const worksByText = new Map<string, string[]>();
  for (const [work, text] of notices) worksByText.set(text, [...(worksByText.get(text) ?? []), work]);
  const rule = "=".repeat(100);
  const sections = [...worksByText].map(
    ([text, works]) => `${rule}\n${works.join("\n")}\n${rule}\n\n${text}\n`,
  );
  write(join(folder, NOTICES), [INTRODUCTION, ...sections].join("\n"));
  write(join(folder, STANDARD_LIBRARY), readFileSync(join(toolchain, STANDARD_LIBRARY)));
}

function noticesOf(crate: Crate, standardTexts: string[]): Notice[] {
  const source = dirname(crate.manifest_path);
  const work = `${crate.name} ${crate.version} (${crate.license})`;
  const files = filesUnder(source).filter((file) => LICENSE_FILE.test(file) && file !== NOT_CHOSEN);
  const notices = files.map((file): Notice => [`${work}: ${file}`, readText(source, file)]);
  if (files.some((file) => !file.includes("/"))) return notices;

  // Some crates only name their licence.
  const choices = crate.license?.split(/ OR |\//) ?? [];
  const paths = choices.flatMap((id) => standardTexts.map((folder) => join(folder, `${id.trim()}.txt`)));
  const standard = paths.find((path) => existsSync(path));
  if (standard === undefined) {
    throw new Error(`${work} comes without its licence. Add the text to scripts/packaging/licenses.`);
  }
  const holders = crate.authors.join(", ") || `the authors of ${crate.repository ?? crate.name}`;
  return [...notices, [`${work}, copyright ${holders}`, readText(standard)]];
}

function readText(...path: string[]): string {
  return readFileSync(join(...path), "utf8")
    .replaceAll("\r\n", "\n")
    .trimEnd();
}
