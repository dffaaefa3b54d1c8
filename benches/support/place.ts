// A throwaway folder and environment for one contender, and the processes started in it.

import { type ChildProcessByStdio, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import {
  closeSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { promisify } from "node:util";
import { tree } from "./accounting.ts";
import { compiled } from "./options.ts";
import { until } from "./sampling.ts";

export type Command = [program: string, ...args: string[]];
export type Program = ChildProcessByStdio<Writable, Readable, null> & { pid: number };

const folders: string[] = [];
const roots = new Set<number>();

/** Kills all that has been started, and removes every place. */
export function clearPlaces(): void {
  for (const pid of tree(...roots)) {
    try {
      process.kill(pid, "SIGKILL");
    } catch {
      // It has gone with its parent.
    }
  }
  roots.clear();
  for (const folder of folders.splice(0)) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}

/** Has a process that put itself in the background killed with the rest. */
export function adopt(pid: number): number {
  roots.add(pid);
  return pid;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

export class Place {
  #stopwatch = compiled("stopwatch");
  readonly folder = mkdtempSync(join(tmpdir(), "bench-"));
  readonly env: Record<string, string> = {
    HOME: this.folder,
    TMPDIR: this.folder,
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
  };

  #started = 0;

  constructor() {
    folders.push(this.folder);
  }

  path(name: string): string {
    return join(this.folder, name);
  }

  write(name: string, content: string, mode = 0o644): string {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content, { mode });
    return this.path(name);
  }

  /** Starts a program. What it says on stderr is shown only if it fails by itself. */
  spawn([file, ...args]: Command): Program {
    const log = this.write(`stderr/${++this.#started}`, "");
    const stderr = openSync(log, "a");
    const options = { cwd: this.folder, env: this.env, detached: true };
    const program = spawn(file, args, { ...options, stdio: ["pipe", "pipe", stderr] }) as Program;
    closeSync(stderr);
    if (program.pid === undefined) throw new Error(`Cannot run ${file}.`);
    adopt(program.pid);
    return program.on("exit", (code, signal) => {
      if (!roots.delete(program.pid) || code === 0) return;
      throw new Error(`${file} ended with ${code ?? signal}:\n${readFileSync(log, "utf8").slice(-2000)}`);
    });
  }

  /** Starts a program whose output is of no interest, and returns its pid. */
  background(command: Command): number {
    const program = this.spawn(command);
    program.stdout.resume();
    return program.pid;
  }

  /** Starts a server, and returns its pid once it listens. */
  async serve(port: number, command: Command): Promise<number> {
    const pid = this.background(command);
    await until(`${command.join(" ")} to listen`, () => {
      const socket = connect(port, "127.0.0.1");
      return once(socket, "connect").finally(() => socket.destroy());
    });
    return pid;
  }

  async run([file, ...args]: Command): Promise<string> {
    return (await promisify(execFile)(file, args, { cwd: this.folder, env: this.env })).stdout;
  }

  /** From now on, commands are timed by a parent of this name. */
  timeAs(name: string): void {
    this.#stopwatch = join(this.folder, name);
    symlinkSync(compiled("stopwatch"), this.#stopwatch);
  }

  /** Runs a command several times, and returns each run's wall or processor time in milliseconds. */
  async time(clock: "wall" | "cpu", runs: number, command: Command, input = "/dev/null"): Promise<number[]> {
    const lines = (await this.run([this.#stopwatch, `${runs}`, input, ...command])).trim().split("\n");
    return lines.map((line) => Number(line.split(" ")[clock === "wall" ? 0 : 1]) / 1000);
  }
}
