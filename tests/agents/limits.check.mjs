// The limits that a provider sends with its responses reach `providers`: through Claude Code's status line, which must
// still show, and through Codex's transcript.

import assert from "node:assert/strict";
import { providerOf, summary } from "../bundles/support/limits.mjs";
import { Desktop } from "../notices/support/desktop.mjs";
import { assertExit, assertHas, assertMentions } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { scenario } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { HOOKED_AGENTS, setUp } from "./hooked.mjs";
import { inHome, putOnPath } from "./installed.mjs";
import { ENDLESS, startModel } from "./model.mjs";

const [CLAUDE, CODEX] = ["claude", "codex"].map((name) => HOOKED_AGENTS.find(({ kind }) => kind === name));
const IN_AN_HOUR = Math.floor(Date.now() / 1000) + 3600;
const IN_A_DAY = IN_AN_HOUR + 23 * 3600;
const SHOWN = ["5h normal 29", "7d normal 57"];

/** Claude Code heeds limits only on a subscription, so the made-up key stands in for the token of one. */
function subscribedClaude(statusLine) {
  return {
    ...CLAUDE,
    headers: {
      "anthropic-ratelimit-unified-status": "allowed",
      "anthropic-ratelimit-unified-5h-utilization": 0.29,
      "anthropic-ratelimit-unified-5h-reset": IN_AN_HOUR,
      "anthropic-ratelimit-unified-7d-utilization": 0.57,
      "anthropic-ratelimit-unified-7d-reset": IN_A_DAY,
    },
    configure(world, model) {
      CLAUDE.configure(world, model);
      world.env.CLAUDE_CODE_OAUTH_TOKEN = world.env.ANTHROPIC_AUTH_TOKEN;
      delete world.env.ANTHROPIC_AUTH_TOKEN;
      const file = inHome(world, ".claude/settings.json");
      writeFile(file, JSON.stringify({ ...JSON.parse(readText(file)), statusLine }));
    },
  };
}

function codexHeaders(used) {
  return {
    "x-codex-primary-used-percent": used,
    "x-codex-primary-window-minutes": 300,
    "x-codex-primary-reset-at": IN_AN_HOUR,
    "x-codex-secondary-used-percent": 57,
    "x-codex-secondary-window-minutes": 10_080,
    "x-codex-secondary-reset-at": IN_A_DAY,
  };
}

async function launch(world, prompt) {
  const { id } = await world.json(["agents", "run", "claude", prompt, "--detach", "--mode", "ask"]);
  // Claude moves the cursor in place of writing spaces.
  const screen = async () => (await world.output(["logs", `session/${id}`])).replace(/\s/g, "");
  const draws = (text) =>
    eventually(`"${text}" on the screen`, async () => {
      assertMentions(await screen(), text.replace(/\s/g, ""));
      return true;
    });
  return { id, draws };
}

function costs({ shows }, least) {
  return eventually(`a cost over ${least}`, async () => {
    const row = await shows({ status: "success", ended: false });
    return row.costUsd > least && row;
  });
}

scenario("Claude Code shows the user's status line as before, and Esc is still noticed", async (world) => {
  const command = `printf "it's mine: %s" "$(grep -o '"version":"[^"]*"' | cut -d'"' -f4)"`;
  const stage = await setUp(world, subscribedClaude({ type: "command", command, refreshInterval: 1 }));

  const { id, draws } = await launch(world, "SAY hello");

  const row = await costs(stage, 0);
  assertHas(row, { contextTokens: 100, contextWindow: 200_000 });
  await draws(`it's mine: ${row.context.agent_version}`);
  const provider = await providerOf(stage.daemon, "claude");
  assert.deepEqual(summary(provider), SHOWN);
  assertHas(provider, { version: row.context.agent_version });
  assert.equal(provider.windows[0].resetsAt, IN_AN_HOUR * 1000);

  await world.output(["agents", "send", id, ENDLESS]);
  await stage.modelGets(ENDLESS);
  await stage.shows({ status: "running" });
  await stage.daemon.post(`/agents/${id}/input`, { keys: [0x1b] });
  await stage.shows({ status: "idle", ended: false });
});

scenario("Claude Code shows Mainstay's status line, and its cost outlasts kill -9", async (world) => {
  const stage = await setUp(world, subscribedClaude());
  await world.output(["hooks", "install", "claude", "--status-line"]);

  const { id, draws } = await launch(world, "SAY first");

  const first = await costs(stage, 0);
  await draws("Sonnet 4.6 · scratch ·");
  await draws("5h 29% · 7d 57%");
  assert.deepEqual(summary(await providerOf(stage.daemon, "claude")), SHOWN);

  process.kill(first.pid, "SIGKILL");
  await stage.daemon.reaches(`session/${id}`, "running", { after: 1 });
  await world.output(["agents", "send", id, "SAY second"]);
  assert.equal((await costs(stage, first.costUsd)).costUsd.toFixed(6), (2 * first.costUsd).toFixed(6));
});

scenario("Codex's limits are known with no hooks", async (world) => {
  const model = await startModel(world, codexHeaders(29));
  putOnPath(world);
  CODEX.configure(world, model);
  const program = world.spawn("codex", CODEX.headless("SAY hello"));
  program.process.stdin.end();
  assertExit(await program.finished(), 0);

  const provider = await providerOf(await world.serve(), "codex");

  assert.deepEqual(summary(provider), SHOWN);
  assertMentions((await world.spawn("codex", ["--version"]).finished()).stdout, provider.version);
});

scenario("a driven Codex that has nearly used a limit is told of, though nobody asks", async (world) => {
  putOnPath(world);
  CODEX.configure(world, await startModel(world, codexHeaders(93)));
  const desktop = await Desktop.open(world);
  await world.serve();

  await world.output(["exec", "--provider", "codex", "SAY hello"]);

  await desktop.shows(/Codex has used 93% of its 5h limit/);
});
