// What a subscriber believes: the state that it loaded when it connected, and the events since, as docs/http-api.md has it.

const byKey = (items, key = "id") => Object.fromEntries(items.map((item) => [item[key], item]));

/** For the readings, which have no events. */
function without(object, ...keys) {
  return Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));
}

function put(items, item, key = "id") {
  items[item[key]] = item;
}

/** Only what has an event of its own. The other fields of a row come along with `session_updated`. */
function sessionRow({ id, status, archived, permissionMode, modelId }) {
  return { id, status, archived, permissionMode, modelId };
}

/** Subagents and the agents of workflows are announced like any session, but the list leaves them out. */
function putIfListed(sessions, { data: { session } }) {
  if (!session.parentSessionId && !session.workflowId) put(sessions, sessionRow(session));
}

/**
 * Each part has its `route`, a `view` of that route's answer, and either the events that `change` the view, or one that
 * says to `reload` it.
 */
export const PARTS = {
  children: {
    route: "/supervisor",
    view: ({ children }) => byKey(children.map((child) => without(child, "memoryBytes"))),
    change: {
      supervisor_changed: (children, { data }) =>
        data.child ? put(children, data.child) : delete children[data.removed],
    },
  },
  problems: {
    route: "/supervisor",
    view: ({ problems }) => ({ problems }),
    change: { problems_changed: (view, { data }) => Object.assign(view, { problems: data.problems }) },
  },
  plugins: {
    route: "/plugins",
    view: ({ plugins, failures }) => ({ plugins, failures }),
    change: {
      plugins_changed: (view, { data: { plugins, failures } }) => Object.assign(view, { plugins, failures }),
    },
  },
  "observed agents": {
    route: "/agents",
    view: ({ agents }) =>
      byKey(
        agents.filter(({ driven }) => !driven),
        "sessionId",
      ),
    change: {
      agent_changed: (agents, { data }) =>
        data.agent ? put(agents, data.agent, "sessionId") : delete agents[data.removed.sessionId],
    },
  },
  sessions: {
    route: "/sessions?archived=true",
    view: ({ sessions }) => byKey(sessions.map(sessionRow)),
    change: {
      session_created: putIfListed,
      session_updated: putIfListed,
      session_status_changed: (sessions, { sessionId, data }) =>
        Object.assign(sessions[sessionId] ?? {}, { status: data.status }),
      session_deleted: (sessions, { sessionId }) => delete sessions[sessionId],
    },
  },
  workspaces: {
    route: "/catalog",
    view: ({ workspaces }) => byKey(workspaces),
    change: {
      workspace_created: (workspaces, { data }) => put(workspaces, data.workspace),
      workspace_updated: (workspaces, { data: { workspace } }) =>
        workspace.status === "archived" ? delete workspaces[workspace.id] : put(workspaces, workspace),
    },
  },
  workflows: {
    route: "/workflows?limit=1000",
    view: ({ workflows }) => byKey(workflows),
    change: { workflow_changed: (workflows, { data }) => put(workflows, data.workflow) },
  },
  tools: { route: "/tools", view: ({ tools }) => tools.map(({ name }) => name), reload: "tools_changed" },
  rules: { route: "/rules", view: ({ rules }) => rules, reload: "rules_changed" },
  happy: {
    route: "/happy",
    view: (status) => without(status, "waiting", "skipped"),
    reload: "happy_changed",
  },
};

export class Picture {
  views = {};
  /** How often it has had to load everything. */
  loads = 0;
  #cursors = {};
  #daemon;
  #subscriber;
  /** The cursor from which a stream that has ended is resumed. */
  #last;

  /** Takes in the events so far, and returns their number. It loads everything again only after a gap. */
  async catchUp(daemon) {
    if (daemon !== this.#daemon) await this.#connect(daemon);
    const { ended, frames } = this.#subscriber;
    const events = frames.splice(1).map(({ data }) => data.event);
    this.#last = events.at(-1)?.id ?? this.#last;
    for (const [name, { change = {}, reload }] of Object.entries(PARTS)) {
      if (events.some(({ type }) => type === reload)) await this.#load(name);
      for (const event of events.filter(({ id }) => id > this.#cursors[name])) {
        change[event.type]?.(this.views[name], event);
      }
    }
    // Signing a browser out ends every stream.
    if (ended) await this.#connect(daemon, this.#last);
    return events.length;
  }

  async #connect(daemon, after) {
    this.#subscriber?.response.destroy();
    this.#daemon = daemon;
    this.#subscriber = await daemon.subscribe({ after });
    const { cursor, resumed } = this.#subscriber.frames[0].data;
    this.#last = cursor;
    if (resumed) return;
    this.loads++;
    for (const name of Object.keys(PARTS)) await this.#load(name);
  }

  async #load(name) {
    const answer = await this.#daemon.get(PARTS[name].route);
    this.views[name] = PARTS[name].view(answer);
    this.#cursors[name] = answer.cursor;
  }
}
