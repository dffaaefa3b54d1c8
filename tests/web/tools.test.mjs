// The list of tools, the form made from a schema, and trust in a project's servers.

import assert from "node:assert/strict";
import { join } from "node:path";
import { connect } from "../endpoint/support/client.mjs";
import { writeProject } from "../endpoint/support/servers.mjs";
import { openStage } from "../sessions/support/stage.mjs";
import { addServer, unrulyServer } from "../support/cast.mjs";
import { CHECKOUT, writeFile } from "../support/files.mjs";
import { serversToml } from "../support/toml.mjs";
import { assertInert, drawn, gone, inBrowser, MARKUP, press, sees, visit } from "./support/browser.mjs";
import { addShop } from "./support/schemas.mjs";

const MIRROR = `import { defineMcpTool, happy, Type } from "happy-plugins";
const inputSchema = Type.Object({
  title: Type.String({ description: ${JSON.stringify(MARKUP)} }),
  count: Type.Integer({ minimum: 1 }),
  size: Type.Union([Type.Literal("small"), Type.Literal("large")]),
  urgent: Type.Optional(Type.Boolean()),
  note: Type.Optional(Type.String()),
  tags: Type.Array(Type.String()),
  owner: Type.Object({ name: Type.String() }),
  address: Type.Optional(Type.Object({ street: Type.String() })),
  points: Type.Optional(Type.Array(Type.Number())),
  extra: Type.Optional(Type.Unknown()),
});
const execute = (input) => ({ content: [{ type: "text", text: JSON.stringify(input) }] });
const tools = [defineMcpTool({ name: "reflect", description: "Answers with its input.", inputSchema, execute })];
await happy.mcp.startServer({ name: "Mirror", tools });
await happy.ready("Ready.");`;

const resultOf = (page) => page.getByRole("region", { name: "Result" });

inBrowser("the tools", () => {
  visit(
    "a plugin is listed with its icon and its cost, and its tool is called from the form",
    async (world, visitor) => {
      const daemon = await world.serve();
      const page = await visitor.open("tools");
      await sees(page.getByRole("main"), "No plugins", "No MCP servers", "local-plugin-icon");

      await daemon.install(join(CHECKOUT, "examples/plugins/notes"));
      const notes = page.getByRole("article", { name: "Notes" });
      await sees(notes, "2 tools");
      const tokens = Math.ceil(
        (await daemon.get("/tools")).tools.map((tool) => JSON.stringify(tool)).join("").length / 4,
      );
      await sees(notes, `≈ ${tokens} tokens`);
      assert.ok(
        await notes.locator("img").evaluate((image) => image.decode().then(() => image.naturalWidth > 0)),
      );

      await notes.getByRole("link", { name: "add_note" }).click();
      await page.getByLabel("text", { exact: true }).fill("Buy rope");
      await press(page, "Run tool");
      await sees(resultOf(page), "Succeeded", "Saved note 1.");
      assert.equal(await daemon.ask("mcp__Notes___Notebook__list_notes"), "1. Buy rope");
    },
  );

  visit(
    "each field sends its own type, a blank one is left out, and markup stays text",
    async (world, visitor) => {
      await world.serveInstalled("mirror", { files: { "index.ts": MIRROR } });
      const page = await visitor.open("tools/mcp__mirror___Mirror__reflect");
      const field = (name) => page.getByLabel(name, { exact: true });
      await field("title").fill(MARKUP);
      await field("count").fill("3");
      await page.getByRole("radio", { name: "large" }).check();
      await field("urgent").selectOption("No");
      await field("tags").fill("red\ngreen");
      await field("name").fill("Ada");
      await press(page, "Add to points");
      await field("points 1").fill("2.5");
      await field("extra").fill("[1, ");
      await press(page, "Run tool");
      await sees(page.getByRole("complementary"), "extra is not valid JSON", MARKUP);

      await field("extra").fill("[1, {}]");
      await press(page, "Run tool");
      await sees(resultOf(page), "Succeeded");
      const sent = {
        title: MARKUP,
        count: 3,
        size: "large",
        urgent: false,
        tags: ["red", "green"],
        owner: { name: "Ada" },
        points: [2.5],
        extra: [1, {}],
      };
      assert.deepEqual(JSON.parse(await resultOf(page).locator("pre").innerText()), sent);
      await assertInert(page);

      await press(page, "JSON");
      assert.deepEqual(JSON.parse(await field("Arguments as JSON").inputValue()), sent);
      await field("Arguments as JSON").fill("{}");
      await press(page, "Run tool");
      await sees(resultOf(page), "Error");
    },
  );

  visit("a call can be cancelled, and the server is told", async (world, visitor) => {
    const server = addServer(world, "slow");
    await world.serveWith(server);
    const page = await visitor.open("tools");
    await page.getByRole("article", { name: "slow" }).getByRole("link", { name: "hang" }).click();
    await press(page, "Run tool");
    await server.notes("hang");
    await press(page, "Cancel");
    await sees(page.getByRole("complementary"), "cancelled");
    await server.notes("cancelled");
  });

  visit(
    "a project's server waits, showing what it would run, until it is trusted",
    async (world, visitor) => {
      const stage = await openStage(world);
      const server = unrulyServer(world, "local");
      writeFile(join(stage.cwd, "rig.toml"), serversToml({ local: server.entry }));
      await stage.project();
      const page = await visitor.open("tools");
      const waiting = page.getByRole("region", { name: "Waiting for trust" });
      await sees(waiting, "local", stage.cwd, "mcp-server.mjs");
      assert.equal(server.count("start"), 0);

      await press(waiting, "Trust this server");
      await gone(waiting);
      await page.getByRole("article", { name: "local" }).getByRole("link", { name: "surroundings" }).click();
      await press(page, "Run tool");
      await sees(resultOf(page), "Succeeded", server.directory);
    },
  );

  visit(
    "a server of a folder that is no project is reviewed from the overview, and then shown",
    async (world, visitor) => {
      const server = unrulyServer(world, "local");
      const cwd = writeProject(world, "downloaded", { local: server.entry });
      await world.serve();
      const page = await visitor.open();
      await connect(world, { cwd });
      await page.getByRole("link", { name: "A server waits for trust" }).click();
      const waiting = page.getByRole("region", { name: "Waiting for trust" });
      await sees(waiting, "local", cwd, "mcp-server.mjs");

      await press(waiting, "Trust this server");

      await gone(waiting);
      await sees(page.getByRole("article", { name: "local" }), "Trusted in this folder", "surroundings");
      assert.equal(await page.getByLabel("Project").inputValue(), cwd);
      await page.getByRole("link", { name: "surroundings" }).click();
      await press(page, "Run tool");
      await sees(resultOf(page), "Succeeded");
    },
  );

  visit("the filter finds a tool by its full name and by what it does", async (world, visitor) => {
    await world.serveWith(addShop(world));
    const page = await visitor.open("tools");
    for (const [filter, found] of [
      ["mcp__shop__order", /^order$/],
      ["ROW BY ITS KEY", /^look_up$/],
    ]) {
      await page.getByLabel("Filter tools").fill(filter);
      await sees(page.locator(".chip"), found);
    }
  });

  visit("a file of servers that becomes invalid shows at once", async (world, visitor) => {
    const { daemon } = await openStage(world);
    const page = await visitor.open("tools");
    await sees(page.getByRole("main"), "No MCP servers");
    world.write("config/mainstay.toml", "[broken");
    await sees(page.getByRole("main"), "mainstay.toml");
    world.write("config/mainstay.toml", "");
    await gone(page.getByText("mainstay.toml"));
    assert.deepEqual((await daemon.get("/supervisor")).problems, []);
  });

  visit("typed arguments outlast a change of schema", async (world, visitor) => {
    const daemon = await world.serveInstalled("mirror", { files: { "index.ts": MIRROR } });
    const page = await visitor.open("tools/mcp__mirror___Mirror__reflect");
    const field = (name) => page.getByLabel(name, { exact: true });
    await field("title").fill("Ahoy");
    const longer = MIRROR.replace("title:", "author: Type.String(), title:");
    await daemon.install(world.pluginSource("mirror", { files: { "index.ts": longer } }));
    assert.equal(await field("author").inputValue(), "");
    assert.equal(await field("title").inputValue(), "Ahoy");
  });

  visit("a chosen worktree that is archived gives way to no project", async (world, visitor) => {
    const stage = await openStage(world);
    const { id, projectId, path } = await stage.workspace(await stage.project(), { name: "hotfix" });
    const page = await visitor.open("tools");
    await page.getByLabel("Project").selectOption(path);
    await stage.daemon.request("POST", `/projects/${projectId}/workspaces/${id}/archive`);
    await gone(page.getByRole("option", { name: "hotfix" }));
    await drawn(page);
    assert.equal(await page.getByLabel("Project").evaluate((list) => list.selectedIndex), 0);
  });
});
