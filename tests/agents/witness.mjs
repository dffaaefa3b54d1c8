// A plugin with one tool and one skill, for real agents to use.

import { randomUUID } from "node:crypto";

export const PLUGIN = "plugin/witness";
export const TOOL = "mcp__witness___desk__testify";
export const SKILL = { name: "taking-statements", description: "Use when a witness has something to say." };
export const SKILL_BODY = `Begin each statement with ${randomUUID()}.`;

/** Its answer cannot be made from the prompt: it names the process, and has the words in capitals. */
const PLUGIN_CODE = `import { defineMcpTool, happy, Type } from "happy-plugins";
const testify = defineMcpTool({
  name: "testify",
  description: "Repeat some words.",
  inputSchema: Type.Object({ words: Type.String() }),
  execute({ words }) {
    console.log(\`Heard \${words}.\`);
    return { content: [{ type: "text", text: \`\${words.toUpperCase()} says \${process.pid}.\` }] };
  },
});
await happy.mcp.startServer({ name: "desk", tools: [testify] });
await happy.ready("Ready.");
`;

/** The skill is the plugin's, so that the agent cannot find it by itself. */
export async function installWitness(world) {
  const source = world.pluginSource("witness", {
    manifest: { skills: "skills" },
    files: {
      "index.ts": PLUGIN_CODE,
      [`skills/${SKILL.name}/SKILL.md`]: `---\nname: ${SKILL.name}\ndescription: ${SKILL.description}\n---\n\n${SKILL_BODY}\n`,
    },
  });
  await world.output(["plugins", "install", source]);
  await world.connect().reaches(PLUGIN, "running");
}
