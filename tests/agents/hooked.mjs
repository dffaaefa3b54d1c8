// Real coding agents as a user has them: on PATH, with Mainstay's hooks installed, on the scripted model.

import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { assertHas } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { eventually } from "../support/wait.mjs";
import {
  CLAUDE_MODEL,
  CODEX_MODEL,
  configureClaude,
  configureCodex,
  inHome,
  putOnPath,
} from "./installed.mjs";
import { call, startModel } from "./model.mjs";

const CLAUDE = {
  name: "Claude Code",
  kind: "claude",
  configure: configureClaude,
  model: CLAUDE_MODEL,
  headless: (prompt, { resume, fork } = {}) => [
    ...["--print", "--output-format", "json", "--permission-mode", "manual"],
    ...(resume ? ["--resume", resume] : []),
    ...(fork ? ["--resume", fork, "--fork-session"] : []),
    prompt,
  ],
  shell: (command) => call("Bash", { command }),
  shellWithPermission: (command) => CLAUDE.shell(command),
  dialog: /Do\s*you\s*want\s*to\s*proceed/,
  approval: "\r",
  /** Has its next start ask for trust in the folder. */
  withdrawTrust: (world) => writeFile(inHome(world, ".claude.json"), '{"hasCompletedOnboarding": true}'),
  otherModel: "claude-opus-4-6",
  planFlags: "--permission-mode plan",
  signOfPlanMode: "Plan mode is active",
  settingsOf: (request) => ({
    model: request.model,
    effort: request.output_config?.effort,
    systemPrompt: JSON.stringify(request.system),
  }),
};

const CODEX = {
  name: "Codex",
  kind: "codex",
  configure: configureCodex,
  model: CODEX_MODEL,
  headless: (prompt, { resume, fork } = {}) => [
    "exec",
    ...(resume ? ["resume", resume] : []),
    ...(fork ? ["fork", fork] : []),
    ...["--skip-git-repo-check", prompt],
  ],
  shell: (cmd, more) => call("exec_command", { cmd, ...more }),
  shellWithPermission: (command) =>
    CODEX.shell(command, { sandbox_permissions: "require_escalated", justification: "May I?" }),
  dialog: /Would\s*you\s*like\s*to\s*run/,
  approval: "y",
  /** Has its next start ask for trust in the hooks. */
  withdrawTrust(world) {
    const file = inHome(world, ".codex/config.toml");
    writeFile(file, readText(file).split("[hooks.state")[0]);
  },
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
        inHome(world, ".codex/config.toml"),
        `\n[hooks.state.${JSON.stringify(key)}]\ntrusted_hash = "${currentHash}"\n`,
      );
    }
  },
};

export const HOOKED_AGENTS = [CLAUDE, CODEX];

/** Sets the agent up in this world, and starts the scripted model and the daemon. */
export async function setUp(world, agent) {
  const model = await startModel(world, agent.headers);
  putOnPath(world);
  agent.configure(world, model);
  await world.output(["hooks", "install", agent.kind]);
  await agent.trustHooks?.(world);
  const { checks } = JSON.parse((await world.run(["doctor", "--json"])).stdout);
  assertHas(
    checks.find(({ name }) => name === `${agent.kind} hooks`),
    { status: "ok" },
  );
  const daemon = await world.serve();
  return {
    ...model,
    daemon,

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
