// A form that an agent or a server asks to have filled in, drawn with the same fields as a tool's arguments.

import type { Answers, Question } from "../../sdk/connect/src/index.ts";
import { type Child, h, type Props } from "../ui/dom.ts";
import { guardedButton } from "../ui/guard.ts";
import { parseExactly, textOf } from "../ui/json.ts";
import { form } from "../ui/parts.ts";
import { Cell } from "../ui/screen.ts";
import { fieldsOf, type Update } from "./fields.ts";
import { keptForms } from "./kept.ts";
import { booleanShape, type Property, type Shape } from "./shapes.ts";
import { memberOf, Typed } from "./values.ts";

/** The options that the daemon gives a boolean. */
const YES = "Yes";
const NO = "No";

const entered = keptForms<Cell<unknown>>();

export function isForm(questions: Question[]): boolean {
  return questions.every(({ field }) => field !== undefined);
}

/** Each question of a form starts with the form's message. This parts that from what each says of itself. */
export function splitMessage(questions: Question[]): { message: string; own: string[] } {
  const lines = questions.map(({ question }) => question.split("\n"));
  const [first = []] = lines;
  const differs = first.findIndex((line, index) => lines.some((other) => other[index] !== line));
  const shared = differs < 0 ? first : first.slice(0, differs);
  return { message: shared.join("\n"), own: lines.map((all) => all.slice(shared.length).join("\n")) };
}

function defaultOf({ id, field, options }: Question): unknown {
  const [first] = field?.default ?? [];
  if (!field || first === undefined) return undefined;
  if (field.type === "array") return field.default;
  if (field.type === "boolean") return first === YES;
  return field.type === "string" || options.length > 0 ? first : new Typed("number", first, id);
}

function shapeOf(question: Question): Shape {
  const { type = "string", minimum, maximum } = question.field ?? {};
  const choices = question.options.map(({ label, description }) => ({
    label,
    help: description,
    value: label,
  }));
  if (type === "boolean") return booleanShape(defaultOf(question));
  if (type === "array") return choices.length > 0 ? { kind: "choices", choices } : { kind: "lines" };
  if (choices.length > 0) return { kind: "choice", choices };
  return { kind: type === "string" ? "text" : type, minimum, maximum };
}

function answersOf(questions: Question[], value: unknown): Answers {
  const given = parseExactly(JSON.stringify(value));
  const wordOf = (part: unknown) => (typeof part === "boolean" ? (part ? YES : NO) : textOf(part));
  const answers = questions.map(({ id }) => [id, [memberOf(given, id) ?? []].flat().map(wordOf)] as const);
  return Object.fromEntries(answers.filter(([, words]) => words.length > 0));
}

/** `props.key` names the request, and what is entered is kept under it. */
export function formQuestion(
  props: Props & { key: string },
  heading: Child,
  questions: Question[],
  reply: (answers: Answers, decline?: boolean) => void,
): Child {
  const { message, own } = splitMessage(questions);
  const defaults = () => Object.fromEntries(questions.map((question) => [question.id, defaultOf(question)]));
  const value = entered(props.key, () => new Cell<unknown>(defaults()));
  const update: Update = (change) => value.set(change(value.value));
  const properties = questions.map(
    (question, index): Property => ({
      name: question.id,
      label: question.header,
      // A choice that has a default cannot be left out, so it is offered no "Not set".
      isRequired:
        question.required !== false ||
        (question.options.length > 0 && !question.multiSelect && defaultOf(question) !== undefined),
      shape: { ...shapeOf(question), help: own[index] || undefined },
    }),
  );
  const id = `answer/${encodeURIComponent(props.key)}`;
  // With its defaults, one click may be all that a form takes. So that click is guarded, as a review's is.
  return form(
    props,
    () => reply(answersOf(questions, value.value)),
    heading,
    message && h("p.asked", message),
    h("div.fields", fieldsOf({ kind: "object", properties: () => properties }, id, value.value, update)),
    h(
      "div.controls",
      guardedButton("Send answer", props.key, (button) => button.form?.requestSubmit(), { class: "primary" }),
      guardedButton("Decline", props.key, () => reply({}, true)),
      // Enter in a field sends only a form that has a submit button.
      h("button", { type: "submit", hidden: true }),
    ),
  );
}
