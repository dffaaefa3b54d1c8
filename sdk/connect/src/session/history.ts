// Replays a stored transcript as the steps that a live client saw.

import { own } from "../core/values.ts";
import type { Message, Transcript, Turn } from "../wire.ts";
import { Conversation } from "./conversation.ts";

interface Step {
  at: number;
  run(): void;
}

export function replay(transcript: Transcript): Conversation {
  const conversation = new Conversation();
  const messages = new Map(transcript.messages.map((message) => [message.id, message]));
  // A tombstone stands for a removed turn, for clients that merge transcripts. This one replaces them.
  const turns = transcript.turns.filter((turn) => turn.messageIds[0] !== `gone:${turn.runId}`);
  const steps = turns.flatMap((turn) => stepsOf(turn, transcript, messages, conversation));
  for (const { message, createdAt: at } of transcript.notices ?? []) {
    steps.push({ at, run: () => conversation.notice(message, at) });
  }
  for (const review of transcript.permissionReviews ?? []) conversation.calls.reviewed(review);
  for (const step of steps.sort((left, right) => left.at - right.at)) step.run();
  conversation.isComplete = transcript.complete;
  return conversation;
}

/** The sort is stable, so steps that share a time, as those of one event do, run in the order given here. */
function stepsOf(
  turn: Turn,
  transcript: Transcript,
  messages: Map<string, Message>,
  conversation: Conversation,
): Step[] {
  const { runId, startedAt, kind, endedAt, outcome = "success", errorMessage, groups = [] } = turn;
  const steps: Step[] = [{ at: startedAt, run: () => conversation.begin({ runId, startedAt, kind }) }];
  for (const { id, startedAt: at, endedAt: closedAt, reason } of groups) {
    steps.push({ at, run: () => conversation.openGroup(runId, id, at) });
    if (closedAt === undefined || (reason !== "steering" && reason !== "compaction")) continue;
    steps.push({ at: closedAt, run: () => conversation.closeGroup(reason, closedAt) });
  }
  for (const message of turn.messageIds.flatMap((id) => messages.get(id) ?? [])) {
    const createdAt = own(transcript.messageCreatedAt, message.id) ?? startedAt;
    const steeredAt = own(transcript.messageSteeredAt, message.id);
    steps.push(
      steeredAt === undefined
        ? { at: createdAt, run: () => conversation.commit(runId, message, createdAt) }
        : { at: steeredAt, run: () => conversation.steered({ runId, message, createdAt }, steeredAt) },
    );
  }
  if (endedAt === undefined) return steps;
  return [...steps, { at: endedAt, run: () => conversation.end({ runId, outcome, errorMessage }, endedAt) }];
}
