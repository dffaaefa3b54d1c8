// The arguments of a call, as a form or as JSON. Whichever is showing holds them, and hands them over on a switch.

import { fieldsOf, type Update } from "../forms/fields.ts";
import { argumentsShape } from "../forms/shapes.ts";
import { blank } from "../forms/values.ts";
import { type Child, h } from "../ui/dom.ts";
import { messageOf } from "../ui/format.ts";
import { isRecord, parseExactly } from "../ui/json.ts";
import { bound } from "../ui/parts.ts";
import { Cell } from "../ui/screen.ts";

export type Mode = "form" | "json";

export class Arguments {
  readonly #mode = new Cell<Mode>("form");
  readonly #value: Cell<unknown>;
  readonly #json = new Cell("");

  /** Without `values`, it begins with what the schema requires. */
  constructor(inputSchema: unknown, values?: unknown) {
    this.#value = new Cell(isRecord(values) ? values : blank(argumentsShape(inputSchema)));
  }

  get mode(): Mode {
    return this.#mode.value;
  }

  /** Throws a sentence for the user if they cannot be read. */
  read(): unknown {
    const values = this.mode === "form" ? parseExactly(JSON.stringify(this.#value.value)) : this.#parse();
    if (!isRecord(values)) throw new Error("The arguments must be a JSON object.");
    return values;
  }

  /** Throws as `read` does, and then stays as it is. */
  switchTo(mode: Mode): void {
    if (mode === this.mode) return;
    const values = this.read();
    this.#value.set(values);
    this.#json.set(JSON.stringify(values, null, 2));
    this.#mode.set(mode);
  }

  draw(inputSchema: unknown): Child {
    if (this.mode === "json") {
      const rows = this.#json.value.split("\n").length;
      return h("textarea.tall.code", {
        ...bound(this.#json),
        rows,
        "aria-label": "Arguments as JSON",
        spellcheck: "false",
      });
    }
    const update: Update = (change) => this.#value.set(change(this.#value.value));
    const fields = fieldsOf(argumentsShape(inputSchema), "arguments", this.#value.value, update);
    return fields.length > 0 ? fields : h("p.hint", "It takes no arguments.");
  }

  #parse(): unknown {
    try {
      return parseExactly(this.#json.value);
    } catch (error) {
      throw new Error(`The arguments are not valid JSON: ${messageOf(error)}`);
    }
  }
}
