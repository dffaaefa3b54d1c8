// Reports of actions that failed or can be undone, which lie over the page for a while.

import { type Description, h } from "./dom.ts";
import { messageOf } from "./format.ts";
import { icon } from "./icons.ts";
import { button, iconButton } from "./parts.ts";
import { Cell } from "./screen.ts";

const TOASTS_LIMIT = 3;
const TOAST_MS = 10_000;

interface Toast {
  id: number;
  text: string;
  undo?: () => void;
}

const toasts = new Cell<Toast[]>([]);
let lastToast = 0;

function dismiss(id: number): void {
  toasts.set(toasts.value.filter((toast) => toast.id !== id));
}

function add(text: string, undo?: () => void): void {
  const id = ++lastToast;
  toasts.set([...toasts.value, { id, text, undo }].slice(-TOASTS_LIMIT));
  setTimeout(dismiss, TOAST_MS, id);
}

export function showError(error: unknown): void {
  add(messageOf(error));
}

export function offerUndo(done: string, undo: () => void): void {
  add(done, undo);
}

export function toastList(): Description {
  const toast = ({ id, text, undo }: Toast) =>
    h(
      "div.toast",
      { key: id },
      icon(undo ? "done" : "alert"),
      h("p", text),
      undo &&
        button("Undo", () => {
          dismiss(id);
          undo();
        }),
      iconButton("close", "Dismiss", () => dismiss(id)),
    );
  return h("div.toasts", { role: "alert" }, toasts.value.map(toast));
}
