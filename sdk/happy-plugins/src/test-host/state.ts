// What all parts of a test host share: the plugin's phase, made-up ids, and waiting for a condition.

import { Refusal } from "./http.js";

export const DEFAULT_TIMEOUT_MS = 10_000;

export class HostState {
  isReady = false;
  readonly #closed = new AbortController();
  readonly #watchers = new Set<() => void>();
  readonly #counts = new Map<string, number>();

  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  /** Such as `test-session-1`. `isTaken` passes over ids that a seed has used. */
  nextId(kind: string, isTaken: (id: string) => boolean = () => false): string {
    const count = (this.#counts.get(kind) ?? 0) + 1;
    this.#counts.set(kind, count);
    const id = `test-${kind}-${count}`;
    return isTaken(id) ? this.nextId(kind, isTaken) : id;
  }

  requireStarting(what: string): void {
    if (this.isReady) throw new Refusal(400, `${what} must be started before happy.ready() is called.`);
  }

  changed(): void {
    for (const watcher of this.#watchers) watcher();
  }

  /** Resolves to the first truthy value of `probe`, which is asked after each change. */
  until<T>(what: string, probe: () => T | undefined | false, timeoutMs = DEFAULT_TIMEOUT_MS): Promise<T> {
    return new Promise((resolve, reject) => {
      const finish = (settle: () => void) => {
        clearTimeout(timer);
        this.#watchers.delete(watcher);
        settle();
      };
      const fail = (why: string) => finish(() => reject(new Error(`${why} waiting for ${what}.`)));
      const watcher = () => {
        if (this.closed.aborted) return fail("The test host closed while");
        const found = probe();
        if (found) finish(() => resolve(found));
      };
      const timer = setTimeout(() => fail(`Timed out after ${timeoutMs} ms`), timeoutMs);
      this.#watchers.add(watcher);
      watcher();
    });
  }

  close(): void {
    this.#closed.abort();
    this.changed();
  }
}
