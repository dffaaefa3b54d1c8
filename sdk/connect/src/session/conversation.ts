// The fold from what happened in a session to its elements.
//
// Live events and loaded history both call the steps of this one class, and a settled element holds only
// what history keeps. That is why clients end with equal lists whenever they joined. What history does not
// keep (a block being streamed, a compaction under way, a steer that waits) is in the tail, after the list.

import { defined } from "../core/values.ts";
import type { RunEnd } from "../events.ts";
import type * as wire from "../wire.ts";
import { ToolCalls } from "./calls.ts";
import {
  type ChatElement,
  idOf,
  type Place,
  proseOf,
  type TextElement,
  userElement,
  wholeElement,
} from "./elements.ts";
import { ElementList } from "./list.ts";

export interface ActiveGroup {
  groupId: string;
  runId: string;
  startedAt: number;
}

const REASONS = { success: "completed", stopped: "abort", error: "error" } as const;

export class Conversation {
  readonly list = new ElementList();
  readonly calls = new ToolCalls(this.list);
  turn: wire.ActiveTurn | undefined;
  group: ActiveGroup | undefined;
  steers: wire.PendingSteering[] = [];
  /** The first turn that is held, from which history is paged. */
  oldest: wire.ActiveTurn | undefined;
  /** Whether there is no turn before that one. */
  isComplete = false;
  /** Elements of this turn that the next group will claim. */
  #unclaimed: string[] = [];
  #lastGroupEndedAt = 0;
  #hasOutput = false;
  readonly #unsettled = new Map<string, ChatElement>();

  /** A run's first event. It may be said twice. */
  begin(turn: wire.ActiveTurn): void {
    if (this.turn?.runId === turn.runId) {
      this.turn = defined({ ...this.turn, kind: turn.kind ?? this.turn.kind });
      return;
    }
    this.#leaveGroup("failed");
    this.turn = defined(turn);
    this.oldest ??= this.turn;
    this.#unclaimed = [];
    this.#lastGroupEndedAt = turn.startedAt;
  }

  /** Every streamed block is announced this way too, but only the first announcement opens a group. */
  openGroup(runId: string, groupId: string, at: number): void {
    if (this.group || this.turn?.runId !== runId) return;
    this.group = { groupId, runId, startedAt: at };
    this.#hasOutput = false;
    for (const id of this.#unclaimed.splice(0)) this.list.change(id, { groupId });
  }

  /** Closes the open group, if there is one, in a run that goes on. */
  closeGroup(reason: "steering" | "compaction", at: number): void {
    if (this.group && this.turn) this.#endGroup(this.turn, at, { reason, outcome: "success" });
  }

  /** Every run ends with a `group_end`, even one that had no group open. */
  end({ runId, outcome, errorMessage }: RunEnd, at: number): void {
    if (this.turn?.runId !== runId) return;
    if (outcome === "error") {
      const reason = errorMessage ?? "The run failed.";
      this.list.put({
        id: `failure:${runId}`,
        kind: "failure",
        ...this.#place(runId, at),
        outcome: "failed",
        reason,
      });
    }
    const cause = outcome === "error" ? errorMessage : undefined;
    this.#endGroup(this.turn, at, { reason: REASONS[outcome], outcome, errorMessage: cause });
    this.turn = undefined;
  }

  commit(runId: string, message: wire.Message, at: number): void {
    if (message.internal) return;
    const place = this.#place(runId, at);
    const whole = wholeElement(message, place);
    if (whole) this.#settle(whole);
    if (message.role !== "agent") return;
    const isBatch = message.blocks.filter((block) => block.type === "tool_call").length > 1;
    for (const [position, block] of message.blocks.entries()) {
      const prose = proseOf(block);
      if (prose) this.#settle({ id: idOf.block(message.id, position), ...place, ...prose, complete: true });
      if (block.type === "tool_call") this.calls.called(block, place, isBatch ? message.id : undefined);
      if (block.type === "tool_result") this.calls.ended(block);
      if (block.type === "question") {
        const { type: kind, ...asked } = block;
        this.#settle({ id: idOf.block(message.id, position), kind, ...place, ...asked });
      }
      if (prose || block.type === "tool_call") this.#hasOutput = true;
    }
  }

  /** A notice names no run. Inside a group it is part of that; elsewhere it stands alone. */
  notice(message: wire.Message, at: number): void {
    const alone = `notice:${message.id}`;
    const { groupId, runId } = this.group ?? { groupId: alone, runId: alone };
    const element = wholeElement(message, { groupId, runId, createdAt: at });
    if (element) this.list.put(element);
  }

  /** More text of a block that is not committed yet. */
  stream(runId: string, id: string, { kind, text }: Pick<TextElement, "kind" | "text">): void {
    if (text === "" || this.turn?.runId !== runId || this.list.get(id)) return;
    const known = this.#unsettled.get(id);
    // A snapshot does not say when the block began, so no client uses the time of its first text.
    const at = Math.max(this.list.items.at(-1)?.createdAt ?? 0, (this.group ?? this.turn).startedAt);
    const soFar = known && "text" in known ? known.text : "";
    this.#unsettled.set(id, { id, kind, ...this.#place(runId, at), text: soFar + text, complete: false });
  }

  beginCompaction(runId: string, compactionId: string, estimatedTokensBefore: number, at: number): void {
    this.closeGroup("compaction", at);
    const id = idOf.message(compactionId);
    const progress = { compactionId, status: "running", estimatedTokensBefore } as const;
    this.#unsettled.set(id, { id, kind: "compaction", ...this.#place(runId, at), ...progress });
  }

  /** One that failed or was cancelled has no message, so history will not show it either. */
  endCompaction(compactionId: string): void {
    this.#unsettled.delete(idOf.message(compactionId));
  }

  /** A steering message has been handed to the agent. */
  steered({ runId, message, createdAt }: wire.PendingSteering, steeredAt: number): void {
    this.steers = this.steers.filter((steer) => steer.message.id !== message.id);
    if (message.internal) return;
    this.#settle({ ...userElement(message, this.#place(runId, createdAt)), steeredAt });
  }

  prepend(older: Conversation): void {
    this.list.prepend(older.list.items);
    this.calls.prepend(older.calls);
    this.oldest = older.oldest ?? this.oldest;
    this.isComplete = older.isComplete || older.oldest === undefined;
  }

  /** What follows the list for now. */
  tail(): ChatElement[] {
    const tail = [...this.#unsettled.values()];
    if (this.group && !this.#hasOutput && tail.length === 0) {
      const { groupId, runId, startedAt: createdAt } = this.group;
      tail.push({
        id: `inference:${groupId}`,
        kind: "inference",
        groupId,
        runId,
        createdAt,
        state: "waiting",
      });
    }
    for (const { runId, message, createdAt } of this.steers) {
      if (message.internal) continue;
      tail.push({ ...userElement(message, this.#place(runId, createdAt)), delivery: "pending_steering" });
    }
    return tail;
  }

  #place(runId: string, createdAt: number): Place {
    const groupId = this.group?.runId === runId ? this.group.groupId : idOf.ungrouped(runId);
    return { groupId, runId, createdAt };
  }

  #settle(element: ChatElement): void {
    const isUnclaimed = !this.group && element.runId === this.turn?.runId && !this.list.get(element.id);
    if (isUnclaimed) this.#unclaimed.push(element.id);
    this.#unsettled.delete(element.id);
    this.list.put(element);
  }

  #endGroup(
    turn: wire.ActiveTurn,
    at: number,
    how: { reason: wire.GroupEndReason; outcome: wire.Outcome; errorMessage?: string },
  ): void {
    const place = this.#place(turn.runId, at);
    const startedAt = this.group?.startedAt ?? this.#lastGroupEndedAt;
    this.#leaveGroup(how.outcome === "stopped" ? "interrupted" : "failed");
    this.#lastGroupEndedAt = at;
    this.list.put(
      defined({
        id: `end:${place.groupId}`,
        kind: "group_end",
        ...place,
        ...how,
        startedAt,
        endedAt: at,
        elapsedMs: at - startedAt,
        turnStartedAt: turn.startedAt,
        turnElapsedMs: at - turn.startedAt,
        turnKind: turn.kind,
      }),
    );
  }

  #leaveGroup(openCalls: "failed" | "interrupted"): void {
    this.calls.abandon(openCalls);
    this.#unsettled.clear();
    this.group = undefined;
  }
}
