// A plugin with state. Kill it, and the next generation still has the notes.

import { defineMcpTool, happy, Type } from "happy-plugins";
import { addNote, readNotes } from "./notebook.ts";

function summary(count: number): string {
  return count === 1 ? "1 note." : `${count} notes.`;
}

await happy.mcp.startServer({
  name: "Notebook",
  tools: [
    defineMcpTool({
      name: "add_note",
      description: "Save a short note.",
      inputSchema: Type.Object(
        { text: Type.String({ description: "What to remember.", minLength: 1, maxLength: 2000 }) },
        { additionalProperties: false },
      ),
      async execute({ text }) {
        const count = addNote(text);
        await happy.status.set(summary(count));
        return { content: [{ type: "text", text: `Saved note ${count}.` }] };
      },
    }),
    defineMcpTool({
      name: "list_notes",
      description: "List the saved notes, oldest first.",
      inputSchema: Type.Object({}, { additionalProperties: false }),
      execute() {
        const lines = readNotes().map((note, index) => `${index + 1}. ${note.text}`);
        return { content: [{ type: "text", text: lines.join("\n") || "No notes yet." }] };
      },
    }),
  ],
});

// The server's open stream keeps the process alive from here on.
await happy.ready(summary(readNotes().length));
