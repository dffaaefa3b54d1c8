// Everything that an application can import from `mainstay-connect`.

export type { CatalogActions, GroupTarget, NewWorkspace } from "./catalog/actions.ts";
export type {
  GroupsOptions,
  GroupsState,
  GroupsSubscription,
  InboxItem,
  InboxOptions,
  InboxSubscription,
  ProjectGroup,
  WorkspaceGroup,
} from "./catalog/views.ts";
export type { EventsSubscription, RigConnection } from "./client.ts";
export { connectRig } from "./client.ts";
export type { Connection, Delta, Listeners } from "./core/feed.ts";
export type { CallOptions, RequestOptions } from "./core/http.ts";
export { ConnectError } from "./core/http.ts";
export type {
  Compatibility,
  ConnectOptions,
  EventListeners,
  SessionFinished,
  StreamState,
} from "./core/hub.ts";
export type { MutationRejected } from "./core/outbox.ts";
export type { AgentEvent, Envelope, EventData, KnownEvent } from "./events.ts";
export type { ApplicationCalls, ToolResult } from "./plugins/applications.ts";
export type { PluginCalls, PluginList } from "./plugins/calls.ts";
export type { PluginsOptions, PluginsState, PluginsSubscription } from "./plugins/subscription.ts";
export type { NewSession, OutgoingMessage, SessionActions } from "./session/actions.ts";
export type { ActiveGroup } from "./session/conversation.ts";
export type {
  ChatElement,
  CompactionElement,
  FailureElement,
  GroupEndElement,
  InferenceElement,
  PermissionReview,
  Presentation,
  QuestionElement,
  SystemNoticeElement,
  TextElement,
  ToolCallElement,
  UserMessageElement,
} from "./session/elements.ts";
export type { SessionOptions, SessionState, SessionSubscription } from "./session/subscription.ts";
export type {
  SupervisorOptions,
  SupervisorState,
  SupervisorSubscription,
} from "./supervisor/subscription.ts";
export type {
  Span,
  TimelineAgent,
  TimelineOptions,
  TimelineScope,
  TimelineState,
  TimelineSubscription,
} from "./timeline.ts";
export type { ProviderUsage, UsageOptions, UsageState, UsageSubscription, UsageWindow } from "./usage.ts";
export type {
  Application,
  Child,
  ChildLogs,
  GenerationLog,
  InstalledPlugin,
  Plugin,
  PluginFailure,
  PluginLog,
  ResourceContents,
} from "./wire/generated.ts";
export type * from "./wire.ts";
export { PROTOCOL_VERSION } from "./wire.ts";
