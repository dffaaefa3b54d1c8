// Values that outlast a reload, and that all tabs share.

import { redraw } from "./screen.ts";
import { showError } from "./toasts.ts";

let hasReportedFailure = false;

/** Each value has an item of its own in localStorage, so two tabs that change different ones lose neither. */
export class Kept<T> {
  readonly #prefix: string;
  /** Also has what the browser had no room for. */
  readonly #values = new Map<string, T>();

  constructor(name: string) {
    this.#prefix = `mainstay.${name} `;
    for (const [item, json] of Object.entries(localStorage)) this.#take(item, json);
    addEventListener("storage", ({ key, newValue }) => this.#take(key ?? "", newValue));
  }

  get(key: string): T | undefined {
    return this.#values.get(key);
  }

  entries(): [string, T][] {
    return [...this.#values];
  }

  set(key: string, value: T): void {
    this.#values.set(key, value);
    redraw();
    try {
      localStorage.setItem(this.#prefix + key, JSON.stringify(value));
    } catch {
      if (!hasReportedFailure) showError("The browser has no room for this text, so a reload would lose it.");
      hasReportedFailure = true;
    }
  }

  delete(key: string): void {
    if (!this.#values.delete(key)) return;
    localStorage.removeItem(this.#prefix + key);
    redraw();
  }

  #take(item: string, json: string | null): void {
    if (!item.startsWith(this.#prefix)) return;
    const key = item.slice(this.#prefix.length);
    if (json === null) this.#values.delete(key);
    else this.#values.set(key, JSON.parse(json));
    redraw();
  }
}
