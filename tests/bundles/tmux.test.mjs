// A row knows its tmux pane, and `agents attach` goes there. Each test has tmux servers of its own.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { assertExit, assertHas } from "../support/assertions.mjs";
import { readText } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { addBundle } from "./support/bundles.mjs";
import { Launchable } from "./support/launches.mjs";
import { envelope, ObservedAgent, session, sessionBecomes } from "./support/sessions.mjs";
import { NEEDS_SCRIPT, onTerminal } from "./support/text.mjs";

const NEEDS_TMUX = {
  skip: spawnSync("tmux", ["-V"]).status !== 0 ? "tmux is not installed" : NEEDS_SCRIPT.skip,
};

function server(world, name) {
  const socket = world.scratch(name);
  async function tmux(...args) {
    const outcome = await world.spawn("tmux", ["-S", socket, "-f", "/dev/null", ...args]).finished();
    assertExit(outcome, 0);
    return outcome.stdout.trim();
  }
  const clientIsAt = (pane) =>
    eventually(`a client at ${pane}`, async () => (await tmux("list-clients", "-F", "#{pane_id}")) === pane);
  return { socket, tmux, clientIsAt };
}

/** Runs `body` with an agent in a pane that is neither in the current window nor its window's current pane. */
function inTmux(name, body) {
  scenario(
    name,
    async (world) => {
      const bot = new Launchable(world);
      const daemon = await world.serve();
      const own = server(world, "tmux, own");
      await own.tmux("new-session", "-d", "-s", "work", "sh", ";", "new-window", "-d", "sh");
      try {
        const split = ["split-window", "-d", "-t", "work:1", "-P", "-F", "#{pane_id}"];
        const pane = await own.tmux(...split, "env", `MAINSTAY_BIN=${world.binary}`, `${bot.bundle}/mybot`);
        const row = await sessionBecomes(daemon, `run-${(await bot.run(1)).pid}`, { status: "idle" });
        await body(world, { ...own, daemon, pane, row });
      } finally {
        await own.tmux("kill-server");
      }
    },
    NEEDS_TMUX,
  );
}

subject("an agent in tmux", () => {
  inTmux("its row has the pane, and attach goes there from outside", async (world, stage) => {
    const { tmux, socket, pane, row } = stage;
    assert.deepEqual(row.tmux, { pane, socket, serverPid: Number(await tmux("display", "-p", "#{pid}")) });
    assertExit(await world.run(["agents", "attach", row.sessionId]), 1, pane, "terminal");

    const attached = onTerminal(world, `agents attach ${row.sessionId}`);
    await stage.clientIsAt(pane);

    await tmux("detach-client", "-s", "work");
    assertExit(await attached.finished(), 0);
  });

  inTmux("attach switches the client of a user who is in another session", async (world, stage) => {
    const { tmux, socket, pane, row } = stage;
    const desk = await tmux("new-session", "-d", "-s", "desk", "-P", "-F", "#{pane_id}", "sh");
    const attach = `tmux -S '${socket}' attach -t desk`;
    world.spawn("script", ["-qec", attach, "/dev/null"], { env: { TERM: "xterm-256color" } });
    await stage.clientIsAt(desk);

    await tmux("send-keys", "-t", desk, `${world.binary} agents attach ${row.sessionId}`, "Enter");

    await stage.clientIsAt(pane);
  });

  inTmux("attach goes there from inside another server", async (world, { clientIsAt, pane, row }) => {
    await server(world, "other").tmux("new-session", "-d", world.binary, "agents", "attach", row.sessionId);
    await clientIsAt(pane);
  });

  inTmux("one that has only inherited the pane's variables is not looked for there", async (world, stage) => {
    const { socket, pane, row } = stage;
    Object.assign(world.env, { TMUX: `${socket},${row.tmux.serverPid},0`, TMUX_PANE: pane });
    await new ObservedAgent(world).report(envelope("session_start"));

    assertExit(await world.run(["agents", "attach", "s1"]), 1, pane, "does not run there");
  });
});

subject("the pane of a row", () => {
  const variables = (world) => ({ TMUX: `${world.scratch("absent")},7,0`, TMUX_PANE: "%4" });

  scenario("it outlasts the daemon, and goes when the session moves to another terminal", async (world) => {
    addBundle(world);
    const outside = new ObservedAgent(world);
    Object.assign(world.env, variables(world));
    const first = await world.serve();
    await new ObservedAgent(world).report(envelope("session_start"));
    assertExit(await world.run(["agents", "attach", "s1"]), 1, "tmux");
    await first.kill("SIGTERM");

    const daemon = await world.serve();
    assertHas((await session(daemon)).tmux, { pane: "%4" });

    await outside.report(envelope("session_start"));
    assert.equal((await session(daemon)).tmux, undefined);
  });

  scenario("a detached agent is not in the pane from which it was launched", async (world) => {
    const bot = new Launchable(world);
    const daemon = await world.serve();

    const { sessionId, pid } = await bot.detach(daemon, [], { env: variables(world) });

    assert.equal((await session(daemon, sessionId)).tmux, undefined);
    assert.doesNotMatch(readText(`/proc/${pid}/environ`), /(^|\0)TMUX/);
  });
});
