// The answers of the routes that the Connect client has no calls for.

import type * as generated from "../sdk/connect/src/wire/generated.ts";

export type {
  Agent,
  AgentKind as Kind,
  CallDetails,
  CallList,
  ChangedFile,
  LimitWindow,
  Merged,
  MergeRefusal,
  Provider,
  RecordedCall,
  Rule,
  Server,
  ServerList,
  SignedIn,
  Skills,
  Spend,
  SpendGroup,
  SpendGrouping,
  SpendRow,
  Tool,
  ToolListing,
  Workflow,
  WorkflowCall,
  WorkflowDetails,
  Workspace,
  WorkspaceDiff,
} from "../sdk/connect/src/wire/generated.ts";

export type Sum = Pick<generated.SpendRow, "costUsd" | "costIsPartial" | "costIsListPrice" | "tokens">;
