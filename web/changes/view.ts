// What a session's workspace has changed: the files, the diff of one of them, and what to do with it all.

import type { Envelope } from "../../sdk/connect/src/index.ts";
import { endsTurn, type Live } from "../live.ts";
import { type Child, h } from "../ui/dom.ts";
import { count, dotted, matches } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { button, command, empty, errorOf, Folds, filterBox, loading, notice } from "../ui/parts.ts";
import { Cell, type Render, slot } from "../ui/screen.ts";
import { showError } from "../ui/toasts.ts";
import type { ChangedFile, Workspace, WorkspaceDiff } from "../wire.ts";
import { Comments, messageFor } from "./comments.ts";
import { fileDiff, visible } from "./file.ts";
import { finishing } from "./finishing.ts";

const FILES_STEP = 100;

export interface Subject {
  sessionId: string;
  projectId: string;
  workspaceId: string;
  takesMessages: boolean;
  isWorking: () => boolean;
  /** The agent has been sent a message. */
  onTold: () => void;
}

export function changes(live: Live, subject: Subject, signal: AbortSignal): Render {
  const { sessionId, projectId, workspaceId, takesMessages } = subject;
  const route = `/projects/${projectId}/workspaces/${workspaceId}`;
  const isAboutIt = (event: Envelope) =>
    event.type === "workspace_updated" && event.workspaceId === workspaceId;
  const isOutdatedBy = (event: Envelope) =>
    isAboutIt(event) ||
    (event.sessionId === sessionId && (endsTurn(event) || event.type === "agent_message"));
  const places = live.get<{ workspaces: Workspace[] }>(signal, "/projects", { after: isAboutIt });
  const listing = live.get<WorkspaceDiff>(signal, `${route}/diff?patch=false`, {
    after: isOutdatedBy,
    minIntervalMs: 2000,
  });
  const comments = takesMessages ? new Comments(sessionId) : undefined;
  const review = { live, route, isOutdatedBy, comments };
  const filter = new Cell("");
  const chosen = new Cell<string | undefined>(undefined);
  const isSending = new Cell(false);
  const folds = new Folds();
  const open = slot(signal, (key, slotSignal) => fileDiff(review, JSON.parse(key), slotSignal));
  const finish = finishing({
    live,
    route,
    tell: takesMessages ? tell : undefined,
    onMerged: () => listing.reload(),
  });

  async function tell(text: string) {
    await live.client.request("POST", `/sessions/${encodeURIComponent(sessionId)}/messages`, { text });
    subject.onTold();
  }

  async function sendComments() {
    const written = comments?.written() ?? [];
    isSending.set(true);
    await tell(messageFor(written)).then(() => comments?.remove(written), showError);
    isSending.set(false);
  }

  function fileButton(file: ChangedFile, isOpen: boolean): Child {
    const { path, status } = file;
    const remarks = comments?.written().filter((comment) => comment.path === path).length ?? 0;
    const on = { click: () => chosen.set(path) };
    return h(
      "button.changed-file",
      { key: path, type: "button", title: path, "aria-current": isOpen && "true", on },
      h("span.letter", { class: status, role: "img", "aria-label": status }, status.charAt(0).toUpperCase()),
      h("span.path", h("bdi", visible(path))),
      remarks > 0 && h("span", { title: count(remarks, "comment") }, icon("sessions")),
      tally(file),
    );
  }

  function browser({ files, totals }: WorkspaceDiff): Child {
    const file = files.find(({ path }) => path === chosen.value) ?? files[0];
    if (!file) return empty("branch", "No changes", "The workspace has nothing that its branch lacks.");
    const { path, from, omitted } = file;
    // So that a new file, which may sort first, does not take its place under the reader.
    chosen.value = path;
    const listed = files.filter((other) => matches(filter.value, other.path));
    return h(
      "div.change-browser",
      h(
        "nav.changed-files",
        { "aria-label": "Changed files" },
        files.length > 10 && filterBox("Filter files", filter),
        folds.list("files", listed, FILES_STEP, (other) => fileButton(other, other === file)),
        totals.files > files.length &&
          h("p.hint", `${count(totals.files - files.length, "more file is", "more files are")} not listed.`),
      ),
      h(
        "section.file-diff",
        { key: path, "aria-label": "Diff" },
        h("header", h("h3", visible(from ? `${from} → ${path}` : path)), tally(file)),
        open(JSON.stringify({ path, from, omitted })),
      ),
    );
  }

  function body(workspace: Workspace): Child {
    const diff = listing.read();
    const written = comments?.written().length ?? 0;
    return [
      h(
        "div.changes-bar",
        h("p", diff && summary(workspace, diff)),
        h(
          "div.controls",
          comments &&
            button(
              [icon("up"), `Send ${written > 0 ? count(written, "comment") : "comments"}`],
              sendComments,
              { disabled: written === 0 || isSending.value, title: "Click a line’s number to comment on it" },
            ),
          finish.buttons(!!diff && diff.totals.files + diff.totals.commits > 0, subject.isWorking()),
        ),
      ),
      finish.panel(workspace),
      workspace.error && notice("warn", workspace.error),
      errorOf(listing),
      diff ? browser(diff) : !listing.error && loading(),
    ];
  }

  return () => {
    const workspace = places.read()?.workspaces.find(({ id }) => id === workspaceId);
    const content = workspace ? (withoutFolder(workspace) ?? body(workspace)) : errorOf(places) || loading();
    return h("section.changes", { "aria-label": "Changes" }, content);
  };
}

function withoutFolder({ id, status, error, setupStep }: Workspace): Child {
  if (status === "archiving") return loading();
  if (status === "archived" && !error)
    return empty("archive", "This workspace is archived", "Its folder is gone.");
  if (status === "initializing") {
    const doing =
      setupStep?.kind === "command"
        ? `${setupStep.number} of ${setupStep.count}: ${setupStep.command}`
        : "Checking out its files.";
    return empty("busy", "The workspace is being set up", doing);
  }
  if (status !== "failed") return undefined;
  return empty(
    "alert",
    "Set-up has failed",
    "Mend the cause, and try again.",
    h("pre.output", error),
    command(`mainstay workspaces setup ${id}`),
  );
}

function summary({ targetBranch }: Workspace, { totals }: WorkspaceDiff): Child {
  const ahead = `${count(totals.commits, "commit")} ahead${targetBranch ? ` of ${targetBranch}` : ""}`;
  return [dotted(count(totals.files, "file"), ahead), " ", tally(totals)];
}

function tally({ added, removed, omitted }: Pick<ChangedFile, "added" | "removed" | "omitted">): Child {
  if (omitted) return h("span.tally.faint", omitted === "binary" ? "binary" : "too large");
  return h("span.tally", h("span.good", `+${added}`), " ", h("span.bad", `−${removed}`));
}
