// Turns a session's events into the steps of its conversation.

import { type AgentEvent, type KnownEvent, runEnd } from "../events.ts";
import type { Conversation } from "./conversation.ts";
import { idOf } from "./elements.ts";

export function advance(conversation: Conversation, event: KnownEvent): void {
  const { type, data, createdAt: at } = event;
  const end = runEnd(event);
  if (end) conversation.end(end, at);
  switch (type) {
    case "message_submitted": {
      const { runId, message } = data;
      if (data.delivery === "steer") {
        conversation.steers = [...conversation.steers, { runId, message, createdAt: at }];
      } else {
        conversation.begin({ runId, startedAt: at });
        conversation.commit(runId, message, at);
      }
      break;
    }
    case "run_started":
      conversation.begin({ runId: data.runId, startedAt: at, kind: data.kind });
      break;
    case "steering_applied":
      if (conversation.turn?.runId === data.runId) conversation.closeGroup("steering", at);
      for (const id of data.messageIds) {
        const steer = conversation.steers.find(({ message }) => message.id === id);
        if (steer) conversation.steered(steer, at);
      }
      break;
    case "agent_message":
      conversation.commit(data.runId, data.message, at);
      break;
    case "system_notice":
      conversation.notice(data.message, at);
      break;
    case "session_activity_changed":
      conversation.calls.follow(data.activity);
      break;
    case "agent_event":
      advanceAgent(conversation, data.runId, data.event, at);
      break;
  }
}

function advanceAgent(conversation: Conversation, runId: string, event: AgentEvent, at: number): void {
  switch (event.type) {
    case "inference_iteration_start":
      conversation.openGroup(runId, event.messageId, at);
      break;
    case "text_delta":
    case "thinking_delta": {
      const kind = event.type === "text_delta" ? "agent_text" : "thinking";
      conversation.stream(runId, idOf.block(event.messageId, event.contentIndex), {
        kind,
        text: event.delta,
      });
      break;
    }
    case "permission_review":
      conversation.calls.reviewed(event);
      break;
    case "context_compaction_started":
      conversation.beginCompaction(runId, event.compactionId, event.estimatedTokensBefore, at);
      break;
    case "context_compaction_finished":
      conversation.endCompaction(event.compactionId);
      break;
  }
}
