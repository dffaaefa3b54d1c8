// The panel of one call, and its tool's form with the same arguments.

import type { Live } from "../live.ts";
import type { Query } from "../query.ts";
import { type ListedTool, toolCallPanel } from "../tools/call.ts";
import { inFolder } from "../tools/trust.ts";
import { type Child, h } from "../ui/dom.ts";
import { count, printable } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { exactNumbers, textOf } from "../ui/json.ts";
import { badge, errorOf, Folds, facts, loading, notice, panel } from "../ui/parts.ts";
import { address } from "../ui/route.ts";
import { type Render, slot } from "../ui/screen.ts";
import type { CallDetails, ToolListing } from "../wire.ts";
import { OUTCOMES, took, when } from "./looks.ts";

/** After a call's id in the address. */
const FORM = "~form";

/** `changes` has an event whenever a call begins or ends. */
export function callPanel(live: Live, item: string, signal: AbortSignal, changes: EventTarget): Render {
  const id = item.replace(FORM, "");
  const query = getExactly<CallDetails>(live, signal, `/calls/${encodeURIComponent(id)}`);
  const folds = new Folds();
  const form = slot(signal, (_, formSignal) => formPanel(live, query.read() as CallDetails, formSignal));
  const refreshIfRunning = () => query.read()?.outcome === "running" && query.expire();
  changes.addEventListener("change", refreshIfRunning, { signal });

  return () => {
    const call = query.read();
    if (!call) return waiting("Call", query);
    return item.endsWith(FORM) ? form(id) : details(call, folds);
  };
}

/** For an answer that has other people's JSON in it. */
function getExactly<T>(live: Live, signal: AbortSignal, path: string): Query<T> {
  const fetch = () => live.client.request<T>("GET", path, undefined, { signal, reviver: exactNumbers });
  return live.query(signal, fetch, {});
}

function waiting(title: string, query: Query<unknown>): Child {
  return panel(title, undefined, undefined, errorOf(query) ?? loading());
}

function details(call: CallDetails, folds: Folds): Child {
  const { id, server, tool, caller, child, generation, error } = call;
  const listing = (title: string, text: string | undefined, remark?: Child) =>
    (text || remark) &&
    h(
      "section.result",
      { "aria-label": title },
      h("h3", title),
      remark && h("p.hint", remark),
      text ? h("pre.output", folds.text(title, printable(text))) : undefined,
    );
  const payload = (title: string, value: unknown, bytes: number, isCut: boolean) => {
    const size = count(bytes, "byte");
    if (value === undefined) return bytes > 0 && listing(title, undefined, `${size}, which were not kept.`);
    return listing(title, textOf(value, 2), isCut && `The beginning of ${size}.`);
  };
  const aboutLog =
    call.log === undefined ? "It is no longer kept." : call.log === "" && "It had written nothing.";
  const link = (view: string, item: string, text: string) => h("a.link", { href: address(view, item) }, text);
  return panel(
    tool,
    server,
    h("span.tile", icon("calls")),
    facts([
      ["Outcome", badge(OUTCOMES[call.outcome])],
      ["Began", when(call.at)],
      ["Took", took(call)],
      ["Caller", caller.kind],
      ["Session", caller.sessionId && link("sessions", caller.sessionId, "Open the session")],
      ["Folder", caller.cwd && h("span.whole", caller.cwd)],
      ["Served by", child && generation && link("overview", child, `${child}, generation ${generation}`)],
      ["Allowed by", call.allowedBy],
    ]),
    error && notice("bad", h("p.whole", printable(error))),
    call.method === "tools/call" &&
      child &&
      h("div.controls", h("a.button", { href: address("calls", id + FORM) }, "Open in the tool’s form")),
    payload("Arguments", call.arguments, call.argumentsBytes, call.argumentsCut),
    payload("Result", call.result, call.resultBytes, call.resultCut),
    listing("Log up to the end of the call", call.log, generation !== undefined && aboutLog),
    listing("Logged next", call.laterLog),
  );
}

/** The tool as it is on offer now, in the folder from which it was called. */
function formPanel(live: Live, call: CallDetails, signal: AbortSignal): Render {
  const folder = inFolder(call.caller.cwd ?? "");
  const listing = getExactly<ToolListing>(live, signal, `/tools${folder}`);
  const find = (): ListedTool | undefined => {
    const { sources = [], tools = [] } = listing.read() ?? {};
    const names = sources.filter(({ name }) => name === call.server).flatMap((source) => source.tools);
    const listed = names.find(({ own }) => own === call.tool)?.name;
    const tool = tools.find(({ name }) => name === listed);
    return tool && { ...tool, own: call.tool };
  };
  const form = slot(signal, (name, formSignal) =>
    toolCallPanel(live, name, formSignal, find, () => folder, { id: call.id, ...earlierArguments(call) }),
  );
  let name: string | undefined;
  return () => {
    if (!listing.read()) return waiting(call.tool, listing);
    name = find()?.name ?? name;
    return form(name ?? call.tool);
  };
}

function earlierArguments(call: CallDetails) {
  if (call.argumentsCut || typeof call.arguments === "string") {
    return {
      values: undefined,
      warning: "The record does not have this call’s arguments whole, so the form is empty.",
    };
  }
  const isMasked = JSON.stringify(call.arguments ?? {}).includes("***");
  const warning = isMasked
    ? "A secret in these arguments reads ***. Put it back before you run them."
    : undefined;
  return { values: call.arguments ?? {}, warning };
}
