// Markdown, as an agent writes it.
//
// The parser only cuts the text into tokens, from which the elements are described here. HTML stays text, an image
// becomes a link, and a link leads only to the web or to mail. So a model's text can neither load nor run anything.

import { type Child, h, type Props } from "../ui/dom.ts";
import MarkdownIt, { type Token } from "../vendor/markdown-it.mjs";

const parser = new MarkdownIt({ linkify: true });
// Too many files have a name like `main.rs`.
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
// Agents also link to files. Those links are parsed too, so that their syntax does not show.
parser.validateLink = () => true;

/** An answer's headings rank below the session's. */
const TOP_HEADING = 3;

/** A fence that is still open, as in a streamed answer, runs to the end. */
export function prose(text: string): Child {
  return describe(parser.parse(text, {}));
}

/** For a line that is no document, such as a problem's. */
export function inline(text: string): Child {
  return text.split(/`([^`\n]+)`/).map((piece, at) => (at % 2 === 0 ? piece : h("code", piece)));
}

function describe(tokens: Token[]): Child[] {
  const open: { token: Token; siblings: Child[] }[] = [];
  let children: Child[] = [];
  for (const token of tokens) {
    if (token.nesting === 0) children.push(leaf(token));
    else if (token.nesting === 1) {
      open.push({ token, siblings: children });
      children = [];
    } else {
      const { token: opening, siblings } = open.pop() as (typeof open)[number];
      siblings.push(branch(opening, children));
      children = siblings;
    }
  }
  return children;
}

function leaf(token: Token): Child {
  switch (token.type) {
    case "inline":
      return describe(token.children ?? []);
    case "code_inline":
      return h("code", token.content);
    case "fence":
    case "code_block":
      return h("pre.output", token.content.replace(/\n$/, ""));
    case "softbreak":
    case "hardbreak":
      return h("br");
    case "hr":
      return h("hr");
    case "image":
      return link(String(token.attrGet("src")), token.content || "Image");
    default:
      return token.content;
  }
}

function branch(token: Token, children: Child[]): Child {
  if (token.hidden) return children;
  switch (token.type) {
    case "link_open":
      return link(String(token.attrGet("href")), children);
    case "heading_open":
      return h(`h${Math.min(Number(token.tag[1]) - 1 + TOP_HEADING, 6)}`, children);
    case "ordered_list_open":
      return h("ol", { start: token.attrGet("start") ?? undefined }, children);
    case "table_open":
      return h("div.table", { role: "group", "aria-label": "Table", tabindex: 0 }, h("table", children));
    case "th_open":
    case "td_open":
      return h(token.tag, alignmentOf(token), children);
    default:
      return h(token.tag, children);
  }
}

function alignmentOf(token: Token): Props {
  const [, side] = String(token.attrGet("style")).split(":");
  return side ? { style: { "text-align": side } } : {};
}

/** The words of a link may say anything, so its address is its tooltip. */
function link(address: string, label: Child): Child {
  if (!/^(https?:\/\/|mailto:)/i.test(address)) return h("span.unlinked", { title: address }, label);
  return h("a", { href: address, title: address, target: "_blank", rel: "noopener noreferrer" }, label);
}
