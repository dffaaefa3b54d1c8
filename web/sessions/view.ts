// Sessions: the list by project and worktree, those that wait first, beside the one that is open.

import type { InboxItem, ProjectGroup, SessionRow } from "../../sdk/connect/src/index.ts";
import type { Live } from "../live.ts";
import { agentKindMark, brand } from "../marks.ts";
import { waitingForYou } from "../timeline/states.ts";
import { type Child, h } from "../ui/dom.ts";
import { count, matches, span } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { badge, command, empty, Folds, filterBox, itemLink, loading } from "../ui/parts.ts";
import { address, currentRoute } from "../ui/route.ts";
import { Cell, now, type Render, slot } from "../ui/screen.ts";
import { archiveList } from "./archive.ts";
import { chat } from "./chat.ts";
import { NOT_SENT } from "./delivery.ts";
import { activeAt, askedIn, type SessionLabel, sessionLabelOf, sessionLookOf, titleOf } from "./looks.ts";
import { newSession } from "./new.ts";

/** No session's id has a tilde. */
const NEW = "~new";
const ROWS_STEP = 15;
const PROJECTS_STEP = 15;

export function sessions(live: Live, signal: AbortSignal): Render {
  const filter = new Cell("");
  const folds = new Folds();
  /** That of the session which was open last. */
  let projectId: string | undefined;
  const archived = archiveList(live, signal, (found) => rows("archived", found));
  const open = slot(signal, (id, slotSignal) =>
    id === NEW ? newSession(live, projectId, slotSignal) : chat(live, id, slotSignal),
  );

  function rows(key: string, sessionRows: SessionRow[]): Child {
    return folds.list(key, sessionRows, ROWS_STEP, (row) => sessionLink(live, row));
  }

  /** Those that wait are listed above, and not twice. */
  function listed(project: ProjectGroup, group: Pick<ProjectGroup, "sessions" | "name">) {
    return group.sessions
      .filter(
        (row) =>
          !live.waiting.has(row.id) &&
          matches(filter.value, titleOf(row), row.providerId, group.name, project.name),
      )
      .sort((left, right) => activeAt(right) - activeAt(left));
  }

  function groups(): Child {
    const projects = live.groups
      .projects()
      .map((project) => ({
        project,
        own: listed(project, project),
        workspaces: project.workspaces
          .map((workspace) => ({ workspace, own: listed(project, workspace) }))
          .filter(({ own }) => own.length > 0),
      }))
      .filter(({ own, workspaces }) => own.length + workspaces.length > 0);
    if (projects.length === 0 && filter.value) return h("p.hint.list-note", "No other session matches.");
    return folds.list("projects", projects, PROJECTS_STEP, ({ project, own, workspaces }) =>
      h(
        "section.group",
        { key: project.id, "aria-label": project.name },
        h(
          "h2",
          { title: project.path },
          icon("folder"),
          h("span", project.name),
          h("span.note", project.branch),
        ),
        rows(project.id, own),
        workspaces.map(({ workspace, own: inWorkspace }) =>
          h(
            "section.worktree",
            { key: workspace.id, "aria-label": workspace.name },
            h("h3", { title: workspace.path }, icon("branch"), h("span", workspace.name)),
            rows(workspace.id, inWorkspace),
          ),
        ),
      ),
    );
  }

  return () => {
    const { item } = currentRoute();
    const waiting = [...live.waiting.values()];
    const isLoaded = live.groups.state().catalog !== undefined;
    const isEmpty = isLoaded && live.sessions.size + waiting.length === 0;
    projectId = live.sessions.get(item ?? "")?.row.projectId ?? projectId;
    const opened = open(item);
    return [
      h(
        "div.session-list",
        { class: item !== undefined ? "behind" : isEmpty && "vacant" },
        h(
          "header",
          h("h1", "Sessions"),
          h("a.button", { href: address("sessions", NEW) }, icon("add"), "New"),
        ),
        filterBox("Filter sessions", filter),
        h(
          "div.groups",
          waiting.length > 0 &&
            h(
              "section.group.urgent",
              { "aria-label": "Needs you" },
              h("h2", icon("question"), h("span", "Needs you")),
              folds.list("waiting", waiting, ROWS_STEP, (question) => waitingLink(live, question)),
            ),
          isLoaded ? [groups(), archived(filter.value.trim())] : loading(),
        ),
      ),
      opened ??
        (isLoaded && h("div.chat.unchosen", { class: isEmpty && "vacant" }, placeholder(live, isEmpty))),
    ];
  };
}

function placeholder(live: Live, isEmpty: boolean): Child {
  const start = h("a.button.primary", { href: address("sessions", NEW) }, icon("add"), "New session");
  if (isEmpty) {
    const advice = "Start one here, or install the hooks to see the agents that you run in a terminal.";
    return empty("sessions", "No sessions yet", advice, start, command("mainstay hooks install"));
  }
  const [first] = live.waiting.keys();
  if (first === undefined)
    return empty("sessions", "Choose a session", "Follow its transcript, or start another.", start);
  const answer = h("a.button.primary", { href: address("sessions", first) }, "Open the oldest question");
  return empty(
    "question",
    `${count(live.waiting.size, "agent is", "agents are")} waiting`,
    "Work there has paused until you answer.",
    answer,
  );
}

function link(
  live: Live,
  id: string,
  sessionLabel: SessionLabel | undefined,
  since: number,
  note: Child,
): Child {
  const isUnread = live.sessions.get(id)?.row.unread !== undefined;
  return h(
    "a.session",
    {
      key: id,
      ...itemLink("sessions", id),
      class: isUnread && "unread",
      style: sessionLabel && brand(live, sessionLabel.providerId),
    },
    sessionLabel ? agentKindMark(live, sessionLabel.providerId) : h("span.tile", icon("sessions")),
    h("span.session-title", sessionLabel?.title ?? "An agent", isUnread && h("span.unseen", ", unread")),
    h("span.hint", span(now() - since, 1)),
    h("span.session-note", note),
  );
}

function sessionLink(live: Live, row: SessionRow): Child {
  const model = row.modelId !== "default" && h("span.note", row.modelId);
  const hasUnsent = live.unsent.of(row.id).some(({ id }) => !live.unsent.isUnderWay(id));
  const look = hasUnsent ? NOT_SENT : sessionLookOf(row, waitingForYou(live).has(row.id));
  const sessionLabel = { title: titleOf(row), providerId: row.providerId };
  return link(live, row.id, sessionLabel, activeAt(row), [badge(look), model]);
}

function waitingLink(live: Live, { sessionId, createdAt, questions }: InboxItem): Child {
  const sessionLabel = sessionLabelOf(live, sessionId);
  const where = sessionLabel?.where;
  const asked = askedIn(questions);
  return link(live, sessionId, sessionLabel, createdAt, h("span.note", where && `${where} · `, asked));
}
