// One conversation: its settings, and the journal from which everything else is read back.

import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { INVALID_PARAMS, RpcError } from "./peer.ts";
import { Server, type ServerEntry } from "./server.ts";

const NOT_FOUND = -32002;
const JOURNALS = join(homedir(), ".scriptbot/acp");

const OPTIONS = [
  { id: "model", category: "model", values: ["script-large", "script-small"] },
  { id: "effort", category: "thought_level", values: ["low", "medium", "high"] },
  { id: "mode", category: "mode", values: ["ask", "auto", "yolo", "plan"] },
] as const;

export interface Block {
  type: string;
  text?: string;
}

export interface Opening {
  cwd: string;
  mcpServers?: ServerEntry[];
  systemPrompt?: { content: Block[] };
}

export type Entry =
  | { type: "new" | "load" | "resume"; cwd: string; servers: string[]; instructions?: string }
  | { type: "prompt"; text: string; blocks: Block[]; settings: Session["settings"] }
  | { type: "call"; tool: string; arguments: unknown; text: string; isError: boolean }
  | { type: "kept"; name: string; value: unknown }
  | { type: "later"; line: string }
  | { type: "end"; stopReason?: string; error?: string; reply: string; context: number };

export function textOf(blocks: Block[]): string {
  return blocks.map((block) => block.text ?? "").join("");
}

/** `script-large` is shown as "Script Large". */
function displayName(value: string): string {
  return value.replaceAll("-", " ").replace(/\b\w/g, (letter) => letter.toUpperCase());
}

export class Session {
  id: string;
  cwd: string;
  server?: Server;
  settings = { model: "script-large", effort: "medium", mode: "auto" };
  /** Aborts the turn that is running. */
  running?: AbortController;
  exchanges: { prompt: string; reply: string }[] = [];
  kept = new Map<string, unknown>();
  /** Directives for the next prompt that has none. */
  later: string[] = [];
  systemPrompt = "";
  instructionsBlock = "";
  context = 0;
  #journal: string;

  constructor(type: "new" | "load" | "resume", id: string, { cwd, mcpServers = [], systemPrompt }: Opening) {
    this.id = id;
    this.cwd = cwd;
    this.server = mcpServers[0] && new Server(mcpServers[0], cwd);
    this.#journal = join(JOURNALS, `${encodeURIComponent(id)}.jsonl`);
    if (type === "new") mkdirSync(JOURNALS, { recursive: true });
    else this.#readBack();
    const instructions = type === "new" ? textOf(systemPrompt?.content ?? []) : undefined;
    this.record({ type, cwd, servers: mcpServers.map(({ name }) => name), instructions });
  }

  #readBack(): void {
    if (!existsSync(this.#journal)) throw new RpcError(NOT_FOUND, `ScriptBot has no session ${this.id}.`);
    const lines = readFileSync(this.#journal, "utf8").split("\n");
    for (const line of lines.slice(0, -1)) this.#apply(JSON.parse(line));
  }

  record(entry: Entry): void {
    appendFileSync(this.#journal, `${JSON.stringify({ ...entry, at: Date.now(), pid: process.pid })}\n`);
    this.#apply(entry);
  }

  #apply(entry: Entry): void {
    if (entry.type === "new") this.systemPrompt = entry.instructions ?? "";
    if (entry.type === "kept") this.kept.set(entry.name, entry.value);
    if (entry.type === "later") {
      if (entry.line === "") this.later = [];
      else this.later.push(entry.line);
    }
    if (entry.type === "prompt") {
      this.exchanges.push({ prompt: entry.text, reply: "" });
      const block = entry.blocks.find(({ text }) => text?.startsWith("<instructions>"));
      this.instructionsBlock = block?.text ?? this.instructionsBlock;
    }
    if (entry.type === "end") {
      Object.assign(this.exchanges.at(-1) ?? {}, { reply: entry.reply });
      this.context = entry.context;
    }
  }

  /** Hands over what `@later` has kept. An empty line in the journal marks that it is spent. */
  takeLater(): string[] {
    const lines = this.later;
    if (lines.length > 0) this.record({ type: "later", line: "" });
    return lines;
  }

  configure(configId: string, value: string): void {
    const option = OPTIONS.find(({ id }) => id === configId);
    if (!option?.values.some((offered) => offered === value)) {
      throw new RpcError(INVALID_PARAMS, `ScriptBot has no ${configId} called ${value}.`);
    }
    this.settings[option.id] = value;
  }

  get configOptions() {
    return OPTIONS.map(({ id, category, values }) => ({
      id,
      name: displayName(id),
      category,
      type: "select",
      currentValue: this.settings[id],
      options: values.map((value) => ({ value, name: displayName(value) })),
    }));
  }
}
