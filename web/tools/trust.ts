// Servers in projects' own files that do not start until the user has read and trusted them.

import type { Live } from "../live.ts";
import { approval } from "../ui/approval.ts";
import { type Child, h } from "../ui/dom.ts";
import { guardedButton } from "../ui/guard.ts";
import { icon } from "../ui/icons.ts";
import { section } from "../ui/parts.ts";
import type { Render } from "../ui/screen.ts";
import { showError } from "../ui/toasts.ts";
import type { Server, ServerList } from "../wire.ts";

/** Of those that have a client connected, and of the projects. Each folder costs a request. */
const FOLDERS_LIMIT = 30;

export function inFolder(cwd: string): string {
  return cwd ? `?cwd=${encodeURIComponent(cwd)}` : "";
}

/** Whether one of the daemon's problems is a server that waits here. */
export function asksForTrust(problem: string): boolean {
  return problem.includes("mainstay mcp trust");
}

export function trustRequests(
  live: Live,
  signal: AbortSignal,
  chosen: () => string,
  onTrusted: (cwd: string, name: string) => void,
): Render {
  const serversOf = (cwd: string) =>
    live.client.request<ServerList>("GET", `/mcp-servers${inFolder(cwd)}`, undefined, { signal });
  const waitingIn = async (cwd: string) =>
    (await serversOf(cwd)).servers
      .filter(({ trusted, status }) => trusted === false && status === "blocked")
      .map((server) => ({ cwd, server }));
  const ownFolders = () => [chosen(), ...live.folders.slice(0, FOLDERS_LIMIT).map(([path]) => path)];
  const fetch = async () => {
    const { awaitingTrust = [] } = await serversOf("");
    const folders = [...new Set([...awaitingTrust.slice(0, FOLDERS_LIMIT), ...ownFolders()])];
    // A folder that has gone must not hide the others. They are sorted so that a new choice moves no card.
    const found = folders
      .filter(Boolean)
      .sort()
      .map((cwd) => waitingIn(cwd).catch(() => []));
    return (await Promise.all(found)).flat();
  };
  const waiting = live.query(signal, fetch, {
    after: ({ type }) => type === "tools_changed" || type === "problems_changed",
    minIntervalMs: 2000,
  });
  let lastFolders = ownFolders().join("\n");

  /** The fingerprint is of the entry that was shown, so an edit since then is not trusted with it. */
  async function trust(cwd: string, { name, fingerprint }: Server) {
    await live.client
      .request("POST", `/mcp-servers/trust${inFolder(cwd)}`, { servers: { [name]: fingerprint } })
      .then(() => onTrusted(cwd, name), showError);
    waiting.reload();
  }

  return () => {
    const folders = ownFolders().join("\n");
    if (folders !== lastFolders) waiting.reload();
    lastFolders = folders;
    const cards = (waiting.read() ?? []).map(({ cwd, server }) =>
      card(cwd, server, () => trust(cwd, server)),
    );
    return cards.length > 0 && section("Waiting for trust", undefined, h("div.card.rows", cards));
  };
}

function card(cwd: string, server: Server, trust: () => void): Child {
  const runs = server.runs?.join("\n") ?? "";
  return h(
    "article.source",
    // A changed entry is a new element, so that it cannot slip under a button that has the focus.
    // Equal entries share a fingerprint.
    { key: `${cwd} ${server.name} ${server.fingerprint}`, "aria-label": server.name },
    h(
      "div.row",
      h("span.tile.warn", icon("shield")),
      h("div.titles", h("h3.whole", server.name), h("p.whole", `Asked for by ${cwd}`)),
    ),
    h(
      "div.source-body",
      h("p.hint", "A trusted server runs with all your rights and the daemon’s environment."),
      approval(runs, guardedButton("Trust this server", runs, trust)),
    ),
  );
}
