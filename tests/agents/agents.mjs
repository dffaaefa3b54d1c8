// Real coding agents, headless on the scripted model, with `mainstay mcp serve` as their MCP server.
//
// A new check is a `NAME.check.mjs` in this folder that loops over `AGENTS`. Each agent runs in the test's
// world, so it has a fresh HOME and none of the caller's environment.

import assert from "node:assert/strict";
import { join } from "node:path";
import { CHECKOUT, readText, writeFile } from "../support/files.mjs";
import { serversToml } from "../support/toml.mjs";
import { eventually } from "../support/wait.mjs";

const PACKAGES = join(CHECKOUT, "target/tools/agents/node_modules");
const MADE_UP_KEY = "not-a-real-key";

function completeLines(text) {
  return text.split("\n").slice(0, -1);
}

/** Starts the scripted model. See the top of scripted-model.mjs for what a prompt can make it do. */
export async function startModel(world) {
  const log = writeFile(world.scratch("model-requests.jsonl"), "");
  const program = world.spawn(process.execPath, [
    join(import.meta.dirname, "scripted-model.mjs"),
    "--log",
    log,
  ]);
  const [url] = await program.prints(/^http:\S+(?=\n)/);
  /** Every request that the model has had, as JSON text. */
  const requests = () => completeLines(readText(log));
  return { url, requests };
}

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
    const unread = () => completeLines(this.program.stdout).slice(this.#read).map(JSON.parse);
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

function bridgeEntry(world) {
  // Codex passes on only a few variables, and these two are what keeps the daemon in the world.
  const { MAINSTAY_HOME, MAINSTAY_PORT } = world.env;
  return { command: world.binary, args: ["mcp", "serve"], env: { MAINSTAY_HOME, MAINSTAY_PORT } };
}

function startClaude(world, model) {
  const settings = { mcpServers: { mainstay: { type: "stdio", ...bridgeEntry(world) } } };
  writeFile(join(world.env.HOME, ".claude.json"), JSON.stringify(settings));
  const env = {
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: MADE_UP_KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_TMPDIR: world.env.TMPDIR,
    DISABLE_AUTOUPDATER: "1",
  };
  const args = [
    ...["--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"],
    ...["--permission-mode", "default", "--allowedTools", "mcp__mainstay"],
  ];
  const binary = join(PACKAGES, `@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`);
  const dialogue = new Dialogue(world.spawn(binary, args, { env }));
  return {
    end: () => dialogue.end(),
    async prompt(content) {
      dialogue.send({ type: "user", message: { role: "user", content } });
      return (await dialogue.until("the end of the turn", ({ type }) => type === "result")).at(-1).result;
    },
  };
}

function codexConfiguration(world, model) {
  // Without `required`, Codex begins its first turn whether or not the server has answered.
  const mainstay = { ...bridgeEntry(world), required: true, default_tools_approval_mode: "approve" };
  return `model_provider = "scripted"
check_for_update_on_startup = false
approval_policy = "never"
analytics.enabled = false
feedback.enabled = false
features.plugins = false

[model_providers.scripted]
name = "Scripted"
base_url = "${model.url}/v1"
wire_api = "responses"
env_key = "OPENAI_API_KEY"

${serversToml({ mainstay })}`;
}

/** Uses `codex app-server`, because `codex exec` ends, and its MCP servers with it, after one prompt. */
async function startCodex(world, model) {
  writeFile(join(world.env.HOME, ".codex/config.toml"), codexConfiguration(world, model));
  const args = [join(PACKAGES, "@openai/codex/bin/codex.js"), "app-server"];
  const env = { OPENAI_API_KEY: MADE_UP_KEY, NO_BROWSER: "1" };
  const dialogue = new Dialogue(world.spawn(process.execPath, args, { env }));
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
  const { thread } = await request("thread/start", { cwd: world.scratch() });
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

/** `start(world, model)` gives a session: `prompt(text)` resolves to the turn's last words, `end()` quits. */
export const AGENTS = [
  { name: "Claude Code", start: startClaude },
  { name: "Codex", start: startCodex },
];
