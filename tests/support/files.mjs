// Where the checkout's files are, and reading and writing files.

import {
  copyFileSync,
  existsSync,
  linkSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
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

/** Writes a file in one step, so that a process that reads it meanwhile never gets half of it. */
export function replaceFile(path, content) {
  renameSync(writeFile(`${path}.new`, content), path);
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

const nearbyCopies = new Map();

/** A copy of `path` on the file system of the temporary folder, made once in each test process. */
function nearbyCopy(path) {
  if (!nearbyCopies.has(path)) {
    const directory = mkdtempSync(join(tmpdir(), "mainstay-program-"));
    process.on("exit", () => rmSync(directory, { recursive: true }));
    copyFileSync(path, join(directory, "program"));
    nearbyCopies.set(path, join(directory, "program"));
  }
  return nearbyCopies.get(path);
}

/** Makes a hard link to a program, or to a copy where the program itself cannot be linked. */
export function linkProgram(source, destination) {
  mkdirSync(dirname(destination), { recursive: true });
  try {
    linkSync(realpathSync(source), destination);
  } catch {
    linkSync(nearbyCopy(source), destination);
  }
  return destination;
}

export function readText(path) {
  return readFileSync(path, "utf8");
}

/** The complete lines of a file that may be growing, or not there yet. */
export function readLines(path) {
  return existsSync(path) ? readText(path).split("\n").slice(0, -1) : [];
}

export function readJsonLines(path) {
  return readLines(path).map((line) => JSON.parse(line));
}
