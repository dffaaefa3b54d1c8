// Reads the lines of a patch, with their numbers in the old file and in the new.

export interface Line {
  kind: "hunk" | "same" | "added" | "removed" | "remark";
  text: string;
  before?: number;
  after?: number;
}

const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;

export function linesOf(patch: string): Line[] {
  const lines: Line[] = [];
  let before = 0;
  let after = 0;
  let isInHunk = false;
  for (const line of patch.split("\n").slice(0, -1)) {
    const text = line.slice(1).replace(/\r$/, "");
    const hunk = HUNK.exec(line);
    if (hunk) {
      isInHunk = true;
      before = Number(hunk[1]);
      after = Number(hunk[2]);
      lines.push({ kind: "hunk", text: line });
    } else if (line.startsWith("diff ")) isInHunk = false;
    else if (!isInHunk) {
      if (/^(old|new) mode /.test(line)) lines.push({ kind: "remark", text: line });
    } else if (line.startsWith("+")) lines.push({ kind: "added", text, after: after++ });
    else if (line.startsWith("-")) lines.push({ kind: "removed", text, before: before++ });
    else if (line.startsWith("\\")) lines.push({ kind: "remark", text: text.trim() });
    else lines.push({ kind: "same", text, before: before++, after: after++ });
  }
  return lines;
}
