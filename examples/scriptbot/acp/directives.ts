// The directive language of README.md: finding directives in a prompt and carrying them out.

import { exec } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Server } from "./server.ts";
import { type Block, textOf } from "./session.ts";
import type { ToolCall, ToolResult, Turn } from "./turn.ts";

/** Only the directives that yield something take `NAME =`, so that `@say x = 1` says just that. */
const DIRECTIVE = /^\s*@(\w+)(?:(?<=@(?:call|mcp|request|edit|shell|ask|form))\s+(\w+) = |\s+|$)(.*)$/s;
const PLACEHOLDER = /\{\{([\w.]+)\}\}/g;
const KINDS_WITH_PATHS = ["read", "edit", "delete", "move"];
/** `@wait` looks for its file ever more rarely, so that hundreds of waiting sessions cost little. */
const POLL_MS = { first: 25, most: 400 };

function shown(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

function parsedIfJson(value: unknown): unknown {
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

/** What follows a directive's word. Each reading takes from the front and fills in placeholders. */
class Operands {
  raw: string;
  #kept: Map<string, unknown>;

  constructor(raw: string, kept: Map<string, unknown>) {
    this.raw = raw;
    this.#kept = kept;
  }

  #lookUp(path: string): unknown {
    const [name = "", ...keys] = path.split(".");
    return keys.reduce((value, key) => (value as Record<string, unknown>)?.[key], this.#kept.get(name));
  }

  #fill(text: string): string {
    return text.replace(PLACEHOLDER, (written, path) => shown(this.#lookUp(path)) ?? written);
  }

  word(): string {
    const [, word = "", rest = ""] = this.raw.match(/^(\S*)\s*(.*)$/s) ?? [];
    this.raw = rest;
    return this.#fill(word);
  }

  number(): number {
    const word = this.word();
    if (!/^\d*$/.test(word)) throw new Error(`${word} is not a number.`);
    return Number(word);
  }

  text(): string {
    return this.#fill(this.raw);
  }

  list(): string[] {
    return this.raw.split("|").map((item) => this.#fill(item.trim()));
  }

  json(): unknown {
    return JSON.parse(this.raw || "{}", (_key, value) => {
      if (typeof value !== "string") return value;
      const whole = value.match(/^\{\{([\w.]+)\}\}$/)?.[1];
      return whole === undefined ? this.#fill(value) : (this.#lookUp(whole) ?? value);
    });
  }
}

function serverOf({ session }: Turn): Server {
  if (!session.server) throw new Error("This session was given no MCP server.");
  return session.server;
}

function ownCall(turn: Turn, kind: string, subject: string): ToolCall {
  const call = { name: kind === "execute" ? "shell" : kind, title: `${kind} ${subject}`, kind };
  if (kind === "execute") return { ...call, title: subject, rawInput: { command: subject } };
  if (!KINDS_WITH_PATHS.includes(kind)) return { ...call, rawInput: { query: subject } };
  const path = resolve(turn.session.cwd, subject);
  return { ...call, rawInput: { path }, locations: [{ path }] };
}

async function pretend(turn: Turn, operands: Operands, asks: boolean): Promise<string> {
  const call = ownCall(turn, operands.word(), operands.text());
  const { isError } = await turn.tool(call, asks, () => ({ text: "Pretended to." }));
  return isError ? "denied" : "allowed";
}

function runShell({ session, signal }: Turn, command: string): Promise<ToolResult> {
  return new Promise((settle) => {
    const child = exec(command, { cwd: session.cwd, signal }, (error, stdout, stderr) =>
      settle({ text: stdout + stderr, isError: error !== null }),
    );
    child.stdin?.end();
  });
}

/** What each returns is what `NAME =` keeps. */
const ACTIONS: Record<string, (turn: Turn, operands: Operands) => unknown> = {
  say: (turn, operands) => turn.line("message", operands.text()),
  think: (turn, operands) => turn.line("thought", operands.text()),
  async stream(turn, operands) {
    const [count, gap] = [operands.number(), operands.number()];
    for (let at = 1; at <= count; at++) {
      turn.chunk("message", `${at} `);
      if (gap > 0) await turn.pause(gap);
    }
  },
  plan(turn, operands) {
    const done = operands.number();
    turn.plan(operands.list(), done);
  },
  async call(turn, operands) {
    const [server, tool, input] = [serverOf(turn), operands.word(), operands.json()];
    const name = `mcp__${server.name}__${tool}`;
    const call = { name, title: name, kind: "other", rawInput: input };
    const { text, isError = false } = await turn.tool(call, true, async () => {
      type Result = { content: Block[]; isError?: boolean };
      const result = await server.request<Result>(
        "tools/call",
        { name: tool, arguments: input },
        turn.signal,
      );
      return { text: textOf(result.content), isError: result.isError };
    });
    turn.session.record({ type: "call", tool, arguments: input, text, isError });
    return text;
  },
  mcp: (turn, operands) =>
    serverOf(turn)
      .request(operands.word(), operands.json(), turn.signal)
      .catch((error: Error) => ({ error: error.message })),
  async tools(turn) {
    type Page = { tools: { name: string }[]; nextCursor?: string };
    const names: string[] = [];
    let cursor: string | undefined;
    do {
      const page: Page = await serverOf(turn).request("tools/list", { cursor }, turn.signal);
      names.push(...page.tools.map(({ name }) => name));
      cursor = page.nextCursor;
    } while (cursor);
    turn.line("message", shown(names));
  },
  use: (turn, operands) => pretend(turn, operands, false),
  request: (turn, operands) => pretend(turn, operands, true),
  async edit(turn, operands) {
    const [file, newText] = [operands.word(), `${operands.text().replaceAll("\\n", "\n")}\n`];
    const path = resolve(turn.session.cwd, file);
    const diff = { path, oldText: existsSync(path) ? readFileSync(path, "utf8") : null, newText };
    const run = () => {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, newText);
      return { text: "written", diff };
    };
    const call = { ...ownCall(turn, "edit", file), content: [{ type: "diff", ...diff }] };
    return (await turn.tool(call, true, run)).text;
  },
  async shell(turn, operands) {
    const command = operands.text();
    return (await turn.tool(ownCall(turn, "execute", command), true, () => runShell(turn, command))).text;
  },
  async ask(turn, operands) {
    const [question = "", ...options] = operands.list();
    const answer = { type: "string", title: "Question", enum: options.length > 0 ? options : undefined };
    const response = await turn.ask(question, {
      type: "object",
      properties: { answer },
      required: ["answer"],
    });
    return response.content?.answer ?? response.action;
  },
  form: (turn, operands) => turn.ask("Please fill this in.", operands.json()),
  async wait(turn, operands) {
    const file = operands.text();
    let gap = POLL_MS.first;
    while (file === "" || !existsSync(resolve(turn.session.cwd, file))) {
      await turn.pause(file === "" ? 60_000 : gap);
      gap = Math.min(gap * 1.1, POLL_MS.most);
    }
  },
  sleep: (turn, operands) => turn.pause(operands.number()),
  recall(turn, operands) {
    const { exchanges, systemPrompt, instructionsBlock, settings, cwd } = turn.session;
    const memories = new Map<string, unknown>([
      ["history", exchanges.slice(0, -1).map(({ prompt }) => prompt)],
      ["instructions", systemPrompt + instructionsBlock || "(none)"],
      ["settings", { ...settings, cwd }],
      ["prompt", turn.blocks],
    ]);
    const memory = memories.get(operands.word());
    if (memory === undefined) throw new Error(`@recall takes one of: ${[...memories.keys()].join(", ")}.`);
    turn.line("message", shown(memory));
  },
  title: (turn, operands) => turn.update("session_info_update", { title: operands.text() }),
  tokens(turn, operands) {
    turn.tokens = operands.number();
  },
  fork(turn, { raw }) {
    const fork = perform(turn, [raw]);
    // Its failure is reported when the turn joins it.
    fork.catch(() => undefined);
    turn.forks.push(fork);
  },
  later: (turn, { raw }) => turn.session.record({ type: "later", line: raw }),
  stop(turn, operands) {
    turn.stopReason = operands.word();
  },
  fail(_turn, operands) {
    throw new Error(operands.text() || "The prompt told me to fail.");
  },
  exit: (_turn, operands) => process.exit(operands.number()),
};

export function directivesIn(text: string): string[] {
  return text.split(/\r?\n/).filter((line) => Object.hasOwn(ACTIONS, line.match(DIRECTIVE)?.[1] ?? ""));
}

export async function perform(turn: Turn, lines: string[]): Promise<void> {
  for (const line of lines) {
    const [, word = "", name, rest = ""] = line.match(DIRECTIVE) ?? [];
    const action = ACTIONS[word];
    if (!action) throw new Error(`${line} is not a directive.`);
    const value = await action(turn, new Operands(rest, turn.session.kept));
    turn.signal.throwIfAborted();
    if (name) turn.session.record({ type: "kept", name, value: parsedIfJson(value) });
    if (turn.stopReason) return;
  }
}
