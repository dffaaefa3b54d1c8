// The pieces that every view is built from.

import { type Child, type Description, h, type Props } from "./dom.ts";
import { count } from "./format.ts";
import { type IconName, icon } from "./icons.ts";
import { address, currentRoute } from "./route.ts";
import { type Cell, redraw } from "./screen.ts";

/** How much of one text is laid out before the reader asks for more. */
const TEXT_STEP = 20_000;
const IMAGE_TYPES = /^image\/(png|jpeg|gif|webp)$/;

export type Tone = "good" | "bad" | "warn" | "busy" | "quiet";

/** A state always has a word and a shape as well as a colour. */
export type Look = readonly [label: string, icon: IconName, tone: Tone];

export function badge([label, shape, tone]: Look): Description {
  return h("span.badge", { class: tone }, icon(shape), h("span", label));
}

/** The shape alone, where the word would not fit. It is still read out, and shown on hover. */
export function mark([label, shape, tone]: Look): Description {
  return h("span.badge", { class: tone, role: "img", "aria-label": label, title: label }, icon(shape));
}

/** What a click removes is replaced at once, so the rest of a double click would press something unread. */
function onSingleClick(press: () => void): Props["on"] {
  return {
    click({ detail }) {
      if (detail > 1) return;
      press();
    },
  };
}

export function button(label: Child, click: () => void, props: Props = {}): Description {
  return h("button.button", { type: "button", on: onSingleClick(click), ...props }, label);
}

export function iconButton(
  shape: IconName,
  label: string,
  click: () => void,
  props: Props = {},
): Description {
  const named = { type: "button", "aria-label": label, title: label };
  return h("button.icon-button", { ...named, on: onSingleClick(click), ...props }, icon(shape));
}

/** One choice among a few, all of them in view. */
export function segments<T>(
  label: string,
  chosen: Pick<Cell<T>, "value" | "set">,
  choices: [T, Child, Props?][],
) {
  const segment = ([value, text, props]: [T, Child, Props?]) => {
    const on = { click: () => chosen.set(value) };
    return h(
      "button",
      { type: "button", "aria-pressed": String(value === chosen.value), on, ...props },
      text,
    );
  };
  return h("div.segments", { role: "group", "aria-label": label }, choices.map(segment));
}

export function select(
  label: string,
  chosen: Pick<Cell<string>, "value" | "set">,
  choices: [string, string][],
) {
  const on = { change: (event: Event) => chosen.set((event.target as HTMLSelectElement).value) };
  return h("select", { "aria-label": label, value: chosen.value, on }, options(choices));
}

export function options(choices: [value: string, text: string][], selected?: string): Description[] {
  return choices.map(([value, text]) =>
    h("option", { key: value, value, selected: value === selected }, text),
  );
}

/** The props of a text control whose value lives in a cell. */
export function bound(cell: Cell<string>): Props {
  return { value: cell.value, on: { input: (event) => cell.set((event.target as HTMLInputElement).value) } };
}

export function filterBox(label: string, text: Cell<string>): Description {
  const props = { type: "search", placeholder: label, "aria-label": label, "aria-keyshortcuts": "/" };
  return h("label.filter", icon("search"), h("input", { ...props, ...bound(text) }), h("kbd", "/"));
}

export function form(
  props: Props,
  submit: (form: HTMLFormElement) => void,
  ...children: Child[]
): Description {
  const handle = (event: SubmitEvent) => {
    event.preventDefault();
    submit(event.currentTarget as HTMLFormElement);
  };
  // A quick answer has the button ready again before a double click, or a held Enter, is over.
  const click = (event: MouseEvent) => {
    if (event.detail > 1 && (event.target as Element).closest("[type=submit]")) event.preventDefault();
  };
  const keydown = (event: KeyboardEvent) => {
    if (event.repeat && event.key === "Enter" && !(event.target instanceof HTMLTextAreaElement))
      event.preventDefault();
  };
  return h("form", { ...props, on: { click, keydown, ...props.on, submit: handle } }, children);
}

export function pageHead(title: string, summary: Child, ...controls: Child[]): Description {
  return h("header.page-head", h("div", h("h1", title), h("p", summary)), h("div.controls", controls));
}

export function section(title: string, aside: Child, ...content: Child[]): Description {
  return h("section.section", { "aria-label": title }, h("header", h("h2", title), aside), content);
}

/** What a place says while it has nothing to show: why, and what to do next. */
export function empty(shape: IconName, title: string, advice: Child, ...next: Child[]): Description {
  return h("div.empty", h("span.tile", icon(shape)), h("h3", title), h("p", advice), next);
}

export function command(line: string): Description {
  return h("code.command", line);
}

export function loading(): Description {
  return h("p.loading", badge(["Loading", "busy", "quiet"]));
}

export function notice(tone: Tone, ...content: Child[]): Description {
  return h("div.notice", { class: tone }, icon("alert"), h("div", content));
}

/** Why something could not be fetched. What is shown beside it may be out of date. */
export function errorOf({ error }: { error: string | undefined }): Child {
  return error && notice("bad", error);
}

export function facts(pairs: [string, Child][]): Description {
  const known = pairs.filter(([, value]) => value !== undefined && value !== false);
  return h(
    "dl.facts",
    known.map(([name, value]) => h("div", { key: name }, h("dt", name), h("dd", value))),
  );
}

/** The details of the item that the address names, beside its list. It takes the focus when it opens. */
export function panel(title: string, subtitle: Child, lead: Child, ...content: Child[]): Description {
  const { view, item } = currentRoute();
  const drawn = (element: HTMLElement, isNew: boolean) => {
    if (isNew) element.focus({ preventScroll: true });
  };
  const close = { href: address(view), "aria-label": "Close", title: "Close (Esc)" };
  return h(
    "aside.panel",
    { key: item, "aria-label": title, tabindex: -1, drawn },
    h(
      "header",
      lead,
      h("div.titles", h("h2", title), h("p", subtitle)),
      h("a.icon-button", close, icon("close")),
    ),
    h("div.panel-body", content),
  );
}

/** The props of a link to an item of a list. The arrow keys move between such links. */
export function itemLink(view: string, id: string): Props {
  const here = currentRoute();
  return {
    href: address(view, id),
    "data-item": id,
    "aria-current": here.view === view && here.item === id && "true",
  };
}

export function picture(mediaType: unknown, base64: unknown): Description {
  if (!IMAGE_TYPES.test(String(mediaType))) return h("p.hint", `An image of type ${mediaType} is not shown.`);
  return h("img.picture", { src: `data:${mediaType};base64,${base64}`, alt: "Attached image" });
}

/** Keeps long lists and texts short until the reader asks for more, and remembers what was asked for. */
export class Folds {
  readonly #steps = new Map<string, number>();

  list<T>(key: string, items: readonly T[], step: number, render: (item: T) => Child): Child {
    const limit = step * (this.#steps.get(key) ?? 1);
    const left = items.length - limit;
    const label = left > step ? `Show ${step} more of ${left}` : `Show ${left} more`;
    return [items.slice(0, limit).map(render), left > 0 && this.#more(key, label)];
  }

  text(key: string, text: string, render: (shown: string) => Child = (shown) => shown): Child {
    const limit = TEXT_STEP * (this.#steps.get(key) ?? 1);
    const left = text.length - limit;
    return [
      render(text.slice(0, limit)),
      left > 0 && this.#more(key, `Show more of ${count(left, "character")}`),
    ];
  }

  #more(key: string, label: string): Description {
    const click = () => {
      this.#steps.set(key, (this.#steps.get(key) ?? 1) + 1);
      redraw();
    };
    return h("button.more", { type: "button", on: { click } }, label);
  }
}

/** Whether a scrolling element shows its end, give or take a line. */
export function isAtEnd({ scrollHeight, scrollTop, clientHeight }: Element): boolean {
  return scrollHeight - scrollTop - clientHeight < 24;
}
