// A text that the user is asked to approve, and the buttons that answer.
//
// The text is never cut. A long one scrolls in its box, and whenever a part of it is out of view, for that reason or
// any other, a line beside the buttons says so.

import { type Child, type Description, h } from "./dom.ts";
import { count } from "./format.ts";
import { poll } from "./guard.ts";

/** Characters that take no room or that reorder their neighbours, except the tab and the line break. */
const INVISIBLE = /(?![\t\n])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** As JSON escapes, which is how the daemon writes those that it finds in a call. */
export function spelledOut(text: string): string {
  const escapeUnit = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(INVISIBLE, (character) => character.split("").map(escapeUnit).join(""));
}

/** Text wraps, so only its top and its bottom can be out of view. A pixel is allowed for rounding. */
function isAllInView(element: Element): boolean {
  const { top, bottom } = element.getBoundingClientRect();
  for (let outer = element.parentElement; outer; outer = outer.parentElement) {
    if (getComputedStyle(outer).overflowY === "visible") continue;
    const edges = outer.getBoundingClientRect();
    if (top < edges.top - 1 || bottom > edges.bottom + 1) return false;
  }
  return true;
}

/** `buttons` should be guarded ones. The texts in a description should have been spelled out. */
export function approval(subject: string | Description, buttons: Child): Child {
  const drawn = (element: HTMLElement, isNew: boolean) => {
    if (!isNew) return;
    const shown = element.querySelector(".approval-text > *") as HTMLElement;
    poll(element, () => element.toggleAttribute("data-partly-hidden", !isAllInView(shown)));
  };
  const isText = typeof subject === "string";
  const box = { role: "group", "aria-label": "What would be approved", tabindex: 0 };
  return h(
    "div.approval",
    { drawn },
    h("div.approval-text", box, isText ? h("pre", spelledOut(subject)) : subject),
    h(
      "div.approval-answer",
      buttons,
      h(
        "p.approval-sign",
        h("strong", "Not all in view. "),
        isText ? `Scroll through its ${count(subject.length, "character")}.` : "Scroll through it.",
      ),
    ),
  );
}
