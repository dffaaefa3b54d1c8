// Tools that hand a task to another agent. A task is a worktree with a session in it, so the plugin keeps no
// state of its own. The agent and the Git command run outside the plugin's sandbox.

import { defineMcpTool, happy, Type } from "happy-plugins";
import { findProject, findTask, listTasks, whenReady } from "./tasks.ts";

const closed = { additionalProperties: false };
const optionalText = (description: string) => Type.Optional(Type.String({ description, minLength: 1 }));
const taskName = Type.String({ description: "The task's name or id, from list_tasks.", minLength: 1 });

function answer(value: object) {
  return { content: [{ type: "text" as const, text: JSON.stringify(value) }], structuredContent: value };
}

const startTask = defineMcpTool({
  name: "start_task",
  description:
    "Make a Git worktree on a new branch and start an agent on a task in it. Returns once the agent has the prompt.",
  inputSchema: Type.Object(
    {
      name: Type.String({ description: "A few words; they name the worktree and its branch.", minLength: 1 }),
      prompt: Type.String({ description: "All that the agent needs to know.", minLength: 1 }),
      project: optionalText("A project's name, id or folder. Needed when there is more than one."),
      baseRef: optionalText("The branch or commit to start from."),
      provider: optionalText("The kind of agent, such as claude or codex."),
      model: optionalText("One of that agent's models."),
    },
    closed,
  ),
  async execute({ name, prompt, project, baseRef, provider, model }, { signal }) {
    const { id: projectId } = await findProject(project);
    const workspace = await whenReady(await happy.workspaces.create({ projectId, name, baseRef }), signal);
    const { id: workspaceId, path, version } = workspace;
    const session = await happy.sessions
      .create({ cwd: path, workspaceId, providerId: provider, modelId: model })
      .catch(async (error: unknown) => {
        // A misspelt provider must not leave an empty worktree behind. Its error is the one to report.
        await happy.workspaces.archive({ projectId, workspaceId, version }).catch(() => {});
        throw error;
      });
    await happy.agents.sendMessage({ agentId: session.agentId, message: prompt });
    return answer({ id: workspaceId, name: workspace.name, path, sessionId: session.id });
  },
});

const list = defineMcpTool({
  name: "list_tasks",
  description: "List the worktrees that have an agent in them, and what each agent is doing.",
  inputSchema: Type.Object({}, closed),
  async execute() {
    const tasks = (await listTasks()).map(({ workspace: { id, name, path }, session }) => ({
      id,
      name,
      path,
      sessionId: session.id,
      status: session.status,
    }));
    return answer({ tasks });
  },
});

const showTask = defineMcpTool({
  name: "show_task",
  description: "Show a task's status, its branch, the files that are not committed, and the latest commits.",
  inputSchema: Type.Object({ task: taskName }, closed),
  async execute({ task }) {
    const { workspace, session } = await findTask(task);
    const command = "git status --short --branch | head -n 200 && git log --oneline -n 10";
    const { stdout, stderr } = await happy.workspaces.exec({
      workspaceId: workspace.id,
      command,
      timeoutMs: 20_000,
    });
    return { content: [{ type: "text", text: `The agent's status: ${session.status}\n${stdout}${stderr}` }] };
  },
});

const finishTask = defineMcpTool({
  name: "finish_task",
  description: "Archive a task's worktree and its sessions. The branch stays, and so does uncommitted work.",
  inputSchema: Type.Object({ task: taskName }, closed),
  async execute({ task }) {
    const { id, projectId, version } = (await findTask(task)).workspace;
    const { name, status } = await happy.workspaces.archive({ projectId, workspaceId: id, version });
    return answer({ id, name, status });
  },
});

await happy.mcp.startServer({ name: "Tasks", tools: [startTask, list, showTask, finishTask] });
await happy.ready("Waiting for tasks.");
