// The plugin that `hooks install` gives opencode: its file, and what it makes of recorded events.

import assert from "node:assert/strict";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { assertExit, assertHas, assertMentions } from "../support/assertions.mjs";
import { CHECKOUT, linkProgram, readText, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { fixture } from "./support/bundles.mjs";
import { recording } from "./support/recordings.mjs";
import { sessionBecomes, sessions } from "./support/sessions.mjs";

const INSTALL = ["hooks", "install", "opencode"];
const UNINSTALL = ["hooks", "uninstall", "opencode"];

const pluginOf = (world) => join(world.env.HOME, ".config/opencode/plugins/mainstay.ts");
const eventOf = ({ args }) => args[0].event ?? {};
const isOfType = (type) => (call) => eventOf(call).type === type;
const event = (type, properties) => ({ handler: "event", args: [{ event: { type, properties } }] });

/** A process that has loaded the installed plugin, and the recorded calls that it has yet to get. */
class Host {
  #sent = 0;

  static async start(world, { binary = world.binary, env } = {}) {
    assertExit(await world.spawn(binary, INSTALL).finished(), 0);
    const source = writeFile(world.scratch("plugin/mainstay.mts"), readText(pluginOf(world)));
    const tsc = [join(CHECKOUT, "node_modules/.bin/tsc"), "--noCheck", "--target", "es2023", source];
    assertExit(await world.spawn(process.execPath, tsc).finished(), 0);
    const args = [fixture("opencode-host.mjs"), source.replace(/ts$/, "js")];
    return new Host(world.spawn(process.execPath, args, { env }), recording(world, "hooks-opencode"));
  }

  constructor(program, calls) {
    this.program = program;
    this.calls = calls;
    this.id = eventOf(calls[0]).properties.sessionID;
  }

  async call(...calls) {
    this.program.process.stdin.write(calls.map((call) => `${JSON.stringify(call)}\n`).join(""));
    this.#sent += calls.length;
    await this.program.prints(`handled ${this.#sent}\n`);
  }

  /** Plays the recording up to and including the next call that `matches`. */
  playTo(matches) {
    return this.call(...this.calls.splice(0, this.calls.findIndex(matches) + 1));
  }

  finishTurn() {
    return this.playTo((call) => {
      const { status, sessionID } = eventOf(call).properties ?? {};
      return status?.type === "idle" && sessionID === this.id;
    });
  }

  quit() {
    this.program.process.stdin.end();
    return this.program.finished();
  }
}

subject("opencode's plugin at work", () => {
  scenario("a recorded session passes through its states", async (world) => {
    const daemon = await world.serve();
    const host = await Host.start(world, {
      binary: linkProgram(world.binary, world.scratch(`it's "my" $bin/mainstay`)),
    });
    const shows = (expected) => sessionBecomes(daemon, host.id, expected);

    await host.finishTurn();
    await shows({ status: "success", task: "SAY hi", lastMessage: "hi", pid: host.program.pid });
    await shows({
      model: "m",
      contextTokens: 110,
      contextWindow: 200_000,
      cwd: join(world.env.HOME, "shop"),
    });

    await host.playTo(isOfType("permission.asked"));
    await shows({ status: "waiting", ask: "permission", question: "bash: touch a" });
    await host.playTo(isOfType("permission.replied"));
    await shows({ status: "running" });
    await host.finishTurn();
    await shows({ status: "success" });

    // The permission is refused.
    await host.finishTurn();
    await shows({ status: "idle" });

    await host.playTo(isOfType("question.asked"));
    await shows({ status: "waiting", ask: "question", question: "Which?" });
    await host.finishTurn();
    await host.finishTurn();
    await shows({ status: "idle", task: "SLEEP 600000" });

    // A subagent asks.
    await host.playTo(isOfType("permission.asked"));
    await shows({ status: "waiting", question: "bash: touch c" });
    const subagent = (await sessions(daemon)).find(({ parentId }) => parentId === host.id);
    assertHas(subagent, { status: "running" });
    await host.finishTurn();
    await sessionBecomes(daemon, subagent.sessionId, { status: "success" });

    await host.playTo((call) => eventOf(call).properties?.info?.summary === true);
    await shows({ compacting: true });
    await host.finishTurn();
    await shows({ compacting: false, status: "success" });

    await host.finishTurn();
    await shows({ status: "failed", error: "scripted model: no luck" });
    assertExit(await host.quit(), 0);
    await shows({ ended: true, gone: false });
  });

  scenario("of two requests at once, the second shows when the first is answered", async (world) => {
    const daemon = await world.serve();
    const host = await Host.start(world);
    await host.playTo(isOfType("permission.asked"));
    const { sessionID, requestID } = eventOf(host.calls.find(isOfType("permission.replied"))).properties;

    await host.call(
      event("permission.asked", { sessionID, id: "second", permission: "edit", patterns: ["a.txt"] }),
      event("permission.replied", { sessionID, requestID, reply: "once" }),
      event("message.part.updated", {
        sessionID,
        part: { type: "tool", tool: "bash", state: { status: "completed" } },
      }),
      // Its row shows that all before it has arrived.
      event("session.status", { sessionID: "other", status: { type: "busy" } }),
    );

    await sessionBecomes(daemon, "other", { status: "running" });
    await sessionBecomes(daemon, host.id, { status: "waiting", question: "edit: a.txt" });
  });

  scenario("payloads of another shape cost only themselves", async (world) => {
    const daemon = await world.serve();
    const host = await Host.start(world);
    const odd = ["event", "chat.message", "chat.params"].map((handler) => ({ handler, args: [null] }));

    await host.call(...odd, event("session.status", { sessionID: "x" }), event("future", { sessionID: "x" }));
    await host.finishTurn();

    await sessionBecomes(daemon, host.id, { status: "success" });
    assert.equal((await sessions(daemon)).length, 1);
  });

  for (const [trouble, replacement] of [
    ["is gone", undefined],
    ["hangs", "#!/bin/sh\nexec sleep 600\n"],
  ]) {
    scenario(`opencode neither waits nor fails when Mainstay ${trouble}`, async (world) => {
      const binary = linkProgram(world.binary, world.scratch("bin/mainstay"));
      const host = await Host.start(world, { binary });
      rmSync(binary);
      // Each copy outlasts the test, unless it is killed.
      if (replacement) writeFile(binary, replacement, 0o755);

      await host.call(...host.calls);

      assertHas(await host.quit(), { code: 0, stderr: "" });
    });
  }

  scenario("a driven session is not reported", async (world) => {
    const host = await Host.start(world, { env: { MAINSTAY_DRIVEN: "opencode" } });
    await host.call(...host.calls);
    assertExit(await host.quit(), 0);
    assert.deepEqual(await sessions(await world.serve()), []);
  });
});

subject("the file of opencode's plugin", () => {
  async function verdict(world) {
    const { checks } = JSON.parse((await world.run(["doctor", "--json"])).stdout);
    const { status, detail } = checks.find(({ name }) => name === "opencode hooks");
    return `${status} ${detail}`;
  }

  scenario("it is installed once, and removed without the user's own", async (world) => {
    const own = writeFile(join(dirname(pluginOf(world)), "own.js"), "// Mine");
    const changed = async (args) => (await world.json(args)).hooks.map((hooks) => hooks.changed);

    assert.deepEqual(await changed(["hooks", "install"]), [true]);
    assert.deepEqual(await changed(INSTALL), [false]);
    assert.deepEqual(await changed(UNINSTALL), [true]);
    assert.deepEqual(await changed(UNINSTALL), [false]);

    assert.deepEqual(readdirSync(dirname(own)), ["own.js"]);
  });

  scenario("another file of its name is left as it is", async (world) => {
    const path = writeFile(pluginOf(world), "// Mine");
    assertExit(await world.run(INSTALL), 1, path);
    await world.output(UNINSTALL);
    assert.equal(readText(path), "// Mine");
  });

  scenario("XDG_CONFIG_HOME says where it is", async (world) => {
    await world.output(INSTALL, { env: { XDG_CONFIG_HOME: world.scratch("elsewhere") } });
    assert.ok(existsSync(world.scratch("elsewhere/opencode/plugins/mainstay.ts")));
    assert.ok(!existsSync(pluginOf(world)));
  });

  scenario(
    "doctor tells of a start that would wait for the network, and of an outdated file",
    async (world) => {
      assertMentions(await world.output(INSTALL), "online");
      assertMentions(await verdict(world), "warn", "online");

      writeFile(join(world.env.HOME, ".config/opencode/node_modules/.keep"), "");
      assertMentions(await verdict(world), /^ok/);

      writeFile(pluginOf(world), `${readText(pluginOf(world))}// Older\n`);
      assertMentions(await verdict(world), "warn", "mainstay hooks install opencode");
    },
  );

  scenario("uninstall leaves no trace of it", async (world) => {
    await world.output(INSTALL);
    await world.output(["uninstall"]);
    assert.deepEqual(readdirSync(join(world.env.HOME, ".config/opencode")), []);
  });
});
