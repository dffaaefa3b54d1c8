// The turn that every ordinary prompt gets.

import { readdirSync } from "node:fs";
import { basename } from "node:path";
import type { Turn } from "./turn.ts";

const STEPS = ["Look at the folder", "Say what is there"];
const NAMES_SHOWN = 5;
/** Slow enough to be seen arriving. */
const WORD_MS = 12;

async function dictate(turn: Turn, of: "message" | "thought", text: string): Promise<void> {
  for (const word of text.split(/(?<= )/)) {
    turn.chunk(of, word);
    await turn.pause(WORD_MS);
  }
}

export async function stockTurn(turn: Turn): Promise<void> {
  const { cwd } = turn.session;
  const folder = basename(cwd);
  await dictate(turn, "thought", "The folder should show what this project is.");
  turn.plan(STEPS, 0);
  let names: string[] = [];
  const call = { name: "list", title: `List ${folder}`, kind: "read", rawInput: { path: cwd } };
  await turn.tool({ ...call, locations: [{ path: cwd }] }, false, () => {
    names = readdirSync(cwd).filter((name) => !name.startsWith("."));
    return { text: names.slice(0, NAMES_SHOWN).join("\n") };
  });
  turn.plan(STEPS, 1);
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "";
  const found = names.slice(0, NAMES_SHOWN).join(", ") || "nothing yet";
  const caveat = "I am a script and no model, so I have changed nothing.";
  await dictate(turn, "message", `I looked through ${folder} and found ${found}${more}. ${caveat}`);
  turn.plan(STEPS, 2);
}
