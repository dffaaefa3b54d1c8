// A world is everything one test may touch: a temporary MAINSTAY_HOME, HOME and TMPDIR, a minimal
// environment, and the processes started in it.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  existsSync,
  lchownSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
} from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { assertExit } from "./assertions.mjs";
import { Daemon } from "./daemon.mjs";
import { CHECKOUT, linkProgram, replaceFile, writeFile } from "./files.mjs";
import { writePlugin } from "./plugins.mjs";
import { Program, processesMarked, signalIfAlive } from "./processes.mjs";
import { serversToml } from "./toml.mjs";
import { eventually } from "./wait.mjs";

export const IS_ROOT = process.getuid() === 0;
/** Any test can be run with trees kept as they are on macOS. */
export const IS_TRACKING = process.env.MAINSTAY_KEEPING === "tracking";

const BINARY = resolve(process.env.MAINSTAY_BIN ?? join(CHECKOUT, "target/debug/mainstay"));
const NOBODY = 65534;

export class World {
  /** Every program started through `spawn`, in order. */
  programs = [];
  #identity = {};
  #servers = {};
  #cleanups = [];

  /** `built` is the program to test. With `null`, the test installs one and sets `binary`. */
  constructor(built = BINARY) {
    this.root = realpathSync(mkdtempSync(join(tmpdir(), "mainstay-")));
    if (built !== null) {
      /** A link of its own, by which even processes with an empty environment are recognised. */
      this.binary = linkProgram(built, join(this.root, "bin/mainstay"));
      for (const helper of ["-keeper", "-link"]) {
        if (existsSync(built + helper)) linkProgram(built + helper, this.binary + helper);
      }
    }
    /** The environment of every program. A test may change it before it starts one. */
    this.env = {
      MAINSTAY_HOME: join(this.root, "home"),
      MAINSTAY_PORT: "0",
      HOME: join(this.root, "user"),
      TMPDIR: join(this.root, "tmp"),
      SHELL: "/bin/sh",
      PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
      ...(IS_TRACKING && { MAINSTAY_KEEPING: "tracking" }),
    };
    for (const directory of this.#ownDirectories()) mkdirSync(directory);
    this.writeProfile();
  }

  #ownDirectories() {
    return ["home", "user", "tmp", "scratch"].map((name) => join(this.root, name));
  }

  /** A path under MAINSTAY_HOME. */
  path(...parts) {
    return join(this.env.MAINSTAY_HOME, ...parts);
  }

  /** A path that is the test's own and none of Mainstay's places. */
  scratch(...parts) {
    return join(this.root, "scratch", ...parts);
  }

  /** Writes the profile that the login shell reads. */
  writeProfile(lines = "") {
    // The machine's own profile is read first, and could lead a daemon's notifications to a real desktop.
    const noDesktop = ["DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"].map(
      (name) => `case "$${name}" in *'${this.root}'/*) ;; *) unset ${name} ;; esac`,
    );
    writeFile(
      join(this.env.HOME, ".profile"),
      `export PATH='${this.env.PATH}'; ${noDesktop.join("; ")}\n${lines}\n`,
    );
  }

  /** Replaces a file under MAINSTAY_HOME in one step, so that a watcher never reads half of it. */
  write(name, content) {
    return replaceFile(this.path(name), content);
  }

  /** Adds or replaces entries of the global configuration; `undefined` removes one. */
  configureServers(entries) {
    const merged = Object.entries({ ...this.#servers, ...entries });
    this.#servers = Object.fromEntries(merged.filter(([, entry]) => entry !== undefined));
    return this.write("config/happy.toml", serversToml(this.#servers));
  }

  /** Writes a `mainstay.toml` that has these numbers, by their dotted keys, and nothing else. */
  configureTimings(seconds) {
    const lines = Object.entries(seconds).map(([key, value]) => `${key} = ${value}\n`);
    return this.write("config/mainstay.toml", lines.join(""));
  }

  /** Writes a new folder called `name` to install from. See `writePlugin` for the recipe. */
  pluginSource(name, recipe) {
    const parent = mkdtempSync(this.scratch("source-"));
    return writePlugin(join(parent, name), recipe);
  }

  /** Writes a plugin straight into the managed home, where a starting daemon finds it. */
  preinstall(folder, recipe) {
    return writePlugin(this.path("state/plugins", folder), recipe);
  }

  /** When the tests run as root, runs this world's programs as `nobody` from now on. */
  dropPrivileges() {
    if (!IS_ROOT) return;
    this.#identity = { uid: NOBODY, gid: NOBODY };
    chmodSync(this.root, 0o755);
    if (spawnSync(process.execPath, ["--version"], this.#identity).status === 0) return;
    // Node is below a folder that only root can enter.
    const node = linkProgram(process.execPath, join(this.root, "bin/node"));
    this.env.PATH = `${dirname(node)}:/usr/bin:/bin`;
    this.writeProfile();
  }

  /** Gives what the test has written to the user whom the programs run as. */
  #handOver(path) {
    if (this.#identity.uid === undefined) return;
    lchownSync(path, NOBODY, NOBODY);
    for (const entry of readdirSync(path, { withFileTypes: true })) {
      const child = join(path, entry.name);
      if (entry.isDirectory()) this.#handOver(child);
      else lchownSync(child, NOBODY, NOBODY);
    }
  }

  /** Starts any program in this world. In `env`, `undefined` unsets a variable. */
  spawn(command, args, { env, cwd = this.scratch() } = {}) {
    for (const directory of this.#ownDirectories()) this.#handOver(directory);
    const options = { env: { ...this.env, ...env }, cwd, ...this.#identity };
    const program = new Program(command, args, options);
    this.programs.push(program);
    return program;
  }

  /** Starts `mainstay` and leaves it running. */
  launch(args, options) {
    return this.spawn(this.binary, args, options);
  }

  /** Runs `mainstay` to its end and returns `{code, stdout, stderr}`. */
  run(args, options) {
    return this.launch(args, options).finished();
  }

  /** Runs a `mainstay` command that must succeed and returns its stdout. */
  async output(args, options) {
    const outcome = await this.run(args, options);
    assertExit(outcome, 0);
    return outcome.stdout;
  }

  async json(args, options) {
    return JSON.parse(await this.output([...args, "--json"], options));
  }

  /** Starts `mainstay serve` and returns the daemon once it answers. */
  async serve({ args = [], serverDirectory = this.path("run"), ...options } = {}) {
    const program = this.launch(["serve", ...args], options);
    const daemon = await eventually("the daemon to answer", async () => {
      if (!program.running) return program;
      const candidate = new Daemon(serverDirectory);
      return candidate.pid === program.pid && (await candidate.get("/health")) && candidate;
    });
    assert.ok(program.running, `The daemon exited at start:\n${program.stderr}`);
    return Object.assign(daemon, { program });
  }

  /** Starts the daemon and waits until each of the given children runs. */
  async serveWith(...members) {
    const daemon = await this.serve();
    for (const { id } of members) await daemon.reaches(id, "running");
    return daemon;
  }

  /** Starts a daemon and installs a plugin, which must come up. Takes `pluginSource`'s arguments. */
  async serveInstalled(name, recipe) {
    const source = this.pluginSource(name, recipe);
    const daemon = await this.serve();
    const { folder } = await daemon.install(source);
    await daemon.reaches(`plugin/${folder}`, "running");
    return daemon;
  }

  /** The daemon that a command has started in the background. */
  connect() {
    return new Daemon(this.path("run"));
  }

  /** Waits for the daemon that something has started in place of a dead one. */
  successorOf(dead) {
    return eventually("another daemon", async () => {
      const daemon = this.connect();
      return daemon.pid !== dead.pid && (await daemon.get("/health")) && daemon;
    });
  }

  /** Listens until the test ends, on a Unix socket path or on `{host, port}`. */
  async listen(address, server = createServer((socket) => socket.destroy())) {
    await once(server.listen(address), "listening");
    this.onClose(() => server.close());
    return server;
  }

  /** Every live process that was started in this world, however indirectly. */
  processes() {
    return processesMarked(`${this.root}/`);
  }

  /** The pids of the grandchildren that children with the `forking` trait have left. */
  grandchildren() {
    return this.processes().flatMap(({ pid, command }) => (command === "sleep 600" ? pid : []));
  }

  /** Runs `cleanup` after this world's processes have ended. */
  onClose(cleanup) {
    this.#cleanups.push(cleanup);
  }

  /** Asks the daemons to end, and fails if anything at all is left behind. */
  async close() {
    try {
      for (const program of this.programs) program.process.kill("SIGTERM");
      for (const { pid, command } of this.processes()) {
        if (/ serve( |$)/.test(command)) signalIfAlive(pid, "SIGTERM");
      }
      await eventually("everything that the test started to end", () => {
        assert.deepEqual(this.processes(), []);
        return true;
      });
    } finally {
      for (const { pid } of this.processes()) signalIfAlive(pid, "SIGKILL");
      for (const cleanup of this.#cleanups) await cleanup();
      rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
    }
  }
}
