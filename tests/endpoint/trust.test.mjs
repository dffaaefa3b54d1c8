// The project layer of the configuration, and the trust that its entries need.

import assert from "node:assert/strict";
import {
  assertExit,
  assertHas,
  assertMentions,
  assertOmits,
  assertPlainText,
  assertStatus,
} from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { allGone } from "../support/processes.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { serversToml } from "../support/toml.mjs";
import { assertUnknownTool, connect } from "./support/client.mjs";
import { addLocal, listedServers, localServer, problemWith, writeProject } from "./support/servers.mjs";

const trust = (world, cwd, ...args) => world.output(["mcp", "trust", "--yes", ...args], { cwd });
const statusOf = async (world, cwd, name) => (await listedServers(world, cwd))[name]?.status;

/** A daemon, and a project whose file has a server of each name. */
async function serveProject(world, ...names) {
  const servers = names.map((name) => localServer(world, name));
  const cwd = writeProject(
    world,
    "project",
    Object.fromEntries(servers.map(({ name, entry }) => [name, entry])),
  );
  return { servers, cwd, daemon: await world.serve() };
}

subject("the route", () => {
  scenario("a decision that would change nothing is refused, and none of it is taken", async (world) => {
    const { cwd, daemon } = await serveProject(world, "own");
    const decide = (servers) => daemon.request("POST", `/mcp-servers/trust?cwd=${cwd}`, { servers });
    const { fingerprint } = (await listedServers(world, cwd)).own;
    await connect(world, { cwd });
    assert.deepEqual((await daemon.get("/mcp-servers")).awaitingTrust, [cwd]);

    assertMentions(assertStatus(await decide({ own: fingerprint, typo: fingerprint }), 404).error, "typo");
    assertStatus(await decide({ typo: null }), 404);
    assertMentions(assertStatus(await decide({ own: "earlier" }), 409).error, "has changed");
    assert.equal(await statusOf(world, cwd, "own"), "blocked");

    assertStatus(await decide({ own: fingerprint }), 200);
    assert.equal((await daemon.get("/mcp-servers")).awaitingTrust, undefined);
    writeFile(`${cwd}/rig.toml`, "[broken");
    assertStatus(await decide({ own: fingerprint }), 422);
    assertStatus(await decide({ own: null }), 200);
  });
});

subject("layers", () => {
  scenario("runtime beats global, and both beat a project's entry, trusted or not", async (world) => {
    const [global, runtime, project] = ["global", "runtime", "project"].map((label) =>
      localServer(world, "docs", { label }),
    );
    world.configureServers({ docs: global.entry });
    world.write("state/runtime.toml", serversToml({ docs: runtime.entry }));
    const cwd = writeProject(world, "project", { docs: project.entry });
    await world.serveWith(runtime);
    await world.run(["mcp", "trust", "--yes"], { cwd });

    assert.equal((await (await connect(world, { cwd })).json("mcp__docs__whoami")).label, "runtime");
    const listed = await listedServers(world, cwd);
    assertHas(listed.docs, { layer: "runtime", status: "connected", projectShadowed: true });
    assertHas(listed["docs (project configuration)"], { layer: "project", status: "blocked" });
    assert.ok(!(await listedServers(world)).docs.projectShadowed);
    assert.deepEqual([global.count("start"), project.count("start")], [0, 0]);
  });

  scenario("a project's file is rig.toml, or else happy.toml, and never a parent's", async (world) => {
    const { entry } = localServer(world, "any");
    const cwd = writeProject(world, "project", { second: entry }, "happy.toml");
    await world.serve();
    const namesIn = async (directory) => Object.keys(await listedServers(world, directory));

    assert.deepEqual(await namesIn(cwd), ["second"]);
    writeProject(world, "project", { first: entry });
    assert.deepEqual(await namesIn(cwd), ["first"]);
    assert.deepEqual(await namesIn(writeProject(world, "project/below")), []);
  });

  scenario(
    "a misspelt key in a project's file gets a suggestion and costs no other server",
    async (world) => {
      const server = addLocal(world, "sound");
      const cwd = writeProject(world, "project", { typo: { comand: "true" } });
      await world.serveWith(server);

      assert.equal(await (await connect(world, { cwd })).ask(server.tool("echo"), { text: "fine" }), "fine");
      const { problems } = JSON.parse((await world.run(["mcp", "list", "--json"], { cwd })).stdout);
      assertMentions(problems.join("\n"), "rig.toml", "comand", '"command"');
      assertExit(await world.run(["mcp", "trust"], { cwd }), 1, "comand");
    },
  );
});

subject("a project's entry", () => {
  scenario("that is not trusted never starts, is reported, and holds up no other", async (world) => {
    const sound = addLocal(world, "sound");
    const { servers, cwd, daemon } = await serveProject(world, "stranger");
    await daemon.reaches(sound.id, "running");
    const client = await connect(world, { cwd });

    const names = await client.names();
    assert.ok(names.includes(sound.tool("echo")) && !names.includes("mcp__stranger__echo"));
    await assertUnknownTool(client, "mcp__stranger__echo");
    await client.refusal("call_mcp_tool", { server: "stranger", name: "echo" });
    assertExit(await world.run(["mcp", "serve", "--server", "stranger"], { cwd }), 1, "stranger", "trust");
    assertMentions(await problemWith(world, "stranger"), "mcp trust");
    assert.equal(await statusOf(world, cwd, "stranger"), "blocked");
    assert.equal(servers[0].count("start"), 0);
  });

  scenario(
    "once trusted reaches a connected agent, runs in the project, and serves no other",
    async (world) => {
      const { cwd } = await serveProject(world, "own");
      const [inside, outside] = [await connect(world, { cwd }), await connect(world)];
      await inside.names();

      await trust(world, cwd);
      await inside.hears("tools/list_changed");
      assert.equal((await inside.json("mcp__own__whoami")).cwd, cwd);
      assertHas((await listedServers(world, cwd)).own, { layer: "project", scope: "project" });
      assert.ok(!(await outside.names()).includes("mcp__own__whoami"));
      await assertUnknownTool(outside, "mcp__own__whoami");
    },
  );

  scenario("that changes is stopped and asks again", async (world) => {
    const { servers, cwd } = await serveProject(world, "own");
    await trust(world, cwd);
    const client = await connect(world, { cwd });
    const { pid } = await client.json("mcp__own__whoami");

    writeProject(world, "project", { own: { ...servers[0].entry, env: { MODE: "changed" } } });
    await allGone([pid]);
    await client.lists("mcp__own__whoami", false);
    assert.equal(await statusOf(world, cwd, "own"), "blocked");
    assert.equal(servers[0].count("start"), 1);

    await trust(world, cwd);
    assert.notEqual((await client.json("mcp__own__whoami")).pid, pid);
  });

  scenario(
    "stays trusted through a new comment and a restart, but not in a copy of the project",
    async (world) => {
      const { servers, cwd, daemon } = await serveProject(world, "own");
      const entries = { own: servers[0].entry };
      await trust(world, cwd);
      await daemon.kill("SIGKILL");
      writeFile(`${cwd}/rig.toml`, `# Our servers\n${serversToml(entries)}`);
      await world.serve();

      assert.equal(await (await connect(world, { cwd })).ask("mcp__own__echo", { text: "kept" }), "kept");
      assert.equal(await statusOf(world, writeProject(world, "copy", entries), "own"), "blocked");
    },
  );

  scenario("is offered to the tools commands in its directory", async (world) => {
    const { cwd } = await serveProject(world, "own");
    await trust(world, cwd);
    const call = ["tools", "call", "mcp__own__echo", '{"text":"from the shell"}'];

    assertMentions(await world.output(call, { cwd }), "from the shell");
    assertMentions(await world.output(["tools", "list"], { cwd }), "mcp__own__echo");
    assertExit(await world.run(call), 1);
  });
});

subject("mcp trust", () => {
  scenario("shows what would run, and with --dry-run trusts nothing", async (world) => {
    const env = { NODE_OPTIONS: "--require ./hook.js" };
    const entry = { command: "./serve", args: ["--port", "two words", "\u001b[2Jhidden"], env, cwd: "tools" };
    const cwd = writeProject(world, "project", { own: entry });
    await world.serve();

    const shown = await trust(world, cwd, "--dry-run");
    assertMentions(shown, "./serve", "--port", "two words", "hidden", "NODE_OPTIONS", "./hook.js", "tools");
    assertPlainText(shown);
    assert.equal(await statusOf(world, cwd, "own"), "blocked");
  });

  scenario("names where a remote entry would send which variable, and not its value", async (world) => {
    const url = "http://127.0.0.1:1/mcp";
    const cwd = writeProject(world, "project", { own: { url, bearer_token_env_var: "TEAM_TOKEN" } });
    world.env.TEAM_TOKEN = "team-token-value";
    await world.serve();

    const shown = await trust(world, cwd, "--dry-run");
    assertMentions(shown, url, "TEAM_TOKEN");
    assertOmits(shown, "team-token-value");
  });

  scenario("without a terminal trusts nothing unless it has --yes", async (world) => {
    const { cwd } = await serveProject(world, "own");
    for (const flags of [[], ["--json"], ["own"]]) {
      const command = world.launch(["mcp", "trust", ...flags], { cwd });
      command.process.stdin.on("error", () => undefined).end("y\n");
      assertExit(await command.finished(), 1, "--yes");
    }
    assert.equal(await statusOf(world, cwd, "own"), "blocked");
  });

  scenario("with a name trusts that entry alone, and refuses a name that is not there", async (world) => {
    const { servers, cwd } = await serveProject(world, "chosen", "other");
    assertExit(await world.run(["mcp", "trust", "absent"], { cwd }), 1, "absent");
    await trust(world, cwd, "chosen");

    const client = await connect(world, { cwd });
    assert.equal(await client.ask("mcp__chosen__echo", { text: "yes" }), "yes");
    await assertUnknownTool(client, "mcp__other__echo");
    assert.equal(servers[1].count("start"), 0);
  });

  scenario("--revoke stops the server and withdraws its tools", async (world) => {
    const { cwd } = await serveProject(world, "own");
    await trust(world, cwd);
    const client = await connect(world, { cwd });
    const { pid } = await client.json("mcp__own__whoami");

    await trust(world, cwd, "--revoke");
    await allGone([pid]);
    await assertUnknownTool(client, "mcp__own__whoami");
    assert.equal(await statusOf(world, cwd, "own"), "blocked");
  });

  scenario("--revoke reaches an entry that is out of the file for now", async (world) => {
    const { servers, cwd } = await serveProject(world, "own");
    await trust(world, cwd);
    writeProject(world, "project", {});

    assertMentions(await trust(world, cwd, "--revoke"), "No longer trusted: own");

    writeProject(world, "project", { own: servers[0].entry });
    assert.equal(await statusOf(world, cwd, "own"), "blocked");
  });
});
