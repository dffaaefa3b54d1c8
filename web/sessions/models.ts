// Choosing a model and an effort, for a new session or an open one.

import type { Live } from "../live.ts";
import { agentKindOf } from "../marks.ts";
import type { Child } from "../ui/dom.ts";
import { capitalised, messageOf } from "../ui/format.ts";
import { picker } from "../ui/picker.ts";
import { redraw } from "../ui/screen.ts";

/** The model of a session whose agent chooses. */
export const DEFAULT_MODEL = "default";

interface Engine {
  providerId: string;
  modelId: string;
  effort?: string;
}

/** By agent kind, how asking for its models is going. An agent that has answered has an empty note. */
const notes = new Map<string, { text: string; hasFailed?: boolean }>();

/** The daemon knows an agent's models only once that agent has run. */
async function discover(live: Live, kind: string): Promise<void> {
  const isKnown = agentKindOf(live, kind)?.models.some(({ id }) => id !== DEFAULT_MODEL);
  if (isKnown || (notes.has(kind) && !notes.get(kind)?.hasFailed)) return live.kinds.reload();
  notes.set(kind, { text: "Asking the agent for its models…" });
  try {
    await live.client.request("POST", `/agent-kinds/${encodeURIComponent(kind)}/models`);
    notes.set(kind, { text: "" });
    live.kinds.reload();
  } catch (error) {
    notes.set(kind, { text: messageOf(error), hasFailed: true });
    redraw();
  }
}

export function modelPicker(
  live: Live,
  { providerId, modelId }: Engine,
  choose: (id: string) => void,
): Child {
  const models = agentKindOf(live, providerId)?.models ?? [];
  const choices = models.map(({ id, name }) => ({
    value: id,
    name: id === DEFAULT_MODEL ? "Default model" : name,
  }));
  if (!models.some(({ id }) => id === DEFAULT_MODEL))
    choices.unshift({ value: DEFAULT_MODEL, name: "Default model" });
  const onOpen = () => void discover(live, providerId);
  return picker("Model", { value: modelId, choices, choose, onOpen, note: notes.get(providerId)?.text });
}

/** Nothing for a model that has no efforts. */
export function effortPicker(live: Live, engine: Engine, choose: (effort?: string) => void): Child {
  const kind = agentKindOf(live, engine.providerId);
  const modelId = engine.modelId === DEFAULT_MODEL ? kind?.defaultModelId : engine.modelId;
  const levels = kind?.models.find(({ id }) => id === modelId)?.thinkingLevels ?? [];
  if (levels.length === 0) return undefined;
  const efforts = [...new Set(["default", ...levels])];
  return picker("Effort", {
    value: engine.effort ?? "default",
    choices: efforts.map((value) => ({ value, name: `${capitalised(value)} effort` })),
    choose: (effort) => choose(effort === "default" ? undefined : effort),
  });
}
