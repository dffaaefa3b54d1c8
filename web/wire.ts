// The answers of the routes that the Connect client has no types for. docs/http-api.md describes them.

export interface Kind {
  kind: string;
  name: string;
  emblem: string;
  /** One of a terminal's 256 colours. */
  color: number;
  colorRgb?: [number, number, number];
  drivable: boolean;
  installed: boolean;
  install?: string;
}

export interface Agent {
  sessionId: string;
  parentId?: string;
  launchId?: string;
  detached: boolean;
  ended: boolean;
  costUsd: number | null;
}

export interface Schema {
  type?: string | string[];
  description?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  enum?: unknown[];
  const?: unknown;
  anyOf?: Schema[];
  oneOf?: Schema[];
  default?: unknown;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
}

export interface Tool {
  name: string;
  description?: string;
  inputSchema: Schema;
}

export interface ToolListing {
  tools: Tool[];
  sources: { name: string; child: string; tools: { name: string; own: string }[] }[];
}

export interface Server {
  name: string;
  layer: string;
  scope: string;
  status: "connected" | "starting" | "idle" | "stopped" | "failed" | "disabled" | "blocked";
  target: string;
  errorMessage?: string;
  /** These three are set for a project's own servers. */
  fingerprint?: string;
  trusted?: boolean;
  runs?: string[];
}

export interface Skills {
  skills: { name: string; description: string; location: string; source: string }[];
  skipped: { path: string; reason: string }[];
}

export interface Sum {
  costUsd: number | null;
  costIsPartial: boolean;
  tokens: number;
}

export interface SpendRow extends Sum {
  /** Local, as `2026-01-31`. */
  day: string;
  model: string | null;
  project: string | null;
}

export interface Spend {
  days: number;
  utcOffsetMins: number;
  total: Sum & { sessions: number };
  rows: SpendRow[];
  problems: string[];
}

export interface LimitWindow {
  id: string;
  label: string;
  state: "normal" | "ready" | "spent" | "blocked" | "lifted" | "unknown";
  scoped: boolean;
  usedPercent?: number;
  resetsAt?: number;
  durationMins?: number;
  pace?: number;
  subCapOf?: string;
}

export interface Provider {
  kind: string;
  name: string;
  status: "ok" | "logged_out" | "unavailable";
  plan?: string;
  version?: string;
  error?: string;
  windows: LimitWindow[];
}

export interface Workflow {
  id: string;
  name: string;
  cwd: string;
  status: "running" | "completed" | "failed" | "stopped";
  createdAt: number;
  endedAt?: number;
  phase?: string;
  agents: { running: number; done: number; failed: number; reused: number };
  totalTokens: number;
  result?: unknown;
  error?: string;
}

export interface WorkflowDetails {
  workflow: Workflow;
  calls: { key: string; label: string; phase?: string; status: string; sessionId?: string; error?: string }[];
  log: { at: number; text: string }[];
}
