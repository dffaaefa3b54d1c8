// Made-up transcripts of Claude Code, with the lines and fields that version 2.1.358 writes.

import type { Place } from "./place.ts";

const MODELS = ["claude-sonnet-4-6", "claude-opus-4-6", "claude-haiku-4-5-20251001"];
const PROJECTS = 20;
const DAY = 86_400_000;
/** The sessions begin evenly over this time, which ends a day ago. */
const HISTORY = 90 * DAY;
const BETWEEN_RESPONSES = 20_000;
const CODE = 'fn main() {\n    println!("the usage of a line");\n}\n';
const PROSE = "All is well. ".repeat(138);

export interface Session {
  id: string;
  cwd: string;
  /** Numbers its responses. A fork has its parent's. */
  series: number;
  startedAt: number;
}

/** Spreads a number over 32 bits, since real ids are in no order. */
function scramble(number: number): number {
  const mixed = Math.imul(number ^ (number >>> 16), 0x45d9f3b);
  return (mixed ^ (mixed >>> 16)) >>> 0;
}

const hex = (number: number) => scramble(number).toString(16).padStart(8, "0");
const uuid = (number: number) => `${hex(number)}-0000-4000-8000-0000${hex(number + 1)}`;

/** A tool's result, and the response to it. Every third response has two blocks, and so two lines. */
function exchange({ id: sessionId, cwd, series, startedAt }: Session, turn: number): string {
  const number = series * 100_000 + turn;
  const shared = (line: number) => ({
    uuid: uuid(number * 3 + line),
    timestamp: new Date(startedAt + turn * BETWEEN_RESPONSES + line).toISOString(),
    userType: "external",
    entrypoint: "cli",
    cwd,
    sessionId,
    version: "2.1.358",
    gitBranch: "main",
  });
  const above = { parentUuid: uuid(number * 3 - 1), isSidechain: false };
  const result = {
    type: "tool_result",
    tool_use_id: `toolu_${hex(number)}`,
    content: CODE.repeat(turn % 19),
  };
  const written = 200 + (scramble(number) % 3000);
  const usage = {
    input_tokens: 1 + (turn % 7),
    cache_creation_input_tokens: written,
    cache_read_input_tokens: 15_000 + (turn % 200) * 800,
    output_tokens: 20 + (scramble(number + 7) % 900),
    server_tool_use: { web_search_requests: 0, web_fetch_requests: 0 },
    service_tier: "standard",
    cache_creation: { ephemeral_1h_input_tokens: 0, ephemeral_5m_input_tokens: written },
    inference_geo: "",
    iterations: [],
    speed: "standard",
  };
  const response = (line: number, block: object) => ({
    ...above,
    message: {
      id: `msg_${hex(number)}${number}`,
      type: "message",
      role: "assistant",
      model: MODELS[series % MODELS.length],
      content: [block],
      stop_reason: "tool_use",
      stop_sequence: null,
      usage,
    },
    requestId: `req_${hex(number)}${number}`,
    type: "assistant",
    ...shared(line),
  });
  const call = {
    type: "tool_use",
    id: `toolu_${hex(number + 1)}`,
    name: "Read",
    input: { file_path: "src/main.rs" },
  };
  const lines = [
    { ...above, type: "user", message: { role: "user", content: [result] }, ...shared(0) },
    ...(turn % 3 === 0 ? [response(1, { type: "text", text: "I will read the next file." })] : []),
    response(2, call),
  ];
  return lines.map((line) => `${JSON.stringify(line)}\n`).join("");
}

/** The `index`th of `count` sessions. */
export function session(index: number, count: number): Session {
  const startedAt = Date.now() - DAY - HISTORY + Math.floor((HISTORY * index) / count);
  return { id: uuid(index), cwd: `/work/project-${index % PROJECTS}`, series: index + 1, startedAt };
}

export function exchanges(session: Session, from: number, to: number): string {
  return Array.from({ length: to - from }, (_, turn) => exchange(session, from + turn)).join("");
}

/** Responses that are each one line with a long text and little else, which is where ccusage does best. */
export function essays({ id: sessionId, cwd, series, startedAt }: Session, turns: number): string {
  const lines = Array.from({ length: turns }, (_, turn) => {
    const number = series * 100_000 + turn;
    const usage = { input_tokens: 10, output_tokens: 500, cache_read_input_tokens: 9000 };
    const content = [{ type: "text", text: PROSE }];
    const message = {
      id: `msg_${hex(number)}${number}`,
      model: MODELS[0],
      role: "assistant",
      content,
      usage,
    };
    const timestamp = new Date(startedAt + turn * BETWEEN_RESPONSES).toISOString();
    const line = {
      type: "assistant",
      timestamp,
      sessionId,
      cwd,
      version: "2.1.358",
      requestId: `req_${number}`,
    };
    return `${JSON.stringify({ ...line, message })}\n`;
  });
  return lines.join("");
}

/** The line with which Claude Code exits: what the session and those that it is a fork of have cost. */
export function runningCost({ id, series, startedAt }: Session, usd: number): string {
  const modelUsage = { [`${MODELS[series % MODELS.length]}`]: { costUSD: usd } };
  return `${JSON.stringify({ type: "cost-state", sessionId: id, startTime: startedAt, modelUsage })}\n`;
}

/** Returns the path of the transcript. */
export function writeTranscript(place: Place, { id, cwd }: Session, text: string): string {
  return place.write(`.claude/projects/${cwd.replaceAll("/", "-")}/${id}.jsonl`, text);
}
