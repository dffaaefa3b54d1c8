// Real coding agents as a user has them: on PATH, with Mainstay's hooks installed, on the scripted model.

import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { assertHas } from "../support/assertions.mjs";
import { CHECKOUT, writeFile } from "../support/files.mjs";
import { eventually } from "../support/wait.mjs";
import { startModel } from "./agents.mjs";

const PACKAGES = join(CHECKOUT, "target/tools/agents/node_modules");
const MADE_UP_KEY = "not-a-real-key";

/** A prompt whose turn outlasts any test. */
export const ENDLESS = "SLEEP 600000";

const CLAUDE = {
  name: "Claude Code",
  kind: "claude",
  program: join(PACKAGES, `@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`),
  model: "claude-sonnet-4-6",
  headless: (prompt, { resume, fork } = {}) => [
    ...["--print", "--output-format", "json", "--permission-mode", "manual"],
    ...(resume ? ["--resume", resume] : []),
    ...(fork ? ["--resume", fork, "--fork-session"] : []),
    prompt,
  ],
  shell: (command) => `CALL Bash ${JSON.stringify({ command })}`,
  shellWithPermission: (command) => CLAUDE.shell(command),
  approval: "\r",
  otherModel: "claude-opus-4-6",
  planFlags: "--permission-mode plan",
  signOfPlanMode: "Plan mode is active",
  settingsOf: (request) => ({
    model: request.model,
    effort: request.output_config?.effort,
    systemPrompt: JSON.stringify(request.system),
  }),

  configure(world, model) {
    // With a token in place of a key, and these two answers, it starts without a dialog.
    const projects = { [world.scratch()]: { hasTrustDialogAccepted: true } };
    writeFile(
      join(world.env.HOME, ".claude.json"),
      JSON.stringify({ hasCompletedOnboarding: true, projects }),
    );
    writeFile(join(world.env.HOME, ".claude/settings.json"), JSON.stringify({ model: CLAUDE.model }));
    Object.assign(world.env, {
      ANTHROPIC_BASE_URL: model.url,
      ANTHROPIC_AUTH_TOKEN: MADE_UP_KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_TMPDIR: world.env.TMPDIR,
      DISABLE_AUTOUPDATER: "1",
    });
  },
};

const CODEX = {
  name: "Codex",
  kind: "codex",
  program: join(PACKAGES, "@openai/codex/bin/codex.js"),
  model: "gpt-6.2-sol",
  headless: (prompt, { resume, fork } = {}) => [
    "exec",
    ...(resume ? ["resume", resume] : []),
    ...(fork ? ["fork", fork] : []),
    ...["--skip-git-repo-check", prompt],
  ],
  shell: (cmd, more) => `CALL exec_command ${JSON.stringify({ cmd, ...more })}`,
  shellWithPermission: (command) =>
    CODEX.shell(command, { sandbox_permissions: "require_escalated", justification: "May I?" }),
  approval: "y",
  otherModel: "gpt-6.2-astra",
  planFlags: "-s read-only -a never",
  signOfPlanMode: "`sandbox_mode` is `read-only`",
  settingsOf: (request) => ({
    model: request.model,
    effort: request.reasoning?.effort,
    systemPrompt: JSON.stringify([
      request.instructions,
      request.input.filter(({ role }) => role === "developer"),
    ]),
  }),

  configure(world, model) {
    writeFile(
      join(world.env.HOME, ".codex/config.toml"),
      `model = "${CODEX.model}"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false

[model_providers.scripted]
name = "Scripted"
base_url = "${model.url}/v1"
wire_api = "responses"
env_key = "OPENAI_API_KEY"

[projects.${JSON.stringify(world.scratch())}]
trust_level = "trusted"
`,
    );
    Object.assign(world.env, { OPENAI_API_KEY: MADE_UP_KEY, NO_BROWSER: "1" });
  },

  /** Writes what `/hooks` writes when the user trusts each hook. */
  async trustHooks(world) {
    const server = world.spawn("codex", ["app-server"]);
    const send = (message) => server.process.stdin.write(`${JSON.stringify(message)}\n`);
    async function request(id, method, params) {
      send({ id, method, params });
      const [line] = await server.prints(new RegExp(`^\\{"id":${id},.*\\n`, "m"));
      return JSON.parse(line).result;
    }
    await request(1, "initialize", { clientInfo: { name: "mainstay_tests", version: "1.0.0" } });
    send({ method: "initialized" });
    const { data } = await request(2, "hooks/list", { cwds: [world.scratch()] });
    server.process.stdin.end();
    await server.finished();

    const [{ hooks, warnings, errors }] = data;
    assert.deepEqual({ warnings, errors }, { warnings: [], errors: [] });
    for (const { key, currentHash } of hooks) {
      appendFileSync(
        join(world.env.HOME, ".codex/config.toml"),
        `\n[hooks.state.${JSON.stringify(key)}]\ntrusted_hash = "${currentHash}"\n`,
      );
    }
  },
};

export const HOOKED_AGENTS = [CLAUDE, CODEX];

/** Makes `agent.kind` a command of this world. */
export function putOnPath(world, agent) {
  const folder = join(world.root, "agents");
  mkdirSync(folder);
  symlinkSync(agent.program, join(folder, agent.kind));
  world.env.PATH = `${folder}:${world.env.PATH}`;
  world.writeProfile();
}

/** Sets the agent up in this world, and starts the scripted model and the daemon. */
export async function setUp(world, agent) {
  const model = await startModel(world);
  putOnPath(world, agent);
  agent.configure(world, model);
  await world.output(["hooks", "install", agent.kind]);
  await agent.trustHooks?.(world);
  const daemon = await world.serve();

  const requests = () => model.requests().map((line) => JSON.parse(line).body);
  /** Side requests, such as for a title, offer no tools or ask for JSON. */
  const isOfTurn = (request) => JSON.stringify(request).includes('"tools":[{') && !request.text?.format;
  const turnRequests = () => requests().filter(isOfTurn);
  return {
    daemon,
    requests,
    turnRequests,

    /** Waits for the first request of a turn that holds `text`, and returns it. */
    modelGets: (text) =>
      eventually(`the model to get "${text}"`, () =>
        turnRequests().find((request) => JSON.stringify(request).includes(text)),
      ),

    /** Waits until there is one session in all and it has these values, and returns its row. */
    shows: (expected) =>
      eventually(`a session with ${JSON.stringify(expected)}`, async () => {
        const { agents } = await daemon.get("/agents?all=true");
        assert.equal(agents.length, 1, JSON.stringify(agents));
        assertHas(agents[0], expected);
        return agents[0];
      }),
  };
}
