// The panel in which a tool is tried: its form, the call and the result.

import { keptForms } from "../forms/kept.ts";
import type { Live } from "../live.ts";
import { type Child, h } from "../ui/dom.ts";
import { messageOf, shortSpan } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { exactNumbers, textOf } from "../ui/json.ts";
import { badge, button, empty, Folds, form, notice, panel, picture, segments } from "../ui/parts.ts";
import { Cell, type Render } from "../ui/screen.ts";
import type { Tool } from "../wire.ts";
import { Arguments, type Mode } from "./arguments.ts";

/** The daemon has its own deadline for a call, which a server's settings and its progress can lengthen. */
const CALL_TIMEOUT_MS = 3_600_000;
const BLOCKS_STEP = 20;

interface Result {
  content?: { type?: string; text?: unknown; mimeType?: string; data?: string }[];
  structuredContent?: unknown;
  isError?: boolean;
}

export interface ListedTool extends Tool {
  /** Its name on its own server. */
  own: string;
}

type Outcome = { result: Result; elapsedMs: number } | { error: string };

/** The arguments of an earlier call, with which the form begins. */
interface Earlier {
  id: string;
  values: unknown;
  warning?: string;
}

const entered = keptForms<Arguments>();

export function toolCallPanel(
  live: Live,
  name: string,
  signal: AbortSignal,
  find: () => ListedTool | undefined,
  queryString: () => string,
  earlier?: Earlier,
): Render {
  const outcome = new Cell<Outcome | undefined>(undefined);
  const running = new Cell<AbortController | undefined>(undefined);
  const folds = new Folds();
  /** Kept while its server restarts, so that the form stays. */
  let tool: ListedTool | undefined;
  signal.addEventListener("abort", () => running.value?.abort());

  function switchTo(given: Arguments, mode: Mode) {
    try {
      given.switchTo(mode);
      if (outcome.value && "error" in outcome.value) outcome.set(undefined);
    } catch (error) {
      outcome.set({ error: messageOf(error) });
    }
  }

  async function call(given: Arguments) {
    if (running.value) return;
    const request = new AbortController();
    const startedAt = performance.now();
    running.set(request);
    outcome.set(undefined);
    try {
      const { result } = await live.client.request<{ result: Result }>(
        "POST",
        `/tools/call${queryString()}`,
        { name, arguments: given.read() },
        { signal: request.signal, timeoutMs: CALL_TIMEOUT_MS, reviver: exactNumbers },
      );
      outcome.set({ result, elapsedMs: performance.now() - startedAt });
    } catch (error) {
      outcome.set({ error: request.signal.aborted ? "The call was cancelled." : messageOf(error) });
    }
    running.set(undefined);
  }

  return () => {
    tool = find() ?? tool;
    if (!tool)
      return panel(name, undefined, undefined, empty("tools", "No such tool", "Its server may be stopped."));
    const { own, description, inputSchema } = tool;
    const given = entered(`${name} ${earlier?.id}`, () => new Arguments(inputSchema, earlier?.values));
    return panel(
      own,
      h("code", name),
      h("span.tile", icon("tools")),
      typeof description === "string" && h("p.description", folds.text("description", description)),
      earlier?.warning && notice("warn", earlier.warning),
      form(
        { class: "fields" },
        () => call(given),
        h(
          "div.toolbar",
          h("h3", "Arguments"),
          segments<Mode>("Input", { value: given.mode, set: (mode) => switchTo(given, mode) }, [
            ["form", "Form"],
            ["json", "JSON"],
          ]),
        ),
        given.draw(inputSchema),
        h(
          "div.controls",
          h("button.button.primary", { type: "submit" }, icon(running.value ? "busy" : "start"), "Run tool"),
          running.value
            ? button("Cancel", () => running.value?.abort())
            : h("span.hint", "This is a real call."),
        ),
      ),
      h("div", { "aria-live": "polite" }, outcome.value && report(outcome.value, folds)),
    );
  };
}

function report(outcome: Outcome, folds: Folds): Child {
  if ("error" in outcome) return notice("bad", outcome.error);
  const { result, elapsedMs } = outcome;
  const blocks = Array.isArray(result.content) ? result.content : [];
  const listing = (key: string, value: unknown) => h("pre.output", folds.text(key, textOf(value, 2)));
  return h(
    "section.result",
    { "aria-label": "Result" },
    h(
      "div.toolbar",
      h("h3", "Result"),
      h("span.hint", elapsedMs < 1000 ? `${Math.ceil(elapsedMs)} ms` : shortSpan(elapsedMs)),
      badge(result.isError ? ["Error", "alert", "bad"] : ["Succeeded", "done", "good"]),
    ),
    folds.list("blocks", [...blocks.entries()], BLOCKS_STEP, ([at, block]) =>
      block?.type === "image"
        ? picture(block.mimeType, block.data)
        : listing(`block ${at}`, block?.type === "text" ? block.text : block),
    ),
    result.structuredContent !== undefined && [
      h("p.hint", "Structured content"),
      listing("structured", result.structuredContent),
    ],
  );
}
