// What a review puts before the user: the command or the diff, where it would run, and the buttons that answer.

import type { Question } from "../../sdk/connect/src/index.ts";
import { approval, spelledOut } from "../ui/approval.ts";
import { type Child, type Description, h } from "../ui/dom.ts";
import { guardedButton } from "../ui/guard.ts";
import { icon } from "../ui/icons.ts";
import { diffLine, unnumberedLinesOf, within } from "./diff.ts";

/** Allow and Deny. Any further option makes a rule. */
const ONE_CALL_OPTIONS = 2;

type Proposal = NonNullable<Question["proposal"]>;

/** A diff may have thousands of lines, so it is described once and not at every frame. */
const described = new WeakMap<Proposal, Description>();

export function review(
  { question, options, proposal }: Question,
  cwd: string,
  choose: (label: string) => void,
): Child {
  const choices = options.map(({ label, description }, index) =>
    guardedButton(label, question, () => choose(label), {
      class: index === 0 && "primary",
      title: description || undefined,
    }),
  );
  // A rule outlasts the call, so what it would allow is spelled out beside its button.
  const rules = options
    .map(({ description }, index) => h("div.approval-rule", choices[index], h("p.hint", description)))
    .slice(ONE_CALL_OPTIONS);
  if (proposal && !described.has(proposal)) described.set(proposal, describe(proposal));
  return [
    h("p.hint.where", icon("folder"), h("span", "In ", h("code", spelledOut(proposal?.folder ?? cwd)))),
    approval((proposal && described.get(proposal)) ?? question, choices.slice(0, ONE_CALL_OPTIONS)),
    rules,
  ];
}

function describe({ folder, command, files, otherArguments }: Proposal): Description {
  const others = Object.entries(otherArguments).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  return h(
    "div.proposal",
    command !== undefined && h("pre", spelledOut(command)),
    files.map((file) => [
      h(
        "p",
        h("strong", file.kind === "add" ? "Write " : "Edit "),
        h("code", spelledOut(within(folder, file.path))),
      ),
      h(
        "pre.diff",
        unnumberedLinesOf(file).map(({ kind, text }) => diffLine({ kind, text: spelledOut(text) })),
      ),
    ]),
    others.length > 0 && h("pre.others", spelledOut(others.join("\n"))),
  );
}
