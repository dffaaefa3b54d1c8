// Archiving a session, and finding one that has been archived.

import type { SessionRow, SessionState } from "../../sdk/connect/src/index.ts";
import type { Live } from "../live.ts";
import { type Child, h } from "../ui/dom.ts";
import { matches } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { button, errorOf, iconButton, loading } from "../ui/parts.ts";
import { address, currentRoute } from "../ui/route.ts";
import { Cell } from "../ui/screen.ts";
import { offerUndo, showError } from "../ui/toasts.ts";
import { titleOf } from "./looks.ts";

/** Not the client's actions, which would show it done while the daemon is away. */
function setArchived(live: Live, id: string, isArchived: boolean): Promise<unknown> {
  return live.client.request(
    "POST",
    `/sessions/${encodeURIComponent(id)}/${isArchived ? "archive" : "unarchive"}`,
  );
}

export function archiveButton(live: Live, session: SessionState): Child {
  const { sessionId: id, archived, status, depth } = session;
  // One that went with its workspace cannot come back, and a subagent is not listed.
  if (status === "archived" || depth) return undefined;
  const unarchive = () => void setArchived(live, id, false).catch(showError);
  if (archived) return button("Unarchive", unarchive, { class: "small" });
  const undo = () => {
    unarchive();
    location.hash = address("sessions", id);
  };
  const done = () => {
    if (currentRoute().item === id) location.hash = address("sessions");
    offerUndo(`Archived “${titleOf(session)}”.`, undo);
  };
  return iconButton("archive", "Archive", () => void setArchived(live, id, true).then(done, showError));
}

/** The end of the list. It is fetched only once it is opened, or the filter has a text. */
export function archiveList(live: Live, signal: AbortSignal, draw: (rows: SessionRow[]) => Child) {
  const isOpen = new Cell(false);
  const all = live.get<{ sessions: SessionRow[] }>(signal, "/sessions?archived=true", {
    after: ({ type }) => type === "session_archived" || type === "session_deleted",
  });

  function content(filter: string): Child {
    const known = all.read()?.sessions;
    if (!known) return errorOf(all) || loading();
    const found = known
      .filter((row) => row.archived && matches(filter, titleOf(row), row.providerId, row.cwd))
      .sort((left, right) => right.updatedAt - left.updatedAt);
    if (found.length > 0) return draw(found);
    return h("p.hint.list-note", filter ? "No archived session matches." : "No session is archived.");
  }

  return (filter: string): Child => {
    const isShown = isOpen.value || filter !== "";
    const toggle = {
      type: "button",
      "aria-expanded": String(isShown),
      on: { click: () => isOpen.set(!isShown) },
    };
    return h(
      "section.group.archived",
      { "aria-label": "Archived" },
      h("h2", h("button", toggle, icon("archive"), h("span", "Archived"), icon("next"))),
      isShown && content(filter),
    );
  };
}
