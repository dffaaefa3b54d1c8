// A choice that takes effect at once. In a `select`, the arrow keys would choose each option that they pass.

import { type Child, type Description, h } from "./dom.ts";
import { icon } from "./icons.ts";
import { Cell } from "./screen.ts";

export interface Choice {
  value: string;
  name: string;
  about?: string;
}

export interface PickerOptions {
  value: string;
  choices: Choice[];
  choose: (value: string) => void;
  onOpen?: () => void;
  /** Shown below the choices. */
  note?: Child;
}

/** The label of the one that is open. */
const opened = new Cell<string | undefined>(undefined);
addEventListener("hashchange", () => opened.set(undefined));

export function picker(label: string, { value, choices, choose, onOpen, note }: PickerOptions): Description {
  const isOpen = opened.value === label;
  const open = () => {
    opened.set(label);
    onOpen?.();
  };
  const close = ({ currentTarget }: Event) => {
    opened.set(undefined);
    (currentTarget as HTMLElement).closest(".picker")?.querySelector("button")?.focus();
  };
  const keydown = (event: KeyboardEvent) => {
    const items = [...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>("[aria-checked]")];
    const here = items.indexOf(event.target as HTMLElement);
    const next = { ArrowDown: (here + 1) % items.length, ArrowUp: Math.max(here, 0) - 1, Home: 0, End: -1 }[
      event.key
    ];
    if (next !== undefined && isOpen) items.at(next)?.focus();
    else if (next !== undefined) open();
    else if (event.key === "Escape" && isOpen) close(event);
    else return;
    event.preventDefault();
  };
  const focusout = ({ currentTarget, relatedTarget }: FocusEvent) => {
    const hasLeft = !(currentTarget as HTMLElement).contains(relatedTarget as Node | null);
    if (hasLeft && opened.value === label) opened.set(undefined);
  };
  const item = (choice: Choice) => {
    const isChosen = choice.value === value;
    const click = (event: Event) => {
      close(event);
      if (!isChosen) choose(choice.value);
    };
    const props = { type: "button", role: "menuitemradio", "aria-checked": String(isChosen), tabindex: -1 };
    return h(
      "button",
      { key: choice.value, ...props, on: { click } },
      icon("done"),
      h("span", choice.name),
      choice.about && h("span.hint", choice.about),
    );
  };
  const takeFocus = (menu: HTMLElement, isNew: boolean) => {
    if (isNew)
      (menu.querySelector<HTMLElement>("[aria-checked=true]") ?? menu.querySelector("button"))?.focus();
  };
  const name = choices.find((choice) => choice.value === value)?.name ?? value;
  const opener = {
    type: "button",
    "aria-label": `${label}: ${name}`,
    "aria-haspopup": "menu",
    "aria-expanded": String(isOpen),
    title: label,
    on: { click: isOpen ? close : open },
  };
  return h(
    "div.picker",
    // Safari gives a pressed button no focus, which then goes to this and does not leave.
    { tabindex: -1, on: { keydown, focusout } },
    h("button", opener, h("span", name), icon("next")),
    isOpen &&
      h(
        "div.menu",
        h("div", { role: "menu", "aria-label": label, drawn: takeFocus }, choices.map(item)),
        note && h("p.hint", { role: "status" }, note),
      ),
  );
}
