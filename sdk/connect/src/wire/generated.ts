// Made by scripts/generate from docs/openapi.yaml. Do not edit.

/**
 * Set for a run that no message began.
 */
export type RunKind = "compaction";
export type ActivityKind =
  | "idle"
  | "queued"
  | "thinking"
  | "generating_message"
  | "reviewing_tool_call"
  | "executing_tool_call"
  | "awaiting_input"
  | "compacting"
  | "stopped"
  | "error";
export type AgentStatus = "idle" | "running" | "waiting" | "success" | "failed";
export type Ask = "permission" | "plan_approval" | "question";
export type LaunchMode = "ask" | "auto" | "yolo" | "plan";
export type AgentChanged =
  | {
      agent: Agent;
    }
  | {
      removed: RemovedAgent;
    };
/**
 * A step of a run.
 */
export type AgentEvent =
  | {
      type: "inference_iteration_start";
      iteration: number;
      messageId: string;
    }
  | (Delta & {
      type: "text_delta";
    })
  | (Delta & {
      type: "thinking_delta";
    })
  | (Review & {
      type: "permission_review";
    })
  | {
      type: "context_compaction_started";
      compactionId: string;
      estimatedTokensBefore: number;
      reason: "manual" | "threshold";
    }
  | {
      type: "context_compaction_finished";
      compactionId: string;
      elapsedMs: number;
      status: CompactionStatus;
    };
export type Decision = "allow" | "deny";
export type Risk = "low" | "medium" | "high" | "critical";
export type Authorization = "unknown" | "low" | "medium" | "high";
export type CompactionStatus = "completed" | "failed" | "cancelled";
export type Attention = "attention_needed" | "turn_finished";
export type Block =
  | {
      type: "text";
      text: string;
    }
  | {
      type: "image";
      mediaType: string;
      /**
       * Base64.
       */
      data: string;
    }
  | {
      type: "thinking";
      thinking: string;
    }
  | {
      type: "tool_call";
      id: string;
      name: string;
      arguments: unknown;
      presentation?: Presentation;
    }
  | {
      type: "tool_result";
      toolCallId: string;
      toolName: string;
      display: string;
      /**
       * Always empty. Rig's clients expect the key.
       */
      rendered: unknown[];
      isError?: boolean;
      presentation?: Presentation;
    }
  | {
      type: "question";
      requestId: string;
      status: "answered" | "cancelled";
      questions: PastQuestion[];
    };
/**
 * How a client may show a call or its result.
 */
export type Presentation =
  | {
      type: "exec_command";
      command: string;
      output?: string;
    }
  | {
      type: "exploration";
      operations: Exploration[];
    }
  | {
      type: "file_diff";
      files: FileDiff[];
    };
export type Exploration =
  | {
      kind: "read";
      name: string;
    }
  | {
      kind: "search";
      command: string;
    };
export type FileChange = "add" | "update";
export type LineChange = "add" | "delete" | "context";
export type CallMethod = "tools/call" | "prompts/get" | "resources/read";
export type CallOutcome = "running" | "ok" | "error" | "denied" | "cancelled" | "timeout";
export type ExternalCallStatus = "pending" | "completed" | "failed" | "cancelled";
/**
 * The application's result, which is kept as it was sent.
 */
export type Resolution =
  | {
      status: "completed";
      output?: unknown;
      content?: ContentBlock[];
    }
  | {
      status: "failed";
      error: ExternalError;
    };
export type ContentBlock =
  | {
      type: "text";
      text: string;
    }
  | {
      type: "image";
      mediaType: string;
      data: string;
    };
export type WorkspaceStatus = "initializing" | "ready" | "failed" | "archiving" | "archived";
/**
 * This is stored, and sent to clients.
 */
export type SetupStep =
  | {
      kind: "checkout";
    }
  | {
      kind: "copy";
    }
  | {
      kind: "command";
      number: number;
      count: number;
      command: string;
    };
export type SessionStatus = ("idle" | "queued" | "running" | "completed" | "aborted" | "error") | "archived";
/**
 * From the least permission to the most.
 */
export type Mode = "read_only" | "workspace_write" | "auto" | "full_access";
export type TitleStatus = "idle" | "ready";
export type ItemStatus = "pending" | "answered";
/**
 * Only a driven session takes every action.
 */
export type Origin = "driven" | "observed" | "launched";
export type ChildState = ("starting" | "backoff" | "stopping" | "stopped" | "failed") | "running" | "idle";
/**
 * Whether a message began a run, or steered the one that was under way.
 */
export type Delivery = "run" | "steer";
/**
 * One event of the live stream.
 */
export type Event = {
  /**
   * Increases under string comparison, and is also the stream's cursor.
   */
  id: string;
  type: string;
  createdAt: number;
  sessionId?: string;
  projectId?: string;
  workspaceId?: string;
  data: {
    [k: string]: unknown;
  };
} & (
  | {
      type: "supervisor_changed";
      data: SupervisorChanged;
    }
  | {
      type: "plugins_changed";
      data: PluginsChanged;
    }
  | {
      type: "problems_changed";
      data: ProblemsChanged;
    }
  | {
      type: "tools_changed";
      data: Empty;
    }
  | {
      type: "rules_changed";
      data: Empty;
    }
  | {
      type: "happy_changed";
      data: Empty;
    }
  | {
      type: "project_created";
      data: ProjectChanged;
    }
  | {
      type: "project_updated";
      data: ProjectChanged;
    }
  | {
      type: "workspace_created";
      data: WorkspaceChanged;
    }
  | {
      type: "workspace_updated";
      data: WorkspaceChanged;
    }
  | {
      type: "agent_changed";
      data: AgentChanged;
    }
  | {
      type: "session_created";
      data: SessionAnswer;
    }
  | {
      type: "session_updated";
      data: SessionAnswer;
    }
  | {
      type: "session_archived";
      data: SessionArchived;
    }
  | {
      type: "session_deleted";
      data: Empty;
    }
  | {
      type: "session_status_changed";
      data: StatusChanged;
    }
  | {
      type: "session_title_changed";
      data: TitleChanged;
    }
  | {
      type: "session_context_changed";
      data: ContextChanged;
    }
  | {
      type: "session_activity_changed";
      data: ActivityChanged;
    }
  | {
      type: "session_draft_changed";
      data: DraftChanged;
    }
  | {
      type: "session_configuration_changed";
      data: ConfigurationChanged;
    }
  | {
      type: "session_reset";
      data: Rewound;
    }
  | {
      type: "session_rewound";
      data: Rewound;
    }
  | {
      type: "permission_mode_changed";
      data: PermissionMode;
    }
  | {
      type: "goal_changed";
      data: GoalChanged;
    }
  | {
      type: "tasks_changed";
      data: TasksChanged;
    }
  | {
      type: "message_submitted";
      data: MessageSubmitted;
    }
  | {
      type: "steering_applied";
      data: SteeringApplied;
    }
  | {
      type: "run_started";
      data: RunStarted;
    }
  | {
      type: "run_finished";
      data: RunFinished;
    }
  | {
      type: "run_error";
      data: RunError;
    }
  | {
      type: "agent_event";
      data: RunEvent;
    }
  | {
      type: "agent_message";
      data: RunMessage;
    }
  | {
      type: "system_notice";
      data: SystemNotice;
    }
  | {
      type: "user_input_requested";
      data: InputRequest;
    }
  | {
      type: "user_input_resolved";
      data: InputResolved;
    }
  | {
      type: "external_tool_call_requested";
      data: ExternalCallChanged;
    }
  | {
      type: "external_tool_call_resolved";
      data: ExternalCallChanged;
    }
  | {
      type: "workflow_changed";
      data: WorkflowAnswer;
    }
  | {
      type: "workflow_call";
      data: WorkflowCallChanged;
    }
  | {
      type: "workflow_log";
      data: WorkflowLogged;
    }
);
/**
 * A child is new, has changed or is gone.
 */
export type SupervisorChanged =
  | {
      child: Child;
    }
  | {
      /**
       * A child's id.
       */
      removed: string;
    };
export type PluginCategory =
  | "automation"
  | "collaboration"
  | "data"
  | "developer-tools"
  | "media"
  | "productivity"
  | "utilities"
  | "other";
/**
 * After a crash, a plugin is `stopped` until it is ready again.
 */
export type PluginStatus = "running" | "stopped" | "failed";
export type TaskStatus = "pending" | "in_progress" | "completed";
export type Message = {
  id: string;
  blocks: Block[];
  /**
   * These two are set on the empty message that stands in for a turn that was removed.
   */
  contextOnly?: boolean;
  internal?: boolean;
} & Message1;
export type Message1 =
  | {
      role: "user";
    }
  | {
      role: "agent";
    }
  | {
      role: "system";
      /**
       * `excluded`: the agent never sees a notice.
       */
      context: string;
    }
  | {
      role: "error";
      /**
       * `continued`: the run went on.
       */
      outcome: string;
    }
  | {
      role: "compaction";
      providerId: string;
      replacedMessageIds: string[];
      statistics: Statistics;
    };
export type GoalStatus = "active" | "paused" | "blocked" | "complete";
export type Outcome = "success" | "error" | "stopped";
export type GroupEndReason = "completed" | "steering" | "compaction" | "abort" | "error";
export type WorkflowStatus = "running" | "completed" | "failed" | "stopped";
export type HappyState = ("unpaired" | "connecting" | "connected" | "needs_pairing") | "off" | "offline";
/**
 * One message, or a batch of them in an MCP session of revision 2025-03-26 or earlier.
 */
export type JsonRpcBody = JsonRpc | JsonRpc[];
export type SpanKind = "waiting" | "working" | "asking";
export type SpanOutcome = "completed" | "aborted" | "error" | "answered" | "cancelled";
export type LimitState = ("normal" | "spent" | "lifted" | "unknown") | "ready" | "blocked";
export type Source = "authoritative" | "best_effort";
/**
 * Who shares one process of a server.
 */
export type ServerScope = "shared" | "project" | "session";
export type ProviderStatus = "ok" | "logged_out" | "unavailable";
/**
 * A rule for `everywhere` is one of `mainstay.toml`, and is withdrawn there.
 */
export type RuleScope = "session" | "project" | "everywhere";
export type ServerLayer = "global" | "runtime" | "project";
/**
 * An `idle` server needs no process now. A `blocked` server is untrusted or shadowed.
 */
export type ServerStatus = "connected" | "starting" | "idle" | "stopped" | "failed" | "disabled" | "blocked";
export type SkillSource = ("plugin" | "builtin" | "user" | "project") | "durable";
export type SpendGrouping = "day" | "week" | "month" | "block" | "session" | "kind" | "model" | "project";
/**
 * Which sessions are meant. A session comes with all below it.
 */
export type TimelineScope =
  | {
      kind: "global";
    }
  | {
      kind: "project";
      projectId: string;
    }
  | {
      kind: "workspace";
      projectId: string;
      workspaceId: string;
    }
  | {
      kind: "session";
      sessionId: string;
    };

/**
 * Every schema, by name.
 */
export interface Schemas {
  Aborted: Aborted;
  ActiveTurn: ActiveTurn;
  Activity: Activity;
  ActivityChanged: ActivityChanged;
  ActivityKind: ActivityKind;
  Agent: Agent;
  AgentAnswer: AgentAnswer;
  AgentChanged: AgentChanged;
  AgentEvent: AgentEvent;
  AgentKind: AgentKind;
  AgentKindList: AgentKindList;
  AgentList: AgentList;
  AgentStatus: AgentStatus;
  AppResource: AppResource;
  AppTool: AppTool;
  Application: Application;
  Ask: Ask;
  Attention: Attention;
  Authorization: Authorization;
  Block: Block;
  BrowserList: BrowserList;
  CallDetails: CallDetails;
  CallList: CallList;
  CallMaker: CallMaker;
  CallMethod: CallMethod;
  CallOutcome: CallOutcome;
  CallResolved: CallResolved;
  CallStats: CallStats;
  CatalogSnapshot: CatalogSnapshot;
  ChangeTotals: ChangeTotals;
  ChangedFile: ChangedFile;
  Child: Child;
  ChildAnswer: ChildAnswer;
  ChildLog: ChildLog;
  ChildLogs: ChildLogs;
  ChildState: ChildState;
  Choice: Choice;
  CompactionStatus: CompactionStatus;
  ConfigurationChanged: ConfigurationChanged;
  ContentBlock: ContentBlock;
  ContextChanged: ContextChanged;
  ContextSize: ContextSize;
  Daemon: Daemon;
  Decision: Decision;
  Deleted: Deleted;
  Delivery: Delivery;
  Delta: Delta;
  DiffLine: DiffLine;
  DraftChanged: DraftChanged;
  DurableSkill: DurableSkill;
  Empty: Empty;
  Error: Error;
  Event: Event;
  Exit: Exit;
  Exploration: Exploration;
  ExternalCallChanged: ExternalCallChanged;
  ExternalCallList: ExternalCallList;
  ExternalCallStatus: ExternalCallStatus;
  ExternalError: ExternalError;
  ExternalTool: ExternalTool;
  ExternalToolCall: ExternalToolCall;
  FileChange: FileChange;
  FileContent: FileContent;
  FileDiff: FileDiff;
  FileWritten: FileWritten;
  GenerationLog: GenerationLog;
  Git: Git;
  GitSnapshots: GitSnapshots;
  Goal: Goal;
  GoalChanged: GoalChanged;
  GoalStatus: GoalStatus;
  GroupEndReason: GroupEndReason;
  HappyBacklog: HappyBacklog;
  HappyInvitation: HappyInvitation;
  HappyState: HappyState;
  HappyStatus: HappyStatus;
  Health: Health;
  Hello: Hello;
  HookAnswer: HookAnswer;
  Hunk: Hunk;
  Identity: Identity;
  InboxItem: InboxItem;
  InputRequest: InputRequest;
  InputResolved: InputResolved;
  InstallAnswer: InstallAnswer;
  InstalledPlugin: InstalledPlugin;
  ItemStatus: ItemStatus;
  JsonRpc: JsonRpc;
  JsonRpcBody: JsonRpcBody;
  Lane: Lane;
  LaunchMode: LaunchMode;
  Launched: Launched;
  LimitState: LimitState;
  LimitWindow: LimitWindow;
  LineChange: LineChange;
  MergeRefusal: MergeRefusal;
  Merged: Merged;
  Message: Message;
  MessageSubmitted: MessageSubmitted;
  Mode: Mode;
  Model: Model;
  ModelCatalog: ModelCatalog;
  ModelList: ModelList;
  NoMessages: NoMessages;
  NodeProgram: NodeProgram;
  Notice: Notice;
  OpenCall: OpenCall;
  Origin: Origin;
  Outcome: Outcome;
  Overview: Overview;
  PastQuestion: PastQuestion;
  PendingSteering: PendingSteering;
  PermissionMode: PermissionMode;
  Plugin: Plugin;
  PluginCategory: PluginCategory;
  PluginFailure: PluginFailure;
  PluginIcon: PluginIcon;
  PluginLog: PluginLog;
  PluginLogAnswer: PluginLogAnswer;
  PluginStatus: PluginStatus;
  PluginsChanged: PluginsChanged;
  PluginsSnapshot: PluginsSnapshot;
  PresenceOption: PresenceOption;
  Presentation: Presentation;
  ProblemsChanged: ProblemsChanged;
  Profile: Profile;
  Project: Project;
  ProjectAnswer: ProjectAnswer;
  ProjectChanged: ProjectChanged;
  ProjectConflict: ProjectConflict;
  ProjectList: ProjectList;
  ProjectSetup: ProjectSetup;
  Proposal: Proposal;
  Provider: Provider;
  ProviderList: ProviderList;
  ProviderModels: ProviderModels;
  ProviderStatus: ProviderStatus;
  ProviderUsage: ProviderUsage;
  ProviderUsageList: ProviderUsageList;
  Question: Question;
  QuestionField: QuestionField;
  RecordedCall: RecordedCall;
  Reloaded: Reloaded;
  RemovedAgent: RemovedAgent;
  Resolution: Resolution;
  ResourceContent: ResourceContent;
  ResourceContents: ResourceContents;
  Review: Review;
  Rewound: Rewound;
  Risk: Risk;
  Route: Route;
  RouteList: RouteList;
  Rule: Rule;
  RuleList: RuleList;
  RuleScope: RuleScope;
  RunError: RunError;
  RunEvent: RunEvent;
  RunFinished: RunFinished;
  RunKind: RunKind;
  RunMessage: RunMessage;
  RunStarted: RunStarted;
  ScopedServer: ScopedServer;
  Sent: Sent;
  Server: Server;
  ServerLayer: ServerLayer;
  ServerList: ServerList;
  ServerScope: ServerScope;
  ServerStatus: ServerStatus;
  Session: Session;
  SessionAnswer: SessionAnswer;
  SessionArchived: SessionArchived;
  SessionList: SessionList;
  SessionRow: SessionRow;
  SessionSnapshot: SessionSnapshot;
  SessionStatus: SessionStatus;
  SetupStep: SetupStep;
  SetupTrust: SetupTrust;
  Sidebar: Sidebar;
  SignInCode: SignInCode;
  SignedIn: SignedIn;
  SignedInBrowser: SignedInBrowser;
  Skill: Skill;
  SkillSource: SkillSource;
  Skills: Skills;
  SkippedSkill: SkippedSkill;
  Source: Source;
  Span: Span;
  SpanKind: SpanKind;
  SpanOutcome: SpanOutcome;
  Spend: Spend;
  SpendGroup: SpendGroup;
  SpendGrouping: SpendGrouping;
  SpendRow: SpendRow;
  SpendTable: SpendTable;
  SpendTotal: SpendTotal;
  Statistics: Statistics;
  StatusChanged: StatusChanged;
  SteeringApplied: SteeringApplied;
  Stopping: Stopping;
  StorageAnswer: StorageAnswer;
  SupervisorChanged: SupervisorChanged;
  SystemNotice: SystemNotice;
  Task: Task;
  TaskStatus: TaskStatus;
  TasksChanged: TasksChanged;
  Timeline: Timeline;
  TimelineScope: TimelineScope;
  TitleChanged: TitleChanged;
  TitleStatus: TitleStatus;
  TmuxPane: TmuxPane;
  TokenCount: TokenCount;
  Tool: Tool;
  ToolAnswer: ToolAnswer;
  ToolListing: ToolListing;
  ToolName: ToolName;
  ToolResult: ToolResult;
  ToolSource: ToolSource;
  ToolStats: ToolStats;
  Transcript: Transcript;
  Turn: Turn;
  TurnGroup: TurnGroup;
  UninstallAnswer: UninstallAnswer;
  UninstalledPlugin: UninstalledPlugin;
  Unread: Unread;
  UnusedTools: UnusedTools;
  Update: Update;
  Usage: Usage;
  UsageWindow: UsageWindow;
  UsageWindows: UsageWindows;
  UserPresence: UserPresence;
  Workflow: Workflow;
  WorkflowAnswer: WorkflowAnswer;
  WorkflowCall: WorkflowCall;
  WorkflowCallChanged: WorkflowCallChanged;
  WorkflowCounts: WorkflowCounts;
  WorkflowDetails: WorkflowDetails;
  WorkflowList: WorkflowList;
  WorkflowLogLine: WorkflowLogLine;
  WorkflowLogged: WorkflowLogged;
  WorkflowStatus: WorkflowStatus;
  Workspace: Workspace;
  WorkspaceAnswer: WorkspaceAnswer;
  WorkspaceChanged: WorkspaceChanged;
  WorkspaceConflict: WorkspaceConflict;
  WorkspaceDiff: WorkspaceDiff;
  WorkspaceStatus: WorkspaceStatus;
  WorkspaceSummaries: WorkspaceSummaries;
  WorkspaceSummary: WorkspaceSummary;
}
/**
 * Whether there was a run to stop.
 */
export interface Aborted {
  aborted: boolean;
}
export interface ActiveTurn {
  runId: string;
  startedAt: number;
  kind?: RunKind;
}
export interface Activity {
  kind: ActivityKind;
  /**
   * The kind in words, for a person.
   */
  label: string;
  since: number;
  runId?: string;
  toolCalls?: OpenCall[];
  reviewingToolCalls?: OpenCall[];
  pendingInputRequestIds?: string[];
}
export interface OpenCall {
  toolCallId: string;
  toolName: string;
  startedAt: number;
  /**
   * What is being judged, while the call is under review.
   */
  action?: string;
}
export interface ActivityChanged {
  activity: Activity;
}
/**
 * What the agent of one session is doing.
 */
export interface Agent {
  kind: string;
  /**
   * The agent's own id for the session, or Mainstay's if it drives the agent.
   */
  sessionId: string;
  /**
   * The same for the session whose subagent this is.
   */
  parentId?: string;
  status: AgentStatus;
  phase: "idle" | "reasoning" | "acting";
  compacting: boolean;
  ended: boolean;
  /**
   * It ended by its process vanishing.
   */
  gone: boolean;
  /**
   * It is running, but has shown no sign of life for a while, or is a subagent whose session has ended.
   */
  stale: boolean;
  startedAt: number;
  updatedAt: number;
  /**
   * When the status last changed.
   */
  since: number;
  /**
   * How many hook events have counted.
   */
  events: number;
  cwd?: string;
  /**
   * Where it began, and so where it is resumed.
   */
  firstCwd?: string;
  branch?: string;
  model?: string;
  effort?: string;
  transcriptPath?: string;
  /**
   * The latest prompt.
   */
  task?: string;
  ask?: Ask;
  question?: string;
  error?: string;
  lastMessage?: string;
  contextPct?: number;
  contextTokens?: number;
  contextWindow?: number;
  /**
   * The latest turn's tokens.
   */
  usage?: {
    [k: string]: unknown;
  };
  /**
   * The fields of its `context` events, merged.
   */
  context?: {
    [k: string]: unknown;
  };
  pid?: number;
  launchId?: string;
  detached: boolean;
  /**
   * Where it runs, if that is in tmux.
   */
  tmux?: TmuxPane;
  emblem: string;
  color: number;
  colorRgb: number[];
  /**
   * `null` if it is not known.
   */
  costUsd: number | null;
  /**
   * Some of the cost is worked out from list prices, and was not reported by the agent.
   */
  costIsListPrice?: boolean;
  /**
   * Some of what it used has no known cost.
   */
  costIsPartial?: boolean;
  /**
   * Set if Mainstay drives the agent.
   */
  driven?: boolean;
}
/**
 * A pane of tmux.
 */
export interface TmuxPane {
  /**
   * Its id, such as `%3`.
   */
  pane: string;
  /**
   * The path of its server's socket.
   */
  socket: string;
  /**
   * A later server on that socket gives the same ids to other panes.
   */
  serverPid: number;
}
/**
 * The session's agent, and the settings of its launch.
 */
export interface AgentAnswer {
  agent: Agent;
  profile: Profile | null;
}
/**
 * The settings of a launch, which a resume repeats. This is stored.
 */
export interface Profile {
  mode: LaunchMode | null;
  model: string | null;
  effort: string | null;
  systemPromptFile: string | null;
  args: string[];
}
export interface RemovedAgent {
  kind: string;
  sessionId: string;
}
export interface Delta {
  messageId: string;
  /**
   * Always 0.
   */
  contentIndex: number;
  delta: string;
}
/**
 * The decision on one call.
 */
export interface Review {
  toolCallId: string;
  action: string;
  decision: Decision;
  reason: string;
  risk: Risk;
  userAuthorization: Authorization;
  /**
   * Set if a reviewer gave `risk`. Otherwise that is only there because clients expect it.
   */
  riskAssessed?: boolean;
  /**
   * Set if the review ended before anyone had decided. The call is then not made, as if it had been denied.
   */
  unanswered?: boolean;
}
export interface AgentKind {
  kind: string;
  name: string;
  emblem: string;
  /**
   * One of a terminal's 256 colours.
   */
  color: number;
  colorRgb: number[];
  /**
   * Its manifest says how Mainstay can drive it.
   */
  drivable: boolean;
  /**
   * The program for that is installed.
   */
  installed: boolean;
  /**
   * The command that installs it.
   */
  install?: string;
  models: Model[];
  defaultModelId: string;
}
export interface Model {
  id: string;
  name: string;
  /**
   * Its efforts. A model that has never been chosen shows those of one that has.
   */
  thinkingLevels: string[];
  defaultThinkingLevel: string;
}
/**
 * The agent kinds.
 */
export interface AgentKindList {
  kinds: AgentKind[];
}
/**
 * What agents are doing, with every event that has been fed so far.
 */
export interface AgentList {
  cursor: string;
  agents: Agent[];
  /**
   * Set if there are older ones.
   */
  nextPage?: string;
}
export interface AppResource {
  path: string;
  uri: string;
  mimeType: string;
  size: number;
}
export interface AppTool {
  server: string;
  name: string;
  description: string;
  _meta: {
    ui: {
      resourceUri: string;
      visibility: ("model" | "app")[];
    };
  };
}
export interface Application {
  /**
   * `<folder>:<appId>`.
   */
  id: string;
  appId: string;
  pluginFolder: string;
  /**
   * Changes when the plugin restarts. Calls with an older one fail with `stale_generation`.
   */
  generation: string;
  title: string;
  page: string;
  resourceUri: string;
  sidebar: Sidebar;
  resources: AppResource[];
  tools: AppTool[];
}
export interface Sidebar {
  label: string;
  order: number;
  icon?: string;
}
export interface FileDiff {
  path: string;
  kind: FileChange;
  hunks: Hunk[];
}
export interface Hunk {
  oldStart: number;
  newStart: number;
  lines: DiffLine[];
}
export interface DiffLine {
  kind: LineChange;
  text: string;
}
/**
 * A question as the transcript keeps it.
 */
export interface PastQuestion {
  header: string;
  question: string;
  /**
   * Labels or free text. There are none for a question that was skipped or cancelled.
   */
  answers: string[];
}
/**
 * The browsers, oldest first.
 */
export interface BrowserList {
  browsers: SignedInBrowser[];
}
export interface SignedInBrowser {
  id: string;
  /**
   * Such as Firefox.
   */
  name: string;
  signedInAt: number;
}
/**
 * A call with all that is kept of it. Secrets read `***`.
 */
export interface CallDetails {
  id: string;
  /**
   * When it began.
   */
  at: number;
  method: CallMethod;
  /**
   * `mainstay` for a built-in tool, and for a name that could be no server's.
   */
  server: string;
  /**
   * The server's own name for the tool or prompt, or the resource's URI.
   */
  tool: string;
  caller: CallMaker;
  /**
   * As its caller waited, so with any review and any start of the server. Absent while it is running.
   */
  durationMs?: number;
  outcome: CallOutcome;
  /**
   * What went wrong. In a list it is cut to one short line.
   */
  error?: string;
  /**
   * The id of the child that it was for.
   */
  child?: string;
  /**
   * The generation of that child that served it.
   */
  generation?: number;
  /**
   * The rule that spared it a review.
   */
  allowedBy?: string;
  /**
   * If they were cut, a string with the beginning of their JSON.
   */
  arguments?: {
    [k: string]: unknown;
  };
  argumentsBytes: number;
  argumentsCut: boolean;
  /**
   * The result or the server's JSON-RPC error, likewise.
   */
  result?: {
    [k: string]: unknown;
  };
  resultBytes: number;
  resultCut: boolean;
  /**
   * The settings kept its arguments, its result and its error out of the record.
   */
  withheld: boolean;
  /**
   * The server's last lines up to the call's end. Absent if they are no longer known.
   */
  log?: string;
  /**
   * The first lines that the same generation wrote after that.
   */
  laterLog?: string;
}
/**
 * Who made a call, as far as that is known.
 */
export interface CallMaker {
  /**
   * The agent kind of its session; or else what the client calls itself, `cli`, `page` or `application`.
   */
  kind?: string;
  sessionId?: string;
  cwd?: string;
}
/**
 * Calls, newest first.
 */
export interface CallList {
  calls: RecordedCall[];
  /**
   * There are older ones, which `before` gives.
   */
  more: boolean;
  /**
   * Why some calls may be missing.
   */
  problems: string[];
}
/**
 * One request to a tool, a prompt or a resource.
 */
export interface RecordedCall {
  id: string;
  /**
   * When it began.
   */
  at: number;
  method: CallMethod;
  /**
   * `mainstay` for a built-in tool, and for a name that could be no server's.
   */
  server: string;
  /**
   * The server's own name for the tool or prompt, or the resource's URI.
   */
  tool: string;
  caller: CallMaker;
  /**
   * As its caller waited, so with any review and any start of the server. Absent while it is running.
   */
  durationMs?: number;
  outcome: CallOutcome;
  /**
   * What went wrong. In a list it is cut to one short line.
   */
  error?: string;
  /**
   * The id of the child that it was for.
   */
  child?: string;
  /**
   * The generation of that child that served it.
   */
  generation?: number;
  /**
   * The rule that spared it a review.
   */
  allowedBy?: string;
}
/**
 * The result is stored.
 */
export interface CallResolved {
  /**
   * False for a repeat.
   */
  accepted: boolean;
  call: ExternalToolCall;
}
/**
 * A call that the application is to complete.
 */
export interface ExternalToolCall {
  id: string;
  sessionId: string;
  runId: string;
  toolCallId: string;
  batchId: string;
  toolCallIndex: number;
  definition: ExternalTool;
  skill?: DurableSkill;
  arguments: unknown;
  status: ExternalCallStatus;
  /**
   * The result has been handed to the agent.
   */
  consumed: boolean;
  createdAt: number;
  resolvedAt?: number;
  resolution?: Resolution;
}
export interface ExternalTool {
  name: string;
  description: string;
  label?: string;
  parameters: {
    [k: string]: unknown;
  };
}
export interface DurableSkill {
  name: string;
  description: string;
  location: string;
}
export interface ExternalError {
  message: string;
}
/**
 * How much each tool is used, beside what it costs.
 */
export interface CallStats {
  /**
   * When the earliest call that is counted began. Absent if there is none.
   */
  since?: number;
  /**
   * Earlier calls of the period have been deleted to make room, so none of that time is counted.
   */
  shortened: boolean;
  /**
   * The most used first.
   */
  tools: ToolStats[];
  /**
   * The costliest first. Empty while there is no call to judge by.
   */
  unused: UnusedTools[];
  /**
   * Why some calls may be missing.
   */
  problems: string[];
}
export interface ToolStats {
  server: string;
  tool: string;
  calls: number;
  /**
   * Those that ended with `error` or `timeout`.
   */
  errors: number;
  /**
   * Of the calls that ran to their end. Absent if none did.
   */
  medianMs?: number;
  p95Ms?: number;
  /**
   * An estimate of what its definition adds to a prompt. Absent if it is not on offer.
   */
  contextTokens?: number;
}
/**
 * The tools of one server that are on offer, and that nobody called.
 */
export interface UnusedTools {
  server: string;
  tools: string[];
  contextTokens: number;
  /**
   * The command that hides them. There is none for a project's own server, or for a part of a plugin.
   */
  command?: string;
}
/**
 * All but archived workspaces and sessions. A subagent is listed only while it has an open question.
 */
export interface CatalogSnapshot {
  cursor: string;
  protocolVersion: number;
  identity: Identity;
  catalog: ModelCatalog;
  presence: UserPresence;
  projects: Project[];
  workspaces: Workspace[];
  sessions: SessionRow[];
  /**
   * False if `limit` left out older sessions.
   */
  sessionsComplete: boolean;
  /**
   * With it, `GET /sessions` gives those.
   */
  nextPage?: string;
  /**
   * Always empty.
   */
  terminalGroups: Empty[];
}
export interface Identity {
  /**
   * Mainstay's version.
   */
  version: string;
}
/**
 * The agent kinds that can be driven here, with their models.
 */
export interface ModelCatalog {
  defaultModelId: string;
  defaultProviderId: string;
  models: Model[];
  providers: ProviderModels[];
}
export interface ProviderModels {
  providerId: string;
  models: Model[];
}
/**
 * Always online.
 */
export interface UserPresence {
  since: number;
  presence: PresenceOption;
  presences: PresenceOption[];
}
export interface PresenceOption {
  id: string;
  title: string;
  emoji: string;
  prompt: string;
  answerWaitMs: number | null;
}
/**
 * A repository or folder.
 */
export interface Project {
  id: string;
  name: string;
  path: string;
  orderKey: string;
  /**
   * Whether the folder exists.
   */
  presence: "present" | "missing";
  /**
   * Rises with each change.
   */
  version: number;
  createdAt: number;
  updatedAt: number;
  archivedAt?: number;
  git?: Git;
  kind: "regular" | "home";
  nameSource: "folder" | "user";
  /**
   * The name of the folder that holds its worktrees.
   */
  storageKey: string;
  worktreeSupport: "supported" | "unsupported";
  initializationStatus: "ready";
  initializationAttempt: number;
  settings: Empty;
}
/**
 * What is checked out.
 */
export interface Git {
  ahead: number;
  behind: number;
  detached: boolean;
  branch?: string;
  upstream?: string;
}
export interface Empty {}
/**
 * A worktree of a project.
 */
export interface Workspace {
  id: string;
  name: string;
  path: string;
  orderKey: string;
  /**
   * Whether the folder exists.
   */
  presence: "present" | "missing";
  /**
   * Rises with each change.
   */
  version: number;
  createdAt: number;
  updatedAt: number;
  archivedAt?: number;
  git?: Git;
  projectId: string;
  status: WorkspaceStatus;
  baseRef?: string;
  /**
   * Why it failed, or why its folder was kept.
   */
  error?: string;
  kind: "git_worktree";
  /**
   * The branch that it came from, and is merged into.
   */
  targetBranch?: string;
  /**
   * What set-up is doing, or was doing when it failed.
   */
  setupStep?: SetupStep;
  /**
   * What set-up went without.
   */
  warnings?: string[];
}
/**
 * What lists show of a session.
 */
export interface SessionRow {
  id: string;
  projectId: string;
  workspaceId?: string;
  cwd: string;
  /**
   * A subagent has none, so clients do not list it.
   */
  orderKey?: string;
  archived: boolean;
  status: SessionStatus;
  /**
   * The agent kind.
   */
  providerId: string;
  modelId: string;
  effort?: string;
  permissionMode: Mode;
  titleStatus: TitleStatus;
  title?: string;
  draft?: string;
  draftUpdatedAt?: number;
  createdAt: number;
  updatedAt: number;
  lastMessageAt?: number;
  lastEventId: string;
  trackUnread: boolean;
  unread?: Unread;
  sessionTokenCount?: TokenCount;
  inboxItems?: InboxItem[];
  origin: Origin;
  /**
   * The agent's own id for an observed or launched session.
   */
  agentSessionId?: string;
  /**
   * Set if the agent of an observed or launched session is running, but has shown no sign of life for a while.
   */
  stale?: boolean;
  /**
   * Set once the agent of such a session has exited.
   */
  ended?: boolean;
  parentSessionId?: string;
  workflowId?: string;
  /**
   * From 1 for a subagent.
   */
  depth: number;
  /**
   * Its own tokens and those of its subagents.
   */
  treeTokens?: number;
  costUsd?: number;
  /**
   * Set if some of the cost is worked out from list prices, and was not reported by the agent.
   */
  costIsListPrice?: boolean;
  /**
   * Set if some of what it used has no known cost.
   */
  costIsPartial?: boolean;
}
export interface Unread {
  reason: Attention;
  since: number;
}
export interface TokenCount {
  lastContextTokens: number;
  totalTokens: number;
}
export interface InboxItem {
  requestId: string;
  questions: Question[];
  createdAt: number;
  status: ItemStatus;
  answers?: {
    [k: string]: string[];
  };
  resolvedAt?: number;
}
export interface Question {
  id: string;
  header: string;
  question: string;
  multiSelect: boolean;
  options: Choice[];
  /**
   * What an open review of a command or an edit is about, in its parts.
   */
  proposal?: Proposal;
  required?: boolean;
  /**
   * Set in a form whose answers must fit their fields. Such a form can be declined.
   */
  field?: QuestionField;
}
export interface Choice {
  label: string;
  description: string;
}
/**
 * A command or an edit, as it was when its review began.
 */
export interface Proposal {
  /**
   * Where it would run.
   */
  folder: string;
  command?: string;
  /**
   * Whole diffs.
   */
  files: FileDiff[];
  /**
   * The arguments that none of the above shows.
   */
  otherArguments: {
    [k: string]: unknown;
  };
}
/**
 * What a question of a form takes. If the question has options, it takes nothing else.
 */
export interface QuestionField {
  type: "string" | "number" | "integer" | "boolean" | "array";
  /**
   * The answers to begin with.
   */
  default?: string[];
  /**
   * The least number, the fewest characters of a string, or the fewest answers of an array.
   */
  minimum?: number;
  maximum?: number;
}
/**
 * What a workspace has changed since its base.
 */
export interface ChangeTotals {
  commits: number;
  files: number;
  /**
   * Lines. A file that is binary or too large has none.
   */
  added: number;
  removed: number;
}
export interface ChangedFile {
  path: string;
  status: "added" | "modified" | "deleted" | "renamed";
  /**
   * The former path of a file that was renamed.
   */
  from?: string;
  /**
   * Lines. Null if the file is `omitted`.
   */
  added: number | null;
  removed: number | null;
  /**
   * Why its lines are neither counted nor shown.
   */
  omitted?: "binary" | "too_large";
}
/**
 * Something that the daemon keeps alive.
 */
export interface Child {
  /**
   * Such as `plugin/notes`. It outlives restarts.
   */
  id: string;
  /**
   * `plugin`, `mcp`, `session`, `workflow` or `probe`.
   */
  kind: string;
  name: string;
  state: ChildState;
  /**
   * The number of its newest generation; 0 before the first.
   */
  generation: number;
  /**
   * How many generations were started because the one before had failed.
   */
  restarts: number;
  /**
   * When it entered this state.
   */
  since: number;
  /**
   * The program's own, not its keeper's.
   */
  pid?: number;
  /**
   * Resident memory of its whole process tree. This is measured on request, so events leave it out.
   */
  memoryBytes?: number;
  nextStartAt?: number;
  lastExit?: Exit;
  /**
   * When its last 12 failures were, oldest first.
   */
  recentFailures?: number[];
  /**
   * Present while it keeps failing or does not become ready, whatever its state. It says which, and why, as a phrase whose subject is the child.
   */
  attention?: string;
  /**
   * For an instance of a server, the id that stands for all of them: `mcp/NAME`.
   */
  group?: string;
  /**
   * What the clients of a session's or a project's instance call themselves. Nothing vouches for these names.
   */
  agents?: string[];
  /**
   * The project of such an instance.
   */
  folder?: string;
}
/**
 * Why a generation ended.
 */
export interface Exit {
  at: number;
  /**
   * A phrase whose subject is the child: "exited with code 3".
   */
  reason: string;
  code?: number;
  signal?: string;
  /**
   * The last lines that it wrote to stderr.
   */
  stderr?: string;
  /**
   * The line of `stderr` that most likely explains it.
   */
  clue?: string;
}
/**
 * The child has settled.
 */
export interface ChildAnswer {
  /**
   * For a server, its first instance. If it has none, this stands for the server, and is `idle` or `stopped`.
   */
  child: Child;
  /**
   * All the instances of a server, unless it has only the shared one.
   */
  instances?: Child[];
}
/**
 * The log of a child's newest generation, and of the one before.
 */
export interface ChildLog {
  generation: number;
  text: string;
  /**
   * Older output is gone.
   */
  truncated: boolean;
  id: string;
  previous?: GenerationLog;
  /**
   * For an instance of a server, the id that stands for all of them: `mcp/NAME`.
   */
  group?: string;
  /**
   * What the clients of a session's or a project's instance call themselves. Nothing vouches for these names.
   */
  agents?: string[];
  /**
   * The project of such an instance.
   */
  folder?: string;
  /**
   * The end of its last generation that failed.
   */
  lastFailure?: Exit;
  /**
   * When the instance was removed, as it is when its last client leaves.
   */
  removedAt?: number;
}
/**
 * What one generation has written.
 */
export interface GenerationLog {
  generation: number;
  text: string;
  /**
   * Older output is gone.
   */
  truncated: boolean;
}
/**
 * A child's log. For a server, it is that of the shared instance, or else of the newest.
 */
export interface ChildLogs {
  generation: number;
  text: string;
  /**
   * Older output is gone.
   */
  truncated: boolean;
  id: string;
  previous?: GenerationLog;
  /**
   * For an instance of a server, the id that stands for all of them: `mcp/NAME`.
   */
  group?: string;
  /**
   * What the clients of a session's or a project's instance call themselves. Nothing vouches for these names.
   */
  agents?: string[];
  /**
   * The project of such an instance.
   */
  folder?: string;
  /**
   * The end of its last generation that failed.
   */
  lastFailure?: Exit;
  /**
   * When the instance was removed, as it is when its last client leaves.
   */
  removedAt?: number;
  /**
   * The logs of the server's other instances that have run: the removed ones and then the present, oldest first.
   */
  others?: ChildLog[];
  /**
   * How many more of those there are. Each can be asked for by its id.
   */
  omitted?: number;
}
export interface ConfigurationChanged {
  modelId: string;
  providerId: string;
  effort?: string;
  /**
   * Always `null`.
   */
  serviceTier: string | null;
}
export interface ContextChanged {
  sessionTokenCount: TokenCount;
}
export interface ContextSize {
  exact: boolean;
  tokens: number;
}
/**
 * The running daemon.
 */
export interface Daemon {
  pid: number;
  version: string;
  startedAt: number;
  /**
   * The address of its port.
   */
  endpoint: string;
}
/**
 * The ids of the session and of its subagents, which are gone.
 */
export interface Deleted {
  deleted: string[];
}
export interface DraftChanged {
  draft?: string;
  updatedAt?: number;
  /**
   * That of the request, if its draft won.
   */
  origin?: string;
}
/**
 * Why a request was not carried out.
 */
export interface Error {
  /**
   * A sentence for the user. Some routes give a code with it.
   */
  error:
    | string
    | {
        code: string;
        message: string;
      };
}
/**
 * The whole catalog of plugins, after a change.
 */
export interface PluginsChanged {
  /**
   * This event's id.
   */
  version: string;
  plugins: Plugin[];
  failures: PluginFailure[];
  /**
   * The installation that made the change.
   */
  installation?: InstalledPlugin;
}
export interface Plugin {
  folder: string;
  name: string;
  author: string;
  category: PluginCategory;
  description: string;
  version: string;
  directory: string;
  dataDirectory: string;
  status: PluginStatus;
  statusMessage?: string;
  error?: string;
  logAvailable: boolean;
  icon: PluginIcon;
  /**
   * Empty unless it is running.
   */
  apps: Application[];
}
export interface PluginIcon {
  /**
   * The file's SHA-256.
   */
  generation: string;
  mediaType: "image/png";
  size: number;
}
/**
 * A folder that could not be read as a plugin.
 */
export interface PluginFailure {
  folder: string;
  error: string;
}
export interface InstalledPlugin {
  name: string;
  folder: string;
  description: string;
  version: string;
  directory: string;
  classification: "fresh-install" | "upgrade" | "downgrade" | "reinstall";
}
/**
 * One of the overview's `problems` has come or gone.
 */
export interface ProblemsChanged {
  /**
   * All that there are now.
   */
  problems: string[];
  added: string[];
  removed: string[];
}
export interface ProjectChanged {
  project: Project;
  mutationId?: string;
}
export interface WorkspaceChanged {
  workspace: Workspace;
  mutationId?: string;
}
/**
 * The session.
 */
export interface SessionAnswer {
  session: Session;
}
/**
 * A session, as everything but a list shows it.
 */
export interface Session {
  id: string;
  projectId: string;
  workspaceId?: string;
  cwd: string;
  /**
   * A subagent has none, so clients do not list it.
   */
  orderKey?: string;
  archived: boolean;
  status: SessionStatus;
  /**
   * The agent kind.
   */
  providerId: string;
  modelId: string;
  effort?: string;
  permissionMode: Mode;
  titleStatus: TitleStatus;
  title?: string;
  draft?: string;
  draftUpdatedAt?: number;
  createdAt: number;
  updatedAt: number;
  lastMessageAt?: number;
  lastEventId: string;
  trackUnread: boolean;
  unread?: Unread;
  sessionTokenCount?: TokenCount;
  inboxItems?: InboxItem[];
  origin: Origin;
  /**
   * The agent's own id for an observed or launched session.
   */
  agentSessionId?: string;
  /**
   * Set if the agent of an observed or launched session is running, but has shown no sign of life for a while.
   */
  stale?: boolean;
  /**
   * Set once the agent of such a session has exited.
   */
  ended?: boolean;
  parentSessionId?: string;
  workflowId?: string;
  /**
   * From 1 for a subagent.
   */
  depth: number;
  /**
   * Its own tokens and those of its subagents.
   */
  treeTokens?: number;
  costUsd?: number;
  /**
   * Set if some of the cost is worked out from list prices, and was not reported by the agent.
   */
  costIsListPrice?: boolean;
  /**
   * Set if some of what it used has no known cost.
   */
  costIsPartial?: boolean;
  activity: Activity;
  activeTurn?: ActiveTurn;
  /**
   * Always false.
   */
  modelLocked: boolean;
  models: Model[];
  snapshot: NoMessages;
  tasks: Task[];
  pendingUserInputs: InputRequest[];
  pendingSteeringMessages: PendingSteering[];
  /**
   * The messages that a stop or a failure kept from the agent. They go with the next, unless they are dropped.
   */
  undeliveredMessageIds?: string[];
  /**
   * The newest 256 messages that the agent will never get.
   */
  droppedMessageIds?: string[];
  pendingExternalToolCalls: ExternalToolCall[];
  goal?: Goal;
  systemPrompt?: string;
  appendSystemPrompt?: string;
  externalTools?: ExternalTool[];
  skills?: DurableSkill[];
}
/**
 * Rig's clients expect this key. The messages are in the transcript.
 */
export interface NoMessages {
  messages: Empty[];
}
/**
 * One step of the agent's plan.
 */
export interface Task {
  id: string;
  subject: string;
  description: string;
  status: TaskStatus;
  blocks: string[];
  blockedBy: string[];
}
/**
 * Questions that wait for the user.
 */
export interface InputRequest {
  requestId: string;
  questions: Question[];
}
/**
 * A message that came during a run, and has not been handed to the agent.
 */
export interface PendingSteering {
  runId: string;
  createdAt: number;
  message: Message;
}
/**
 * The size of the context on each side of a compaction.
 */
export interface Statistics {
  before: ContextSize;
  after: ContextSize;
}
export interface Goal {
  objective: string;
  status: GoalStatus;
  createdAt: number;
  updatedAt: number;
}
export interface SessionArchived {
  archived: boolean;
}
export interface StatusChanged {
  status: SessionStatus;
}
export interface TitleChanged {
  status: TitleStatus;
  title: string;
}
export interface Rewound {
  /**
   * Absent after a reset.
   */
  messageId?: string;
  snapshot: NoMessages;
  transcript: Transcript;
}
export interface Transcript {
  messages: Message[];
  turns: Turn[];
  messageCreatedAt: {
    [k: string]: number;
  };
  messageEventId: {
    [k: string]: string;
  };
  messageSteeredAt: {
    [k: string]: number;
  };
  notices: Notice[];
  permissionReviews: Review[];
  /**
   * No older turn is left out.
   */
  complete: boolean;
}
/**
 * A run, as the transcript has it.
 */
export interface Turn {
  runId: string;
  startedAt: number;
  kind?: RunKind;
  groups?: TurnGroup[];
  endedAt?: number;
  outcome?: Outcome;
  errorMessage?: string;
  /**
   * Why the agent's answer is not all that it had to say.
   */
  cutShort?: string;
  messageIds: string[];
}
/**
 * A stretch of a run that no steer or compaction interrupts.
 */
export interface TurnGroup {
  id: string;
  startedAt: number;
  endedAt?: number;
  outcome?: Outcome;
  reason?: GroupEndReason;
  errorMessage?: string;
}
/**
 * A remark that belongs to no turn.
 */
export interface Notice {
  createdAt: number;
  eventId: string;
  message: Message;
}
export interface PermissionMode {
  permissionMode: Mode;
}
export interface GoalChanged {
  goal: Goal | null;
}
export interface TasksChanged {
  tasks: Task[];
}
export interface MessageSubmitted {
  runId: string;
  delivery: Delivery;
  message: Message;
  displayText: string;
}
export interface SteeringApplied {
  runId: string;
  messageIds: string[];
}
export interface RunStarted {
  runId: string;
  kind?: RunKind;
}
export interface RunFinished {
  runId: string;
  stopReason: "stop" | "aborted";
  /**
   * Always false.
   */
  modelLocked: boolean;
  /**
   * Why the agent's answer is not all that it had to say.
   */
  cutShort?: string;
}
export interface RunError {
  runId: string;
  errorMessage: string;
  /**
   * Always false.
   */
  modelLocked: boolean;
}
export interface RunEvent {
  runId: string;
  event: AgentEvent;
}
export interface RunMessage {
  runId: string;
  message: Message;
}
export interface SystemNotice {
  message: Message;
}
export interface InputResolved {
  requestId: string;
  status: "answered" | "cancelled";
  answers?: {
    [k: string]: string[];
  };
}
export interface ExternalCallChanged {
  call: ExternalToolCall;
}
/**
 * The workflow.
 */
export interface WorkflowAnswer {
  workflow: Workflow;
}
/**
 * One execution of a workflow's script.
 */
export interface Workflow {
  id: string;
  name: string;
  file: string;
  cwd: string;
  status: WorkflowStatus;
  createdAt: number;
  endedAt?: number;
  phase?: string;
  agents: WorkflowCounts;
  totalTokens: number;
  costUsd?: number;
  /**
   * Set if some of the cost is worked out from list prices, and was not reported by the agent.
   */
  costIsListPrice?: boolean;
  /**
   * Set if some of what it used has no known cost.
   */
  costIsPartial?: boolean;
  error?: string;
  resumedFrom?: string;
  parentSessionId?: string;
  /**
   * What the script returned. Lists and events leave it out.
   */
  result?: {
    [k: string]: unknown;
  };
}
/**
 * How many of a workflow's calls are in each state.
 */
export interface WorkflowCounts {
  running: number;
  done: number;
  failed: number;
  reused: number;
}
export interface WorkflowCallChanged {
  workflowId: string;
  call: WorkflowCall;
}
/**
 * One `agent()`, `diff()` or `merge()` of the script. An agent's answer is in its session.
 */
export interface WorkflowCall {
  key: string;
  label: string;
  phase?: string;
  status: WorkflowStatus;
  sessionId?: string;
  /**
   * The workspace that it made or used.
   */
  workspaceId?: string;
  error?: string;
  /**
   * Set if the answer was taken from the workflow that this one resumes.
   */
  reused?: boolean;
  endedAt?: number;
}
export interface WorkflowLogged {
  workflowId: string;
  at: number;
  text: string;
}
/**
 * The calls, oldest first.
 */
export interface ExternalCallList {
  calls: ExternalToolCall[];
}
/**
 * The file.
 */
export interface FileContent {
  /**
   * Base64.
   */
  content: string;
  /**
   * SHA-256, in hex.
   */
  hash: string;
}
/**
 * The file has been written.
 */
export interface FileWritten {
  /**
   * SHA-256, in hex.
   */
  hash: string;
}
/**
 * Always no snapshots.
 */
export interface GitSnapshots {
  snapshots: Empty[];
}
export interface HappyBacklog {
  sessionId: string;
  reason: string;
}
/**
 * Whoever scans it first can reach the user's agents.
 */
export interface HappyInvitation {
  link: string;
  /**
   * The link's QR code without a margin, row by row. `1` is a dark module and `0` a light one.
   */
  qr: string[];
  /**
   * The app has to be set to the same one.
   */
  relay: string;
  expiresAt: number;
}
/**
 * How sync with the Happy app is doing.
 */
export interface HappyStatus {
  state: HappyState;
  /**
   * Why the state is this one, with the next step.
   */
  reason?: string;
  /**
   * The relay that the daemon is paired with.
   */
  relay?: string;
  /**
   * How many sessions the phone can reach now.
   */
  sessions: number;
  /**
   * The sessions with changes that the relay does not have yet. This is a reading, which no event announces.
   */
  waiting: HappyBacklog[];
  /**
   * How many unreadable or oversized messages, calls and frames have been skipped since the daemon started. Also a reading.
   */
  skipped: number;
  /**
   * What is mirrored and what the phone may do, in sentences.
   */
  terms: string[];
  /**
   * Set while a pairing waits for the phone.
   */
  invitation?: HappyInvitation;
  /**
   * Why the latest pairing has ended without a phone.
   */
  pairingError?: string;
}
/**
 * The daemon is ready.
 */
export interface Health {
  status: "ready";
  ready: boolean;
  healthy: boolean;
  protocolVersion: number;
  identity: Identity;
  catalog: ModelCatalog;
  durableGlobalEventQueue: boolean;
}
/**
 * The first frame of a stream.
 */
export interface Hello {
  /**
   * The events that follow are those after this one.
   */
  cursor: string;
  /**
   * The client's cursor is no longer kept, so the client has to load the state again.
   */
  gap: boolean;
  protocolVersion: number;
  /**
   * The events that the client missed follow.
   */
  resumed: boolean;
}
/**
 * The event has been applied or dropped.
 */
export interface HookAnswer {
  accepted: boolean;
  /**
   * Why it was dropped.
   */
  reason?: string;
}
/**
 * The plugin is installed, even if it then fails to start.
 */
export interface InstallAnswer {
  plugin: InstalledPlugin;
}
/**
 * A request, a notification or a response.
 */
export interface JsonRpc {
  jsonrpc: "2.0";
  /**
   * A string or an integer. It is `null` in the answer to a request whose id could not be read.
   */
  id?: {
    [k: string]: unknown;
  };
  method?: string;
  params?: {
    [k: string]: unknown;
  };
  result?: {
    [k: string]: unknown;
  };
  error?: {
    code: number;
    message: string;
    data?: unknown;
  };
}
/**
 * One session on the timeline.
 */
export interface Lane {
  sessionId: string;
  /**
   * The same as `sessionId`.
   */
  agentId: string;
  type: "primary" | "subagent";
  depth: number;
  label: string;
  providerId: string;
  modelId: string;
  projectId: string;
  workspaceId?: string;
  createdAt: number;
  spans: Span[];
  parentSessionId?: string;
  /**
   * The same as `parentSessionId`.
   */
  parentAgentId?: string;
  workflowId?: string;
}
export interface Span {
  kind: SpanKind;
  startedAt: number;
  endedAt?: number;
  outcome?: SpanOutcome;
  /**
   * For a span of work.
   */
  runId?: string;
  /**
   * For a question.
   */
  requestId?: string;
}
/**
 * The launch.
 */
export interface Launched {
  id: string;
}
/**
 * A rate-limit window as it stands now.
 */
export interface LimitWindow {
  id: string;
  label: string;
  state: LimitState;
  source: Source;
  usedPercent?: number;
  resetsAt?: number;
  durationMins?: number;
  /**
   * When it was last read.
   */
  observedAt?: number;
  /**
   * At 1, what is left lasts exactly until the reset.
   */
  pace?: number;
  subCapOf?: string;
  scoped: boolean;
}
/**
 * The workspace has uncommitted work, or conflicts with the branch. Nothing was merged.
 */
export interface MergeRefusal {
  error: string;
  reason: "uncommitted" | "conflict";
  /**
   * The first 1,000.
   */
  files: string[];
  /**
   * For a conflict: a message that asks the workspace's agent to resolve it.
   */
  prompt?: string;
}
/**
 * The branch has the workspace's work.
 */
export interface Merged {
  into: string;
  /**
   * Where that branch is now.
   */
  commit: string;
  /**
   * False if it had all of the work already.
   */
  changed: boolean;
}
/**
 * What the agent offers.
 */
export interface ModelList {
  models: Model[];
}
/**
 * The Node that plugins get.
 */
export interface NodeProgram {
  path: string;
  version: string;
}
/**
 * The daemon and its children.
 */
export interface Overview {
  cursor: string;
  daemon: Daemon;
  /**
   * The user's home folder, for which `~` stands.
   */
  home: string;
  /**
   * The mode of a new session that names none, unless its project lowers that. Absent while the setting is invalid.
   */
  defaultMode?: Mode;
  children: Child[];
  /**
   * The configured servers that have children only while they have clients. `tools_changed` tells of a change.
   */
  scopedServers?: ScopedServer[];
  /**
   * What is wrong that belongs to no child's state, in sentences. `problems_changed` tells of a change.
   */
  problems: string[];
}
/**
 * A configured server with an instance for each project or each client.
 */
export interface ScopedServer {
  /**
   * The `group` of its instances.
   */
  id: string;
  name: string;
  scope: ServerScope;
  /**
   * The user has stopped it, so its new instances do not start.
   */
  stopped: boolean;
}
export interface PluginLog {
  name: string;
  folder: string;
  status: PluginStatus;
  source: "current_run" | "error";
  text: string;
  truncated: boolean;
  updatedAt: number;
  error?: string;
}
/**
 * The end of a plugin's log.
 */
export interface PluginLogAnswer {
  log: PluginLog;
}
/**
 * The catalog of plugins.
 */
export interface PluginsSnapshot {
  cursor: string;
  /**
   * The id of the event that announced this catalog.
   */
  version: string;
  plugins: Plugin[];
  failures: PluginFailure[];
}
export interface ProjectAnswer {
  project: Project;
}
/**
 * The project has another version.
 */
export interface ProjectConflict {
  error: string;
  project: Project;
}
/**
 * All projects and workspaces, archived ones too.
 */
export interface ProjectList {
  projects: Project[];
  workspaces: Workspace[];
}
/**
 * The `[workspace]` table of a project's own file.
 */
export interface ProjectSetup {
  file: string;
  commands?: string[];
  copyFiles?: string[];
  /**
   * Left out if the file has neither list.
   */
  fingerprint?: string;
  trusted: boolean;
}
export interface Provider {
  kind: string;
  name: string;
  emblem: string;
  /**
   * One of a terminal's 256 colours.
   */
  color: number;
  status: ProviderStatus;
  plan?: string;
  accountId?: string;
  version?: string;
  checkedAt?: number;
  /**
   * Why the account could not be checked. The facts from before that stay.
   */
  error?: string;
  windows: LimitWindow[];
  /**
   * How its limits can become known, while none is.
   */
  advice?: string;
}
/**
 * Every bundle, and each built-in kind that has been used and has an account to report.
 */
export interface ProviderList {
  providers: Provider[];
}
export interface ProviderUsage {
  providerId: string;
  checkedAt: number | null;
  error: string | null;
  usage: Usage | null;
}
export interface Usage {
  providerId: string;
  /**
   * Rig's shape has no word for any other kind, which is given as `claude`.
   */
  vendor: "claude" | "codex" | "grok";
  capturedAt: number;
  planName: string | null;
  exhausted: boolean;
  credits: null;
  windows: UsageWindows;
}
export interface UsageWindows {
  fiveHour: UsageWindow | null;
  weekly: UsageWindow | null;
  monthly: UsageWindow | null;
}
export interface UsageWindow {
  usedPercent: number;
  startsAt: number | null;
  resetsAt: number | null;
  durationMs: number;
}
/**
 * The providers, in the shape of Rig's clients.
 */
export interface ProviderUsageList {
  providers: ProviderUsage[];
}
/**
 * The configuration has been applied.
 */
export interface Reloaded {
  /**
   * Invalid bundles.
   */
  problems?: string[];
  /**
   * Why the login shell's environment was not read.
   */
  shellProblem?: string;
}
/**
 * It has either `text` or `blob`.
 */
export interface ResourceContent {
  uri: string;
  mimeType: string;
  text?: string;
  /**
   * Base64.
   */
  blob?: string;
}
/**
 * An application's file.
 */
export interface ResourceContents {
  contents: ResourceContent[];
}
export interface Route {
  method: string;
  path: string;
}
/**
 * Every route of the daemon.
 */
export interface RouteList {
  routes: Route[];
}
export interface Rule {
  id: string;
  decision: Decision;
  /**
   * What it is about, in words.
   */
  subject: string;
  scope: RuleScope;
  sessionId?: string;
  /**
   * The project's folder.
   */
  project?: string;
  server?: string;
  /**
   * The plugin's folder.
   */
  plugin?: string;
  /**
   * In a rule of `mainstay.toml`, `*` stands for any text.
   */
  tool?: string;
  createdAt?: number;
  /**
   * It allows nothing, because the configured server that it was made for has changed or gone.
   */
  lapsed?: boolean;
}
/**
 * The rules in force.
 */
export interface RuleList {
  /**
   * Those of `mainstay.toml`, and then the others, the newest first.
   */
  rules: Rule[];
}
/**
 * The message is stored.
 */
export interface Sent {
  sessionId: string;
  runId: string;
  eventId: string;
  delivery: Delivery;
}
export interface Server {
  name: string;
  layer: ServerLayer;
  scope: ServerScope;
  status: ServerStatus;
  toolCount: number;
  /**
   * The command line or URL, with secrets masked.
   */
  target: string;
  /**
   * Each value is masked.
   */
  env?: {
    [k: string]: string;
  };
  /**
   * Each value is masked.
   */
  headers?: {
    [k: string]: string;
  };
  errorMessage?: string;
  promptSupport?: boolean;
  resourceSupport?: boolean;
  /**
   * The project has an entry of this name, whose place this one takes.
   */
  projectShadowed?: boolean;
  withheld?: string[];
  /**
   * For a project's own entry: what to send in order to trust it.
   */
  fingerprint?: string;
  /**
   * For a project's own entry.
   */
  trusted?: boolean;
  /**
   * For a project's own entry: exactly what it would do.
   */
  runs?: string[];
}
/**
 * The servers that the project sees.
 */
export interface ServerList {
  servers: Server[];
  /**
   * The names of the servers that only other projects get. With no `cwd`, those are among `servers`.
   */
  elsewhere?: string[];
  /**
   * Whatever the `cwd`, each folder in which a client is connected and a server waits for trust.
   */
  awaitingTrust?: string[];
  problems: string[];
}
/**
 * The sessions, oldest first. A subagent is listed only while it has an open question.
 */
export interface SessionList {
  cursor: string;
  sessions: SessionRow[];
  /**
   * Set if there are older ones.
   */
  nextPage?: string;
}
/**
 * A session and its newest turns, at one cursor.
 */
export interface SessionSnapshot {
  cursor: string;
  /**
   * Always false.
   */
  resumed: boolean;
  lastEventId: string;
  activity: Activity;
  session: Session;
  /**
   * What is still streaming.
   */
  partial?: RunMessage;
  /**
   * Set if the transcript is to be added to the one that the client has.
   */
  append?: boolean;
  transcript: Transcript;
}
/**
 * Which version of a project's set-up is trusted.
 */
export interface SetupTrust {
  /**
   * That of the set-up which the user has seen. Without it, trust is withdrawn.
   */
  fingerprint?: string;
}
/**
 * A one-time code.
 */
export interface SignInCode {
  code: string;
  /**
   * The page's address, with the code in it.
   */
  url: string;
}
/**
 * A credential of the browser's own. On the port it is shown in place of the token.
 */
export interface SignedIn {
  /**
   * The browser's, by which the credential is revoked.
   */
  id: string;
  token: string;
}
export interface Skill {
  name: string;
  description: string;
  /**
   * The path of its `SKILL.md`, or `builtin:<name>`.
   */
  location: string;
  source: SkillSource;
  /**
   * Set if models are not told of it. They read it when the user names it.
   */
  manual?: boolean;
}
/**
 * The skills that an agent in a project has.
 */
export interface Skills {
  /**
   * Sorted by name.
   */
  skills: Skill[];
  skipped: SkippedSkill[];
  /**
   * Valid skills that lost their name to another.
   */
  shadowed: Skill[];
}
/**
 * A file that is not a valid skill.
 */
export interface SkippedSkill {
  path: string;
  reason: string;
}
/**
 * The sums of the last `days`.
 */
export interface Spend {
  days: number;
  /**
   * In local time, as `2026-01-31`.
   */
  firstDay: string;
  /**
   * How far the local time of the rows is ahead of UTC now.
   */
  utcOffsetMins: number;
  total: SpendTotal;
  /**
   * One for each day, kind, model and project.
   */
  rows: SpendRow[];
  tables: SpendTable[];
  /**
   * The models whose use has no cost in these sums.
   */
  unpricedModels: string[];
  /**
   * Why some use may be missing from these sums.
   */
  problems: string[];
}
export interface SpendTotal {
  /**
   * Null when nothing that was used has a known cost.
   */
  costUsd: number | null;
  /**
   * Some of what was used has no known cost, so the real cost is higher.
   */
  costIsPartial: boolean;
  /**
   * Some of the cost is worked out from list prices, and was not reported by the agent.
   */
  costIsListPrice: boolean;
  /**
   * Includes what was written to the cache.
   */
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /**
   * `input` and `output` together.
   */
  tokens: number;
  sessions: number;
}
export interface SpendRow {
  /**
   * In local time, as `2026-01-31`.
   */
  day: string;
  kind: string;
  model: string | null;
  project: string | null;
  /**
   * Null when nothing that was used has a known cost.
   */
  costUsd: number | null;
  /**
   * Some of what was used has no known cost, so the real cost is higher.
   */
  costIsPartial: boolean;
  /**
   * Some of the cost is worked out from list prices, and was not reported by the agent.
   */
  costIsListPrice: boolean;
  /**
   * Includes what was written to the cache.
   */
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /**
   * `input` and `output` together.
   */
  tokens: number;
}
export interface SpendTable {
  by: SpendGrouping;
  /**
   * Lengths of time come oldest first, and all else dearest first.
   */
  groups: SpendGroup[];
}
/**
 * One line of a table.
 */
export interface SpendGroup {
  /**
   * A local date or time for a length of time, and otherwise the id, kind, model or folder. Null if not reported.
   */
  name: string | null;
  /**
   * Of a block or a session.
   */
  kind?: string;
  /**
   * Of a session.
   */
  project?: string;
  /**
   * Of a length of time or a session.
   */
  startsAt?: number;
  /**
   * Of a length of time.
   */
  endsAt?: number;
  /**
   * It began before the period, and only its part within the period is counted.
   */
  isCut: boolean;
  /**
   * Null when nothing that was used has a known cost.
   */
  costUsd: number | null;
  /**
   * Some of what was used has no known cost, so the real cost is higher.
   */
  costIsPartial: boolean;
  /**
   * Some of the cost is worked out from list prices, and was not reported by the agent.
   */
  costIsListPrice: boolean;
  /**
   * Includes what was written to the cache.
   */
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /**
   * `input` and `output` together.
   */
  tokens: number;
}
/**
 * The daemon is about to stop.
 */
export interface Stopping {
  pid: number;
  /**
   * Says that changes were not stored, and why.
   */
  lost?: string;
}
/**
 * It is done.
 */
export interface StorageAnswer {
  /**
   * From `get`, if there is one.
   */
  value?: {
    [k: string]: unknown;
  };
  /**
   * From `list`.
   */
  keys?: string[];
}
/**
 * The sessions' spans.
 */
export interface Timeline {
  cursor: string;
  scope: TimelineScope;
  agents: Lane[];
  /**
   * Set if there are older sessions.
   */
  nextPage?: string;
}
/**
 * A tool, as MCP defines it.
 */
export interface Tool {
  name: string;
  description?: string;
  inputSchema: {
    [k: string]: unknown;
  };
  [k: string]: unknown;
}
/**
 * The tool's result.
 */
export interface ToolAnswer {
  result: ToolResult;
}
/**
 * A tool's result, as MCP defines it.
 */
export interface ToolResult {
  content: {
    [k: string]: unknown;
  }[];
  isError?: boolean;
  structuredContent?: unknown;
  [k: string]: unknown;
}
/**
 * The tools, and whose each is.
 */
export interface ToolListing {
  tools: Tool[];
  sources: ToolSource[];
}
/**
 * A server, and the tools that it has.
 */
export interface ToolSource {
  name: string;
  /**
   * The id of the child that serves it.
   */
  child: string;
  tools: ToolName[];
}
export interface ToolName {
  /**
   * As it is listed.
   */
  name: string;
  /**
   * As its server knows it.
   */
  own: string;
}
/**
 * The plugin's code is gone, and its data stays.
 */
export interface UninstallAnswer {
  plugin: UninstalledPlugin;
}
export interface UninstalledPlugin {
  name: string;
  folder: string;
  dataDirectory: string;
}
/**
 * The frame of one event.
 */
export interface Update {
  cursor: string;
  event: Event;
}
/**
 * The workflow, with its calls and its log.
 */
export interface WorkflowDetails {
  cursor: string;
  workflow: Workflow;
  calls: WorkflowCall[];
  log: WorkflowLogLine[];
}
export interface WorkflowLogLine {
  at: number;
  text: string;
}
/**
 * The workflows, newest first. Without `limit`, the newest 200.
 */
export interface WorkflowList {
  cursor: string;
  workflows: Workflow[];
  /**
   * Set if there are older ones.
   */
  nextPage?: string;
}
export interface WorkspaceAnswer {
  workspace: Workspace;
}
/**
 * The workspace has another version.
 */
export interface WorkspaceConflict {
  error: string;
  workspace: Workspace;
}
/**
 * All that a workspace has changed since its base, committed or not.
 */
export interface WorkspaceDiff {
  /**
   * The commit that it is compared with.
   */
  base: string;
  totals: ChangeTotals;
  /**
   * The first 20,000, by path.
   */
  files: ChangedFile[];
  /**
   * In Git's format. It has no lines of a file that is `omitted`.
   */
  patch: string;
  /**
   * The patch ends before the changes do.
   */
  patchIsCut: boolean;
}
/**
 * The workspaces, oldest first.
 */
export interface WorkspaceSummaries {
  workspaces: WorkspaceSummary[];
}
/**
 * A workspace, with what has been done in it.
 */
export interface WorkspaceSummary {
  id: string;
  name: string;
  path: string;
  orderKey: string;
  /**
   * Whether the folder exists.
   */
  presence: "present" | "missing";
  /**
   * Rises with each change.
   */
  version: number;
  createdAt: number;
  updatedAt: number;
  archivedAt?: number;
  git?: Git;
  projectId: string;
  status: WorkspaceStatus;
  baseRef?: string;
  /**
   * Why it failed, or why its folder was kept.
   */
  error?: string;
  kind: "git_worktree";
  /**
   * The branch that it came from, and is merged into.
   */
  targetBranch?: string;
  /**
   * What set-up is doing, or was doing when it failed.
   */
  setupStep?: SetupStep;
  /**
   * What set-up went without.
   */
  warnings?: string[];
  /**
   * How many it has had, subagents included.
   */
  sessions: number;
  /**
   * How many of them have a run.
   */
  working: number;
  /**
   * The newest driven session that may change its files.
   */
  lastSessionId?: string;
  costUsd?: number;
  /**
   * Set if some of the cost is worked out from list prices, and was not reported by the agent.
   */
  costIsListPrice?: boolean;
  /**
   * Set if some of what it used has no known cost.
   */
  costIsPartial?: boolean;
  /**
   * Left out if Git cannot say, as when the folder is gone.
   */
  changes?: ChangeTotals;
}
