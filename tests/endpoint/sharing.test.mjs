import assert from "node:assert/strict";
import { textOf } from "../support/daemon.mjs";
import { allGone } from "../support/processes.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually, inTime } from "../support/wait.mjs";
import { connect } from "./support/client.mjs";
import { CLIENTS, ERAS } from "./support/pairings.mjs";
import { addLocal, instancesOf, writeSettings } from "./support/servers.mjs";

async function serveFive(world, era) {
  const server = addLocal(world, "lab", { era });
  await world.serveWith(server);
  const kinds = [...CLIENTS, { era: "modern", over: "http" }];
  return { server, clients: await Promise.all(kinds.map((kind) => connect(world, kind))) };
}

/** Every client holds a call open, all under one request id and one progress token. */
async function holdAll(clients, server) {
  const calls = clients.map((client, index) => {
    const params = { name: server.tool("hold"), arguments: { label: `client ${index}` } };
    return client.begin("tools/call", { ...params, _meta: { progressToken: "same" } }, "same");
  });
  await server.notes("hold", clients.length);
  return calls;
}

const textOfCall = async ({ response }) => textOf((await inTime("a held call", response)).result);

for (const era of ERAS) {
  subject(`five clients of one ${era} server`, () => {
    scenario("share its process, and with equal ids and tokens get only what is theirs", async (world) => {
      const { server, clients } = await serveFive(world, era);
      const calls = await holdAll(clients, server);
      await clients[0].ask(server.tool("release"));

      for (const [index, client] of clients.entries()) {
        const label = `client ${index}`;
        assert.equal(await textOfCall(calls[index]), label);
        assert.deepEqual(client.heard("progress"), [{ progressToken: "same", progress: 1, message: label }]);
        assert.deepEqual(client.strays, []);
      }
      assert.equal(server.count("start"), 1);
    });

    scenario("cannot cancel each other's calls", async (world) => {
      const { server, clients } = await serveFive(world, era);
      const calls = await holdAll(clients, server);
      for (const index of [1, 2, 3]) await calls[index].cancel();
      await server.notes("cancelled hold", 3);
      await clients[0].ask(server.tool("release"));

      assert.deepEqual([await textOfCall(calls[0]), await textOfCall(calls[4])], ["client 0", "client 4"]);
      assert.equal(server.count("cancelled hold"), 3);
    });

    scenario("each get their own answers to many calls at once", async (world) => {
      const { server, clients } = await serveFive(world, era);
      const texts = clients.map((_, who) => Array.from({ length: 30 }, (_, call) => `${who}:${call}`));
      const askAll = (client, who) =>
        Promise.all(texts[who].map((text) => client.ask(server.tool("echo"), { text })));
      assert.deepEqual(await Promise.all(clients.map(askAll)), texts);
    });
  });
}

subject("request ids", () => {
  scenario("the number 7 and the string 7 are different requests", async (world) => {
    const server = addLocal(world, "lab");
    await world.serveWith(server);
    const client = await connect(world);
    const hold = (id) =>
      client.begin("tools/call", { name: server.tool("hold"), arguments: { label: typeof id } }, id);
    const [number, string] = [hold(7), hold("7")];
    await server.notes("hold", 2);

    await number.cancel();
    await server.notes("cancelled hold");
    await client.ask(server.tool("release"));
    assert.equal(await textOfCall(string), "string");
  });
});

subject("a client that vanishes releases its calls and subscriptions", () => {
  for (const kind of CLIENTS) {
    scenario(kind.title, async (world) => {
      const server = addLocal(world, "lab");
      const daemon = await world.serveWith(server);
      const before = await daemon.child(server.id);
      const client = await connect(world, kind);
      await client.subscribe(server.uri("one"));
      client.beginCall(server.tool("hold"));
      await server.notes("hold");
      await server.notes("resources/subscribe");

      await client.wire.vanish();
      await server.notes("cancelled hold");
      await server.notes("resources/unsubscribe");
      await daemon.assertUntouched(before);
    });
  }
});

subject("a server of one session ends with it", () => {
  for (const over of ["stdio", "http"]) {
    for (const [verb, leave] of [
      ["closes", "close"],
      ["vanishes", "vanish"],
    ]) {
      scenario(`when a client over ${over} ${verb}`, async (world) => {
        const server = addLocal(world, "own");
        writeSettings(world, { own: { scope: "session" } });
        const daemon = await world.serve();
        const [leaving, staying] = [await connect(world, { over }), await connect(world, { over })];
        const whoami = (client) => client.json(server.tool("whoami"));
        const [left, kept] = await Promise.all([whoami(leaving), whoami(staying)]);

        await leaving.wire[leave]();
        await allGone([left.pid]);
        await eventually(
          "its child to be removed",
          async () => (await instancesOf(daemon, server)).length === 1,
        );
        assert.equal((await whoami(staying)).pid, kept.pid);
      });
    }
  }
});
