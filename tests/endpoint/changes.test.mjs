import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { unrulyPlugin } from "../support/cast.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { META } from "./fixtures/protocol.mjs";
import { assertUnknownTool, connect } from "./support/client.mjs";
import { CLIENTS, PAIRINGS } from "./support/pairings.mjs";
import { addLocal } from "./support/servers.mjs";

function subscribedTo(client, server, uris) {
  return eventually(`${server.id} to have the subscriptions [${uris}]`, async () =>
    isDeepStrictEqual(await client.json(server.tool("subscriptions")), uris),
  );
}

const updatesOf = (client) => client.heard("resources/updated").map(({ uri }) => uri);

subject("a change to a server's list is announced and shows in the next listing", () => {
  for (const { title, start } of PAIRINGS) {
    scenario(title, async (world) => {
      const { client, server } = await start(world);
      await client.followLists();
      for (const [list, item, listed] of [
        ["tools", { name: "fresh", inputSchema: { type: "object" } }, server.tool("fresh")],
        ["prompts", { name: "fresh" }, server.tool("fresh")],
        ["resources", { name: "fresh", uri: server.uri("fresh") }, "fresh"],
      ]) {
        assert.ok(!(await client.names(list)).includes(listed));
        const before = client.heard(`${list}/list_changed`).length;
        await client.ask(server.tool("learn"), { list, item });
        await client.hears(`${list}/list_changed`, before + 1);
        assert.ok((await client.names(list)).includes(listed));
      }
      assert.equal(await client.ask(server.tool("fresh")), "fresh");
    });
  }
});

subject("a server or plugin that comes or goes is announced", () => {
  for (const kind of CLIENTS) {
    scenario(kind.title, async (world) => {
      const daemon = await world.serve();
      const client = await connect(world, kind);
      await client.followLists();
      async function announced(change, tool, isListed) {
        const before = client.heard("tools/list_changed").length;
        await change();
        await client.hears("tools/list_changed", before + 1);
        await client.lists(tool, isListed);
      }
      const plugin = unrulyPlugin(world, "extra");
      assert.ok(!(await client.names()).includes("mcp__late__echo"));

      await announced(() => addLocal(world, "late"), "mcp__late__echo", true);
      await announced(() => daemon.install(plugin.source), plugin.tool("echo"), true);
      await announced(() => world.configureServers({ late: undefined }), "mcp__late__echo", false);
      await announced(() => daemon.request("DELETE", "/plugins/extra"), plugin.tool("echo"), false);
      await assertUnknownTool(client, "mcp__late__echo");
    });
  }
});

subject("an update reaches its subscribers alone, until the last one leaves", () => {
  for (const { title, start } of PAIRINGS) {
    scenario(title, async (world) => {
      const { client: first, server, join } = await start(world);
      const second = await join();
      const [one, two] = [server.uri("one"), server.uri("two")];
      const touch = (uri) => first.ask(server.tool("touch"), { uri });
      await first.subscribe(one);
      await second.subscribe(one);
      await second.subscribe(two);
      await subscribedTo(first, server, [one, two]);

      await touch(two);
      await second.hears("resources/updated");
      await touch(one);
      await Promise.all([first.hears("resources/updated"), second.hears("resources/updated", 2)]);
      assert.deepEqual([updatesOf(first), updatesOf(second)], [[one], [two, one]]);

      await second.unsubscribe(one);
      await second.unsubscribe(two);
      await subscribedTo(first, server, [one]);
      await touch(one);
      await first.hears("resources/updated", 2);
      await first.unsubscribe(one);
      await subscribedTo(first, server, []);
      assert.deepEqual(updatesOf(second), [two, one]);
    });
  }
});

subject("a subscription outlasts a restart of its server", () => {
  for (const { title, start, over } of PAIRINGS) {
    scenario(title, async (world) => {
      const { client, server, daemon } = await start(world);
      const uri = server.uri("one");
      await client.subscribe(uri);
      await subscribedTo(client, server, [uri]);

      if (over === "stdio") await daemon.crashAndRecover(server.id);
      else await daemon.control(server.id, "restart");
      await eventually("an update from the new generation", async () => {
        await client.ask(server.tool("touch"), { uri });
        return updatesOf(client).includes(uri);
      });
    });
  }
});

subject("a modern client", () => {
  scenario("hears only what it listens for, marked with that subscription", async (world) => {
    const server = addLocal(world, "lab");
    await world.serveWith(server);
    const client = await connect(world, { era: "modern" });
    const { id } = await client.listen({ promptsListChanged: true });

    await client.ask(server.tool("learn"), { list: "tools", item: { name: "fresh" } });
    await client.lists(server.tool("fresh"));
    await client.ask(server.tool("learn"), { list: "prompts", item: { name: "fresh" } });
    const [change] = await client.hears("prompts/list_changed");
    assert.equal(change._meta[META.subscription], id);
    assert.deepEqual(client.heard("tools/list_changed"), []);
  });
});
