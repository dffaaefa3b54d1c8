// What the Happy app accepts. It drops the rest without a word, so here each of these is a failure.

import assert from "node:assert/strict";
import Ajv from "ajv";

const text = { type: "string" };
const whole = { type: "integer" };
const flag = { type: "boolean" };
const anything = {};
const oneOf = (...values) => ({ enum: values });
const nullable = (schema) => ({ anyOf: [schema, { type: "null" }] });
const list = (items) => ({ type: "array", items });
const map = (additionalProperties) => ({ type: "object", additionalProperties });
const each = (names, schema) => Object.fromEntries(names.split(" ").map((name) => [name, schema]));

function object(required, optional = {}) {
  return { type: "object", required: Object.keys(required), properties: { ...required, ...optional } };
}

const event = (t, required, optional) => object({ t: oneOf(t), ...required }, optional);
const ANYONES_EVENTS = [
  event("text", { text }, { thinking: flag }),
  event("tool-call-start", { ...each("call name title description", text), args: { type: "object" } }),
  event("tool-call-end", { call: text }),
  event("turn-start"),
  event("turn-end", { status: oneOf("completed", "failed", "cancelled") }),
  event("file", { ref: text, name: text, size: whole }),
];
const AGENTS_EVENTS = [event("service", { text }), event("start", {}, { title: text }), event("stop")];

const ENVELOPE = {
  ...object(
    { id: text, time: whole },
    {
      subagent: { type: "string", pattern: "^[a-z][a-z0-9]{1,31}$" },
      usage: object(each("input_tokens output_tokens", whole), { context_window: whole }),
    },
  ),
  anyOf: [
    object({ role: oneOf("user"), ev: { anyOf: ANYONES_EVENTS } }),
    object({ role: oneOf("agent"), turn: text, ev: { anyOf: [...ANYONES_EVENTS, ...AGENTS_EVENTS] } }),
  ],
};

const TOOL_OUTPUT = object({
  type: oneOf("acp"),
  provider: oneOf("claude", "codex", "gemini", "opencode"),
  data: object({ type: oneOf("tool-result"), id: text, callId: text, output: anything }, { isError: flag }),
});

const MESSAGE = {
  anyOf: [
    object({ role: oneOf("session"), content: ENVELOPE }),
    object({ role: oneOf("session"), content: object({ type: oneOf("session"), data: ENVELOPE }) }),
    object({ role: oneOf("agent"), content: TOOL_OUTPUT }),
    object({ role: oneOf("user"), content: object({ type: oneOf("text"), text }) }),
  ],
};

const PROVIDER = object(each("id kind name", text));
const CLIENT = object(each("id name version", text));
const MODELS = list(
  object({
    ...each("id code name value providerId providerKind providerName defaultThinkingLevel", text),
    provider: PROVIDER,
    thinkingLevels: { ...list(text), minItems: 1 },
  }),
);
const MODES = list(object(each("code kind value description", text)));

const MACHINE = object(each("host platform happyCliVersion happyHomeDir homeDir", text), {
  displayName: text,
  client: CLIENT,
  cliAvailability: object({ ...each("claude codex gemini openclaw", flag), detectedAt: whole }),
  defaults: object(each("providerId modelId effort permissionMode", text)),
  providers: list(PROVIDER),
  models: MODELS,
  operatingModes: MODES,
});

const SESSION = object(each("path host", text), {
  ...each("homeDir machineId name flavor currentModelCode currentModelProviderId", text),
  ...each("currentOperatingModeCode currentThoughtLevelCode", text),
  ...each("permissionMode modelMode effortLevel", nullable(text)),
  ...each("project workspace", object(each("id kind name", text))),
  summary: object({ text, updatedAt: whole }),
  startedBy: oneOf("daemon", "terminal"),
  client: CLIENT,
  provider: PROVIDER,
  providers: list(PROVIDER),
  models: MODELS,
  operatingModes: MODES,
  reasoning: object({ current: nullable(text), levels: list(text) }),
  session: object({ status: text, permissionMode: text, modelLocked: flag }),
  capabilities: object({
    ...each("abort modelSelection reasoningSelection permissionModeSelection resume shell steering", flag),
    attachments: object({ enabled: flag, maxBytes: whole, mediaTypes: list(text) }),
    files: object(each("browse read search write", flag)),
    rpcMethods: list(text),
  }),
  activity: object({
    subagents: object(each("running queued total", whole)),
    workflows: object(each("running total", whole)),
    processes: object({ running: whole }),
    tasks: object(each("pending inProgress completed total", whole)),
  }),
  lifecycleState: oneOf("running", "archived"),
  lifecycleStateSince: whole,
});

const QUESTION = object({
  ...each("id header question", text),
  ...each("multiSelect allowCustom required", flag),
  options: list(object({ label: text }, { description: text })),
});
const FORM = {
  kind: oneOf("form"),
  createdAt: whole,
  title: text,
  form: object({ questions: list(QUESTION) }),
};
const REQUEST = { tool: { ...text, not: oneOf("AskUserQuestion") }, arguments: anything, createdAt: whole };

const STATE = nullable(
  object(
    {},
    {
      communications: map(object(FORM, { toolUseId: text })),
      completedCommunications: map(
        object(
          { ...FORM, completedAt: whole, status: oneOf("answered", "cancelled") },
          { answers: map(object({ options: list(text) }, { custom: text })) },
        ),
      ),
      requests: map(object(REQUEST, { toolUseId: text })),
      completedRequests: map(
        object({ ...REQUEST, completedAt: whole, status: oneOf("approved", "denied", "canceled") }),
      ),
    },
  ),
);

const ajv = new Ajv({ strict: false });

/** Returns what it is given, if the app would take it. */
function acceptor(what, schema) {
  const fits = ajv.compile(schema);
  return (value) => {
    if (fits(value)) return value;
    const shown = JSON.stringify(value)?.slice(0, 1000);
    return assert.fail(`The app drops this ${what}: ${ajv.errorsText(fits.errors)}\n${shown}`);
  };
}

export const accept = {
  message: acceptor("message", MESSAGE),
  machine: acceptor("machine", MACHINE),
  session: acceptor("session", SESSION),
  state: acceptor("state", STATE),
};

/** Asserts what the app relies on across the daemon's records of one session, which are in the order of `seq`. */
export function assertCoherent(records) {
  const ids = new Set();
  const cards = new Map();
  const subagents = new Set();
  let time = 0;
  for (const { role, content } of records) {
    if (role === "agent") {
      assert.equal(cards.get(content.data.callId), "open", "Output must come while its card is open");
      continue;
    }
    const { id, ev, subagent } = content;
    assert.ok(!ids.has(id), `The id ${id} is repeated`);
    assert.ok(content.time > time, `The app would show ${JSON.stringify(ev)} too early`);
    assert.ok(subagent === undefined || subagents.has(subagent), `No card is there for ${subagent}`);
    ids.add(id);
    time = content.time;
    if (ev.t === "tool-call-start") {
      assert.ok(!cards.has(ev.call), `The call ${ev.call} is repeated`);
      cards.set(ev.call, "open");
      subagents.add(ev.args.sessionSubagent);
    } else if (ev.t === "tool-call-end") {
      assert.equal(cards.get(ev.call), "open", `The call ${ev.call} ends, and is not open`);
      cards.set(ev.call, "closed");
    }
  }
}

/** A record as one line, such as `agent: Hello`, `call Bash` or `turn-end failed`. `>` marks a subagent's. */
export function brief({ role, content }) {
  if (role === "user") return `phone: ${content.text}`;
  if (role === "agent") return `${content.data.isError ? "error" : "output"}: ${content.data.output}`;
  const { ev, usage, subagent, role: author } = content.data ?? content;
  const lines = {
    text: `${ev.thinking ? "thought" : author}: ${ev.text}`,
    service: usage ? "usage" : `service: ${ev.text}`,
    "tool-call-start": `call ${ev.name}`,
    "tool-call-end": "call-end",
    "turn-end": `turn-end ${ev.status}`,
  };
  return `${subagent ? "> " : ""}${lines[ev.t] ?? ev.t}`;
}
