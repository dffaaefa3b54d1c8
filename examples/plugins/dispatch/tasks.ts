// Finding projects and tasks by the names that an agent would use.

import { setTimeout as sleep } from "node:timers/promises";
import { type HappyProject, type HappySession, type HappyWorkspace, happy } from "happy-plugins";

export interface Task {
  workspace: HappyWorkspace;
  session: HappySession;
}

const POLL_MS = 100;

/** The error lists the choices, so that the caller can correct itself. */
function theOne<T extends { id: string; name: string; path: string }>(
  kind: string,
  all: T[],
  wanted?: string,
): T {
  const found = all.filter(({ id, name, path }) => wanted === undefined || [id, name, path].includes(wanted));
  if (found[0] && found.length === 1) return found[0];
  const choices = all.map(({ id, name }) => `${name} (${id})`).join(", ");
  throw new Error(choices ? `Name exactly one ${kind} of these: ${choices}.` : `There is no ${kind} yet.`);
}

export async function findProject(wanted: string | undefined): Promise<HappyProject> {
  const active = (await happy.projects.list()).filter((project) => project.archivedAt === undefined);
  return theOne("project", active, wanted);
}

export async function listTasks(): Promise<Task[]> {
  const [workspaces, sessions] = await Promise.all([happy.workspaces.list(), happy.sessions.list()]);
  return workspaces.flatMap((workspace) => {
    const session = sessions.find(({ workspaceId, archived }) => workspaceId === workspace.id && !archived);
    return session && workspace.status === "ready" ? [{ workspace, session }] : [];
  });
}

export async function findTask(wanted: string): Promise<Task> {
  const named = (await listTasks()).map((task) => ({ ...task.workspace, task }));
  return theOne("task", named, wanted).task;
}

/** Git makes the worktree in the background. `signal` ends the wait when the call times out. */
export async function whenReady(created: HappyWorkspace, signal: AbortSignal): Promise<HappyWorkspace> {
  let workspace: HappyWorkspace | undefined = created;
  while (workspace?.status === "initializing") {
    await sleep(POLL_MS, undefined, { signal });
    workspace = (await happy.workspaces.list({ projectId: created.projectId })).find(
      ({ id }) => id === created.id,
    );
  }
  if (workspace?.status === "ready") return workspace;
  throw new Error(`The worktree could not be made: ${workspace?.error ?? "it was archived meanwhile"}`);
}
