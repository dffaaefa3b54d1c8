// The usage samples of the Plugins part of Rig's guide, as they are written there.

export const MANIFEST = `{
    "name": "Project Counter",
    "author": "Acme Tools",
    "category": "developer-tools",
    "description": "Reports how many projects Rig knows about.",
    "main": "index.ts",
    "icon": "icon.png"
}
`;

export const ENTRY = `import { happy } from "happy-plugins";

const projects = await happy.projects.list();
console.log(\`Rig has \${projects.length} projects.\`);

await happy.ready("Ready.");

// A service-style plugin stays alive until Rig shuts it down.
await new Promise<void>((resolve) => {
    process.once("SIGTERM", resolve);
    process.once("SIGINT", resolve);
});
`;

export const TOOLS = `import { defineMcpTool, happy, Type } from "happy-plugins";

await happy.mcp.startServer({
    name: "Catalog",
    tools: [
        defineMcpTool({
            name: "list_projects",
            description: "List every local Rig project.",
            inputSchema: Type.Object({}, { additionalProperties: false }),
            async execute(_input, { signal }) {
                signal.throwIfAborted();
                const projects = await happy.projects.list();
                return { content: [{ type: "text", text: JSON.stringify(projects) }] };
            },
        }),
    ],
});
await happy.ready("Ready.");

// Keep the process alive so the server stays registered.
await new Promise<void>(() => {});
`;

/** What follows `pnpm`, which only finds the program in `node_modules/.bin`. */
export const DEV_COMMAND = `happy-plugin dev ./index.ts \\
  --seed ./happy.plugin.dev.json \\
  --list-tools \\
  --call "Project tools/list_projects" \\
  --arguments '{}'
`;

/** The guide's list of calls is a list of signatures. Here they are made in its order, with values. */
export const SURFACE = `import { defineMcpTool, happy } from "happy-plugins";

const [{ id: projectId }] = await happy.projects.list();

const name: string = "Fix";
const { id: workspaceId } = await happy.workspaces.create({ projectId, name, baseRef: "main" });
let workspace;
do [workspace] = await happy.workspaces.list({ projectId });
while (workspace.status === "initializing");
const { version } = await happy.workspaces.rename({ projectId, workspaceId, name: "Mend", version: workspace.version });
await happy.workspaces.archive({ projectId, workspaceId, version });

await happy.sessions.list();
const { agentId } = await happy.sessions.create({ cwd: (await happy.projects.list())[0].path, providerId: "scriptbot" });

await happy.agents.sendMessage({ agentId, message: "Hello from a plugin." });

await happy.providers.usage();

const tool = { name: "idle", description: "Does nothing.", inputSchema: { type: "object" } };
await happy.mcp.startServer({ name, tools: [defineMcpTool({ ...tool, execute: () => ({ content: [] }) })] });
await happy.ready("Ready.");
await happy.ui.startApplication({
    id: "board",
    title: "Board",
    entry: "index.html",
    resources: [{ path: "index.html", mediaType: "text/html", encoding: "utf8", body: "<h1>Board</h1>" }],
    actions: [],
});
`;
