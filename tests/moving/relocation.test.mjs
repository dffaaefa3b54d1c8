// Installations whose path an upgrade takes away. The home then runs a copy of their programs.

import assert from "node:assert/strict";
import { existsSync, readdirSync, readlinkSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { addBundle, script } from "../bundles/support/bundles.mjs";
import { connect } from "../endpoint/support/client.mjs";
import { assertExit, assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { addPlugin, addServer } from "../support/cast.mjs";
import { linkProgram, readText, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { giveServers, runEntry, runHook, serversIn, userFile } from "./support/settings.mjs";
import { fakeSystemd } from "./support/systemd.mjs";

const NPM = "lib/node_modules/mainstay-linux-x64/bin";

const copies = (world) => world.path("state/mainstay-programs");
const fileOf = ({ pid }) => readlinkSync(`/proc/${pid}/exe`);

/** Installs the programs in a folder of the world, and has its commands run from there. */
function install(world, folder) {
  const built = join(world.root, "bin");
  for (const name of readdirSync(built)) linkProgram(join(built, name), join(world.root, folder, name));
  world.binary = join(world.root, folder, "mainstay");
  return dirname(world.binary);
}

/** Makes the home's copy that of a build from this many seconds after the installed one. */
async function dateCopy(world, seconds) {
  const time = Math.floor(statSync(world.binary).mtimeMs / 1000) + seconds;
  const touch = world.spawn("touch", [`--date=@${time}`, join(copies(world), "mainstay")]);
  assertExit(await touch.finished(), 0);
}

subject("an upgrade that moves the program", () => {
  scenario("entries, hooks and children work before the user's next command, and after", async (world) => {
    const [server, plugin] = [addServer(world, "lab"), addPlugin(world, "notes")];
    giveServers(world, "claude", {});
    const folder = install(world, NPM);
    await world.output(["connect", "claude"]);
    await world.output(["hooks", "install", "claude"]);
    const settings = readText(userFile(world, "claude"));
    const entry = serversIn(userFile(world, "claude")).mainstay;
    const early = await runEntry(world, entry);
    const old = world.connect();
    await old.reaches(plugin.id, "running");

    renameSync(folder, `${folder}-retired`);
    rmSync(`${folder}-retired`, { recursive: true });

    await old.crashAndRecover(plugin.id);
    await early.echoes(server, "old bridge");
    await old.kill("SIGKILL");
    await runHook(world, "before-the-next-command");
    const late = await runEntry(world, entry);
    await late.echoes(server, "new bridge");

    install(world, "mainstay-9.0.0/bin");
    await dateCopy(world, -60);
    assertExit(await world.run(["status"]), 0, "mainstay restart");
    assertHas(await world.run(["restart"]), { code: 0, stderr: "" });

    assert.equal(fileOf(world.connect()), join(copies(world), "mainstay"));
    assert.deepEqual(readdirSync(copies(world)), readdirSync(dirname(world.binary)));
    for (const client of [early, late]) await client.echoes(server, "new daemon");
    await runHook(world, "after-the-restart");
    assert.equal((await world.run(["status"])).stderr, "");
    assert.equal(readText(userFile(world, "claude")), settings);
    assertMentions((await world.run(["doctor"])).stdout, /claude entry +ok/, /claude hooks +ok/);

    await world.output(["uninstall"]);

    assert.ok(!existsSync(copies(world)));
  });

  scenario("the unit, opencode's plugin, the status line and rimz all name the copy", async (world) => {
    const { unit } = fakeSystemd(world);
    addBundle(world, { files: { "shim.sh": script("exec rimz hooks feed --source mybot") } });
    giveServers(world, "claude", {});
    const folder = install(world, "mainstay-1.0.0/bin");
    const copy = join(copies(world), "mainstay");
    assertMentions(await world.output(["service", "install", "--dry-run"]), copy);
    await world.output(["connect", "claude", "--dry-run"]);
    await world.run(["doctor"]);
    assert.ok(!existsSync(copies(world)));

    await world.output(["service", "install"]);
    const { hooks } = await world.json(["hooks", "install", "claude", "opencode", "--status-line"]);
    await world.output(["agents", "check", "mybot"]);

    for (const file of [unit, ...hooks.map(({ file }) => file)]) {
      assertMentions(readText(file), copy);
      assertOmits(readText(file), folder);
    }
    assert.equal(readlinkSync(world.path("state/bundle-commands/rimz")), copy);
  });

  scenario("a bridge of an earlier build does not take the copy back, but restart does", async (world) => {
    const server = addServer(world, "lab");
    install(world, "mainstay-1.0.0/bin");
    const daemon = await world.serve();
    assert.equal(fileOf(daemon), join(copies(world), "mainstay"));
    const client = await connect(world);
    await dateCopy(world, 60);
    const copy = () => statSync(join(copies(world), "mainstay")).mtimeMs;
    const later = copy();

    await daemon.kill("SIGKILL");
    await client.echoes(server, "back");
    assert.equal(copy(), later);

    await world.output(["restart"]);
    assert.equal(copy(), statSync(world.binary).mtimeMs);
  });

  scenario("the installed program is still refused as a server of its own daemon", async (world) => {
    install(world, NPM);
    world.configureServers({ loop: { command: world.binary, args: ["mcp", "serve"] } });
    const daemon = await world.serve();

    assertMentions(JSON.stringify(await daemon.reaches("mcp/loop", "failed")), "own endpoint");
  });

  scenario("no entry names a copy that could not be made", async (world) => {
    const file = giveServers(world, "claude", {});
    const settings = readText(file);
    writeFile(copies(world), "in the way");
    install(world, NPM);

    assertExit(await world.run(["connect", "claude"]), 1, copies(world));

    assert.equal(readText(file), settings);
  });

  scenario("a program whose path lasts is not copied", async (world) => {
    await world.output(["hooks", "install", "claude"]);
    await world.output(["start"]);

    assert.equal(fileOf(world.connect()), world.binary);
    assert.ok(!existsSync(copies(world)));
  });
});
