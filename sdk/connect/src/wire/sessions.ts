// Sessions. Rig's daemon speaks the same protocol, so these types also allow the keys and values that only it sends,
// and do without the keys that only Mainstay sends.

import type * as generated from "./generated.ts";
import type { Project, Workspace } from "./projects.ts";

export type {
  ActiveTurn,
  ExternalTool,
  Goal,
  GoalStatus,
  GroupEndReason,
  InboxItem as InboxEntry,
  InputRequest,
  Mode as PermissionMode,
  Outcome,
  PastQuestion,
  PresenceOption,
  Question,
  Review,
  Task,
  TokenCount,
  Turn,
  Unread,
  UserPresence as Presence,
} from "./generated.ts";

/** `Base`, with the keys of `Changes` in place of its own. */
type With<Base, Changes> = Omit<Base, keyof Changes> & Changes;
type Optional<Base, Keys extends keyof Base> = With<Base, Partial<Pick<Base, Keys>>>;
type BlockOf<Type> = Extract<generated.Block, { type: Type }>;

export type TitleStatus = generated.TitleStatus | "generating" | "error";
export type SessionStatus = generated.SessionStatus | "suspended";

export interface Model extends generated.Model {
  contextWindow?: number;
}

export interface ModelCatalog extends generated.ModelCatalog {
  models: Model[];
  providers: With<generated.ProviderModels, { models: Model[] }>[];
}

/** Option labels or free text, by question id. */
export type Answers = NonNullable<generated.InboxItem["answers"]>;

/** The keys of a row that an open session's state does not have. */
type RowKey =
  | "id"
  | "createdAt"
  | "updatedAt"
  | "lastMessageAt"
  | "trackUnread"
  | "unread"
  | "sessionTokenCount"
  | "inboxItems";

/** What a catalog row and an open session both show. */
export interface SessionBasics
  extends Optional<
    Omit<generated.SessionRow, RowKey | "lastEventId" | "status" | "titleStatus">,
    "origin" | "depth"
  > {
  status: SessionStatus;
  titleStatus: TitleStatus;
}

export interface SessionRow extends SessionBasics, Pick<generated.SessionRow, RowKey> {}

export interface Activity extends Omit<generated.Activity, "toolCalls" | "reviewingToolCalls"> {
  toolCalls?: (Omit<generated.OpenCall, "action"> & { status?: string })[];
  reviewingToolCalls?: Required<generated.OpenCall>[];
}

export interface DurableSkill extends generated.DurableSkill {
  location: "durable";
}

export type Resolution =
  | Extract<generated.Resolution, { status: "completed" }>
  | { status: "failed"; error: generated.ExternalError & { code?: string; data?: unknown } };

export interface ExternalToolCall extends Omit<generated.ExternalToolCall, "resolution"> {
  resolution?: Resolution;
  skill?: DurableSkill;
}

export interface PendingSteering extends Omit<generated.PendingSteering, "message"> {
  message: Message;
}

/** What a full session adds to its row. */
export interface SessionDetails
  extends Pick<
    generated.Session,
    | "activeTurn"
    | "modelLocked"
    | "tasks"
    | "pendingUserInputs"
    | "undeliveredMessageIds"
    | "droppedMessageIds"
    | "goal"
    | "systemPrompt"
    | "appendSystemPrompt"
    | "externalTools"
  > {
  lastEventId?: string;
  activity: Activity;
  models: Model[];
  pendingSteeringMessages?: PendingSteering[];
  skills?: DurableSkill[];
  pendingExternalToolCalls?: ExternalToolCall[];
}

export interface Session extends SessionRow, SessionDetails {
  snapshot?: unknown;
}

export type ImageBlock = BlockOf<"image">;

export type ContentBlock = BlockOf<"text"> | ImageBlock;

export type Exploration = generated.Exploration | { kind: "list"; target: string };

export interface FileDiff extends Omit<generated.FileDiff, "kind"> {
  kind: generated.FileChange | "delete";
}

export type WirePresentation =
  | Extract<generated.Presentation, { type: "exec_command" }>
  | { type: "exploration"; operations: Exploration[] }
  | { type: "file_diff"; files: FileDiff[] };

export interface ToolCallBlock extends Omit<BlockOf<"tool_call">, "presentation"> {
  presentation?: WirePresentation;
}

export interface ToolResultBlock extends Omit<BlockOf<"tool_result">, "presentation" | "rendered"> {
  presentation?: WirePresentation;
}

export type QuestionBlock = BlockOf<"question">;

export type Block = ContentBlock | BlockOf<"thinking"> | QuestionBlock | ToolCallBlock | ToolResultBlock;

export type Message = Pick<generated.Message, "id" | "internal"> & { blocks: Block[] } & (
    | { role: "user" | "agent" | "system" }
    | { role: "error"; outcome: "retried" | "continued" | "failed"; attempt?: number }
    | {
        role: "compaction";
        replacedMessageIds: string[];
        statistics: Record<keyof generated.Statistics, Pick<generated.ContextSize, "tokens">>;
      }
  );

export interface Transcript
  extends Optional<
    Omit<generated.Transcript, "messages" | "notices" | "messageEventId">,
    "messageCreatedAt" | "messageSteeredAt" | "permissionReviews"
  > {
  messages: Message[];
  notices?: (Pick<generated.Notice, "createdAt"> & { message: Message })[];
}

export interface SessionSnapshot extends Pick<generated.SessionSnapshot, "cursor"> {
  lastEventId?: string;
  activity: Activity;
  session: Session;
  transcript: Transcript;
  partial?: With<generated.RunMessage, { message: Message }>;
}

export interface CatalogSnapshot
  extends Pick<generated.CatalogSnapshot, "cursor" | "protocolVersion" | "presence" | "sessionsComplete"> {
  identity: Pick<generated.Identity, "version">;
  catalog: ModelCatalog;
  projects: Project[];
  workspaces: Workspace[];
  sessions: SessionRow[];
}
