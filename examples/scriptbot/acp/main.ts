// ScriptBot on the Agent Client Protocol, version 1. It is a script and no model: a prompt gets
// either the directives that it holds or the stock turn.

import { randomUUID } from "node:crypto";
import { directivesIn, perform } from "./directives.ts";
import { INVALID_PARAMS, Peer, RpcError } from "./peer.ts";
import { type Block, type Opening, Session, textOf } from "./session.ts";
import { stockTurn } from "./stock.ts";
import { Turn } from "./turn.ts";

const CONTEXT_WINDOW = 100_000;
const OUTPUT_TOKENS: Record<string, number> = { low: 40, medium: 120, high: 360 };
const COMMANDS = [{ name: "compact", description: "Shrink the context." }];

type Addressed<T = unknown> = T & { sessionId: string };

const sessions = new Map<string, Session>();

function find(sessionId: string): Session {
  const session = sessions.get(sessionId);
  if (!session) throw new RpcError(INVALID_PARAMS, `The session ${sessionId} is not open.`);
  return session;
}

function open(type: "new" | "load" | "resume", sessionId: string, opening: Opening) {
  const session = new Session(type, sessionId, opening);
  sessions.set(sessionId, session);
  const update = (update: object) => client.notify("session/update", { sessionId, update });
  for (const { prompt, reply } of type === "load" ? session.exchanges : []) {
    update({ sessionUpdate: "user_message_chunk", content: { type: "text", text: prompt } });
    update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: reply } });
  }
  // After the answer, from which the client learns the session's id.
  setImmediate(() => update({ sessionUpdate: "available_commands_update", availableCommands: COMMANDS }));
  return { sessionId, configOptions: session.configOptions };
}

async function act(turn: Turn, text: string): Promise<void> {
  if (text === "/compact") return turn.chunk("message", "Compacted the context.");
  let lines = directivesIn(text);
  if (lines.length === 0) lines = turn.session.takeLater();
  if (lines.length === 0) lines = directivesIn(process.env.SCRIPTBOT_SCRIPT ?? "");
  await (lines.length === 0 ? stockTurn(turn) : perform(turn, lines));
  await Promise.all(turn.forks);
}

function usageOf({ session, blocks, reply, tokens }: Turn) {
  if (tokens !== undefined) return { inputTokens: 0, outputTokens: tokens, totalTokens: tokens };
  const inputTokens = 600 + Math.ceil(textOf(blocks).length / 4);
  const outputTokens = (OUTPUT_TOKENS[session.settings.effort] ?? 0) + Math.ceil(reply.length / 4);
  return { inputTokens, outputTokens, totalTokens: inputTokens + outputTokens };
}

async function answer({ sessionId, prompt: blocks }: Addressed<{ prompt: Block[] }>) {
  const session = find(sessionId);
  if (session.running) throw new RpcError(INVALID_PARAMS, "A turn is already running.");
  const running = new AbortController();
  session.running = running;
  const turn = new Turn(client, session, blocks, running.signal);
  const text = blocks.findLast(({ type }) => type === "text")?.text ?? "";
  session.record({ type: "prompt", text, blocks, settings: session.settings });
  try {
    await act(turn, text);
  } catch (error) {
    if (!running.signal.aborted) {
      const { message } = error as Error;
      session.record({ type: "end", error: message, reply: turn.reply, context: session.context });
      throw new Error(message);
    }
    turn.stopReason = "cancelled";
  } finally {
    // Ends whatever a failed turn has forked.
    running.abort();
    session.running = undefined;
  }
  const { stopReason = "end_turn", reply } = turn;
  const usage = usageOf(turn);
  const grown = Math.min(session.context + usage.totalTokens, CONTEXT_WINDOW);
  const context = text === "/compact" ? Math.ceil(session.context / 20) : grown;
  turn.update("usage_update", { used: context, size: CONTEXT_WINDOW });
  session.record({ type: "end", stopReason, reply, context });
  return { stopReason, usage };
}

const client: Peer = new Peer(process.stdin, process.stdout, {
  initialize: () => ({
    protocolVersion: 1,
    agentInfo: { name: "scriptbot", title: "ScriptBot", version: "1.0.0" },
    agentCapabilities: {
      loadSession: true,
      promptCapabilities: { image: true },
      sessionCapabilities: { resume: {}, systemPrompt: {} },
    },
  }),
  "session/new": (params: Opening) => open("new", randomUUID(), params),
  "session/load": (params: Addressed<Opening>) => open("load", params.sessionId, params),
  "session/resume": (params: Addressed<Opening>) => open("resume", params.sessionId, params),
  "session/set_config_option"({
    sessionId,
    configId,
    value,
  }: Addressed<{ configId: string; value: string }>) {
    const session = find(sessionId);
    session.configure(configId, value);
    return { configOptions: session.configOptions };
  },
  "session/prompt": answer,
  "session/cancel": ({ sessionId }: Addressed) => find(sessionId).running?.abort(),
});

await client.closed;
process.exit(0);
