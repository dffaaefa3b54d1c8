// Draws a value as the fields of a form, and turns what is done to them into changes of that value.

import { type Child, h, type Props } from "../ui/dom.ts";
import { dotted } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { isRecord, textOf } from "../ui/json.ts";
import { button, iconButton, options } from "../ui/parts.ts";
import type { Choice, ObjectShape, Property, Shape } from "./shapes.ts";
import {
  blank,
  fits,
  ITEMS_LIMIT,
  indexOfChoice,
  indexOfVariant,
  memberOf,
  Typed,
  VARIANT,
} from "./values.ts";

/** Anything deeper is typed as JSON. */
const DEPTH_LIMIT = 8;
/** More choices than these go into a list that drops down. */
const RADIOS_LIMIT = 4;
const ROWS_LIMIT = 12;

/** Takes a function of the newest value, since several fields can change between two draws. */
export type Update = (change: (value: unknown) => unknown) => void;

interface Field extends Omit<Property, "name"> {
  /** Unique in the document. */
  id: string;
  depth: number;
  value: unknown;
  update: Update;
  /** Takes it out of its list. */
  remove?: () => void;
}

const KIND_NAMES: Partial<Record<Shape["kind"], string>> = {
  number: "number",
  integer: "whole number",
  lines: "one a line",
  json: "JSON",
};

/** The fields of an object. A member that its shape does not name gets one too. */
export function fieldsOf(shape: ObjectShape, id: string, value: unknown, update: Update, depth = 0): Child[] {
  const known = shape.properties();
  const others = Object.keys(isRecord(value) ? value : {})
    .filter((name) => !known.some((property) => property.name === name))
    .map((name): Property => ({ name, label: name, isRequired: false, shape: { kind: "json" } }));
  return [...known, ...others].map(({ name, ...property }) =>
    field({
      ...property,
      id: `${id}/${encodeURIComponent(name.toWellFormed())}`,
      depth,
      value: memberOf(value, name),
      update: (change) => update((old) => ({ ...Object(old), [name]: change(memberOf(old, name)) })),
    }),
  );
}

function field(given: Field): Child {
  const isNested = ["list", "object", "variants"].includes(given.shape.kind);
  const isDrawable = fits(given.shape, given.value) && !(isNested && given.depth >= DEPTH_LIMIT);
  const own: Field = isDrawable ? given : { ...given, shape: { ...given.shape, kind: "json" } };
  const { shape, value, isRequired, update } = own;
  switch (shape.kind) {
    case "text":
      return textField(own, textOf(value ?? ""), (text) => text, {
        minlength: shape.minimum,
        maxlength: shape.maximum,
      });
    case "number":
    case "integer":
      return numberField(own, shape.minimum, shape.maximum);
    case "lines": {
      const text = value instanceof Typed ? value.text : [value ?? []].flat().join("\n");
      // A list that is required may still be empty.
      return textField(own, text, (typed) => new Typed("lines", typed, own.label), {
        class: "tall",
        required: false,
      });
    }
    case "json": {
      const text = value instanceof Typed ? value.text : (JSON.stringify(value, null, 2) ?? "");
      const props = { class: "code", spellcheck: "false" };
      return textField(own, text, (typed) => new Typed("json", typed, own.label), props);
    }
    case "switch":
      return switchField(own);
    case "choice":
      return isRequired && shape.choices.length <= RADIOS_LIMIT
        ? radios(own, shape.choices)
        : dropDown(own, shape.choices);
    case "choices":
      return checkboxes(own, shape.choices);
    case "list":
      return listField(own, shape.item());
    case "object": {
      if (value === undefined)
        return group(
          own,
          addButton(own.label, () => update(() => blank(shape))),
        );
      const remove = own.remove ?? (isRequired ? undefined : () => update(() => undefined));
      return group({ ...own, remove }, fieldsOf(shape, own.id, value, update, own.depth + 1));
    }
    case "variants":
      return variantsField(own, shape.variants);
  }
}

function helpOf({ id, shape }: Field): Child {
  return shape.help && h("p.hint.help", { id: `${id}:help` }, shape.help);
}

/** What follows a field's name: what it takes, and the button that removes it. */
function noteOf({ label, shape, isRequired, remove }: Field): Child {
  return [
    h("span.hint", dotted(KIND_NAMES[shape.kind], isRequired && !remove && "required")),
    remove && iconButton("close", `Remove ${label}`, remove),
  ];
}

/** A field with one control. */
function labelled(own: Field, control: (props: Props) => Child): Child {
  const { id, label, shape, isRequired } = own;
  return h(
    "div.field",
    { key: id },
    h("div.field-name", h("label", { for: id }, label), noteOf(own)),
    control({ id, required: isRequired, "aria-describedby": shape.help && `${id}:help` }),
    helpOf(own),
  );
}

/** A field with several. */
function group(own: Field, ...content: Child[]): Child {
  const isNested = own.shape.kind !== "choice" && own.shape.kind !== "choices";
  return h(
    "div.field",
    { key: own.id, role: "group", "aria-label": own.label },
    h("div.field-name", h("span", own.label), noteOf(own)),
    helpOf(own),
    h(isNested ? "div.fields.nested" : "div.choices", content),
  );
}

/** A control that is emptied leaves its value out, unless that is a list that must be there. */
function typing({ shape, isRequired, update }: Field, text: string, read: (text: string) => unknown): Props {
  const input = (event: Event) => {
    const typed = (event.target as HTMLInputElement).value;
    update(() => (typed !== "" ? read(typed) : isRequired ? blank(shape) : undefined));
  };
  const placeholder = shape.default === undefined ? undefined : `Default: ${textOf(shape.default)}`;
  return { value: text, placeholder, on: { input } };
}

function textField(own: Field, text: string, read: (text: string) => unknown, extra: Props): Child {
  const rows = text.split("\n", ROWS_LIMIT).length;
  return labelled(own, (props) => h("textarea", { ...props, ...typing(own, text, read), rows, ...extra }));
}

function numberField(own: Field, minimum: number | undefined, max: number | undefined): Child {
  const { value, shape, label } = own;
  const text = value instanceof Typed ? value.text : (JSON.stringify(value) ?? "");
  // Steps are counted from `min`.
  const limits =
    shape.kind === "integer"
      ? { step: 1, min: minimum && Math.ceil(minimum), max }
      : { step: "any", min: minimum, max };
  const entry = typing(own, text, (typed) => new Typed("number", typed, label));
  return labelled(own, (props) => h("input", { type: "number", ...props, ...limits, ...entry }));
}

function tick(props: Props, isChecked: boolean, set: (isChecked: boolean) => void, ...label: Child[]): Child {
  const change = (event: Event) => set((event.target as HTMLInputElement).checked);
  // Once a control has been used, its attribute no longer decides what it shows.
  const drawn = (input: HTMLElement) => Object.assign(input, { checked: isChecked });
  return h("label.choice", h("input", { ...props, on: { change }, drawn }), label);
}

function labelOf({ label, help }: Choice): Child {
  return [h("span", label), help && help !== label && h("span.hint", help)];
}

function switchField(own: Field): Child {
  const { id, label, shape, value, update } = own;
  const props = { type: "checkbox", "aria-describedby": shape.help && `${id}:help` };
  const box = tick(props, (value ?? shape.default) === true, (isOn) => update(() => isOn), h("span", label));
  return h("div.field", { key: id }, own.remove ? h("div.field-name", box, noteOf(own)) : box, helpOf(own));
}

function radios(own: Field, choices: Choice[]): Child {
  const chosen = indexOfChoice(choices, own.value);
  const props = { type: "radio", name: own.id, required: true };
  return group(
    own,
    choices.map((choice, index) =>
      tick(props, index === chosen, () => own.update(() => choice.value), labelOf(choice)),
    ),
  );
}

function checkboxes(own: Field, choices: Choice[]): Child {
  const has = (list: unknown, index: number) =>
    Array.isArray(list) && list.some((item) => indexOfChoice(choices, item) === index);
  const set = (changed: number, isOn: boolean) =>
    own.update((old) => {
      const kept = choices.filter((_, index) => (index === changed ? isOn : has(old, index)));
      return kept.length > 0 || own.isRequired ? kept.map(({ value }) => value) : undefined;
    });
  return group(
    own,
    choices.map((choice, index) =>
      tick({ type: "checkbox" }, has(own.value, index), (isOn) => set(index, isOn), labelOf(choice)),
    ),
  );
}

/** `chosen` and what `choose` gets are positions in `labels`, or -1 for none. */
function picker(
  props: Props,
  labels: string[],
  chosen: number,
  choose: (index: number) => void,
  none: string,
) {
  const change = (event: Event) => choose((event.target as HTMLSelectElement).selectedIndex - 1);
  const listed = labels.map((label, index): [string, string] => [String(index), label]);
  return h(
    "select",
    { ...props, value: chosen < 0 ? "" : String(chosen), on: { change } },
    options([["", none], ...listed]),
  );
}

function dropDown(own: Field, choices: Choice[]): Child {
  const byDefault = choices[indexOfChoice(choices, own.shape.default)];
  const unset = byDefault ? `Default: ${byDefault.label}` : "Not set";
  const labels = choices.map(({ label }) => label);
  const choose = (index: number) => own.update(() => choices[index]?.value);
  return labelled(own, (props) =>
    picker(props, labels, indexOfChoice(choices, own.value), choose, own.isRequired ? "Choose…" : unset),
  );
}

function addButton(what: string, add: () => void): Child {
  return button([icon("add"), `Add ${what}`], add, { class: "small add" });
}

function listField(own: Field, shape: Shape): Child {
  const itemsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
  const change = (edit: (items: unknown[]) => unknown[]) =>
    own.update((old) => {
      const edited = edit(itemsOf(old));
      return edited.length > 0 || own.isRequired ? edited : undefined;
    });
  const items = itemsOf(own.value).map((value, index) =>
    field({
      id: `${own.id}/${index}`,
      label: `${own.label} ${index + 1}`,
      shape,
      isRequired: true,
      depth: own.depth + 1,
      value,
      update: (edit) => change((all) => all.map((item, at) => (at === index ? edit(item) : item))),
      remove: () => change((all) => all.toSpliced(index, 1)),
    }),
  );
  const add = () => change((all) => [...all, blank(shape)]);
  return group(own, items, items.length < ITEMS_LIMIT && addButton(`to ${own.label}`, add));
}

function variantsField(own: Field, variants: (ObjectShape & { label: string })[]): Child {
  const chosen = indexOfVariant(variants, own.value);
  const choose = (index: number) => {
    const variant = variants[index];
    own.update(() => variant && { ...Object(blank(variant)), [VARIANT]: index });
  };
  const props = { "aria-label": `Kind of ${own.label}`, required: own.isRequired };
  const labels = variants.map(({ label }) => label);
  const variant = variants[chosen];
  // Noted at the first change, or an edit could make the value read as another variant.
  const update: Update = (change) => own.update((old) => ({ ...Object(change(old)), [VARIANT]: chosen }));
  return group(
    own,
    picker(props, labels, chosen, choose, own.isRequired ? "Choose…" : "Not set"),
    variant && fieldsOf(variant, own.id, own.value, update, own.depth + 1),
  );
}
