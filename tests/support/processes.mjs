// Looking at processes through /proc, and running one with its output collected.

import { spawn } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { eventually, inTime } from "./wait.mjs";

function readProc(pid, file) {
  try {
    return (file === "exe" ? readlinkSync : readFileSync)(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

/** Describes a live process, or returns `undefined` for one that is gone or a zombie. */
export function inspect(pid) {
  const stat = readProc(pid, "stat");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const [state, parent, , session] = fields;
  // The first thread shows as a zombie while the others still hold the process's files and locks.
  const threads = Number(fields[17]);
  if (stat === "" || (/[ZX]/.test(state) && threads <= 1)) return undefined;
  const command = readProc(pid, "cmdline").replaceAll("\0", " ").trim();
  return { pid, state, parent: Number(parent), session: Number(session), command };
}

/** The pid of the keeper that a process's MAINSTAY_TREE names. */
export function trackingKeeperOf(pid) {
  return Number(readProc(pid, "environ").match(/MAINSTAY_TREE=\d+:(\d+)/)?.[1]);
}

export function isAlive(pid) {
  return inspect(pid) !== undefined;
}

/**
 * The live processes whose environment or executable path holds `marker`. Both survive `setsid`
 * and re-parenting, so this finds orphans that a walk of the tree would miss.
 */
export function processesMarked(marker) {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .filter((name) => ["environ", "exe"].some((file) => readProc(name, file).includes(marker)))
    .flatMap((name) => inspect(Number(name)) ?? []);
}

export function allGone(pids) {
  return eventually(`processes ${pids} to end`, () => !pids.some(isAlive));
}

/** Sends a signal to a process that may have ended a moment ago. */
export function signalIfAlive(pid, signal) {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

/** A spawned program. `stdout` and `stderr` grow while it runs. */
export class Program {
  stdout = "";
  stderr = "";
  running = true;
  #closed;

  constructor(command, args, options) {
    this.label = [command, ...args].join(" ");
    this.process = spawn(command, args, options);
    this.pid = this.process.pid;
    for (const stream of ["stdout", "stderr"]) {
      this.process[stream].setEncoding("utf8").on("data", (text) => {
        this[stream] += text;
      });
    }
    this.process.on("error", (error) => {
      this.stderr += error.message;
    });
    this.#closed = new Promise((resolve) => {
      this.process.on("close", (code, signal) => {
        this.running = false;
        resolve({ code, signal, stdout: this.stdout, stderr: this.stderr });
      });
    });
  }

  /** Resolves once it has exited and nothing, a detached daemon included, holds its pipes. */
  finished() {
    return inTime(`${this.label} to finish`, this.#closed);
  }

  kill(signal) {
    this.process.kill(signal);
    return this.finished();
  }

  prints(pattern) {
    return eventually(`${this.label} to print ${pattern}`, () => this.stdout.match(pattern));
  }
}
