// Real agents that the daemon drives over ACP, as their shipped manifests say, on the scripted model.

import { assertWellFormed } from "../sessions/support/rules.mjs";
import { Stage } from "../sessions/support/stage.mjs";
import { scenario } from "../support/scenario.mjs";
import { configureClaude, configureCodex, configureGemini, putOnPath } from "./installed.mjs";
import { call, startModel } from "./model.mjs";

/** `chosen` is never what the agent would choose by itself, and `asked` is how the model's API shows it. */
export const CLAUDE = {
  name: "Claude",
  kind: "claude",
  configure: configureClaude,
  chosen: { modelId: "opus", effort: "low" },
  asked: { model: /opus/, effort: "low" },
  effortOf: (request) => request.output_config?.effort,
  shell: (command) => call("Bash", { command }),
  write: (file_path, content) => call("Write", { file_path, content }),
  edit: (file_path, old_string, new_string) => [
    call("Read", { file_path }),
    call("Edit", { file_path, old_string, new_string }),
  ],
};

export const CODEX = {
  name: "Codex",
  kind: "codex",
  configure: configureCodex,
  chosen: { modelId: "gpt-6.2-astra", effort: "low" },
  asked: { model: /^gpt-6.2-astra$/, effort: "low" },
  effortOf: (request) => request.reasoning?.effort,
  shell: (cmd) =>
    call("exec_command", { cmd, sandbox_permissions: "require_escalated", justification: "May I?" }),
  write: (path, line) =>
    call("apply_patch", `*** Begin Patch\n*** Add File: ${path}\n+${line}\n*** End Patch`),
  edit: (path, old, line) => [
    call("apply_patch", `*** Begin Patch\n*** Update File: ${path}\n@@\n-${old}\n+${line}\n*** End Patch`),
  ],
};

const GEMINI = {
  name: "Gemini",
  kind: "gemini",
  configure: configureGemini,
  chosen: { modelId: "gemini-2.5-pro" },
  asked: { model: /^gemini-2.5-pro$/ },
  shell: (command) => call("run_shell_command", { command }),
  write: (file_path, content) => call("write_file", { file_path, content }),
};

export const DRIVEN_AGENTS = [CLAUDE, CODEX, GEMINI];

async function showTrouble(stage, t) {
  for (const { type, sessionId, data } of stage.stream.events.filter((event) => event.sessionId).slice(-40)) {
    t.diagnostic(`${sessionId} ${type} ${JSON.stringify(data).slice(0, 400)}`);
  }
  for (const { id } of await stage.daemon.children()) {
    t.diagnostic(`${id}\n${(await stage.daemon.logs(id)).text.slice(-2000)}`);
  }
}

/** Runs `body(stage, model, t)` with a daemon that can drive `agents`, and holds its events to the rules. */
export function driven(name, agents, body) {
  scenario(name, async (world, t) => {
    const model = await startModel(world);
    putOnPath(world);
    for (const agent of agents) agent.configure(world, model);
    const stage = new Stage(world);
    await stage.serve();
    try {
      await body(stage, model, t);
      for (const id of new Set(stage.stream.events.flatMap(({ sessionId }) => sessionId ?? []))) {
        assertWellFormed(stage.chat(id).events);
      }
    } catch (error) {
      await showTrouble(stage, t).catch(() => t.diagnostic("The daemon does not answer."));
      throw error;
    }
  });
}
