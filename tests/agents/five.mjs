// All five agents that Mainstay has hooks for. hooked.mjs has Claude Code and Codex.

import { globSync, rmSync } from "node:fs";
import { readText, writeFile } from "../support/files.mjs";
import { eventually } from "../support/wait.mjs";
import { HOOKED_AGENTS } from "./hooked.mjs";
import { configureGemini, configureOpencode, configureQwen, inHome } from "./installed.mjs";
import { call } from "./model.mjs";

const GEMINI_MODEL = "gemini-2.5-pro";
const OPTIONS = [
  { label: "Tea", description: "Hot" },
  { label: "Milk", description: "Cold" },
];

const settingsOfChat = (request) => ({
  model: request.model,
  systemPrompt: JSON.stringify(request.messages[0]),
});

const GEMINI = {
  name: "Gemini",
  kind: "gemini",
  configure(world, model) {
    configureGemini(world, model);
    // Left to choose, it asks a model which one to use.
    world.env.GEMINI_MODEL = GEMINI_MODEL;
  },
  model: GEMINI_MODEL,
  program: /^\S+ --max-old-space-size=\d+ \S+\/gemini /,
  headless: (prompt, { resume, fork } = {}, world) => [
    ...(fork ? ["--session-file", ...globSync(inHome(world, ".gemini/tmp/*/chats/*.jsonl"))] : []),
    "--yolo",
    ...(resume ? ["--resume", resume] : []),
    "--prompt",
    prompt,
  ],
  shell: (command) => call("run_shell_command", { command }),
  shellWithPermission: (command) => GEMINI.shell(command),
  shellTool: "run_shell_command",
  write: (file_path) => call("write_file", { file_path, content: "x" }),
  ask: (question) =>
    call("ask_user", { questions: [{ question, header: "Q", type: "choice", options: OPTIONS }] }),
  delegate: (prompt) => call("invoke_agent", { agent_name: "generalist", prompt }),
  dialog: /Allow\s*execution/,
  approval: "\r",
  withdrawTrust: (world) => Object.assign(world.env, { GEMINI_CLI_TRUST_WORKSPACE: "" }),
  otherModel: "gemini-2.5-flash-lite",
  effort: null,
  planFlags: "--approval-mode plan",
  signOfPlanMode: "Plan Mode",
  settingsOf: (request) => ({
    model: request.model,
    systemPrompt: JSON.stringify(request.systemInstruction),
  }),
};

const QWEN = {
  name: "Qwen Code",
  kind: "qwen",
  configure: configureQwen,
  model: "scripted",
  isUnpriced: true,
  program: /^\S+ --expose-gc \S+\/cli\.js /,
  headless: (prompt, { resume, fork } = {}) => [
    "--yolo",
    ...(resume ? ["--resume", resume] : []),
    ...(fork ? ["--resume", fork, "--fork-session"] : []),
    prompt,
  ],
  /** It writes an answer to its transcript some time after the turn's end. */
  hasSaved: (world, answer) =>
    eventually("the answer to be saved", () =>
      globSync(inHome(world, ".qwen/projects/*/chats/*.jsonl")).some((chat) =>
        readText(chat).includes(`[{"text":"${answer}"}]`),
      ),
    ),
  /** Without a terminal it does not report its end. */
  leavesUnannounced: true,
  shell: (command) => call("run_shell_command", { command }),
  shellWithPermission: (command) => QWEN.shell(command),
  shellTool: "run_shell_command",
  write: (file_path) => call("write_file", { file_path, content: "x" }),
  ask: (question) =>
    call("ask_user_question", {
      questions: [{ question, header: "Q", multiSelect: false, options: OPTIONS }],
    }),
  delegate: (prompt) =>
    call("agent", {
      description: "Help",
      prompt,
      subagent_type: "general-purpose",
      run_in_background: false,
    }),
  dialog: /Allow\s*execution/,
  approval: "\r",
  /** Has its next start ask how to sign in. */
  withdrawTrust(world) {
    rmSync(inHome(world, ".qwen/settings.json"));
    for (const name of ["OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL"]) delete world.env[name];
  },
  otherModel: "scripted-large",
  effort: null,
  planFlags: "--approval-mode plan",
  signOfPlanMode: "Plan mode is active",
  settingsOf: settingsOfChat,
};

const OPENCODE = {
  name: "opencode",
  kind: "opencode",
  configure(world, model) {
    configureOpencode(world, model);
    // What a start with a network leaves. Without it, opencode tries for a minute to fetch that package.
    const lock = { packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } } };
    writeFile(inHome(world, ".config/opencode/package-lock.json"), JSON.stringify(lock));
    writeFile(inHome(world, ".config/opencode/node_modules/.keep"), "");
  },
  model: "m",
  isUnpriced: true,
  headless: (prompt, { resume, fork } = {}) => [
    "run",
    ...(resume ? ["--session", resume] : []),
    ...(fork ? ["--session", fork, "--fork"] : []),
    // It puts quotes around an argument that has a space.
    ...prompt.split(" "),
  ],
  shell: (command) => call("bash", { command, description: "Run" }),
  shellWithPermission: (command) => OPENCODE.shell(command),
  shellTool: "bash",
  write: (filePath) => call("write", { filePath, content: "x" }),
  ask: (question) => call("question", { questions: [{ question, header: "Q", options: OPTIONS }] }),
  delegate: (prompt) => call("task", { description: "Help", prompt, subagent_type: "general" }),
  dialog: /Permission\s*required/,
  approval: "\r",
  otherModel: "large",
  provider: "scripted/",
  effort: null,
  takesSystemPrompt: false,
  planFlags: "--agent plan",
  signOfPlanMode: "Plan Mode",
  settingsOf: settingsOfChat,
};

export const OTHER_AGENTS = [GEMINI, QWEN, OPENCODE];
export const FIVE_AGENTS = [...HOOKED_AGENTS, ...OTHER_AGENTS];
