// Tools: plugins, servers and skills, and how much of a model's context each one's tools take.

import type { Envelope, Plugin } from "../../sdk/connect/src/index.ts";
import { childOf, type Live } from "../live.ts";
import { pluginMark } from "../marks.ts";
import { STATES } from "../overview/children.ts";
import { type Child, h } from "../ui/dom.ts";
import { compact, count, dotted, matches, percent } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { exactNumbers } from "../ui/json.ts";
import {
  badge,
  command,
  empty,
  errorOf,
  Folds,
  filterBox,
  itemLink,
  type Look,
  loading,
  notice,
  pageHead,
  section,
  select,
} from "../ui/parts.ts";
import { currentRoute } from "../ui/route.ts";
import { Cell, type Render, slot } from "../ui/screen.ts";
import type { Server, ServerList, Skills, ToolListing } from "../wire.ts";
import { type ListedTool, toolCallPanel } from "./call.ts";
import { ruleList } from "./rules.ts";
import { asksForTrust, inFolder, trustRequests } from "./trust.ts";

/** A common rule of thumb. Each model has a tokenizer of its own, so the page says "about". */
const CHARACTERS_PER_TOKEN = 4;
const SOURCES_STEP = 25;
const TOOLS_STEP = 24;

const SERVER_STATES: Record<Server["status"], Look> = {
  connected: STATES.running,
  starting: STATES.starting,
  idle: STATES.idle,
  stopped: STATES.stopped,
  failed: STATES.failed,
  disabled: ["Disabled", "halted", "quiet"],
  blocked: ["Blocked", "shield", "warn"],
};

interface ToolSet {
  tools: ListedTool[];
  tokens: number;
}

/** A plugin or a server, as its row shows it. */
interface Source extends ToolSet {
  name: string;
  picture: () => Child;
  meta: string;
  about: Child;
  error?: string;
  look: Look;
  isJustTrusted?: boolean;
}

const NO_TOOLS: ToolSet = { tools: [], tokens: 0 };

/** By `plugin/<folder>` or `mcp/<name>`. A plugin's servers count as one. */
function toolSetsOf({ tools, sources }: ToolListing): Map<string, ToolSet> {
  const definitions = new Map(tools.map((tool) => [tool.name, tool]));
  const owners = Map.groupBy(sources, ({ child, name }) =>
    child.startsWith("plugin/") ? child : `mcp/${name}`,
  );
  const toolSets = new Map<string, ToolSet>();
  for (const [owner, ownSources] of owners) {
    const listed = ownSources
      .flatMap((source) => source.tools)
      .flatMap(({ name, own }) => {
        const tool = definitions.get(name);
        return tool ? { ...tool, own } : [];
      });
    // A model is sent these three, and not the annotations or the output schema.
    const sizes = listed.map(
      ({ name, description, inputSchema }) => JSON.stringify({ name, description, inputSchema }).length,
    );
    toolSets.set(owner, {
      tools: listed,
      tokens: Math.ceil(sizes.reduce((sum, size) => sum + size, 0) / CHARACTERS_PER_TOKEN),
    });
  }
  return toolSets;
}

/** A listing starts servers of session scope, and meets untrusted ones. Neither must cause another listing. */
function changesTools(event: Envelope): boolean {
  if (event.type === "problems_changed") {
    return ![event.data.added, event.data.removed].flat().map(String).every(asksForTrust);
  }
  const id = childOf(event)?.id ?? (event.type === "supervisor_changed" ? String(event.data.removed) : "");
  return event.type === "tools_changed" || (/^(mcp|plugin)\//.test(id) && !id.includes("@session-"));
}

export function tools(live: Live, signal: AbortSignal): Render {
  const filter = new Cell("");
  const cwd = new Cell("");
  const trusted = new Cell<{ cwd: string; name: string } | undefined>(undefined);
  /** The folders in which a server was trusted here. They can be chosen, though they may be no projects. */
  const visited = new Set<string>();
  const folds = new Folds();
  const get = <T>(route: string) =>
    live.client.request<T>("GET", route + inFolder(cwd.value), undefined, { signal, reviver: exactNumbers });
  const fetch = async () => {
    const folder = cwd.value;
    const [listing, { servers, problems }, skills] = await Promise.all([
      get<ToolListing>("/tools"),
      get<ServerList>("/mcp-servers"),
      get<Skills>("/skills"),
    ]);
    return { folder, toolSets: toolSetsOf(listing), servers, problems, ...skills };
  };
  const catalog = live.query(signal, fetch, { after: changesTools });
  const allToolSets = () => [...(catalog.read()?.toolSets.values() ?? [])];
  const trust = trustRequests(
    live,
    signal,
    () => cwd.value,
    (path, name) => {
      visited.add(path);
      trusted.set({ cwd: path, name });
      filter.set("");
      choose(path);
    },
  );
  const rules = ruleList(live, signal, folds);
  const drawToolCall = slot(signal, (name, slotSignal) => {
    const find = () =>
      allToolSets()
        .flatMap((toolSet) => toolSet.tools)
        .find((tool) => tool.name === name);
    return toolCallPanel(live, name, slotSignal, find, () => inFolder(cwd.value));
  });
  const choose = (path: string) => {
    cwd.set(path);
    catalog.reload();
  };

  function list(title: string, sources: Source[], whenEmpty: Child): Child {
    const totalTokens = allToolSets().reduce((sum, { tokens }) => sum + tokens, 0);
    const shown = sources.flatMap((source) => {
      if (matches(filter.value, source.name)) return source;
      const found = source.tools.filter(({ name, own, description }) =>
        matches(filter.value, name, own, String(description ?? "")),
      );
      return found.length > 0 ? { ...source, found } : [];
    });
    const rows = folds.list(title, shown, SOURCES_STEP, (source) => sourceRow(source, totalTokens, folds));
    if (shown.length === 0 && filter.value) return undefined;
    return section(title, undefined, h("div.card.rows", shown.length > 0 ? rows : whenEmpty));
  }

  return () => {
    const folders = [
      ...new Map([...[...visited].map((path): [string, string] => [path, path]), ...live.folders]),
    ];
    if (cwd.value && !folders.some(([path]) => path === cwd.value)) choose("");
    const known = catalog.read();
    if (!known) return h("div.page", pageHead("Tools", undefined), errorOf(catalog) ?? loading());
    const total = (measure: (toolSet: ToolSet) => number) =>
      allToolSets().reduce((sum, toolSet) => sum + measure(toolSet), 0);
    const amount = total((toolSet) => toolSet.tools.length);
    const plugins = live.plugins.plugins().map((plugin) => pluginSource(live, plugin, known.toolSets));
    const isJustTrusted = (server: Server) =>
      server.trusted && server.name === trusted.value?.name && known.folder === trusted.value.cwd;
    const servers = known.servers
      .map((server) => ({ ...serverSource(server, known.toolSets), isJustTrusted: isJustTrusted(server) }))
      .sort((left, right) => Number(right.isJustTrusted === true) - Number(left.isJustTrusted === true));
    const sections = [
      list(
        "Plugins",
        plugins,
        empty(
          "plugin",
          "No plugins",
          "A plugin adds tools, skills and applications, and runs in a sandbox.",
          command("mainstay plugins new my-plugin"),
        ),
      ),
      list(
        "MCP servers",
        servers,
        empty(
          "server",
          "No MCP servers",
          "Add one here, and every agent shares it.",
          command("mainstay mcp add NAME -- COMMAND"),
        ),
      ),
      rules(filter.value),
      skillList(known, filter.value, folds),
    ];
    return [
      h(
        "div.page",
        pageHead(
          "Tools",
          amount === 0
            ? "What your agents can use."
            : `${count(amount, "tool takes", "tools take")} about ${compact(total((toolSet) => toolSet.tokens))} tokens of context. Choose one to try it.`,
          folders.length > 0 &&
            select("Project", { value: cwd.value, set: choose }, [["", "No project"], ...folders]),
          filterBox("Filter tools", filter),
        ),
        errorOf(catalog),
        known.problems.map((problem) => notice("warn", problem)),
        trust(),
        sections,
        !sections.some(Boolean) &&
          empty("search", "Nothing matches", "Try part of a name, or of what a tool or a skill does."),
      ),
      drawToolCall(currentRoute().item),
    ];
  };
}

function pluginSource(live: Live, plugin: Plugin, toolSets: Map<string, ToolSet>): Source {
  const { folder, name, version, author, description, error, status } = plugin;
  const picture = () => pluginMark(live, plugin);
  const toolSet = toolSets.get(`plugin/${folder}`) ?? NO_TOOLS;
  return {
    name,
    picture,
    meta: dotted(version, author),
    about: description,
    error,
    look: STATES[status],
    ...toolSet,
  };
}

function serverSource(
  { name, scope, layer, target, errorMessage, status }: Server,
  toolSets: Map<string, ToolSet>,
): Source {
  return {
    name,
    picture: () => h("span.tile", icon("server")),
    meta: dotted(layer === "project" && "from the project", scope !== "shared" && `one for each ${scope}`),
    about: h("code", { title: target }, target),
    error: errorMessage,
    look: SERVER_STATES[status],
    ...(toolSets.get(`mcp/${name}`) ?? NO_TOOLS),
  };
}

function sourceRow(source: Source & { found?: ListedTool[] }, totalTokens: number, folds: Folds): Child {
  const { name, picture, meta, about, error, look, tokens, tools: allTools, found = allTools } = source;
  const chip = ({ name: listed, own }: ListedTool) =>
    h("a.chip", { key: listed, ...itemLink("tools", listed) }, own);
  return h(
    "article.source",
    { key: name, "aria-label": name },
    h(
      "div.row",
      picture(),
      h("div.titles", h("div.title-line", h("h3", name), h("span.note", meta)), h("p", about)),
      allTools.length > 0 &&
        h(
          "div.cost",
          h(
            "p",
            h("span.hint", count(allTools.length, "tool")),
            " ",
            h("span", `≈ ${compact(tokens)} tokens`),
          ),
          h(
            "span.meter",
            { title: "Its share of all tools" },
            h("i", { style: { width: percent(tokens, totalTokens) } }),
          ),
        ),
      badge(look),
    ),
    (error !== undefined || found.length > 0 || source.isJustTrusted) &&
      h(
        "div.source-body",
        source.isJustTrusted && confirmation(),
        error && h("p.whole", { class: look[2] === "warn" ? "warn" : "bad" }, error),
        found.length > 0 && h("div.chips", folds.list(`tools of ${name}`, found, TOOLS_STEP, chip)),
      ),
  );
}

/** It brings the server's tools into view. */
function confirmation(): Child {
  const drawn = (element: HTMLElement, isNew: boolean) => {
    if (isNew) element.closest("article")?.scrollIntoView({ block: "nearest" });
  };
  return h("p.good", { role: "status", drawn }, "Trusted in this folder, until its entry changes.");
}

function skillList({ skills, skipped }: Skills, filter: string, folds: Folds): Child {
  const shown = skills.filter(({ name, description }) => matches(filter, name, description));
  if (shown.length === 0 && filter) return undefined;
  const rows = folds.list("skills", shown, SOURCES_STEP, ({ name, description, source, location }) =>
    h(
      "div.row.skill",
      { key: name },
      h("span.tile", icon("skill")),
      h(
        "div.titles",
        h("div.title-line", h("h3", name), h("span.note", { title: location }, source)),
        h("p.whole", description),
      ),
    ),
  );
  return section(
    "Skills",
    undefined,
    h(
      "div.card.rows",
      shown.length > 0
        ? rows
        : empty("skill", "No skills", "A skill is a folder with a SKILL.md, in ~/.agents/skills."),
    ),
    !filter &&
      folds.list("skipped", skipped, SOURCES_STEP, ({ path, reason }) =>
        notice("warn", h("strong", "Skipped "), h("code", path), h("p", reason)),
      ),
  );
}
