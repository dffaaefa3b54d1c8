// Turns a tool's JSON Schema into the fields of a form, and what was typed there into arguments.
//
// The schema is a stranger's and may be anything. Whatever has no plainer field gets one for JSON.

import { type Child, h, type Props } from "../ui/dom.ts";
import { dotted } from "../ui/format.ts";
import { options } from "../ui/parts.ts";
import type { Schema } from "../wire.ts";

const DEPTH_LIMIT = 3;
const FIELDS_LIMIT = 100;
const CHOICES_LIMIT = 500;

export interface Field {
  content: Child;
  /** `undefined` if it was left blank. Throws a sentence for the user if it cannot be read. */
  read(values: FormData): unknown;
  /** Puts a value into its controls, as far as they can hold it. */
  fill(form: HTMLFormElement, value: unknown): void;
}

interface Control {
  kind: string;
  draw(props: Props): Child;
  parse(text: string): unknown;
  format(value: unknown): string;
}

function asSchema(value: unknown): Schema {
  return typeof value === "object" && value !== null ? value : {};
}

function listOf<T>(value: T[] | undefined): T[] {
  return Array.isArray(value) ? value : [];
}

function alternatives(schema: Schema): Schema[] {
  return listOf(schema.anyOf ?? schema.oneOf)
    .map(asSchema)
    .filter(({ type }) => type !== "null");
}

/** A value that may also be null gets the field of the value. */
function withoutNull(schema: Schema): Schema {
  const [only, ...others] = alternatives(schema);
  if (only && others.length === 0) return { ...only, ...schema, type: only.type };
  const types = [schema.type].flat().filter((type) => type !== "null");
  return { ...schema, type: types.length === 1 ? types[0] : undefined };
}

function choicesOf(schema: Schema): unknown[] {
  if (schema.type === "boolean") return [true, false];
  if ("const" in schema) return [schema.const];
  const variants = alternatives(schema);
  return variants.length > 0 && variants.every((variant) => "const" in variant)
    ? variants.map((variant) => variant.const)
    : listOf(schema.enum);
}

function textOf(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

function controlOf(schema: Schema): Control {
  const { type, minimum, maximum, minLength, maxLength } = schema;
  const choices = choicesOf(schema);
  if (choices.length > 0 && choices.length <= CHOICES_LIMIT) {
    const listed = choices.map((choice, index): [string, string] => [String(index), textOf(choice)]);
    const draw = (props: Props) =>
      h("select", props, options([["", props.required ? "Choose…" : "Not set"], ...listed]));
    return {
      kind: type === "boolean" ? "boolean" : "choice",
      draw,
      parse: (index) => choices[Number(index)],
      format: (value) => String(choices.indexOf(value)),
    };
  }
  if (type === "number" || type === "integer") {
    const limits = { type: "number", min: minimum, max: maximum, step: type === "integer" ? 1 : "any" };
    return {
      kind: type,
      draw: (props) => h("input", { ...props, ...limits }),
      parse: Number,
      format: textOf,
    };
  }
  if (type === "string") {
    const limits = { rows: 1, minlength: minLength, maxlength: maxLength };
    return {
      kind: "text",
      draw: (props) => h("textarea", { ...props, ...limits }),
      parse: String,
      format: textOf,
    };
  }
  if (type === "array" && asSchema(schema.items).type === "string") {
    const parse = (text: string) => text.split(/\r?\n/).filter((line) => line !== "");
    const format = (value: unknown) => [value].flat().join("\n");
    return { kind: "list, one a line", draw: (props) => h("textarea.tall", props), parse, format };
  }
  const draw = (props: Props) => h("textarea.tall.code", { ...props, spellcheck: "false" });
  return { kind: type ? `${type} as JSON` : "JSON", draw, parse: JSON.parse, format: JSON.stringify };
}

function hasFields({ properties }: Schema): boolean {
  const { length } = Object.keys(asSchema(properties));
  return length > 0 && length <= FIELDS_LIMIT;
}

/** `path` is the field's position in each object above it, and names its control. */
function fieldOf(name: string, given: unknown, isRequired: boolean, path: number[]): Field {
  const schema = withoutNull(asSchema(given));
  const id = `field-${path.join("-")}`;
  const help =
    typeof schema.description === "string" && h("p.hint", { id: `${id}-help` }, schema.description);
  if (hasFields(schema) && path.length < DEPTH_LIMIT) {
    const { content, ...access } = fieldsOf(schema, isRequired, path);
    return { content: h("fieldset.fields", { key: name }, h("legend", name), help, content), ...access };
  }
  const { kind, draw, parse, format } = controlOf(schema);
  const placeholder = schema.default === undefined ? undefined : `Default: ${textOf(schema.default)}`;
  return {
    content: h(
      "div.field",
      { key: name },
      h(
        "div.field-name",
        h("label", { for: id }, name),
        h("span.hint", dotted(kind, isRequired && "required")),
      ),
      draw({ id, name: id, required: isRequired, placeholder, "aria-describedby": help && `${id}-help` }),
      help,
    ),
    read(values) {
      const text = String(values.get(id) ?? "");
      try {
        return text === "" ? undefined : parse(text);
      } catch {
        throw new Error(`${name} is not valid JSON.`);
      }
    },
    fill(form, value) {
      (form.elements.namedItem(id) as HTMLInputElement).value = format(value);
    },
  };
}

/** The fields of an object. One that is optional and left wholly blank is left out. */
export function fieldsOf(schema: Schema, isRequired = true, path: number[] = []): Field {
  const required = listOf(schema.required);
  const fields = Object.entries(asSchema(schema.properties))
    .slice(0, FIELDS_LIMIT)
    .map(
      ([name, property], index) =>
        [name, fieldOf(name, property, isRequired && required.includes(name), [...path, index])] as const,
    );
  return {
    content: fields.map(([, { content }]) => content),
    read(values) {
      const given = fields
        .map(([name, { read }]) => [name, read(values)])
        .filter(([, value]) => value !== undefined);
      return given.length > 0 || isRequired ? Object.fromEntries(given) : undefined;
    },
    fill(form, value) {
      const given = new Map(Object.entries(value ?? {}));
      for (const [name, { fill }] of fields) if (given.has(name)) fill(form, given.get(name));
    },
  };
}
