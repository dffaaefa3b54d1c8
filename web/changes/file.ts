// The diff of one file, with its comments. It is fetched by itself, so a large change costs only what is looked at.

import type { Envelope } from "../../sdk/connect/src/index.ts";
import type { Live } from "../live.ts";
import { type Child, h } from "../ui/dom.ts";
import { count } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { errorOf, Folds, iconButton, loading, notice } from "../ui/parts.ts";
import type { Render } from "../ui/screen.ts";
import type { ChangedFile, WorkspaceDiff } from "../wire.ts";
import { type Comment, type Comments, isOn, placeOf } from "./comments.ts";
import { type Line, linesOf } from "./patch.ts";

const LINES_STEP = 500;
const LONGEST_LINE = 2000;
const SIGNS: Partial<Record<Line["kind"], string>> = { added: "+", removed: "−" };
const OMISSIONS = {
  binary: "This file is binary, so it has no lines to show.",
  too_large: "This file is larger than 2 MiB, so its lines are not shown.",
};

export interface Review {
  live: Live;
  /** The workspace's route. */
  route: string;
  isOutdatedBy: (event: Envelope) => boolean;
  /** Left out where no agent could be sent them. */
  comments: Comments | undefined;
}

/** Spells out the characters that would hide text or reorder it. */
export function visible(text: string): string {
  const spelled = (sign: string) => `⟨U+${sign.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`;
  return text.replace(/[^\P{Cc}\t]|\p{Cf}/gu, spelled);
}

export function fileDiff(review: Review, { path, from, omitted }: ChangedFile, signal: AbortSignal): Render {
  if (omitted) return () => h("p.hint.no-lines", OMISSIONS[omitted]);
  const { live, route, isOutdatedBy, comments } = review;
  const folds = new Folds();
  const address = `${route}/diff?${new URLSearchParams(from ? { path, from } : { path })}`;
  const fetchLines = async () => {
    const { patch, patchIsCut } = await live.client.request<WorkspaceDiff>("GET", address, undefined, {
      signal,
    });
    return { lines: linesOf(patch), patchIsCut };
  };
  const query = live.query(signal, fetchLines, { after: isOutdatedBy, minIntervalMs: 2000 });
  let begun: Line | undefined;

  function editor(comment: Comment): Child {
    const label = `Comment on ${placeOf(comment.line)}`;
    const input = (event: Event) => {
      const current = comments?.all().find((other) => other.line === comment.line);
      if (current) comments?.edit(current, (event.target as HTMLTextAreaElement).value);
    };
    const drawn = (box: HTMLElement) => {
      if (begun !== comment.line) return;
      begun = undefined;
      box.focus();
    };
    return h(
      "div.line-comment",
      h("textarea", {
        "aria-label": label,
        placeholder: label,
        rows: 2,
        value: comment.text,
        on: { input },
        drawn,
      }),
      iconButton("delete", "Remove the comment", () => comments?.remove([comment])),
    );
  }

  function row(line: Line, own: Comment[]): Child {
    const { kind, text, before, after } = line;
    const left = text.length - LONGEST_LINE;
    const code = h(
      "code",
      visible(text.slice(0, LONGEST_LINE)),
      left > 0 && h("em", ` … ${count(left, "more character")}`),
    );
    if (kind === "hunk" || kind === "remark") return h("div.patch-line", { class: kind }, code);
    const comment = own.find((candidate) => isOn(candidate, line));
    const click = () => {
      begun = comment?.line ?? line;
      if (comment) comments?.edit(comment, comment.text);
      else comments?.add({ path, line, text: "" });
    };
    const name = `Add a comment on ${placeOf(line)}`;
    const numbers = [h("span", before), h("span", after)];
    return [
      h(
        "div.patch-line",
        { class: kind },
        comments
          ? h("button.numbers", { type: "button", "aria-label": name, title: name, on: { click } }, numbers)
          : h("span.numbers", numbers),
        h("span.sign", SIGNS[kind]),
        code,
      ),
      comment && editor(comment),
    ];
  }

  return () => {
    const { lines, patchIsCut } = query.read() ?? {};
    if (!lines) return errorOf(query) || loading();
    const own = comments?.all().filter((comment) => comment.path === path) ?? [];
    const outdated = own.filter((comment) => !lines.some((line) => isOn(comment, line)));
    return [
      errorOf(query),
      outdated.map((comment) => [
        h(
          "p.hint.no-lines",
          icon("clock"),
          ` This line has changed since: ${visible(comment.line.text.slice(0, 200))}`,
        ),
        editor(comment),
      ]),
      lines.length === 0 && h("p.hint.no-lines", "No line of it has changed."),
      folds.list("lines", lines, LINES_STEP, (line) => row(line, own)),
      patchIsCut && notice("warn", "The diff of this file is too long, and ends here."),
    ];
  };
}
