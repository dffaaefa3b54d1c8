// The packages in target/packages, each installed as docs/install.md says.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { assertMentions } from "../support/assertions.mjs";
import { CHECKOUT, readText, writeFile } from "../support/files.mjs";
import { subject } from "../support/scenario.mjs";
import { onMachine } from "./support/machine.mjs";
import { assertEmptyPrefix, liveThroughUpgrade, runDemo } from "./support/uses.mjs";

const PACKAGES = join(CHECKOUT, "target/packages");
const PLATFORM = `${process.platform}-${process.arch}`;
const OLD_SYSTEM = process.env.MAINSTAY_OLD_SYSTEM;

const packages = (ending) =>
  readdirSync(PACKAGES).flatMap((name) => (name.endsWith(ending) ? join(PACKAGES, name) : []));

function assertNotices(folder) {
  const works = ["tokio ", "aws-lc/LICENSE", "zstd/LICENSE", "SQLite", "genai-prices", "markdown-it"];
  assertMentions(readText(join(folder, "NOTICES.txt")), ...works);
  assertMentions(readText(join(folder, "COPYRIGHT-library.html")), "Rust Standard Library");
}

/** Unpacks the tarball into a new folder of the prefix, and returns the folder that it holds. */
async function unpack(machine, name) {
  const folder = join(machine.prefix, name);
  mkdirSync(folder);
  // With -m its files are newer than those of the last time, as a later version's are.
  await machine.execute("tar", "-xmzf", ...packages(".tar.gz"), "-C", folder);
  const unpacked = join(folder, ...readdirSync(folder));
  machine.use(join(unpacked, "bin"));
  return unpacked;
}

async function dpkg(machine, ...args) {
  const status = join(machine.prefix, "var/lib/dpkg/status");
  if (!existsSync(status)) writeFile(status, "");
  const flags = [`--root=${machine.prefix}`, "--log=/dev/null", "--path-include=*"];
  await machine.execute("dpkg", ...flags, "--force-not-root,depends,bad-path", ...args);
}

function npm(machine, ...args) {
  return machine.execute("npm", "--global", "--offline", `--prefix=${machine.prefix}`, ...args);
}

subject(
  "each package, in an empty prefix",
  () => {
    onMachine("the tarball", async (machine) => {
      const first = await unpack(machine, "first");
      assertNotices(join(first, "share/doc/mainstay"));
      assertMentions(readText(join(first, "share/man/man1/mainstay-mcp-import.1")), "dry\\-run");
      await runDemo(machine);

      await liveThroughUpgrade(machine, async () => {
        await unpack(machine, "second");
        rmSync(first, { recursive: true });
      });
    });

    onMachine("the npm packages", async (machine) => {
      const modules = join(machine.prefix, "lib/node_modules");
      const program = () => statSync(join(modules, `mainstay-${PLATFORM}/bin/mainstay`)).mtimeMs;
      await npm(machine, "install", ...packages(".tgz"));
      assertNotices(join(modules, `mainstay-${PLATFORM}`));
      await runDemo(machine);

      await liveThroughUpgrade(machine, async () => {
        const earlier = program();
        await npm(machine, "install", ...packages(".tgz"));
        assert.notEqual(program(), earlier);
      });

      await npm(machine, "uninstall", "mainstay", `mainstay-${PLATFORM}`);
      await assertEmptyPrefix(machine);
    });

    onMachine(
      "the Debian package",
      async (machine) => {
        const usr = join(machine.prefix, "usr");
        await dpkg(machine, "--install", ...packages(".deb"));
        machine.use(join(usr, "bin"));
        assertNotices(join(usr, "share/doc/mainstay"));
        assertMentions(
          await machine.execute("gzip", "-dc", join(usr, "share/man/man1/mainstay.1.gz")),
          "mainstay\\-connect",
        );
        const completions = join(usr, "share/bash-completion/completions/mainstay");
        assertMentions(
          await machine.execute("bash", "-c", '. "$0" && complete -p mainstay', completions),
          "_mainstay",
        );
        await runDemo(machine);

        await liveThroughUpgrade(machine, () => dpkg(machine, "--install", ...packages(".deb")));

        await dpkg(machine, "--purge", "mainstay");
        await assertEmptyPrefix(machine, /\/var\/lib\/dpkg\//);
      },
      { skip: packages(".deb").length === 0 && "this system makes no Debian package" },
    );

    onMachine(
      "the tarball's programs, with the loader and libraries of the oldest glibc",
      async (machine) => {
        const triple = readdirSync(OLD_SYSTEM).find((name) => name.endsWith("-linux-gnu"));
        const libraries = join(OLD_SYSTEM, triple, "sysroot/lib64");
        const loader = join(
          libraries,
          readdirSync(libraries).find((name) => name.startsWith("ld-linux")),
        );
        const bin = join(await unpack(machine, "old"), "bin");
        const flags = [
          "--set-interpreter",
          loader,
          "--force-rpath",
          "--set-rpath",
          `${libraries}:${OLD_SYSTEM}/lib`,
        ];
        const programs = readdirSync(bin).map((name) => join(bin, name));
        await machine.execute(join(OLD_SYSTEM, "bin/patchelf"), ...flags, ...programs);
        assertMentions(await machine.execute(loader, "--list", machine.binary), join(libraries, "libc.so.6"));
        await runDemo(machine);

        await liveThroughUpgrade(machine, () => machine.execute("touch", ...programs));
      },
      { skip: OLD_SYSTEM === undefined && "this system has no glibc" },
    );
  },
  { concurrency: 1 },
);
