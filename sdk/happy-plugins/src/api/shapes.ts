// The checks behind `types.ts`. The client applies them to what it sends and gets, and the test host to its
// seed and its requests.

import { HAPPY_PLUGIN_MAX_COMMAND_TIMEOUT_MS } from "../limits.js";
import {
  boolean,
  integer,
  nullable,
  number,
  object,
  oneOf,
  optional,
  type Shape,
  statusText,
  string,
  tagged,
  text,
  textUpTo,
} from "../wire/shape.js";
import type * as T from "./types.js";

export const version = integer(0);
export const filePath = textUpTo(4096);

export const project: Shape<T.HappyProject> = object({
  id: text,
  name: text,
  path: text,
  archivedAt: optional(number),
});

export const workspace: Shape<T.HappyWorkspace> = object({
  id: text,
  projectId: text,
  name: text,
  path: text,
  version,
  status: oneOf("initializing", "ready", "failed", "archiving", "archived"),
  baseRef: optional(string),
  error: optional(string),
  archivedAt: optional(number),
});

export const session: Shape<T.HappySession> = object({
  id: text,
  agentId: text,
  projectId: text,
  cwd: text,
  archived: boolean,
  status: text,
  title: optional(string),
  workspaceId: optional(text),
});

export const peer: Shape<T.HappyPluginPeer> = object({
  folder: textUpTo(255),
  name: text,
  version: text,
  isSelf: boolean,
  state: oneOf("running", "stopped", "failed"),
  status: optional(statusText),
});

const figure = nullable(number);
const window = nullable(
  object({ usedPercent: number, startsAt: figure, resetsAt: figure, durationMs: figure }),
);

export const usageEntry: Shape<T.HappyProviderUsageEntry> = object({
  providerId: text,
  checkedAt: figure,
  error: nullable(string),
  usage: nullable(
    object({
      providerId: text,
      vendor: oneOf("claude", "codex", "grok"),
      capturedAt: number,
      planName: nullable(string),
      exhausted: boolean,
      credits: nullable(
        object({ available: boolean, unlimited: boolean, remainingCents: figure, usedPercent: figure }),
      ),
      windows: object({ fiveHour: window, weekly: window, monthly: window }),
    }),
  ),
});

/** The fields of request bodies. A client's input is these plus the ids that go in the path. */
export const bodies = {
  createWorkspace: { name: text, baseRef: optional(string) },
  renameWorkspace: { name: text, version },
  exec: { command: textUpTo(65_536), timeoutMs: optional(integer(1, HAPPY_PLUGIN_MAX_COMMAND_TIMEOUT_MS)) },
  createSession: {
    cwd: text,
    providerId: optional(string),
    modelId: optional(string),
    effort: optional(string),
    appendSystemPrompt: optional(string),
    workspaceId: optional(string),
  },
};

export const promptInput: Shape<T.HappySystemPromptInput> = object({
  systemPrompt: string,
  userPrompt: string,
});
export const promptResult: Shape<T.HappySystemPromptResult> = object({ systemPrompt: optional(string) });

const stamp = { sessionId: text, timestamp: number };
const turn = { ...stamp, model: text, provider: text };
const inference = { ...turn, iteration: integer(1) };
const toolCall = { ...stamp, name: text, toolCallId: text };
const finished = { durationMs: number, success: boolean };
const tokens = object({
  input: number,
  output: number,
  cacheRead: number,
  cacheWrite: number,
  totalTokens: number,
  reasoning: optional(number),
});

export const traceEvent: Shape<T.HappyTraceEvent> = tagged({
  turn_started: turn,
  turn_finished: { ...turn, ...finished, stopReason: string },
  inference_request_started: inference,
  inference_request_finished: { ...inference, ...finished, usage: optional(tokens) },
  tool_call_started: toolCall,
  tool_call_finished: { ...toolCall, ...finished },
});
