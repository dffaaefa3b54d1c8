// The tool calls of a conversation: their results, their reviews, and what the activity says of the open ones.

import { defined } from "../core/values.ts";
import type { Activity, Review, ToolCallBlock, ToolResultBlock } from "../wire.ts";
import { idOf, type PermissionReview, type Place, presentationOf } from "./elements.ts";
import type { ElementList } from "./list.ts";

export class ToolCalls {
  readonly #list: ElementList;
  readonly #open = new Set<string>();
  #reviews = new Map<string, Review>();
  #listedReviews: Review[] | undefined;
  /** Results whose call is in a turn that has not been loaded. */
  readonly #orphanResults = new Map<string, ToolResultBlock>();
  #activity: Activity | undefined;

  constructor(list: ElementList) {
    this.#list = list;
  }

  get reviews(): Review[] {
    this.#listedReviews ??= [...this.#reviews.values()];
    return this.#listedReviews;
  }

  /** A new call, or an amendment of one. */
  called(block: ToolCallBlock, place: Place, toolCallGroupId: string | undefined): void {
    const id = idOf.call(block.id);
    const call = {
      name: block.name,
      arguments: block.arguments,
      presentation: presentationOf(block.presentation),
    };
    if (this.#list.get(id)) {
      this.#list.change(id, call);
      return;
    }
    const fixed = { id, kind: "tool_call", toolCallId: block.id, argumentsComplete: true } as const;
    this.#list.put(defined({ ...fixed, ...place, ...call, status: "pending", toolCallGroupId }));
    this.#open.add(block.id);
    this.#applyActivity(block.id);
  }

  ended(result: ToolResultBlock): void {
    const { toolCallId, display, isError } = result;
    if (!this.#list.get(idOf.call(toolCallId))) {
      this.#orphanResults.set(toolCallId, result);
      return;
    }
    const presentation = presentationOf(result.presentation);
    this.#orphanResults.delete(toolCallId);
    this.#settle(toolCallId, isError ? "failed" : "succeeded");
    this.#list.change(idOf.call(toolCallId), { result: display, ...(presentation && { presentation }) });
  }

  reviewed(review: Review): void {
    const { toolCallId, action, decision, reason, risk, userAuthorization, riskAssessed, unanswered } =
      review;
    const verdict = { decision, reason, risk, userAuthorization, riskAssessed, unanswered };
    this.#reviews.set(toolCallId, defined({ toolCallId, action, ...verdict }));
    this.#listedReviews = undefined;
    this.#list.change(idOf.call(toolCallId), { permissionReview: this.#verdict(toolCallId) });
  }

  follow(activity: Activity): void {
    this.#activity = activity;
    for (const toolCallId of this.#open) this.#applyActivity(toolCallId);
  }

  /** Their group has closed. */
  abandon(status: "failed" | "interrupted"): void {
    for (const toolCallId of this.#open) this.#settle(toolCallId, status);
  }

  /** The elements of `older` have been put in front. */
  prepend(older: ToolCalls): void {
    this.#reviews = new Map([...older.#reviews, ...this.#reviews]);
    this.#listedReviews = undefined;
    for (const result of [...older.#orphanResults.values(), ...this.#orphanResults.values()])
      this.ended(result);
  }

  /** Depends on the latest activity alone, which is all that a client that has just loaded knows. */
  #applyActivity(toolCallId: string): void {
    const isThis = (call: { toolCallId: string }) => call.toolCallId === toolCallId;
    const running = this.#activity?.toolCalls?.find(isThis);
    const asked = this.#activity?.reviewingToolCalls?.find(isThis);
    this.#list.change(idOf.call(toolCallId), {
      status: running ? "running" : "pending",
      progress: running?.status,
      permissionReview: this.#verdict(toolCallId) ?? (asked && { status: "reviewing", action: asked.action }),
    });
  }

  #settle(toolCallId: string, status: "succeeded" | "failed" | "interrupted"): void {
    this.#open.delete(toolCallId);
    const permissionReview = this.#verdict(toolCallId);
    this.#list.change(idOf.call(toolCallId), { status, progress: undefined, permissionReview });
  }

  #verdict(id: string): PermissionReview | undefined {
    const review = this.#reviews.get(id);
    if (!review) return undefined;
    const { toolCallId: _, ...verdict } = review;
    return { status: "completed", ...verdict };
  }
}
