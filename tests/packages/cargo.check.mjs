// `cargo install`, from the crate that `cargo package` makes and from a Git URL. The second has only what is committed.

import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { CHECKOUT } from "../support/files.mjs";
import { subject } from "../support/scenario.mjs";
import { onMachine } from "./support/machine.mjs";
import { assertEmptyPrefix, liveThroughUpgrade, runDemo } from "./support/uses.mjs";

/** Both installs build in it, so that the dependencies are built once. */
const TARGET = resolve(CHECKOUT, process.env.CARGO_TARGET_DIR ?? "target/installs");
const PROFILE = process.env.MAINSTAY_INSTALL_DEBUG ? ["--debug"] : [];

/** Cargo has the developer's environment. What it installs has the machine's. */
function cargo(...args) {
  execFileSync("cargo", args, { cwd: CHECKOUT, stdio: ["ignore", "inherit", "inherit"] });
}

function install(machine, ...source) {
  cargo(
    "install",
    "--locked",
    "--force",
    `--root=${machine.prefix}`,
    `--target-dir=${TARGET}`,
    ...PROFILE,
    ...source,
  );
}

async function useAndUninstall(machine) {
  await runDemo(machine);
  // Cargo too puts a new file in the program's place.
  const replace = 'cp "$0" "$0.new" && mv "$0.new" "$0"';
  await liveThroughUpgrade(machine, () => machine.execute("/bin/sh", "-c", replace, machine.binary));
  cargo("uninstall", `--root=${machine.prefix}`, "mainstay");
  await assertEmptyPrefix(machine, /\/\.crates/);
}

subject(
  "cargo install, into an empty prefix",
  () => {
    onMachine("from the crate", async (machine) => {
      const folder = machine.scratch("crate");
      cargo("package", "--locked", "--no-verify", "--allow-dirty", `--target-dir=${folder}`);
      const crate = readdirSync(join(folder, "package")).find((name) => name.endsWith(".crate"));
      await machine.execute("tar", "-xmzf", join(folder, "package", crate), "-C", folder);
      install(machine, `--path=${join(folder, crate.replace(".crate", ""))}`);
      rmSync(folder, { recursive: true });

      await useAndUninstall(machine);
    });

    onMachine("from a Git URL", async (machine) => {
      install(machine, `--git=${pathToFileURL(CHECKOUT)}`, "mainstay");

      await useAndUninstall(machine);
    });
  },
  { concurrency: 1 },
);
