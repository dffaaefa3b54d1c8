// The smallest useful plugin: one question to the daemon, offered as a tool and shown as the plugin's status.
// Try it without installing:
//   mainstay plugins dev index.ts --seed happy.plugin.dev.json --call "Project tools/list_projects"

import { defineMcpTool, happy, Type } from "happy-plugins";

async function activeProjects() {
  return (await happy.projects.list()).filter((project) => project.archivedAt === undefined);
}

function summary(count: number): string {
  return count === 1 ? "1 project." : `${count} projects.`;
}

await happy.mcp.startServer({
  name: "Project tools",
  tools: [
    defineMcpTool({
      name: "list_projects",
      description: "List the projects on this machine, with their folders.",
      inputSchema: Type.Object({}, { additionalProperties: false }),
      async execute() {
        const projects = await activeProjects();
        await happy.status.set(summary(projects.length));
        const lines = [summary(projects.length), ...projects.map(({ name, path }) => `${name}: ${path}`)];
        return { content: [{ type: "text", text: lines.join("\n") }], structuredContent: { projects } };
      },
    }),
  ],
});

await happy.ready(summary((await activeProjects()).length));
