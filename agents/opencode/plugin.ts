// Written by `mainstay hooks install`, which replaces any changes. `mainstay hooks uninstall opencode` removes it.
//
// Tells Mainstay what opencode's sessions are doing. opencode awaits a plugin's handlers, and stops its work if one
// throws, so these only queue an envelope. It also takes every export for a plugin, so there is just one.

import { spawn } from "node:child_process";

const COMMAND = "mainstay hooks feed --source opencode";
const FEED_TIMEOUT_MS = 3000;
const EXIT_PATIENCE_MS = 1000;
const MOST_QUEUED = 256;
const MOST_SESSIONS = 1024;
const LONGEST_TEXT = 2000;

type Envelope = { hook_event_name: string } & Record<string, unknown>;

// The parts of opencode's types that are read here.

interface Part {
  type: string;
  text?: string;
  synthetic?: boolean;
  time?: { end?: number };
  tool?: string;
  state?: { status: string };
}

interface Message {
  role: string;
  providerID: string;
  modelID: string;
  summary?: unknown;
  tokens: { input: number; output: number; reasoning: number; cache: { read: number; write: number } };
}

interface Model {
  providerID: string;
  id: string;
  limit: { context: number };
}

interface Events {
  "session.created": { info: { directory: string; parentID?: string } };
  "session.updated": Events["session.created"];
  "session.deleted": object;
  "session.status": { status: { type: string } };
  "session.error": { error?: { name: string; data?: { message?: string } } };
  "session.compacted": object;
  "message.updated": { info: Message };
  "message.part.updated": { part: Part };
  "permission.asked": { id: string; permission: string; patterns: string[] };
  "permission.replied": { requestID: string; reply: string };
  "question.asked": { id: string; questions: { question: string }[] };
  "question.replied": { requestID: string };
  "question.rejected": { requestID: string };
}

type Event = {
  [T in keyof Events]: { type: T; properties: Events[T] & { sessionID?: string } };
}[keyof Events];

/** Hands envelopes to Mainstay one at a time, so that they arrive in order. */
class Feed {
  #queue: string[] = [];
  #sending: Promise<void> | undefined;

  add(envelope: Envelope): void {
    const cut = (_: string, value: unknown) =>
      typeof value === "string" ? value.slice(0, LONGEST_TEXT) : value;
    // The newest say what state a session is in.
    if (this.#queue.push(JSON.stringify({ protocol: 1, ...envelope }, cut)) > MOST_QUEUED)
      this.#queue.shift();
    this.#sending ??= this.#sendAll();
  }

  async flush(): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await Promise.race([this.#sending, new Promise((done) => (timer = setTimeout(done, EXIT_PATIENCE_MS)))]);
    clearTimeout(timer);
    // So that nothing keeps opencode from exiting.
    this.#queue = [];
  }

  async #sendAll(): Promise<void> {
    for (let next = this.#queue.shift(); next; next = this.#queue.shift()) {
      // Mainstay may have been removed, and opencode has no place to say so but its screen.
      await run(next).catch(() => {});
    }
    this.#sending = undefined;
  }
}

function run(input: string): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const child = spawn("/bin/sh", ["-c", COMMAND], {
      stdio: ["pipe", "ignore", "ignore"],
      cwd: "/",
      detached: true,
    });
    // The whole group, since the shell may have stayed above the command.
    const kill = harmless(() => child.pid && process.kill(-child.pid, "SIGKILL"));
    const timer = setTimeout(kill, FEED_TIMEOUT_MS).unref();
    child.on("error", reject).on("exit", () => resolve(clearTimeout(timer)));
    child.stdin.on("error", () => {}).end(input);
  });
}

/** One of opencode's sessions. That of a subagent has a parent. */
class Session {
  readonly id: string;
  readonly #feed: Feed;
  parent: Session | undefined;
  /** What every envelope says about it. */
  facts: { cwd: string; model?: string; effort?: string; total_tokens?: number; context_window?: number };
  #isReported = false;
  #isBusy = false;
  #isCompacting = false;
  /** A prompt that no envelope has told of yet. */
  #prompt: string | undefined;
  #answer: string | undefined;
  /** Why the turn is over, unless opencode takes another step. */
  #setback: "stopped" | { error: string } | undefined;
  /** The open requests of this session and its subagents, oldest first, which is how opencode shows them. */
  #waits = new Map<string, { asker: Session; envelope: Envelope }>();

  constructor(id: string, cwd: string, feed: Feed) {
    this.id = id;
    this.facts = { cwd };
    this.#feed = feed;
  }

  get #root(): Session {
    return this.parent ? this.parent.#root : this;
  }

  prompted(parts: Part[]): void {
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
    this.#prompt = typed.map((part) => part.text).join("\n");
  }

  /** opencode says this before each request to the model. */
  steps(): void {
    this.#setback = undefined;
    if (this.#isBusy && (this.parent || this.#prompt === undefined)) return;
    if (this.parent) this.#report({ hook_event_name: "subagent_start" });
    else this.#report({ hook_event_name: "turn_start", prompt: this.#prompt });
    this.#isBusy = true;
    this.#prompt = undefined;
    this.#answer = undefined;
  }

  /** A fork tells of all the messages that it copies, but not in a turn. */
  updates(message: Message, windows: Map<string, number>): void {
    if (!this.#isBusy || message.role !== "assistant") return;
    if (message.summary) {
      if (!this.#isCompacting && !this.parent) this.#report({ hook_event_name: "compaction_start" });
      this.#isCompacting = true;
      return;
    }
    const { input, output, reasoning, cache } = message.tokens;
    this.facts.model = message.modelID;
    this.facts.total_tokens =
      input + output + reasoning + cache.read + cache.write || this.facts.total_tokens;
    this.facts.context_window = windows.get(`${message.providerID}/${message.modelID}`) || undefined;
  }

  updatesPart({ type, text, time, tool, state }: Part): void {
    if (!this.#isBusy || this.#isCompacting) return;
    if (type === "text" && time?.end) this.#answer = text?.slice(0, LONGEST_TEXT);
    const root = this.#root;
    if ((state?.status === "completed" || state?.status === "error") && root.#isBusy && !root.#waits.size) {
      root.#report({ hook_event_name: "tool_use", tool_name: tool, is_error: state.status === "error" });
    }
  }

  compacted(): void {
    if (this.#isCompacting && !this.parent) this.#report({ hook_event_name: "compaction_end" });
    this.#isCompacting = false;
  }

  asks(id: string, ask: "permission" | "question", question: string | undefined): void {
    const root = this.#root;
    root.#waits.set(id, { asker: this, envelope: { hook_event_name: "awaiting_input", ask, question } });
    if (root.#waits.size === 1) root.#showWait();
  }

  answered(id: string, isRefused: boolean): void {
    const root = this.#root;
    if (isRefused) this.#setback = "stopped";
    if (root.#waits.delete(id) && !root.#showWait()) root.#report({ hook_event_name: "tool_use" });
  }

  fails(error: Events["session.error"]["error"]): void {
    if (error?.name === "MessageAbortedError") {
      this.#setback = "stopped";
      return;
    }
    this.#setback = { error: error?.data?.message ?? error?.name ?? "Unknown error" };
    // An error can come after the turn's end, or in its place.
    if (!this.#isBusy && !this.parent) this.#report(this.#outcome());
  }

  rests(): void {
    if (!this.#isBusy) return;
    this.#isBusy = false;
    this.#isCompacting = false;
    const root = this.#root;
    const dropped = [...root.#waits].filter(([, { asker }]) => asker === this);
    for (const [id] of dropped) root.#waits.delete(id);
    this.#report(this.#outcome());
    if (root === this || dropped.length > 0) {
      if (!root.#showWait() && root.#isBusy) root.#report({ hook_event_name: "tool_use" });
    }
  }

  ends(): void {
    if (this.#isReported && !this.parent) this.#report({ hook_event_name: "session_end" });
  }

  #outcome(): Envelope {
    const error = typeof this.#setback === "object" ? this.#setback.error : undefined;
    if (this.parent) return { hook_event_name: "subagent_end", errored: error !== undefined };
    // A stopped turn neither succeeded nor failed, and a start is the one event that leads to idle.
    if (this.#setback === "stopped") return { hook_event_name: "session_start" };
    return {
      hook_event_name: "turn_end",
      errored: error !== undefined,
      error_message: error,
      last_assistant_message: this.#answer,
    };
  }

  /** Says whether there is one. */
  #showWait(): boolean {
    const [oldest] = this.#waits.values();
    if (oldest) this.#report(oldest.envelope);
    return oldest !== undefined;
  }

  #report(envelope: Envelope): void {
    this.#isReported = true;
    this.#feed.add({ ...envelope, ...this.facts, session_id: this.#root.id, agent_id: this.id });
  }
}

/** All the sessions of one folder. */
class Sessions {
  readonly feed = new Feed();
  /** The size of each model's context. */
  readonly windows = new Map<string, number>();
  /** The most recently heard of comes last. */
  readonly #known = new Map<string, Session>();
  readonly #directory: string;

  constructor(directory: string) {
    this.#directory = directory;
  }

  get(id: string): Session {
    const session = this.#known.get(id) ?? new Session(id, this.#directory, this.feed);
    this.#known.delete(id);
    this.#known.set(id, session);
    const [oldest] = this.#known.keys();
    if (oldest && this.#known.size > MOST_SESSIONS) this.#known.delete(oldest);
    return session;
  }

  take({ type, properties }: Event): void {
    if (!properties.sessionID) return;
    const session = this.get(properties.sessionID);
    switch (type) {
      case "session.created":
      case "session.updated":
        session.facts.cwd = properties.info.directory;
        if (properties.info.parentID) session.parent = this.get(properties.info.parentID);
        break;
      case "session.deleted":
        session.ends();
        this.#known.delete(session.id);
        break;
      case "session.status":
        if (properties.status.type === "idle") session.rests();
        else session.steps();
        break;
      case "session.error":
        session.fails(properties.error);
        break;
      case "session.compacted":
        session.compacted();
        break;
      case "message.updated":
        session.updates(properties.info, this.windows);
        break;
      case "message.part.updated":
        session.updatesPart(properties.part);
        break;
      case "permission.asked":
        session.asks(
          properties.id,
          "permission",
          `${properties.permission}: ${properties.patterns.join(", ")}`,
        );
        break;
      case "question.asked":
        session.asks(properties.id, "question", properties.questions[0]?.question);
        break;
      case "permission.replied":
        session.answered(properties.requestID, properties.reply === "reject");
        break;
      case "question.replied":
      case "question.rejected":
        session.answered(properties.requestID, type === "question.rejected");
        break;
    }
  }

  endAll(): Promise<void> {
    for (const session of this.#known.values()) session.ends();
    this.#known.clear();
    return this.feed.flush();
  }
}

/** A payload of a shape that is not expected costs only its own report. */
function harmless<Args extends unknown[]>(handler: (...args: Args) => unknown) {
  return async (...args: Args): Promise<void> => {
    try {
      await handler(...args);
    } catch {}
  };
}

export async function Mainstay({ directory }: { directory: string }) {
  // Mainstay knows the sessions that it drives.
  if (process.env.MAINSTAY_DRIVEN === "opencode") return {};
  const sessions = new Sessions(directory);
  return {
    event: harmless(({ event }: { event: Event }) => sessions.take(event)),
    "chat.message": harmless(
      (
        input: { sessionID: string; variant?: string },
        output: { message: { model: { modelID: string } }; parts: Part[] },
      ) => {
        const session = sessions.get(input.sessionID);
        session.prompted(output.parts);
        session.facts.model = output.message.model.modelID;
        session.facts.effort = input.variant;
      },
    ),
    "chat.params": harmless(({ model }: { model: Model }) =>
      sessions.windows.set(`${model.providerID}/${model.id}`, model.limit.context),
    ),
    dispose: harmless(() => sessions.endAll()),
  };
}
