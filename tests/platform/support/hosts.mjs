// Runs one test against the test host and against the daemon. The daemon is dressed in the test host's
// interface, so that whatever a plugin's own tests can observe is compared with the real thing.

import { sdk } from "../../sdk/support/sdk.mjs";
import { repository } from "../../sessions/support/git.mjs";
import { openStage } from "../../sessions/support/stage.mjs";
import { textOf } from "../../support/daemon.mjs";
import { scenario } from "../../support/scenario.mjs";
import { eventually } from "../../support/wait.mjs";
import { App } from "./apps.mjs";
import { StandIn, workspaceIs } from "./stand-in.mjs";

const FOLDER = "manual";

/** The body of a success. The test host rejects where the daemon refuses. */
function unwrap({ status, body }) {
  if (status >= 400) throw new Error(body.error.message ?? body.error);
  return body;
}

async function testHost(world) {
  const project = { id: "lantern", name: "lantern", path: repository(world) };
  const host = await sdk.createHappyPluginTestHost(
    { projects: [project] },
    { temporaryDirectory: world.scratch() },
  );
  world.onClose(() => host.close());
  const { HAPPY_PLUGIN_SOCKET_PATH: socketPath, HAPPY_PLUGIN_TOKEN: token } = host.environment;

  async function turn(userPrompt, systemPrompt) {
    const about = { sessionId: "s", timestamp: Date.now(), model: "default", provider: "scriptbot" };
    const hasHook = host.requests.some(({ path }) => path === "/hooks/system-prompt");
    const result = hasHook ? await host.hooks.applySystemPrompt({ systemPrompt, userPrompt }) : {};
    host.tracing.emit({ type: "turn_started", ...about });
    host.tracing.emit({ type: "turn_finished", ...about, durationMs: 1, success: true, stopReason: "stop" });
    return result.systemPrompt ?? systemPrompt;
  }

  return {
    plugin: new StandIn({ socketPath, token }),
    running: () => host.waitForReady(),
    project: async () => project,
    turn,
    mcp: host.mcp,
    apps: host.apps,
    ui: host.ui,
  };
}

async function daemonHost(world) {
  StandIn.preinstall(world, FOLDER);
  const stage = await openStage(world);
  const { daemon } = stage;
  const listed = async () => (await daemon.plugin(FOLDER)).apps;
  const app = async (id) => {
    const entry = (await listed()).find(({ appId }) => appId === (id ?? appId));
    if (!entry) throw new Error(`There is no application "${id}".`);
    return new App(daemon, entry);
  };
  const stored = async (verb, body) => unwrap(await (await app()).storage(verb, body));

  return {
    plugin: await StandIn.next(world, FOLDER),
    running: () => daemon.reaches(`plugin/${FOLDER}`, "running"),
    project: () => stage.project(),
    async turn(userPrompt, systemPrompt) {
      const chat = await stage.create({ appendSystemPrompt: systemPrompt });
      return chat.reply([userPrompt, "@recall instructions"]);
    },
    mcp: {
      listTools: async () =>
        (await daemon.get("/tools")).tools.flatMap(({ name, description, inputSchema }) => {
          const [, server, tool] = name.match(`^mcp__${FOLDER}___(.+)__(.+)$`) ?? [];
          return server ? { server, tool, description, inputSchema } : [];
        }),
      callTool: async (server, tool, args, options) =>
        unwrap(await daemon.tryCall(sdk.createHappyMcpToolName(FOLDER, server, tool), args, options)).result,
    },
    apps: {
      callTool: async (...call) => unwrap(await (await app()).call(...call)).result,
      storage: {
        get: async (key) => (await stored("get", { key })).value,
        set: async (key, value) => void (await stored("set", { key, value })),
        delete: async (key) => void (await stored("delete", { key })),
        list: async () => (await stored("list")).keys,
      },
    },
    ui: {
      waitForApplications: (count) =>
        eventually(`${count} applications`, async () => (await listed()).length >= count),
      listApplications: async () =>
        (await listed()).map(({ appId, title, page, tools }) => ({
          id: appId,
          title,
          entry: page,
          actions: tools.filter(({ server }) => server === "actions").map(({ name }) => name),
        })),
      async readResource(id, path) {
        const [{ text, blob }] = unwrap(await (await app(id)).read(path)).contents;
        return blob === undefined ? { encoding: "utf8", body: text } : { encoding: "base64", body: blob };
      },
      async invokeAction(id, ...call) {
        const { result } = unwrap(await (await app(id)).call("actions", ...call));
        if (result.isError) throw new Error(textOf(result));
        return result.structuredContent;
      },
    },
  };
}

/**
 * `body` gets the test host's `client`, `mcp`, `apps` and `ui`, and:
 * - `plugin`, a `StandIn` for requests past the SDK;
 * - `ready({tools?, applications?})`, which registers those, with the server named `S`, and ends start-up;
 * - `project()`, a Git repository, and `workspace()`, a ready workspace of it;
 * - `turn(userPrompt, systemPrompt)`, which resolves to the system prompt that the agent got.
 */
export function onBothHosts(name, body) {
  for (const [kind, start] of Object.entries({ "test host": testHost, daemon: daemonHost })) {
    scenario(`${name} (${kind})`, async (world) => {
      const host = await start(world);
      const { client } = host.plugin;

      async function ready({ tools, applications = [] } = {}) {
        if (tools) await client.mcp.startServer({ name: "S", tools });
        const handles = await Promise.all(applications.map((each) => client.ui.startApplication(each)));
        await client.ready("Ready.");
        await host.running();
        await host.ui.waitForApplications(applications.length);
        return handles;
      }

      async function workspace() {
        const projectId = (await host.project()).id;
        return workspaceIs(client, await client.workspaces.create({ projectId, name: "Fix" }), "ready");
      }

      await body({ ...host, client, ready, workspace, world });
    });
  }
}

/** For `assert.rejects`: a `HappyPluginApiError` with this status, whose message matches. */
export function refused(status, message = /\w/) {
  return { name: "HappyPluginApiError", status, message };
}
