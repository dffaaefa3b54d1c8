// The panel in which a tool is tried: its form, the call and the result.

import type { Live } from "../live.ts";
import { type Child, h } from "../ui/dom.ts";
import { messageOf, shortSpan } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { badge, bound, button, empty, Folds, form, notice, panel, picture, segments } from "../ui/parts.ts";
import { Cell, type Render } from "../ui/screen.ts";
import type { Tool } from "../wire.ts";
import { fieldsOf } from "./fields.ts";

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
  values: unknown;
  warning?: string;
}

/** Equal for equal values, whatever the order of their keys. */
function canonical(value: unknown): string {
  const keys = new Set<string>();
  JSON.stringify(value, (key, part) => keys.add(key) && part);
  return JSON.stringify(value, [...keys].sort());
}

export function toolCallPanel(
  live: Live,
  name: string,
  signal: AbortSignal,
  find: () => ListedTool | undefined,
  queryString: () => string,
  earlier?: Earlier,
): Render {
  const mode = new Cell<"form" | "json">("form");
  const json = new Cell("{}");
  const outcome = new Cell<Outcome | undefined>(undefined);
  const running = new Cell<AbortController | undefined>(undefined);
  const folds = new Folds();
  let element: HTMLFormElement;
  /** What the form last gave the JSON. Only a change to the form replaces what was typed there since. */
  let copied = "";
  /** Kept while its server restarts, so that what was typed stays. */
  let tool: ListedTool | undefined;
  signal.addEventListener("abort", () => running.value?.abort());

  const fromFields = () => fieldsOf(tool?.inputSchema ?? {}).read(new FormData(element));

  function fromJson(): unknown {
    try {
      return JSON.parse(json.value);
    } catch (error) {
      throw new Error(`The arguments are not valid JSON: ${messageOf(error)}`);
    }
  }

  function switchTo(wanted: "form" | "json") {
    if (wanted === mode.value) return;
    try {
      const filled = wanted === "json" ? JSON.stringify(fromFields(), null, 2) : copied;
      if (filled !== copied) json.set(filled);
      copied = filled;
      mode.set(wanted);
    } catch (error) {
      outcome.set({ error: messageOf(error) });
    }
  }

  /** Arguments that the fields cannot hold are often why the call failed, so those are shown as JSON. */
  function begin({ values }: Earlier) {
    fieldsOf(tool?.inputSchema ?? {}).fill(element, values);
    copied = JSON.stringify(fromFields(), null, 2);
    json.set(JSON.stringify(values, null, 2));
    if (canonical(fromFields()) !== canonical(values)) mode.set("json");
  }

  async function call() {
    if (running.value) return;
    const request = new AbortController();
    const startedAt = performance.now();
    running.set(request);
    outcome.set(undefined);
    try {
      const body = { name, arguments: mode.value === "form" ? fromFields() : fromJson() };
      const options = { signal: request.signal, timeoutMs: CALL_TIMEOUT_MS };
      const { result } = await live.client.request<{ result: Result }>(
        "POST",
        `/tools/call${queryString()}`,
        body,
        options,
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
    const isForm = mode.value === "form";
    const hasFields = Object.keys(tool.inputSchema?.properties ?? {}).length > 0;
    const fields = hasFields ? fieldsOf(tool.inputSchema).content : h("p.hint", "It takes no arguments.");
    return panel(
      tool.own,
      h("code", name),
      h("span.tile", icon("tools")),
      typeof tool.description === "string" && h("p.description", folds.text("description", tool.description)),
      earlier?.warning && notice("warn", earlier.warning),
      form(
        {
          class: "fields",
          novalidate: !isForm,
          drawn: (drawn, isNew) => {
            element = drawn as HTMLFormElement;
            if (isNew && earlier) begin(earlier);
          },
        },
        call,
        h(
          "div.toolbar",
          h("h3", "Arguments"),
          segments("Input", { value: mode.value, set: switchTo }, [
            ["form", "Form"],
            ["json", "JSON"],
          ]),
        ),
        h("div.fields", { hidden: !isForm }, fields),
        !isForm &&
          h("textarea.tall.code", { ...bound(json), "aria-label": "Arguments as JSON", spellcheck: "false" }),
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
  const listing = (key: string, value: unknown) =>
    h(
      "pre.output",
      folds.text(key, typeof value === "string" ? value : JSON.stringify(value ?? null, null, 2)),
    );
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
