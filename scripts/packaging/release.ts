// What is being packed: the version, the programs, and the crates that are linked into them.

import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { run } from "./tools.ts";

export interface Crate {
  name: string;
  version: string;
  description: string;
  authors: string[];
  license: string | null;
  repository: string | null;
  manifest_path: string;
  targets: { name: string; kind: string[] }[];
}

export interface Release {
  version: string;
  description: string;
  /** The system and the processor as npm names them, such as `linux-x64`. */
  platform: string;
  /** The commit's time, which every packed file gets, so that the same programs give the same packages. */
  time: Date;
  /** The paths of all the programs, the main one included. */
  programs: string[];
  main: string;
  dependencies: Crate[];
}

export const NAME = "mainstay";

export function describeRelease(): Release {
  const host = run("rustc", "--print", "host-tuple").trim();
  const metadata: { packages: Crate[]; target_directory: string } = JSON.parse(
    run("cargo", "metadata", "--locked", "--format-version=1", `--filter-platform=${host}`),
  );
  const own = metadata.packages.find(({ name }) => name === NAME);
  if (own === undefined) throw new Error(`Cargo knows no package ${NAME}.`);

  const main = resolve(process.env.MAINSTAY_BIN || join(metadata.target_directory, "release", NAME));
  const binaries = own.targets.filter(({ kind }) => kind.includes("bin"));
  const programs = binaries.map(({ name }) => join(dirname(main), name));
  const missing = programs.find((program) => !existsSync(program));
  if (missing !== undefined) throw new Error(`${missing} is missing. The programs are packed as one set.`);
  const built = run(main, "--version").trim();
  if (built !== `${NAME} ${own.version}`)
    throw new Error(`${main} is ${built}, and the checkout is ${own.version}.`);

  // The metadata also has what only the build and the tests use.
  const tree = run(
    "cargo",
    "tree",
    "--locked",
    `--package=${NAME}`,
    "--edges=normal,no-proc-macro",
    "--prefix=none",
  );
  const linked = new Set(tree.split("\n").map((line) => line.split(" ", 2).join(" ")));
  const seconds = process.env.SOURCE_DATE_EPOCH ?? run("git", "log", "-1", "--format=%ct");
  return {
    version: own.version,
    description: own.description,
    platform: `${process.platform}-${process.arch}`,
    time: new Date(Number(seconds) * 1000),
    programs,
    main,
    dependencies: metadata.packages.filter(
      (crate) => crate !== own && linked.has(`${crate.name} v${crate.version}`),
    ),
  };
}
