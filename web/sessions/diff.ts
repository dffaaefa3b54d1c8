// The lines of a file's diff.

import type { FileDiff } from "../../sdk/connect/src/index.ts";
import { type Description, h } from "../ui/dom.ts";

const SIGNS = { add: "+", delete: "−", context: " " };

type Line = FileDiff["hunks"][number]["lines"][number];

export function linesOf({ hunks }: FileDiff): Line[] {
  return hunks.flatMap((hunk) => [
    { kind: "context" as const, text: `@ line ${hunk.newStart}` },
    ...hunk.lines,
  ]);
}

/** Before an edit is made, an agent may give only the part that it would replace, whose lines are not the file's. */
export function unnumberedLinesOf({ hunks }: FileDiff): Line[] {
  return hunks.flatMap((hunk) => [{ kind: "context" as const, text: "…" }, ...hunk.lines]).slice(1);
}

export function diffLine({ kind, text }: Line): Description {
  return h("span", { class: kind }, `${SIGNS[kind]} ${text}`);
}

/** Paths in the session's folder read better without it. */
export function within(folder: string, path: string): string {
  return path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : path;
}
