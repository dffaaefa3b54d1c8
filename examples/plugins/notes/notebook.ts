// The notes on disk, in the one folder where a plugin may write.

import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export interface Note {
  text: string;
  addedAt: string;
}

const file = join(process.env.HAPPY_PLUGIN_DIRECTORY ?? ".", "notes.json");

export function readNotes(): Note[] {
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : [];
}

/** Returns how many notes there are now. Synchronous, so that concurrent calls cannot lose a note. */
export function addNote(text: string): number {
  const notes = [...readNotes(), { text, addedAt: new Date().toISOString() }];
  // With a rename, being killed at any moment leaves either the old notes or the new ones.
  writeFileSync(`${file}.new`, `${JSON.stringify(notes, null, 2)}\n`);
  renameSync(`${file}.new`, file);
  return notes.length;
}
