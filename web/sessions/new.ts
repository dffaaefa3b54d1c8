// The form that starts a session.

import type { ProjectGroup, Session } from "../../sdk/connect/src/index.ts";
import type { Live } from "../live.ts";
import { type Child, h, type Props } from "../ui/dom.ts";
import { messageOf } from "../ui/format.ts";
import { Kept } from "../ui/kept.ts";
import { command, empty, errorOf, form, loading, notice, options } from "../ui/parts.ts";
import { address } from "../ui/route.ts";
import { Cell, type Render } from "../ui/screen.ts";
import { showError } from "../ui/toasts.ts";
import type { Kind, Workspace } from "../wire.ts";
import { backLink } from "./chat.ts";
import { activeAt, MODES } from "./looks.ts";
import { DEFAULT_MODEL, effortPicker, modelPicker } from "./models.ts";

interface Values {
  text: string;
  folder: string;
  isInWorkspace: boolean;
  workspaceName: string;
  providerId: string;
  modelId: string;
  effort?: string;
  /** Empty leaves the mode to the daemon, which knows the user's default and the project's. */
  permissionMode: string;
}

/** How much of the task names a workspace that the user has not named. */
const NAME_LENGTH = 40;
const KEY = "values";

/** What the user has changed. */
const changes = new Kept<Partial<Values>>("new-session");

function change(values: Partial<Values>): void {
  changes.set(KEY, { ...changes.get(KEY), ...values });
}

/** `projectId` is that of the session which was open last. */
export function newSession(live: Live, projectId: string | undefined, signal: AbortSignal): Render {
  const failure = new Cell<string | undefined>(undefined);
  const isStarting = new Cell(false);
  /** The same for each try, so that a second one makes no second workspace. */
  const workspaceId = `w${crypto.randomUUID().replaceAll("-", "").slice(0, 23)}`;

  async function makeWorkspace(path: string, { workspaceName, text }: Values): Promise<Workspace> {
    const project = await live.client.projects.add(path);
    const name = workspaceName.trim() || nameFor(text);
    const route = `/projects/${project.id}/workspaces`;
    return (await live.client.request<{ workspace: Workspace }>("POST", route, { id: workspaceId, name }))
      .workspace;
  }

  /** Not the client's optimistic actions: a refusal should leave the form as it was filled in. */
  async function start(values: Values) {
    if (isStarting.value) return;
    const { text, providerId, modelId, effort, permissionMode } = values;
    if (text.trim() === "") return failure.set("Say what the agent should do.");
    isStarting.set(true);
    failure.set(undefined);
    try {
      const folder = pathOf(live, values.folder);
      const workspace = values.isInWorkspace ? await makeWorkspace(folder, values) : undefined;
      const { session } = await live.client.request<{ session: Session }>("POST", "/sessions", {
        cwd: workspace?.path ?? folder,
        workspaceId: workspace?.id,
        providerId,
        modelId,
        effort,
        permissionMode: permissionMode || undefined,
        trackUnread: true,
      });
      live.unsent.send(session.id, text.trim());
      changes.delete(KEY);
      if (!signal.aborted) location.hash = address("sessions", session.id);
    } catch (error) {
      if (signal.aborted) showError(error);
      else failure.set(messageOf(error));
    }
    isStarting.set(false);
  }

  function content(): Child {
    const kinds = live.kinds.read()?.kinds.filter(({ drivable }) => drivable);
    const catalog = live.groups.state().catalog;
    if (!kinds || !catalog) return !live.kinds.error && loading();
    const installed = kinds.filter((kind) => kind.installed);
    if (installed.length === 0) return noAgent(kinds);
    const values: Values = {
      text: "",
      folder: currentProject(live.groups.projects(), projectId)?.path ?? "",
      isInWorkspace: false,
      workspaceName: "",
      providerId: catalog.defaultProviderId,
      modelId: DEFAULT_MODEL,
      permissionMode: "",
      ...changes.get(KEY),
    };
    return form(
      { class: "fields new-session" },
      () => start({ ...values, ...changes.get(KEY) }),
      taskFields(live, values),
      agentFields(live, values, installed),
      h("div", { role: "alert" }, failure.value && notice("bad", failure.value)),
      h(
        "div.controls",
        h("button.button.primary", { type: "submit" }, isStarting.value ? "Starting…" : "Start session"),
      ),
    );
  }

  return () =>
    h(
      "div.chat",
      h("header.chat-head", backLink(), h("div.titles", h("h2", "New session"))),
      h("div.chat-form", errorOf(live.kinds), content()),
    );
}

function field(label: string, control: Child): Child {
  return h("label.field", h("span.field-name", label), control);
}

function bound(values: Values, name: "text" | "folder" | "workspaceName" | "permissionMode"): Props {
  const input = (event: Event) => change({ [name]: (event.target as HTMLInputElement).value });
  return { value: values[name], on: { input } };
}

function taskFields(live: Live, values: Values): Child {
  const drawn = (area: HTMLElement, isNew: boolean) => {
    if (isNew) area.focus();
  };
  const task = { ...bound(values, "text"), required: true, placeholder: "What should the agent do?", drawn };
  const folder = {
    ...bound(values, "folder"),
    required: true,
    list: "folders",
    placeholder: "~/code/project",
  };
  const toggle = (event: Event) => change({ isInWorkspace: (event.target as HTMLInputElement).checked });
  return [
    field("Task", h("textarea.tall", task)),
    field("Folder", h("input", { ...folder, autocapitalize: "off", spellcheck: "false" })),
    h("datalist", { id: "folders" }, options(live.folders)),
    h(
      "label.choice",
      h("input", { type: "checkbox", checked: values.isInWorkspace, on: { input: toggle } }),
      h("span", "In a new workspace"),
      h("span.hint", "A Git worktree, on a branch of its own"),
    ),
    values.isInWorkspace &&
      field(
        "Workspace name",
        h("input", { ...bound(values, "workspaceName"), placeholder: nameFor(values.text) }),
      ),
  ];
}

function agentFields(live: Live, values: Values, installed: Kind[]): Child {
  const input = (event: Event) =>
    change({
      providerId: (event.target as HTMLSelectElement).value,
      modelId: DEFAULT_MODEL,
      effort: undefined,
    });
  const agents = options(installed.map(({ kind, name }) => [kind, name]));
  const modes = options([
    ["", "Your default"],
    ...MODES.map(({ value, name }): [string, string] => [value, name]),
  ]);
  const effort = effortPicker(live, values, (chosen) => change({ effort: chosen }));
  return [
    h(
      "div.pair",
      field("Agent", h("select", { value: values.providerId, on: { input } }, agents)),
      field("Permissions", h("select", bound(values, "permissionMode"), modes)),
    ),
    h(
      "div.pair",
      h(
        "div.field",
        h("span.field-name", "Model"),
        modelPicker(live, values, (modelId) => change({ modelId, effort: undefined })),
      ),
      h("div.field", effort && [h("span.field-name", "Effort"), effort]),
    ),
  ];
}

function noAgent(kinds: Kind[]): Child {
  const lines = kinds.flatMap(({ install }) => (install ? command(install) : []));
  return empty(
    "sessions",
    "No agent is installed",
    "Mainstay drives agents that speak the Agent Client Protocol. Install one:",
    h("div.commands", lines),
  );
}

/** The one with this id, or else the one that was worked in last. */
function currentProject(projects: readonly ProjectGroup[], id: string | undefined): ProjectGroup | undefined {
  const lastActiveAt = (project: ProjectGroup) =>
    [project, ...project.workspaces]
      .flatMap(({ sessions }) => sessions)
      .reduce((latest, row) => Math.max(latest, activeAt(row)), 0);
  const present = projects.filter(({ presence }) => presence === "present");
  return (
    present.find((project) => project.id === id) ??
    present.sort((left, right) => lastActiveAt(right) - lastActiveAt(left))[0]
  );
}

function pathOf(live: Live, typed: string): string {
  const path = typed.trim().replace(/^~(?=\/|$)/, (tilde) => live.supervisor.state().home ?? tilde);
  if (!path.startsWith("/")) throw new Error("Give the folder’s whole path, which begins with / or ~.");
  return path;
}

function nameFor(task: string): string {
  return [...task.trim().replace(/\s+/g, " ")].slice(0, NAME_LENGTH).join("").trim();
}
