// The form for what an agent asks: a permission to grant, or questions with choices and free text.

import type { Answers, Question } from "../../sdk/connect/src/index.ts";
import { formQuestion, isForm, splitMessage } from "../forms/question.ts";
import { type Child, type Description, h } from "../ui/dom.ts";
import { guardedButton } from "../ui/guard.ts";
import { icon } from "../ui/icons.ts";
import { form } from "../ui/parts.ts";
import { keptForm } from "./drafts.ts";
import { review } from "./review.ts";

/** The id of the one question with which the daemon asks for a review. */
const PERMISSION = "permission";

/** A field of an agent's own form may have the same id. */
function asksForReview({ id, options }: Question): boolean {
  return id === PERMISSION && options[0]?.label === "Allow" && options[1]?.label === "Deny";
}

/** `reply` sends the answers, or is a hint that says where to give them. */
export function questionForm(
  key: string,
  questions: Question[],
  cwd: string,
  reply: ((answers: Answers, decline?: boolean) => void) | Description,
): Child {
  const [first] = questions;
  const isReview = questions.length === 1 && first !== undefined && asksForReview(first);
  const title = isReview ? "Permission needed" : "The agent asks";
  const props = { key, class: "question", "aria-label": title };
  const heading = h("h3", icon(isReview ? "shield" : "question"), title);
  if (typeof reply !== "function") {
    return h(
      "section",
      props,
      heading,
      questions.map(({ question }) => h("p.asked", question)),
      reply,
    );
  }
  if (isReview) {
    return h(
      "section",
      props,
      heading,
      review(first, cwd, (label) => reply({ [PERMISSION]: [label] })),
    );
  }
  if (isForm(questions)) return formQuestion(props, heading, questions, reply);

  const submit = (element: HTMLFormElement) => {
    const values = new FormData(element);
    const answers = questions.map(
      (question, index) => [question.id, answerOf(question, index, values)] as const,
    );
    const blank = answers.findIndex(
      ([, given], index) => given.length === 0 && questions[index]?.required !== false,
    );
    if (blank < 0) return reply(Object.fromEntries(answers.filter(([, given]) => given.length > 0)));
    const input = element.elements.namedItem(`text-${blank}`) as HTMLInputElement;
    input.setCustomValidity("This question needs an answer.");
    input.reportValidity();
  };
  return form(
    { ...props, ...keptForm(key) },
    submit,
    heading,
    questions.length === 1 ? questions.map(fields) : fieldsOfForm(questions),
    h("div.controls", sendButton(questions)),
  );
}

/** A form that needs no answer is accepted by one click, so that click is guarded as a review's is. */
function sendButton(questions: Question[]): Child {
  if (questions.some(({ required }) => required !== false)) {
    return h("button.button.primary", { type: "submit" }, "Send answer");
  }
  const subject = questions.map(({ question }) => question).join("\n");
  const send = (button: HTMLButtonElement) => button.form?.requestSubmit();
  return [
    guardedButton("Send answer", subject, send, { class: "primary" }),
    // Enter in a field sends only a form that has a submit button.
    h("button", { type: "submit", hidden: true }),
  ];
}

function answerOf({ multiSelect }: Question, index: number, values: FormData): string[] {
  const typed = String(values.get(`text-${index}`)).trim();
  const given = [...values.getAll(`choice-${index}`).map(String), ...(typed ? [typed] : [])];
  return multiSelect ? given : given.slice(-1);
}

/** The form's message is shown once, and each goes by its header. */
function fieldsOfForm(questions: Question[]): Child {
  const { message, own } = splitMessage(questions);
  const asked = ({ header }: Question, index: number) => [header, own[index]].filter(Boolean).join(": ");
  return [
    message && h("p.asked", message),
    questions.map((question, index) => fields({ ...question, question: asked(question, index) }, index)),
  ];
}

function fields({ question, options, multiSelect, required }: Question, index: number): Child {
  /** Where one answer is wanted, a choice and typed text replace each other. */
  const input = (event: Event) => {
    const changed = event.target as HTMLInputElement;
    for (const other of (event.currentTarget as HTMLElement).querySelectorAll("input")) {
      other.setCustomValidity("");
      if (multiSelect || other.type === changed.type) continue;
      if (other.type === "radio") other.checked = false;
      else other.value = "";
    }
  };
  const type = multiSelect ? "checkbox" : "radio";
  const prompt = options.length > 0 ? "Another answer" : "Your answer";
  return h(
    "fieldset",
    { on: { input } },
    h("legend.asked", question, required === false && h("span.hint", " (optional)")),
    options.map(({ label, description }) =>
      h(
        "label.choice",
        h("input", { type, name: `choice-${index}`, value: label }),
        h("span", label),
        description !== label && h("span.hint", description),
      ),
    ),
    h("input", {
      type: "text",
      name: `text-${index}`,
      placeholder: prompt,
      "aria-label": prompt,
      autocomplete: "off",
    }),
  );
}
