// What ScriptBot can do towards its client during one turn: speak, use a tool, ask.

import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import type { Peer } from "./peer.ts";
import type { Block, Session } from "./session.ts";

const PERMISSION_OPTIONS = [
  { optionId: "yes", name: "Yes", kind: "allow_once" },
  { optionId: "no", name: "No", kind: "reject_once" },
];

export interface ToolCall {
  name: string;
  title: string;
  kind: string;
  rawInput: unknown;
  locations?: { path: string }[];
  content?: object[];
}

export interface ToolResult {
  text: string;
  isError?: boolean;
  diff?: { path: string; oldText: string | null; newText: string };
}

export class Turn {
  session: Session;
  blocks: Block[];
  signal: AbortSignal;
  reply = "";
  /** Set to end the turn early. */
  stopReason?: string;
  tokens?: number;
  forks: Promise<unknown>[] = [];
  #client: Peer;
  #lastUpdate = "";

  constructor(client: Peer, session: Session, blocks: Block[], signal: AbortSignal) {
    this.#client = client;
    this.session = session;
    this.blocks = blocks;
    this.signal = signal;
  }

  update(sessionUpdate: string, fields: object): void {
    this.#lastUpdate = sessionUpdate;
    this.#client.notify("session/update", {
      sessionId: this.session.id,
      update: { sessionUpdate, ...fields },
    });
  }

  chunk(of: "message" | "thought", text: string): void {
    if (of === "message") this.reply += text;
    this.update(`agent_${of}_chunk`, { content: { type: "text", text } });
  }

  /** A chunk that starts on a line of its own. */
  line(of: "message" | "thought", text: string): void {
    this.chunk(of, this.#lastUpdate === `agent_${of}_chunk` ? `\n${text}` : text);
  }

  plan(steps: string[], done: number): void {
    const status = (at: number) => (at < done ? "completed" : at === done ? "in_progress" : "pending");
    const entries = steps.map((content, at) => ({ content, priority: "medium", status: status(at) }));
    this.update("plan", { entries });
  }

  pause(milliseconds: number): Promise<void> {
    return setTimeout(milliseconds, undefined, { signal: this.signal });
  }

  ask(message: string, requestedSchema: unknown) {
    type Answer = { action: string; content?: Record<string, unknown> };
    return this.#request<Answer>("elicitation/create", { mode: "form", message, requestedSchema });
  }

  /** Announces a call, asks for permission if `asks`, runs it and reports its end. */
  async tool(
    call: ToolCall,
    asks: boolean,
    run: () => ToolResult | Promise<ToolResult>,
  ): Promise<ToolResult> {
    const toolCallId = `call_${randomUUID().slice(0, 13)}`;
    const toolCall = { toolCallId, status: "pending", ...call };
    this.update("tool_call", toolCall);
    let result: ToolResult = { text: "denied", isError: true };
    if (!asks || (await this.#permitted(toolCall))) {
      this.update("tool_call_update", { toolCallId, status: "in_progress" });
      try {
        result = await run();
      } catch (error) {
        this.signal.throwIfAborted();
        result = { text: (error as Error).message, isError: true };
      }
    }
    const { text, isError, diff } = result;
    const content = [diff ? { type: "diff", ...diff } : { type: "content", content: { type: "text", text } }];
    this.update("tool_call_update", { toolCallId, status: isError ? "failed" : "completed", content });
    return result;
  }

  async #permitted(toolCall: object): Promise<boolean> {
    type Answer = { outcome: { optionId?: string } };
    const params = { toolCall, options: PERMISSION_OPTIONS };
    return (await this.#request<Answer>("session/request_permission", params)).outcome.optionId === "yes";
  }

  #request<T>(method: string, params: object): Promise<T> {
    return this.#client.request<T>(method, { sessionId: this.session.id, ...params }, this.signal);
  }
}
