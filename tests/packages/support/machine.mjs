// A user's machine before Mainstay is installed: an empty prefix, the default places, and no Rust.
// Nothing here reads /proc, since these checks also run on macOS.

import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { assertExit } from "../../support/assertions.mjs";
import { Daemon } from "../../support/daemon.mjs";
import { scenario } from "../../support/scenario.mjs";
import { World } from "../../support/world.mjs";

const NOT_INSTALLED = /^(cargo|rust|mainstay)/;

class Machine extends World {
  constructor() {
    super(null);
    this.prefix = join(this.root, "prefix");
    this.tools = join(this.root, "tools");
    mkdirSync(this.prefix);
    mkdirSync(this.tools);
    const folders = ["/bin", "/usr/bin", dirname(process.execPath)];
    const programs = new Map(folders.flatMap((folder) => readdirSync(folder).map((name) => [name, folder])));
    for (const [name, folder] of programs) {
      if (!NOT_INSTALLED.test(name)) symlinkSync(join(folder, name), join(this.tools, name));
    }
    delete this.env.MAINSTAY_HOME;
    this.use(join(this.prefix, "bin"));
  }

  /** Has `mainstay` be the command in this folder. */
  use(folder) {
    this.binary = join(folder, "mainstay");
    this.env.PATH = `${folder}:${this.tools}`;
    this.writeProfile();
  }

  /** Runs a program that must succeed, and returns what it prints. */
  async execute(command, ...args) {
    const outcome = await this.spawn(command, args).finished();
    assertExit(outcome, 0);
    return outcome.stdout;
  }

  connect() {
    return new Daemon(join(this.env.TMPDIR, `rig-${process.getuid()}`));
  }

  /** Those whose command or environment names this world. */
  processes() {
    const listed = execFileSync("ps", ["axeww", "-o", "pid=,command="], {
      encoding: "utf8",
      maxBuffer: 1 << 28,
    });
    const ours = listed.split("\n").filter((line) => line.includes(`${this.root}/`));
    return ours.map((line) => ({ pid: Number.parseInt(line, 10), command: line }));
  }
}

export function onMachine(name, body, options) {
  scenario(name, body, { createWorld: () => new Machine(), ...options });
}
