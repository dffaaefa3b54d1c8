// Asks an agent one thing in the current folder, prints what it does, and puts its questions to you.
// The agent also gets a tool of this program's own, `local_time`. docs/connect-client.md says how to run it.

import { readFileSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { connectRig } from "mainstay-connect";

const [prompt, providerId] = process.argv.slice(2);
if (!prompt) {
  console.error("usage: node ask.mjs PROMPT [AGENT-KIND]");
  process.exit(2);
}

const { RIG_SERVER_DIRECTORY, MAINSTAY_HOME } = process.env;
const run =
  RIG_SERVER_DIRECTORY ??
  (MAINSTAY_HOME ? join(MAINSTAY_HOME, "run") : join(tmpdir(), `rig-${userInfo().uid}`));
const read = (name) => readFileSync(join(run, name), "utf8");

const terminal = createInterface({ input: process.stdin });
const lines = terminal[Symbol.asyncIterator]();
const rig = connectRig({
  endpoint: JSON.parse(read("server.json")).endpoint,
  token: read("token"),
  onMutationRejected: ({ message }) => finish(message),
});

// Actions return at once, and reach the daemon in this order.
const sessionId = rig.createSession({ cwd: process.cwd(), providerId });
const localTime = {
  name: "local_time",
  description: "The user's date and time.",
  parameters: { type: "object" },
};
rig.sendMessage(sessionId, { text: prompt, externalTools: [localTime] });

const handled = new Set();
const isNew = (id) => !handled.has(id) && handled.add(id);

rig.connectSession({
  sessionId,
  onChange(elements, session) {
    for (const element of elements) {
      const line = describe(element);
      if (line && isNew(element.id)) console.log(printable(line));
    }
    for (const call of session.pendingExternalToolCalls.filter(({ id }) => isNew(id))) {
      rig.resolveExternalToolCall(sessionId, call.id, { status: "completed", output: new Date().toString() });
    }
    const [request] = session.pendingUserInputs;
    if (request && isNew(request.requestId)) void answer(request);
    const end = elements.findLast(({ kind }) => kind === "group_end");
    if (end && !session.activeTurn) finish(end.errorMessage);
  },
  onError: ({ message }) => finish(message),
});

/** A line for an element that will not change any more. */
function describe({ kind, text, complete, name, status }) {
  if (kind === "agent_text" && complete) return text;
  if (kind === "tool_call" && status !== "pending" && status !== "running") return `[${name} ${status}]`;
}

async function answer({ requestId, questions }) {
  const answers = {};
  for (const { id, question, options } of questions) {
    console.log(printable(`${question} ${options.map(({ label }) => `[${label}]`).join(" ")}`));
    const { value, done } = await lines.next();
    if (done) return rig.stopRun(sessionId);
    answers[id] = [value];
  }
  rig.answerUserInput(sessionId, requestId, { answers });
}

/** An agent's text could hold escape sequences. */
function printable(text) {
  return text.replace(/[^\P{Cc}\t\n]/gu, "");
}

function finish(error) {
  if (!isNew("the end")) return;
  if (error) console.error(printable(error));
  process.exitCode = error ? 1 : 0;
  terminal.close();
  rig.close();
}
