// What the daemon tells a plugin about projects, workspaces, sessions, providers and other plugins,
// and what a plugin may ask of them. Times are milliseconds since the epoch.

export interface HappyProject {
  id: string;
  name: string;
  path: string;
  archivedAt?: number;
}

export interface HappyWorkspace {
  id: string;
  projectId: string;
  name: string;
  path: string;
  /** Rises with every change. `rename` and `archive` take the newest one. */
  version: number;
  status: "initializing" | "ready" | "failed" | "archiving" | "archived";
  baseRef?: string;
  error?: string;
  archivedAt?: number;
}

export interface HappySession {
  id: string;
  /** What `agents.sendMessage` takes. */
  agentId: string;
  projectId: string;
  cwd: string;
  archived: boolean;
  status: string;
  title?: string;
  workspaceId?: string;
}

export interface HappyPluginPeer {
  folder: string;
  name: string;
  version: string;
  isSelf: boolean;
  state: "running" | "stopped" | "failed";
  status?: string;
}

export interface HappyUsageWindow {
  usedPercent: number;
  startsAt: number | null;
  resetsAt: number | null;
  durationMs: number | null;
}

export interface HappyProviderUsage {
  providerId: string;
  vendor: "claude" | "codex" | "grok";
  capturedAt: number;
  planName: string | null;
  exhausted: boolean;
  credits: {
    available: boolean;
    unlimited: boolean;
    remainingCents: number | null;
    usedPercent: number | null;
  } | null;
  windows: Record<"fiveHour" | "weekly" | "monthly", HappyUsageWindow | null>;
}

export interface HappyProviderUsageEntry {
  providerId: string;
  checkedAt: number | null;
  error: string | null;
  usage: HappyProviderUsage | null;
}

export interface HappyCommandResult {
  /** `null` when a signal ended the command. */
  exitCode: number | null;
  stdout: string;
  stderr: string;
  stdoutTruncated: boolean;
  stderrTruncated: boolean;
  timedOut: boolean;
}

export interface HappyMessageDelivery {
  delivered: true;
  runId: string;
  sessionId: string;
}

export interface HappyCreateSessionInput {
  cwd: string;
  providerId?: string | undefined;
  modelId?: string | undefined;
  effort?: string | undefined;
  appendSystemPrompt?: string | undefined;
  workspaceId?: string | undefined;
}

interface WorkspaceChange {
  projectId: string;
  workspaceId: string;
  version: number;
}

export interface HappyWorkspaces {
  /** Archived ones are included. */
  list(input?: { projectId?: string | undefined }): Promise<HappyWorkspace[]>;
  /** Makes a Git worktree, which may still be `initializing` when this resolves. */
  create(input: { projectId: string; name: string; baseRef?: string | undefined }): Promise<HappyWorkspace>;
  /** A stale `version` is refused with status 409. */
  rename(input: WorkspaceChange & { name: string }): Promise<HappyWorkspace>;
  /** A stale `version` is refused with status 409. */
  archive(input: WorkspaceChange): Promise<HappyWorkspace>;
  /** Runs `bash -c` in the workspace, outside the plugin's sandbox. A timeout is a result, not an error. */
  exec(input: {
    workspaceId: string;
    command: string;
    timeoutMs?: number | undefined;
  }): Promise<HappyCommandResult>;
  /** UTF-8 files of at most 1 MiB, by their path in the workspace. */
  readonly files: {
    read(input: { workspaceId: string; path: string }): Promise<{ bytes: number; content: string }>;
    /** Creates missing folders, and overwrites. */
    write(input: { workspaceId: string; path: string; content: string }): Promise<{ bytesWritten: number }>;
  };
}

export interface HappySystemPromptInput {
  systemPrompt: string;
  userPrompt: string;
}

export interface HappySystemPromptResult {
  /** Replaces the system prompt for this turn. Without it the prompt stays as it is. */
  systemPrompt?: string | undefined;
}

export type HappySystemPromptHandler = (
  input: HappySystemPromptInput,
) => HappySystemPromptResult | undefined | PromiseLike<HappySystemPromptResult | undefined>;

type Turn = { model: string; provider: string };
type Inference = Turn & { iteration: number };
type ToolCall = { name: string; toolCallId: string };
type Finished = { durationMs: number; success: boolean };
type Tokens = Record<"input" | "output" | "cacheRead" | "cacheWrite" | "totalTokens", number> & {
  reasoning?: number;
};

export type HappyTraceEvent = { sessionId: string; timestamp: number } & (
  | ({ type: "turn_started" } & Turn)
  | ({ type: "turn_finished"; stopReason: string } & Turn & Finished)
  | ({ type: "inference_request_started" } & Inference)
  | ({ type: "inference_request_finished"; usage?: Tokens } & Inference & Finished)
  | ({ type: "tool_call_started" } & ToolCall)
  | ({ type: "tool_call_finished" } & ToolCall & Finished)
);
