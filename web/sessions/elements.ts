// How each element of a transcript is drawn.

import type {
  ChatElement,
  Exploration,
  FileDiff,
  GroupEndElement,
  QuestionElement,
  Review,
  ToolCallElement,
} from "../../sdk/connect/src/index.ts";
import { type Child, h } from "../ui/dom.ts";
import { clock, compact, dotted, printable, shortSpan } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { badge, Folds, type Look, mark, notice } from "../ui/parts.ts";
import { redraw } from "../ui/screen.ts";
import type { Deliveries } from "./delivery.ts";
import { diffLine, linesOf, within } from "./diff.ts";
import { prose } from "./prose.ts";

const DIFF_LINES_STEP = 200;
const PREVIEW_LIMIT = 200;

const CALL_STATES: Record<ToolCallElement["status"], Look> = {
  pending: ["Pending", "clock", "quiet"],
  running: ["Running", "busy", "busy"],
  succeeded: ["Succeeded", "done", "good"],
  failed: ["Failed", "alert", "bad"],
  interrupted: ["Interrupted", "halted", "quiet"],
};

const OUTCOMES = { success: "Finished in", stopped: "Stopped after", error: "Failed after" };

/** Returns the function that draws an element. It remembers which ones the reader has opened. */
export function elementDrawer(cwd: () => string, deliveries: Deliveries): (element: ChatElement) => Child {
  const folds = new Folds();
  const opened = new Set<string>();
  /** An unchanged element keeps its identity, so an answer is parsed once and not at every frame. */
  const parsed = new WeakMap<ChatElement, { length: number; content: Child }>();

  const local = (path: string) => within(cwd(), path);

  function answer(element: ChatElement, text: string): Child {
    let known = parsed.get(element);
    if (known?.length !== text.length) known = { length: text.length, content: h("div.prose", prose(text)) };
    parsed.set(element, known);
    return known.content;
  }

  /** The body is described only while it is open. */
  function disclosure(id: string, summary: Child, body: () => Child): Child {
    const isOpen = opened.has(id);
    const click = () => {
      if (opened.has(id)) opened.delete(id);
      else opened.add(id);
      redraw();
    };
    const props = { type: "button", "aria-expanded": String(isOpen), on: { click } };
    return [h("button.disclosure", props, summary, icon("next")), isOpen && h("div.disclosed", body())];
  }

  function call(element: ToolCallElement): Child {
    const { id, status, permissionReview: review, presentation, result, progress } = element;
    const verdict = review?.status === "completed" ? review : undefined;
    const listing = (label: string, text: string | undefined) =>
      text && [h("p.hint", label), h("pre.output", folds.text(`${id} ${label}`, text, printable))];
    const summary = [
      mark(CALL_STATES[status]),
      h("strong", element.name.replace(/^mcp__mainstay__/, "")),
      h("code.note", (progress ?? subjectOf(element, local)).slice(0, PREVIEW_LIMIT)),
      review?.status === "reviewing" && badge(["In review", "shield", "warn"]),
      verdict?.decision === "deny" && badge(verdictLookOf(verdict)),
    ];
    return disclosure(id, summary, () => [
      verdict &&
        h(
          "p.hint",
          dotted(verdictLookOf(verdict)[0], verdict.riskAssessed && `${verdict.risk} risk`, verdict.reason),
        ),
      presentation?.kind === "file_edit"
        ? presentation.files.map((file) =>
            diff(`${id} ${file.path}`, { ...file, path: local(file.path) }, folds),
          )
        : listing("Arguments", JSON.stringify(element.arguments, null, 2)),
      listing("Result", (presentation?.kind === "command" && presentation.output) || result),
    ]);
  }

  function content(element: ChatElement): Child {
    const { id } = element;
    switch (element.kind) {
      case "user_message":
        return deliveries.message(element);
      case "agent_text":
        return folds.text(id, element.text, (text) => answer(element, text));
      case "thinking":
        return disclosure(
          id,
          [
            h("span", element.complete ? "Thought" : "Thinking"),
            h("span.note", element.text.slice(0, PREVIEW_LIMIT)),
          ],
          () => h("p.whole.thought", folds.text(id, element.text)),
        );
      case "tool_call":
        return call(element);
      case "question":
        return pastQuestions(element, folds);
      case "system_notice":
        return h("p.hint.whole", folds.text(id, element.text));
      case "failure": {
        const title = {
          failed: "The run failed",
          retried: "Failed, and was tried again",
          continued: "Failed, and went on",
        };
        const reason = h("p.whole", folds.text(id, element.reason, printable));
        return notice(
          element.outcome === "failed" ? "bad" : "warn",
          h("strong", title[element.outcome]),
          reason,
        );
      }
      case "compaction": {
        const { status, tokensBefore, tokensAfter } = element;
        const sizes =
          tokensBefore && tokensAfter !== undefined
            ? ` from ${compact(tokensBefore)} to ${compact(tokensAfter)} tokens`
            : "";
        return h("p.rule", status === "running" ? "Compacting the context" : `Context compacted${sizes}`);
      }
      case "group_end":
        return ending(element);
      default:
        return undefined;
    }
  }

  return (element) => {
    const inner = content(element);
    return inner && h("div.entry", { key: element.id, class: `entry-${element.kind}` }, inner);
  };
}

/** The fields of a form share its message, so each goes by its header. */
function pastQuestions({ id, status, questions }: QuestionElement, folds: Folds): Child {
  const pair = ({ header, question, answers }: QuestionElement["questions"][number], at: number) => [
    h("dt", folds.text(`${id} ${at}`, questions.length > 1 ? header : question)),
    answers.length > 0
      ? h("dd", answers.join(", "))
      : h("dd.hint", status === "answered" ? "No answer" : "Not answered"),
  ];
  return [icon("question"), h("dl", questions.map(pair))];
}

function verdictLookOf({ decision, unanswered }: Pick<Review, "decision" | "unanswered">): Look {
  if (unanswered) return ["Not answered", "shield", "quiet"];
  return decision === "deny" ? ["Denied", "shield", "bad"] : ["Allowed", "shield", "good"];
}

/** A group also ends at a steer or a compaction, which is no end to the reader. */
function ending({ reason, outcome, turnElapsedMs, endedAt }: GroupEndElement): Child {
  if (reason === "steering" || reason === "compaction") return undefined;
  return h("p.rule", dotted(`${OUTCOMES[outcome]} ${shortSpan(turnElapsedMs)}`, clock(endedAt)));
}

function subjectOf(
  { presentation, arguments: input }: ToolCallElement,
  local: (path: string) => string,
): string {
  switch (presentation?.kind) {
    case "command":
      return presentation.command;
    case "file_edit":
      return presentation.files.map(({ path }) => local(path)).join(", ");
    case "exploration":
      return presentation.operations.map(targetOf).map(local).join(", ");
    default: {
      const { label, task, ...rest } = Object(input) as Record<string, unknown>;
      return local([label, task, ...Object.values(rest)].find((value) => typeof value === "string") ?? "");
    }
  }
}

function targetOf(step: Exploration): string {
  if ("name" in step) return step.name;
  return "target" in step ? step.target : step.command;
}

function diff(key: string, file: FileDiff, folds: Folds): Child {
  return [
    h("p.hint", file.path),
    h("pre.output.diff", folds.list(key, linesOf(file), DIFF_LINES_STEP, diffLine)),
  ];
}
