// Real Git repositories in a world's scratch folder.

import { execFileSync } from "node:child_process";
import { writeTree } from "../../support/files.mjs";

/** Runs Git without the real user's configuration and returns its trimmed output. */
export function git(cwd, ...args) {
  const identity = ["-c", "user.name=Mainstay Tests", "-c", "user.email=tests@example.invalid"];
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  return execFileSync("git", [...identity, ...args], { cwd, env, encoding: "utf8", stdio: "pipe" }).trim();
}

/** Writes and commits `files`, and returns the commit's id. */
export function commit(directory, files) {
  writeTree(directory, files);
  git(directory, "add", "--all");
  git(directory, "commit", "--message", `Write ${Object.keys(files).join(", ")}`);
  return git(directory, "rev-parse", "HEAD");
}

/** Makes a repository with one commit on `main`, and returns its path. */
export function repository(world, name = "lantern") {
  const directory = world.scratch(name);
  git(world.scratch(), "init", "--initial-branch=main", directory);
  commit(directory, { "README.md": "# Lantern\n" });
  return directory;
}
