// The plugin's process. It offers its tools, says that it is ready, and then serves calls until it is stopped.

import { defineMcpTool, happy, Type } from "happy-plugins";

const greet = defineMcpTool({
  name: "greet",
  description: "Greet someone by name, and say how many projects there are.",
  inputSchema: Type.Object(
    { name: Type.String({ minLength: 1, description: "Whom to greet." }) },
    { additionalProperties: false },
  ),
  async execute({ name }) {
    const projects = await happy.projects.list();
    return { content: [{ type: "text", text: `Hello, ${name}! Projects: ${projects.length}.` }] };
  },
});

await happy.mcp.startServer({ name: "Tools", tools: [greet] });
await happy.ready("Ready.");
