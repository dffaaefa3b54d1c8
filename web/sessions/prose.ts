// The little of Markdown that makes an answer readable: code, headings, lists and bold.
//
// It makes no link, image or HTML, so a model's text can neither load anything nor pass for a part of the page.

import { type Child, h } from "../ui/dom.ts";

const INLINE = /(`[^`\n]{1,500}`|\*\*[^*\n]{1,500}\*\*)/;
const FENCE = /^( *)(`{3,})([^`]*)$/;
const HEADING = /^#{1,6} /;
const ITEM = /^( {0,12})([-*]|\d{1,4}\.) /;

export function inline(text: string): Child {
  return text.split(INLINE).map((piece, at) => {
    if (at % 2 === 0) return piece;
    return piece.startsWith("`") ? h("code", piece.slice(1, -1)) : h("strong", piece.slice(2, -2));
  });
}

function paragraphs(source: string[]): Child {
  const blocks: Child[] = [];
  let lines: string[] = [];
  const finish = () => {
    if (lines.length > 0) blocks.push(h("p", inline(lines.join("\n"))));
    lines = [];
  };
  for (const line of source) {
    const [prefix, indent = "", bullet = ""] = ITEM.exec(line) ?? [];
    if (prefix || HEADING.test(line) || line.trim() === "") finish();
    if (prefix) {
      const marker = h("span.faint", bullet.endsWith(".") ? bullet : "•");
      blocks.push(
        h(
          "p.item",
          { style: { "--indent": indent.length } },
          marker,
          h("span", inline(line.slice(prefix.length))),
        ),
      );
    } else if (HEADING.test(line)) blocks.push(h("h4", inline(line.replace(HEADING, ""))));
    else if (line.trim() !== "") lines.push(line);
  }
  finish();
  return blocks;
}

/** A fence that is still open, as in a streamed answer, runs to the end. */
export function prose(text: string): Child {
  const blocks: Child[] = [];
  let lines: string[] = [];
  let fence: { indent: number; length: number } | undefined;
  const finish = () => {
    blocks.push(fence ? h("pre.output", lines.join("\n").trimEnd()) : paragraphs(lines));
    lines = [];
  };
  for (const line of text.split("\n")) {
    const [, indent = "", ticks = "", language = ""] = FENCE.exec(line) ?? [];
    const isEdge = fence
      ? ticks.length >= fence.length && indent.length < fence.indent + 4 && language.trim() === ""
      : ticks !== "";
    if (isEdge) {
      finish();
      fence = fence ? undefined : { indent: indent.length, length: ticks.length };
    } else lines.push(line);
  }
  finish();
  return blocks;
}
