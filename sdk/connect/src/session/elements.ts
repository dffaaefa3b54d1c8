// The elements that a conversation is shown as, and how one message becomes them.

import { defined } from "../core/values.ts";
import type * as wire from "../wire.ts";

/** Where an element belongs. */
export interface Place {
  /** The inference group. An element that no group has claimed has `run:<runId>`. */
  groupId: string;
  runId: string;
  createdAt: number;
}

interface Base<Kind> extends Place {
  /** The same in every client, live or loaded. */
  id: string;
  kind: Kind;
}

export interface UserMessageElement extends Base<"user_message"> {
  messageId: string;
  text: string;
  delivery: "sent" | "pending_steering";
  attachments?: wire.ImageBlock[];
  steeredAt?: number;
}

export interface SystemNoticeElement extends Base<"system_notice"> {
  text: string;
}

export interface InferenceElement extends Base<"inference"> {
  state: "waiting";
}

export interface TextElement extends Base<"agent_text" | "thinking"> {
  text: string;
  complete: boolean;
}

export type Presentation =
  | { kind: "command"; command: string; output?: string }
  | { kind: "exploration"; operations: wire.Exploration[] }
  | { kind: "file_edit"; files: wire.FileDiff[] };

export type PermissionReview =
  { status: "reviewing"; action: string } | ({ status: "completed" } & Omit<wire.Review, "toolCallId">);

export interface ToolCallElement extends Base<"tool_call"> {
  toolCallId: string;
  name: string;
  arguments: unknown;
  argumentsComplete: boolean;
  status: "pending" | "running" | "succeeded" | "failed" | "interrupted";
  progress?: string;
  result?: string;
  presentation?: Presentation;
  permissionReview?: PermissionReview;
  /** Shared by calls that came in one message. */
  toolCallGroupId?: string;
}

/** A request for input that is over. One that still waits is in `session.pendingUserInputs`. */
export interface QuestionElement extends Base<"question">, Omit<wire.QuestionBlock, "type"> {}

export interface CompactionElement extends Base<"compaction"> {
  compactionId: string;
  status: "running" | "completed";
  estimatedTokensBefore: number;
  tokensBefore?: number;
  tokensAfter?: number;
  messagesCompacted?: number;
}

export interface FailureElement extends Base<"failure"> {
  outcome: "retried" | "continued" | "failed";
  reason: string;
  attempt?: number;
}

export interface GroupEndElement extends Base<"group_end"> {
  outcome: wire.Outcome;
  reason: wire.GroupEndReason;
  errorMessage?: string;
  startedAt: number;
  endedAt: number;
  elapsedMs: number;
  turnStartedAt: number;
  turnElapsedMs: number;
  turnKind?: "compaction";
}

export type ChatElement =
  | UserMessageElement
  | SystemNoticeElement
  | InferenceElement
  | TextElement
  | ToolCallElement
  | QuestionElement
  | CompactionElement
  | FailureElement
  | GroupEndElement;

export const idOf = {
  message: (id: string) => `message:${id}`,
  block: (messageId: string, position: number) => `block:${messageId}:${position}`,
  call: (id: string) => `call:${id}`,
  ungrouped: (runId: string) => `run:${runId}`,
};

export function textOf({ blocks }: wire.Message): string {
  return blocks.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
}

export function userElement(message: wire.Message, place: Place): UserMessageElement {
  const attachments = message.blocks.filter((block) => block.type === "image");
  return {
    id: idOf.message(message.id),
    kind: "user_message",
    ...place,
    messageId: message.id,
    text: textOf(message),
    delivery: "sent",
    ...(attachments.length > 0 && { attachments }),
  };
}

/** The one element of a message that is not the agent's own. */
export function wholeElement(message: wire.Message, place: Place): ChatElement | undefined {
  const base = { id: idOf.message(message.id), ...place };
  switch (message.role) {
    case "user":
      return userElement(message, place);
    case "system":
      return { ...base, kind: "system_notice", text: textOf(message) };
    case "error": {
      const { outcome, attempt } = message;
      return defined({ ...base, kind: "failure", outcome, reason: textOf(message), attempt });
    }
    case "compaction": {
      const { before, after } = message.statistics;
      return {
        ...base,
        kind: "compaction",
        compactionId: message.id,
        status: "completed",
        // History does not keep the estimate, so the count replaces it.
        estimatedTokensBefore: before.tokens,
        tokensBefore: before.tokens,
        tokensAfter: after.tokens,
        messagesCompacted: message.replacedMessageIds.length,
      };
    }
    default:
      return undefined;
  }
}

/** The kind and text of a block that can be streamed. */
export function proseOf(block: wire.Block): Pick<TextElement, "kind" | "text"> | undefined {
  if (block.type === "text") return { kind: "agent_text", text: block.text };
  return block.type === "thinking" ? { kind: "thinking", text: block.thinking } : undefined;
}

export function presentationOf(shown: wire.WirePresentation | undefined): Presentation | undefined {
  switch (shown?.type) {
    case "exec_command":
      return defined({ kind: "command", command: shown.command, output: shown.output });
    case "exploration":
      return { kind: "exploration", operations: shown.operations };
    case "file_diff":
      return { kind: "file_edit", files: shown.files };
    default:
      return undefined;
  }
}
