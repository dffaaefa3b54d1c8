// Servers that misbehave, and messages that are too large.

import assert from "node:assert/strict";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { addServer } from "../support/cast.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { connect } from "./support/client.mjs";
import { TRANSPORTS } from "./support/pairings.mjs";
import { addLocal, addRemote } from "./support/servers.mjs";

const MIB = 1 << 20;
const OVER_THE_LIMIT = 32 * MIB + 1;

async function serveOne(world, server, options) {
  const daemon = await world.serveWith(server);
  return { server, daemon, before: await daemon.child(server.id), client: await connect(world, options) };
}

subject("a noisy server", () => {
  scenario("has banners, log lines and invalid UTF-8 on stdout put in its log", async (world) => {
    const banner = "Welcome aboard!\r\n\xff\xfe\n\n";
    const { server, daemon, before, client } = await serveOne(world, addLocal(world, "lab", { banner }));
    const bytes = '[info] working\n{"level":"debug","msg":"as JSON"}\n42\ncaf\xe9 in Latin-1\n';

    assert.equal(await client.ask(server.tool("print"), { stream: "stdout", bytes }), "printed");
    const { text } = await daemon.logged(server.id, "in Latin-1");
    assertMentions(text, "Welcome aboard!", "[info] working", "as JSON");
    assert.deepEqual([client.strays, client.heard("message")], [[], []]);
    await daemon.assertUntouched(before);
  });

  scenario("is not blocked by megabytes on stderr, with or without line ends", async (world) => {
    const { server, daemon, before, client } = await serveOne(world, addLocal(world, "lab"));
    for (const bytes of [`${"x".repeat(127)}\n`, "y".repeat(128)]) {
      const flood = { stream: "stderr", bytes, times: (4 * MIB) / 128 };
      assert.equal(await client.ask(server.tool("print"), flood), "printed");
    }
    await daemon.assertUntouched(before);
  });
});

subject("a server that is not well", () => {
  for (const over of TRANSPORTS) {
    scenario(`fails a call at once with an answer that is not JSON-RPC, over ${over}`, async (world) => {
      const add = over === "http" ? addRemote : addLocal;
      const added = await add(world, "lab", { settings: { tool_timeout_sec: 600 } });
      const { server, daemon, before, client } = await serveOne(world, added);

      for (const botched of [{}, { result: null }, { error: "boom" }, { result: null, error: null }]) {
        const said = await client.refusal(server.tool("verbatim"), { botched });
        assertMentions(said, "neither a result nor an error", JSON.stringify(botched).slice(1, -1));
      }
      await daemon.assertUntouched(before);
    });
  }

  scenario("does not keep the others from being listed and called", async (world) => {
    const patient = { startup_timeout_sec: 600, tool_timeout_sec: 600 };
    const [sound, frozen] = [addLocal(world, "sound"), addServer(world, "frozen", [], patient)];
    const hung = addLocal(world, "hung", { gated: true, settings: patient });
    addServer(world, "crashing", ["crash-at-start"]);
    (await addRemote(world, "silent", { settings: patient })).site.gate = () => true;
    const daemon = await world.serveWith(sound, frozen);
    const client = await connect(world);
    client.beginCall(frozen.tool("freeze"));
    await frozen.notes("freeze");

    assert.ok((await client.names()).includes(sound.tool("echo")));
    await client.reaches("resources", ["one", "two", "three"]);
    await client.echoes(sound, "unhindered");
    assert.equal((await daemon.child(hung.id)).state, "starting");

    hung.become({});
    await client.hears("tools/list_changed");
    await client.lists(hung.tool("echo"));
  });

  scenario("is replaced when it answers neither a call nor a ping", async (world) => {
    const frozen = addServer(world, "frozen", [], { tool_timeout_sec: 1 });
    const { daemon, before, client } = await serveOne(world, frozen);
    await client.failure(frozen.tool("freeze"));
    await daemon.reaches(frozen.id, "running", { after: before.generation });
    await client.recovers(frozen);
  });

  scenario("whose command is not found is reported with the command, directory and PATH", async (world) => {
    const entry = { command: "no-such-program", cwd: world.scratch(), env: { PATH: "/nowhere/bin:/bin" } };
    world.configureServers({ lost: entry });
    const daemon = await world.serve();
    const facts = [entry.command, entry.cwd, entry.env.PATH];

    assertMentions((await daemon.reaches("mcp/lost", "failed")).lastExit.reason, ...facts);
    assertMentions(await (await connect(world)).refusal("mcp__lost__anything"), ...facts);
  });

  scenario("that the user stopped says so to a caller, and stays stopped", async (world) => {
    const { server, daemon, client } = await serveOne(world, addLocal(world, "lab"));
    await daemon.control(server.id, "stop");
    assertMentions(await client.failure(server.tool("echo"), { text: "anyone?" }), "lab", "stopped");
    assert.equal(server.count("start"), 1);
  });
});

subject("an old server", () => {
  scenario("that exits on server/discover is started again, and that is no crash", async (world) => {
    const { server, before, client } = await serveOne(world, addLocal(world, "old", { onDiscover: "exit" }));
    await client.echoes(server, "greeted");
    assertHas(before, { restarts: 0 });
    assert.deepEqual([before.lastExit, server.count("start")], [undefined, 2]);
  });

  scenario("that ignores server/discover is greeted the old way", async (world) => {
    const { server, client } = await serveOne(world, addLocal(world, "old", { onDiscover: "ignore" }));
    await client.echoes(server, "greeted");
    assert.equal(server.count("start"), 1);
  });

  scenario("that comes back speaking the new generation is followed", async (world) => {
    const { server, daemon, client } = await serveOne(world, addLocal(world, "old"));
    server.become({ era: "modern" });
    await daemon.crashAndRecover(server.id);
    await client.echoes(server, "upgraded");
  });
});

for (const over of TRANSPORTS) {
  /** Runs `exchange` beside a call in flight, which must outlast it, as must the server. */
  async function besideAnotherCall(world, exchange) {
    const added = await (over === "http" ? addRemote : addLocal)(world, "lab");
    const { server, daemon, before, client } = await serveOne(world, added, { over });
    const held = client.ask(server.tool("hold"));
    await server.notes("hold");
    await exchange(client, server);
    await client.ask(server.tool("release"));
    assert.equal(await held, "held");
    await daemon.assertUntouched(before);
  }

  const body = () => {
    scenario("16 MiB pass in each direction", (world) =>
      besideAnotherCall(world, async (client, server) => {
        assert.equal(await client.json(server.tool("measure"), { text: "x".repeat(16 * MIB) }), 16 * MIB);
        assert.equal((await client.ask(server.tool("produce"), { bytes: 16 * MIB })).length, 16 * MIB);
      }),
    );

    scenario("a request over the limit fails alone, and the limit is stated", (world) =>
      besideAnotherCall(world, async (client, server) => {
        const text = "x".repeat(OVER_THE_LIMIT);
        assertMentions(await client.refusal(server.tool("measure"), { text }), "32 MiB");
        assert.equal(server.count("measure"), 0);
      }),
    );

    scenario("an answer over the limit fails alone, and the limit is stated", (world) =>
      besideAnotherCall(world, async (client, server) => {
        assertMentions(await client.failure(server.tool("produce"), { bytes: OVER_THE_LIMIT }), "32 MiB");
      }),
    );
  };
  subject(`large messages over ${over}`, body, { concurrency: 1 });
}
