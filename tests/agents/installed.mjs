// The agents that scripts/test-agents has installed, and the settings that point each at the scripted model.

import { join } from "node:path";
import { CHECKOUT, writeFile, writeTree } from "../support/files.mjs";

const PACKAGES = join(CHECKOUT, "target/tools/agents/node_modules");
const MADE_UP_KEY = "not-a-real-key";

export const CLAUDE_MODEL = "claude-sonnet-4-6";
export const CODEX_MODEL = "gpt-6.2-sol";

/** The commands of Claude and opencode are made by install scripts, and those are not run. */
const PROGRAMS = {
  claude: `@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`,
  codex: ".bin/codex",
  "claude-agent-acp": ".bin/claude-agent-acp",
  "codex-acp": ".bin/codex-acp",
  gemini: ".bin/gemini",
  opencode: `opencode-${process.platform}-${process.arch}/bin/opencode`,
  qwen: ".bin/qwen",
};

/** Makes the agents and their adapters commands of this world. */
export function putOnPath(world) {
  const links = Object.entries(PROGRAMS).map(([name, path]) => [name, { link: join(PACKAGES, path) }]);
  world.env.PATH = `${writeTree(join(world.root, "agents"), Object.fromEntries(links))}:${world.env.PATH}`;
  world.writeProfile();
}

export function inHome(world, path) {
  return join(world.env.HOME, path);
}

export function configureClaude(world, model) {
  // With a token in place of a key, and these two answers, it starts without a dialog.
  const projects = { [world.scratch()]: { hasTrustDialogAccepted: true } };
  writeFile(inHome(world, ".claude.json"), JSON.stringify({ hasCompletedOnboarding: true, projects }));
  writeFile(inHome(world, ".claude/settings.json"), JSON.stringify({ model: CLAUDE_MODEL }));
  Object.assign(world.env, {
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_AUTH_TOKEN: MADE_UP_KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_TMPDIR: world.env.TMPDIR,
    DISABLE_AUTOUPDATER: "1",
  });
}

export function configureCodex(world, model) {
  writeFile(
    inHome(world, ".codex/config.toml"),
    `model = "${CODEX_MODEL}"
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
}

export function configureGemini(world, model) {
  const settings = {
    security: { auth: { selectedType: "gemini-api-key" } },
    privacy: { usageStatisticsEnabled: false },
    general: { enableAutoUpdate: false },
  };
  writeFile(inHome(world, ".gemini/settings.json"), JSON.stringify(settings));
  Object.assign(world.env, {
    GEMINI_API_KEY: MADE_UP_KEY,
    GOOGLE_GEMINI_BASE_URL: model.url,
    GEMINI_CLI_TRUST_WORKSPACE: "true",
  });
}

/** `mcp` has entries in opencode's own form. */
export function configureOpencode(world, model, mcp) {
  const limit = { context: 200000, output: 8000 };
  const scripted = {
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: `${model.url}/v1`, apiKey: MADE_UP_KEY },
    models: { m: { limit }, large: { limit } },
  };
  // Without `$schema`, opencode writes one into the file.
  const settings = {
    $schema: "https://opencode.ai/config.json",
    model: "scripted/m",
    provider: { scripted },
    mcp,
  };
  for (const what of ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"]) {
    world.env[`OPENCODE_DISABLE_${what}`] = "1";
  }
  return writeFile(inHome(world, ".config/opencode/opencode.json"), JSON.stringify(settings));
}

export function configureQwen(world, model, mcpServers) {
  const settings = {
    security: { auth: { selectedType: "openai" } },
    privacy: { usageStatisticsEnabled: false },
    general: { enableAutoUpdate: false },
    // It would have the next prompt guessed after a turn, and record that nowhere.
    ui: { enableFollowupSuggestions: false },
    mcpServers,
  };
  Object.assign(world.env, {
    OPENAI_API_KEY: MADE_UP_KEY,
    OPENAI_BASE_URL: `${model.url}/v1`,
    OPENAI_MODEL: "scripted",
  });
  return writeFile(inHome(world, ".qwen/settings.json"), JSON.stringify(settings));
}
