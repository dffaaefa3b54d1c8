// The calls that are one request each: they check their input, ask the daemon and check its answer.

import { HAPPY_PLUGIN_MAX_LIST_ITEMS } from "../limits.js";
import {
  base64,
  boolean,
  integer,
  list,
  nullable,
  number,
  object,
  optional,
  rule,
  type Shape,
  string,
  text,
} from "../wire/shape.js";
import type { Transport } from "../wire/transport.js";
import * as shapes from "./shapes.js";
import type * as T from "./types.js";

const segment = encodeURIComponent;
const decode = (encoded: string) => Buffer.from(encoded, "base64").toString();

/** For the answers that wrap their value in an object with one key. */
function under<Value>(key: string, shape: Shape<Value>): Shape<Value> {
  const wrapper = object({ [key]: shape });
  return (value, path) => (wrapper(value, path) as Record<string, Value>)[key] as Value;
}

const oneWorkspace = under("workspace", shapes.workspace);
const workspaceIds = { projectId: text, workspaceId: text };

export function listProjects(transport: Transport): Promise<T.HappyProject[]> {
  return transport.request("GET", "/projects", under("projects", list(shapes.project)));
}

export function listWorkspaces(transport: Transport, input: unknown = {}): Promise<T.HappyWorkspace[]> {
  const { projectId } = object({ projectId: optional(text) })(input, "input");
  const query = projectId === undefined ? "" : `?projectId=${segment(projectId)}`;
  return transport.request("GET", `/workspaces${query}`, under("workspaces", list(shapes.workspace)));
}

export function createWorkspace(transport: Transport, input: unknown): Promise<T.HappyWorkspace> {
  const { projectId, ...body } = object({ projectId: text, ...shapes.bodies.createWorkspace })(
    input,
    "input",
  );
  return transport.request("POST", `/projects/${segment(projectId)}/workspaces`, oneWorkspace, body);
}

function workspacePath(projectId: string, workspaceId: string): string {
  return `/projects/${segment(projectId)}/workspaces/${segment(workspaceId)}`;
}

export function renameWorkspace(transport: Transport, input: unknown): Promise<T.HappyWorkspace> {
  const { projectId, workspaceId, ...body } = object({ ...workspaceIds, ...shapes.bodies.renameWorkspace })(
    input,
    "input",
  );
  return transport.request("PATCH", workspacePath(projectId, workspaceId), oneWorkspace, body);
}

export function archiveWorkspace(transport: Transport, input: unknown): Promise<T.HappyWorkspace> {
  const { projectId, workspaceId, ...body } = object({ ...workspaceIds, version: shapes.version })(
    input,
    "input",
  );
  return transport.request("POST", `${workspacePath(projectId, workspaceId)}/archive`, oneWorkspace, body);
}

const commandOutcome = object({
  exitCode: nullable(number),
  stdoutBase64: base64,
  stderrBase64: base64,
  stdoutTruncated: boolean,
  stderrTruncated: boolean,
  timedOut: boolean,
});

export async function exec(transport: Transport, input: unknown): Promise<T.HappyCommandResult> {
  const { workspaceId, ...body } = object({ workspaceId: text, ...shapes.bodies.exec })(input, "input");
  const path = `/workspaces/${segment(workspaceId)}/exec`;
  const { stdoutBase64, stderrBase64, ...rest } = await transport.request("POST", path, commandOutcome, body);
  return { ...rest, stdout: decode(stdoutBase64), stderr: decode(stderrBase64) };
}

const file = { workspaceId: text, path: shapes.filePath };

export async function readFile(
  transport: Transport,
  input: unknown,
): Promise<{ bytes: number; content: string }> {
  const { workspaceId, path } = object(file)(input, "input");
  const answer = object({ bytes: integer(0), contentBase64: base64 });
  const route = `/workspaces/${segment(workspaceId)}/files/read`;
  const { bytes, contentBase64 } = await transport.request("POST", route, answer, { path });
  return { bytes, content: decode(contentBase64) };
}

export function writeFile(transport: Transport, input: unknown): Promise<{ bytesWritten: number }> {
  const { workspaceId, path, content } = object({ ...file, content: string })(input, "input");
  const body = { path, contentBase64: Buffer.from(content).toString("base64") };
  const route = `/workspaces/${segment(workspaceId)}/files/write`;
  return transport.request("POST", route, object({ bytesWritten: integer(0) }), body);
}

export function listSessions(transport: Transport): Promise<T.HappySession[]> {
  return transport.request("GET", "/sessions", under("sessions", list(shapes.session)));
}

export function createSession(transport: Transport, input: unknown): Promise<T.HappySession> {
  const body = object(shapes.bodies.createSession)(input, "input");
  return transport.request("POST", "/sessions", under("session", shapes.session), body);
}

const delivery = object({ delivered: rule("true", (value) => value === true), runId: text, sessionId: text });

/** The client has checked the input, because this call alone throws rather than rejects. */
export function sendMessage(
  transport: Transport,
  agentId: string,
  message: string,
): Promise<T.HappyMessageDelivery> {
  return transport.request("POST", `/agents/${segment(agentId)}/messages`, delivery, { message });
}

export function providerUsage(transport: Transport): Promise<T.HappyProviderUsageEntry[]> {
  return transport.request("GET", "/provider-usage", under("providers", list(shapes.usageEntry)));
}

export function listPlugins(transport: Transport): Promise<T.HappyPluginPeer[]> {
  return transport.request(
    "GET",
    "/plugins",
    under("plugins", list(shapes.peer, 0, HAPPY_PLUGIN_MAX_LIST_ITEMS)),
  );
}
