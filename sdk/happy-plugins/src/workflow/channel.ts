// The runner's line to the daemon: a JSON message a line, on standard input and output.

import { StringDecoder } from "node:string_decoder";
import { format } from "node:util";
import { encodeJson, readLines } from "../wire/framing.js";
import type { WorkflowCall } from "./types.js";

export interface Start {
  type: "start";
  file: string;
  source: string;
  args: Record<string, unknown>;
  seed: string;
  now: number;
}

export interface Answer {
  type: "answer";
  id: number;
  at: number;
  value?: unknown;
  error?: string;
}

/** What the daemon answers, and keeps the answer to. */
export type Work =
  | ({ type: "call" } & WorkflowCall)
  | { type: "chore"; action: "diff"; workspace: string }
  | { type: "chore"; action: "merge"; workspace: string; squash: boolean; message?: string };

type Progress =
  | ({ id: number; phase?: string } & Work)
  | { type: "idle" }
  | { type: "phase"; title: string }
  | { type: "log"; text: string };

type Ending = { type: "done"; result: unknown } | { type: "failed"; error: string };

const MAX_LINE_BYTES = 16 * 1024 * 1024;
const MAX_TEXT_CHARACTERS = 4000;

const write = process.stdout.write.bind(process.stdout);
const exit = process.exit.bind(process);
let stage: "running" | "returned" | "ended" = "running";

/** It begins with a line feed, because a program that the script ran may have left its last line unfinished. */
function lineOf(message: Progress | Ending): string {
  return `\n${encodeJson(message)}\n`;
}

export function send(message: Progress): void {
  const line = lineOf(message);
  if (Buffer.byteLength(line) > MAX_LINE_BYTES) throw new RangeError("A call is limited to 16 MiB.");
  if (stage === "running") write(line);
}

/** Only the first ending counts. */
export function end(message: Ending): void {
  if (stage !== "ended") write(lineOf(message), () => exit(0));
  stage = "ended";
}

/** Ends with a result, once Node has had its turn to report a rejection that nothing handles. */
export function succeed(result: unknown): void {
  if (stage === "running") stage = "returned";
  setImmediate(() => end({ type: "done", result }));
}

export function clip(text: string, characters = MAX_TEXT_CHARACTERS): string {
  return text.length > characters ? `${text.slice(0, characters - 1)}…` : text;
}

export function log(...values: unknown[]): void {
  send({ type: "log", text: clip(format(...values)) });
}

/**
 * Standard input holds the event loop open only between `waitForAnswer()` and the next message. So `beforeExit` fires
 * exactly when the script can go no further, even if it reads files or runs programs meanwhile.
 */
export function listen(receive: (message: Start | Answer) => void): void {
  void readLines(process.stdin, (line) => {
    process.stdin.unref();
    receive(JSON.parse(line));
  }).then(() => exit(1));
}

export function waitForAnswer(): void {
  process.stdin.ref();
  send({ type: "idle" });
}

/** What the script prints goes to the workflow's log. `console` writes through these two streams. */
export function capturePrinting(): void {
  for (const stream of [process.stdout, process.stderr]) {
    const decoder = new StringDecoder();
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]) => {
      const text = decoder.write(Buffer.from(chunk));
      if (text !== "") log(text.replace(/\n$/, ""));
      const written = rest.at(-1);
      if (typeof written === "function") process.nextTick(written);
      return true;
    };
  }
}
