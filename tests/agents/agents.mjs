// Real coding agents, headless, in sessions of several turns that Mainstay does not drive.
//
// Each runs in the test's world, so it has a fresh HOME and none of the caller's environment.

import assert from "node:assert/strict";
import { assertExit } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { eventually } from "../support/wait.mjs";
import { configureClaude, configureCodex, inHome } from "./installed.mjs";

/** A program that reads and writes one JSON message a line. */
class Dialogue {
  #read = 0;

  constructor(program) {
    this.program = program;
  }

  send(message) {
    this.program.process.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** Waits for a message that `matches`, and returns all the unread ones up to and including it. */
  async until(what, matches) {
    const unread = () => this.program.stdout.split("\n").slice(this.#read, -1).map(JSON.parse);
    await eventually(what, () => !this.program.running || unread().some(matches));
    const messages = unread();
    const count = messages.findIndex(matches) + 1;
    assert.ok(count > 0, `The agent exited before ${what}:\n${this.program.stderr}`);
    this.#read += count;
    return messages.slice(0, count);
  }

  /** Ends the session the way a caller does, by closing the agent's input. */
  end() {
    this.program.process.stdin.end();
    return this.program.finished();
  }
}

function startClaude(world) {
  const args = [
    ...["--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"],
    ...["--permission-mode", "default"],
  ];
  const dialogue = new Dialogue(world.spawn("claude", args));
  return {
    end: () => dialogue.end(),
    async prompt(content) {
      dialogue.send({ type: "user", message: { role: "user", content } });
      return (await dialogue.until("the end of the turn", ({ type }) => type === "result")).at(-1).result;
    },
  };
}

/** Uses `codex app-server`, because `codex exec` ends, and its MCP servers with it, after one prompt. */
async function startCodex(world) {
  const dialogue = new Dialogue(world.spawn("codex", ["app-server"]));
  let lastId = 0;
  async function request(method, params) {
    const id = ++lastId;
    dialogue.send({ id, method, params });
    const messages = await dialogue.until(`an answer to ${method}`, (it) => it.id === id && !it.method);
    assert.equal(messages.at(-1).error, undefined);
    return messages.at(-1).result;
  }

  await request("initialize", { clientInfo: { name: "mainstay_tests", version: "1.0.0" } });
  dialogue.send({ method: "initialized" });
  const { thread } = await request("thread/start", { cwd: world.scratch(), approvalPolicy: "never" });
  return {
    end: () => dialogue.end(),
    async prompt(text) {
      await request("turn/start", { threadId: thread.id, input: [{ type: "text", text }] });
      const messages = await dialogue.until(
        "the end of the turn",
        ({ method }) => method === "turn/completed",
      );
      const answer = messages.findLast(({ params }) => params?.item?.type === "agentMessage");
      assert.ok(answer, JSON.stringify(messages.at(-1)));
      return answer.params.item.text;
    },
  };
}

async function mcpAdd(world, kind, flags, { command, args, env = {} }) {
  const variables = Object.entries(env).flatMap(([name, value]) => ["--env", `${name}=${value}`]);
  const program = world.spawn(kind, ["mcp", "add", ...flags, ...variables, "--", command, ...args]);
  assertExit(await program.finished(), 0);
}

async function addToClaude(world, name, entry, scope = "user") {
  await mcpAdd(world, "claude", [name, "--scope", scope], entry);
  const file = inHome(world, ".claude/settings.json");
  const settings = JSON.parse(readText(file));
  const allow = [...(settings.permissions?.allow ?? []), `mcp__${name}`];
  writeFile(file, JSON.stringify({ ...settings, permissions: { allow } }));
}

async function addToCodex(world, name, entry) {
  await mcpAdd(world, "codex", [name], entry);
  const [file, header] = [inHome(world, ".codex/config.toml"), `[mcp_servers.${name}]\n`];
  // Without `required`, Codex begins its first turn whether or not the server has answered.
  const keys = 'required = true\ndefault_tools_approval_mode = "approve"\n';
  writeFile(file, readText(file).replace(header, header + keys));
}

/**
 * `addServer(world, name, entry)` runs the agent's own `mcp add`, and allows the server's tools by its name.
 * `start(world)` gives a session: `prompt(text)` resolves to the turn's last words, and `end()` quits.
 */
export const AGENTS = [
  {
    name: "Claude Code",
    kind: "claude",
    configure: configureClaude,
    addServer: addToClaude,
    start: startClaude,
  },
  { name: "Codex", kind: "codex", configure: configureCodex, addServer: addToCodex, start: startCodex },
];
