// `connectSession`: loading a session, paging its history, and showing it with the predictions laid over.

import type { Connection, Feed, Listeners, Model } from "../core/feed.ts";
import { asError, ConnectError, type Http, route } from "../core/http.ts";
import type { Hub } from "../core/hub.ts";
import type { Prediction } from "../core/outbox.ts";
import { defined, reuse } from "../core/values.ts";
import type { KnownEvent } from "../events.ts";
import type { PendingSteering, Review, SessionSnapshot, Transcript } from "../wire.ts";
import { type ActiveGroup, Conversation } from "./conversation.ts";
import { type ChatElement, idOf, proseOf, userElement } from "./elements.ts";
import { factsAfter, factsOf, type SessionFacts } from "./facts.ts";
import { replay } from "./history.ts";
import { advance } from "./live.ts";

export interface SessionState extends SessionFacts {
  connection: Connection;
  /** The session is gone. It then has no elements, and its other fields are placeholders. */
  deleted?: true;
  activeGroup?: ActiveGroup;
  pendingSteeringMessages: PendingSteering[];
  permissionReviews: Review[];
  /** Whether the oldest turn is loaded. */
  transcriptComplete: boolean;
  loadMoreToken?: string;
  loadingMore: boolean;
}

type View = [elements: readonly ChatElement[], session: SessionState];

export interface SessionOptions extends Listeners<View> {
  sessionId: string;
  /** How many turns to load at first. The daemon gives at most 20. */
  transcriptTurnLimit?: number;
}

export interface SessionSubscription {
  elements(): readonly ChatElement[];
  session(): SessionState;
  /** Loads the page before `session.loadMoreToken`. Any other token is ignored; a failure goes to `onError`. */
  loadMore(token: string | undefined): Promise<void>;
  close(): void;
}

interface Snapshot extends SessionSnapshot {
  /** Newest first. */
  olderPages: Transcript[];
}

/** What a reload finds of a session that was deleted while no events came. Every event is later than its cursor. */
const DELETED = { cursor: "", deleted: true } as const;

export class SessionModel implements Model<Snapshot | typeof DELETED> {
  readonly sessionId: string;
  conversation = new Conversation();
  isLoadingMore = false;
  readonly #http: Http;
  readonly #turnLimit: number | undefined;
  #facts: SessionFacts | undefined;
  #isDeleted = false;
  /** What the elements last shown were made of. */
  #shown: { revision: number; tail: ChatElement[]; cuts: string } | undefined;

  constructor(http: Http, { sessionId, transcriptTurnLimit }: SessionOptions) {
    this.#http = http;
    this.sessionId = sessionId;
    this.#turnLimit = transcriptTurnLimit;
  }

  get loadMoreToken(): string | undefined {
    return this.conversation.isComplete ? undefined : this.conversation.oldest?.runId;
  }

  async fetch(signal: AbortSignal): Promise<Snapshot | typeof DELETED> {
    try {
      return await this.#fetchPages(signal);
    } catch (error) {
      // A session that was never loaded may be yet to come.
      if (this.#facts && error instanceof ConnectError && error.status === 404) return DELETED;
      throw error;
    }
  }

  /** A reload reads back as far as the list reached, and so needs no record of what a gap removed. */
  async #fetchPages(signal: AbortSignal): Promise<Snapshot> {
    const query = this.#turnLimit === undefined ? "" : `&turns=${this.#turnLimit}`;
    const path = route`/sessions/${this.sessionId}/state?lead=false` + query;
    const snapshot = await this.#http.json<SessionSnapshot>("GET", path, undefined, { signal });
    const { isComplete, oldest } = this.conversation;
    const reach = isComplete ? -Infinity : (oldest?.startedAt ?? Infinity);
    const olderPages: Transcript[] = [];
    let page = snapshot.transcript;
    while (!page.complete && page.turns[0] && page.turns[0].startedAt > reach) {
      page = await this.pageBefore(page.turns[0].runId, signal).catch((error) => {
        // A reset has removed the turn meanwhile, so it is worth starting over.
        throw error instanceof ConnectError && error.status === 409 ? new Error(error.message) : error;
      });
      olderPages.push(page);
    }
    return { ...snapshot, olderPages };
  }

  pageBefore(runId: string, signal?: AbortSignal): Promise<Transcript> {
    const path = route`/sessions/${this.sessionId}/transcript?before=${runId}`;
    return this.#http.json("GET", path, undefined, { signal });
  }

  reset(snapshot: Snapshot | typeof DELETED): void {
    if ("deleted" in snapshot) this.#forget();
    else this.#load(snapshot);
  }

  #load({ session, activity, lastEventId, transcript, olderPages, partial }: Snapshot): void {
    const conversation = replay(transcript);
    for (const page of olderPages) conversation.prepend(replay(page));
    conversation.steers = session.pendingSteeringMessages ?? [];
    conversation.calls.follow(activity);
    if (partial) {
      for (const [position, block] of partial.message.blocks.entries()) {
        const prose = proseOf(block);
        if (prose) conversation.stream(partial.runId, idOf.block(partial.message.id, position), prose);
      }
    }
    this.#facts = factsOf({ ...session, activity, lastEventId });
    this.#isDeleted = false;
    this.#replace(conversation);
  }

  #forget(): void {
    this.#facts = factsOf({ id: this.sessionId });
    this.#isDeleted = true;
    this.#replace(replay({ complete: true, messages: [], turns: [] }));
  }

  wants(event: KnownEvent): boolean {
    return event.sessionId === this.sessionId;
  }

  shows(prediction: Prediction): boolean {
    return prediction.sessionId === this.sessionId;
  }

  apply(event: KnownEvent): "changed" | "stale" {
    if (event.type === "session_deleted") {
      this.#forget();
      return "changed";
    }
    // Its id has been given to a new session.
    if (this.#isDeleted) return "stale";
    if (event.type === "session_reset" || event.type === "session_rewound") {
      this.#replace(replay(event.data.transcript));
    }
    advance(this.conversation, event);
    if (this.#facts) this.#facts = factsAfter(this.#facts, event);
    return "changed";
  }

  render(connection: Connection, predictions: Prediction[], before?: View): View {
    const { turn, group, steers, calls, isComplete } = this.conversation;
    const created = predictions.find((prediction) => prediction.newSession)?.newSession;
    let facts = this.#facts ?? factsOf(created ?? { id: this.sessionId });
    for (const prediction of predictions) facts = { ...facts, ...prediction.facts?.(facts) };
    const state: SessionState = {
      ...facts,
      connection,
      deleted: this.#isDeleted || undefined,
      activeTurn: turn,
      activeGroup: group,
      pendingSteeringMessages: steers,
      permissionReviews: calls.reviews,
      transcriptComplete: isComplete,
      loadMoreToken: this.loadMoreToken,
      loadingMore: this.isLoadingMore,
    };
    // The reviews grow with the transcript, so they are compared by identity alone.
    const isComparable = before?.[1].permissionReviews === calls.reviews;
    const shown = isComparable ? before[1] : { ...before?.[1], permissionReviews: undefined };
    return [this.#elements(predictions, before?.[0] ?? []), reuse(shown, defined(state))];
  }

  #elements(predictions: Prediction[], before: readonly ChatElement[]): readonly ChatElement[] {
    const { list } = this.conversation;
    let settled = list.items;
    let tail = this.conversation.tail();
    let isRunning = this.conversation.turn !== undefined;
    for (const { cut, message } of predictions) {
      if (cut) {
        settled = cutAt(settled, cut.messageId);
        if (cut.messageId === undefined) {
          tail = [];
          isRunning = false;
        }
      }
      if (!message) continue;
      const runId = `pending:${message.message.id}`;
      const element = userElement(message.message, { groupId: runId, runId, createdAt: message.createdAt });
      // A snapshot can hold the message before its echo arrives.
      if (list.get(element.id) || tail.some(({ id }) => id === element.id)) continue;
      tail.push(isRunning ? { ...element, delivery: "pending_steering" } : element);
      isRunning = true;
    }
    const cuts = JSON.stringify(predictions.flatMap(({ cut }) => cut ?? []));
    const shown = this.#shown;
    tail = reuse(shown?.tail, tail);
    if (shown?.revision === list.revision && shown.tail === tail && shown.cuts === cuts) return before;
    this.#shown = { revision: list.revision, tail, cuts };
    return settled.concat(tail);
  }

  #replace(conversation: Conversation): void {
    conversation.list.inherit(this.conversation.list);
    this.conversation = conversation;
    if (this.#shown) this.#shown.revision = -1;
  }
}

/** What a reset, or a rewind to a message, will leave. Notices stay. */
function cutAt(elements: ChatElement[], messageId: string | undefined): ChatElement[] {
  const first = messageId === undefined ? 0 : elements.findIndex(({ id }) => id === idOf.message(messageId));
  if (first < 0) return elements;
  return elements.filter(({ kind }, position) => position < first || kind === "system_notice");
}

export function connectSession(hub: Hub, options: SessionOptions): SessionSubscription {
  // Each has a model of its own, because each decides how far back it reads.
  const { feed, view, close } = hub.subscribe(
    Symbol(),
    () => new SessionModel(hub.http, options),
    options,
    ({ model, connection, predictions }, before) => model.render(connection, predictions, before),
  );
  return {
    elements: () => view()[0],
    session: () => view()[1],
    loadMore: (token) => loadMore(hub, feed, token),
    close,
  };
}

async function loadMore(hub: Hub, feed: Feed<SessionModel>, token: string | undefined): Promise<void> {
  const { model } = feed;
  if (token === undefined || token !== model.loadMoreToken || model.isLoadingMore) return;
  const show = (isLoading: boolean) => {
    model.isLoadingMore = isLoading;
    feed.touch();
    hub.flush();
  };
  show(true);
  try {
    const page = await model.pageBefore(token);
    // A reload or a reset may have moved the start of the list meanwhile.
    if (token === model.loadMoreToken) model.conversation.prepend(replay(page));
  } catch (error) {
    if (token === model.loadMoreToken && hub.connection !== "closed") feed.report(asError(error));
  }
  show(false);
}
