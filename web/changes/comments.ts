// Comments on lines of a diff, from when they are written until they go to the agent as one message.

import { Kept } from "../ui/kept.ts";
import type { Line } from "./patch.ts";

const LONGEST_QUOTE = 300;

export interface Comment {
  path: string;
  /** The line as it was when the comment was begun. */
  line: Line;
  text: string;
}

/** By session. */
const unsent = new Kept<Comment[]>("comments");

/** What a deleted session leaves in the browser goes with it. */
export function forgetComments(sessionId: string): void {
  unsent.delete(sessionId);
}

/** A comment stays with a line only while that has the same place and text. */
export function isOn(comment: Comment, { kind, before, after, text }: Line): boolean {
  const { line } = comment;
  return line.kind === kind && line.text === text && (line.after ?? line.before) === (after ?? before);
}

export function placeOf({ before, after }: Line): string {
  return after === undefined ? `removed line ${before}` : `line ${after}`;
}

export class Comments {
  readonly #sessionId: string;

  constructor(sessionId: string) {
    this.#sessionId = sessionId;
  }

  all(): Comment[] {
    return unsent.get(this.#sessionId) ?? [];
  }

  written(): Comment[] {
    return this.all().filter(({ text }) => text.trim() !== "");
  }

  add(comment: Comment): void {
    this.#set([...this.all(), comment]);
  }

  edit(comment: Comment, text: string): void {
    this.#set(this.all().map((other) => (other === comment ? { ...comment, text } : other)));
  }

  remove(comments: Comment[]): void {
    this.#set(this.all().filter((other) => !comments.includes(other)));
  }

  #set(comments: Comment[]): void {
    if (comments.length > 0) unsent.set(this.#sessionId, comments);
    else unsent.delete(this.#sessionId);
  }
}

export function messageFor(comments: Comment[]): string {
  const numberOf = ({ line }: Comment) => line.after ?? line.before ?? 0;
  const inOrder = comments.toSorted((a, b) => a.path.localeCompare(b.path) || numberOf(a) - numberOf(b));
  const paragraphs = inOrder.map(
    ({ path, line, text }) =>
      `${path}, ${placeOf(line)}:\n> ${line.text.slice(0, LONGEST_QUOTE)}\n\n${text.trim()}`,
  );
  return ["I have reviewed your changes. Please deal with these comments.", ...paragraphs].join("\n\n");
}
