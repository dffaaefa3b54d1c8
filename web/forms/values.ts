// What has been entered into a form. It is the JSON value itself, so that the form and its JSON cannot disagree.

import { isNumber, isRecord, parseExactly } from "../ui/json.ts";
import type { Choice, ObjectShape, Shape } from "./shapes.ts";

/** A longer list is typed as JSON. */
export const ITEMS_LIMIT = 100;
/** How many objects a blank form begins with. A schema can require them without end. */
const BLANKS_LIMIT = 20;

/** Where an object notes which variant was chosen for it. JSON leaves a symbol out. */
export const VARIANT = Symbol("variant");

/** A field's text as it stands, which may not be a value yet. `JSON.stringify` throws a sentence if it is not. */
export class Typed {
  readonly as: "number" | "lines" | "json";
  readonly text: string;
  readonly #label: string;

  constructor(as: Typed["as"], text: string, label: string) {
    this.as = as;
    this.text = text;
    this.#label = label;
  }

  toJSON(): unknown {
    if (this.as === "lines") return this.text.split("\n").filter((line) => line !== "");
    // A number's field takes `007` and `.5`, and JSON does not.
    const json =
      this.as === "number" ? this.text.replace(/^(-?)0*(?=\d)/, "$1").replace(/^(-?)\./, "$10.") : this.text;
    try {
      return parseExactly(json);
    } catch {
      throw new Error(`${this.#label} is not ${this.as === "number" ? "a number" : "valid JSON"}.`);
    }
  }
}

export function indexOfChoice(choices: Choice[], value: unknown): number {
  if (value === undefined || value instanceof Typed) return -1;
  return choices.findIndex((choice) => JSON.stringify(choice.value) === JSON.stringify(value));
}

export function memberOf(object: unknown, name: string): unknown {
  return isRecord(object) && Object.hasOwn(object, name) ? object[name] : undefined;
}

/** The variant that was chosen for a value, or else the first that has all of its members. */
export function indexOfVariant(variants: ObjectShape[], value: unknown): number {
  if (!isRecord(value)) return -1;
  const chosen = (value as { [VARIANT]?: number })[VARIANT];
  if (chosen !== undefined && chosen < variants.length) return chosen;
  return variants.findIndex((variant) => {
    const shapes = new Map(variant.properties().map(({ name, shape }) => [name, shape]));
    return Object.entries(value).every(([name, member]) => {
      const shape = shapes.get(name);
      return shape !== undefined && (shape.kind !== "choice" || fits(shape, member));
    });
  });
}

/** Whether the shape's own control can show the value. If not, it is shown as JSON, so that nothing is sent unseen. */
export function fits(shape: Shape, value: unknown): boolean {
  if (value === undefined) return true;
  if (value instanceof Typed) return value.as === (shape.kind === "integer" ? "number" : shape.kind);
  switch (shape.kind) {
    case "text":
      return typeof value === "string" && value !== "" && !value.includes("\r");
    case "number":
    case "integer":
      return isNumber(value);
    case "switch":
      return typeof value === "boolean";
    case "choice":
      return indexOfChoice(shape.choices, value) >= 0;
    case "choices":
      return Array.isArray(value) && value.every((item) => indexOfChoice(shape.choices, item) >= 0);
    case "lines":
      return Array.isArray(value) && value.every((item) => typeof item === "string" && /^.+$/.test(item));
    case "list":
      return Array.isArray(value) && value.length <= ITEMS_LIMIT;
    case "object":
      return isRecord(value);
    case "variants":
      return indexOfVariant(shape.variants, value) >= 0;
    case "json":
      return true;
  }
}

/** What a required value begins as: the lists and objects that it must have, and whatever has only one choice. */
export function blank(shape: Shape, budget = { objects: BLANKS_LIMIT }): unknown {
  switch (shape.kind) {
    case "switch":
      return shape.default;
    case "choice":
      return shape.choices.length === 1 ? shape.choices[0]?.value : undefined;
    case "choices":
    case "lines":
    case "list":
      return [];
    case "object": {
      if (budget.objects-- <= 0) return undefined;
      // The tag of a variant often has a default, and so is not required, but it cannot be left out.
      const isTag = (own: Shape) =>
        own.kind === "choice" && own.choices.length === 1 && own.default !== undefined;
      const needed = shape.properties().filter((property) => property.isRequired || isTag(property.shape));
      return Object.fromEntries(needed.map((property) => [property.name, blank(property.shape, budget)]));
    }
    default:
      return undefined;
  }
}
