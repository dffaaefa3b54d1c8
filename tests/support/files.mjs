// Where the checkout's files are, and writing trees of files.

import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
export const FIXTURES = join(CHECKOUT, "tests/fixtures");

/** Writes a file and its parents. `content` is text, bytes, or `{link: target}` for a symlink. */
export function writeFile(path, content, mode) {
  mkdirSync(dirname(path), { recursive: true });
  if (typeof content.link === "string") symlinkSync(content.link, path);
  else writeFileSync(path, content, { mode });
  return path;
}

/** Writes `{relative path: content}` under `directory`, leaving out `undefined` contents. */
export function writeTree(directory, files) {
  for (const [name, content] of Object.entries(files)) {
    if (content !== undefined) writeFile(join(directory, name), content);
  }
  return directory;
}

/** The files of one flat folder under `tests/fixtures`, in the form that `writeTree` takes. */
export function fixtureFiles(folder) {
  const directory = join(FIXTURES, folder);
  const read = (name) => [name, readFileSync(join(directory, name))];
  return Object.fromEntries(readdirSync(directory).map(read));
}

export function readText(path) {
  return readFileSync(path, "utf8");
}
