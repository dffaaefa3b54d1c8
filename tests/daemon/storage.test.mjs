// The daemon when its database, its disk or its own files let it down.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { addOddAgent } from "../sessions/support/odd.mjs";
import { openStage } from "../sessions/support/stage.mjs";
import { filesHolding } from "../sessions/support/views.mjs";
import { assertExit, assertMentions, assertStatus } from "../support/assertions.mjs";
import { addPlugin, addServer } from "../support/cast.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

/** Where the header of an SQLite file keeps `PRAGMA user_version`. */
const USER_VERSION_OFFSET = 60;

/** Makes the home a small file system of its own. Returns false where mounting is not allowed. */
function mountSmallHome(world) {
  const home = world.path();
  if (spawnSync("mount", ["-t", "tmpfs", "-o", "size=4m", "tmpfs", home]).status !== 0) return false;
  world.onClose(() => execFileSync("umount", ["--lazy", home]));
  return true;
}

function fillDisk(world) {
  const ballast = world.path("ballast");
  assert.throws(() => appendFileSync(ballast, Buffer.alloc(8 << 20)), { code: "ENOSPC" });
  return ballast;
}

subject("the database", () => {
  scenario("one from a newer version is refused and left untouched", async (world) => {
    await (await world.serve()).kill("SIGTERM");
    const path = world.path("state/mainstay.sqlite");
    const bytes = readFileSync(path);
    assert.ok(bytes.readUInt32BE(USER_VERSION_OFFSET) >= 1, "after a shutdown the one file holds everything");
    bytes.writeUInt32BE(9999, USER_VERSION_OFFSET);
    writeFileSync(path, bytes);

    assertExit(await world.run(["serve"]), 1, path, "newer");
    assertExit(await world.run(["plugins", "list"]), 1, "newer");

    assert.ok(readFileSync(path).equals(bytes));
  });

  scenario("a file that is no database is named and left untouched", async (world) => {
    const text = "These are not the bytes of a database.\n".repeat(200);
    const path = writeFile(world.path("state/mainstay.sqlite"), text);

    assertExit(await world.run(["serve"]), 1, path);

    assert.equal(readFileSync(path, "utf8"), text);
  });
});

subject("the daemon's other files", () => {
  scenario("a log that has grown large is not added to, and only one older log is kept", async (world) => {
    const history = "An old line.\n".repeat(1 << 20);
    const path = writeFile(world.path("state/logs/daemon.log"), history);
    writeFile(`${path}.1`, history);

    await (await world.serve()).kill("SIGTERM");

    assert.ok(statSync(path).size < 1 << 20);
    assert.deepEqual(readdirSync(dirname(path)).sort(), ["daemon.log", "daemon.log.1"]);
  });

  scenario("children are still restarted when an upgrade has removed its binary", async (world) => {
    const members = [addServer(world, "docs"), addPlugin(world, "notes")];
    const daemon = await world.serveWith(...members);

    rmSync(world.binary);

    for (const member of members) {
      await daemon.crashAndRecover(member.id);
      assert.equal(await daemon.ask(member.tool("echo"), { text: "back" }), "back");
    }
  });
});

subject("a full disk", () => {
  scenario("children are still restarted, called, stopped and started", async (world, t) => {
    if (!mountSmallHome(world)) return t.skip("mounting a tmpfs is not allowed here");
    const members = [addServer(world, "docs"), addPlugin(world, "notes")];
    addOddAgent(world);
    await world.output(["start"]);
    const daemon = world.connect();
    for (const { id } of members) await daemon.reaches(id, "running");
    const subscriber = await daemon.subscribe();
    const created = await daemon.request("POST", "/sessions", { cwd: world.scratch(), providerId: "odd" });
    const { session } = assertStatus(created, 201);
    // A child that ends frees a few blocks, in which a small change would fit. Every later change waits behind
    // this one, which does not.
    fillDisk(world);
    const draft = "x".repeat(90_000);
    assertStatus(await daemon.request("PUT", `/sessions/${session.id}/draft`, { draft }), 500);

    for (const member of members) {
      fillDisk(world);
      await daemon.ask(member.tool("print"), { text: "no room for this\n", times: 5000 });
      const { generation } = await daemon.crashAndRecover(member.id);
      await subscriber.seesChild(member.id, (child) => child.generation === generation);
      fillDisk(world);
      assertExit(await world.run(["stop", member.id]), 1, "cannot be stored yet");
      assert.equal((await daemon.child(member.id)).state, "stopped");
      // The disk has never said that it is stopped, so this needs nothing of it.
      await world.output(["start", member.id]);
      assert.equal((await daemon.child(member.id)).state, "running");
      assert.equal(await daemon.ask(member.tool("echo"), { text: "still here" }), "still here");
    }
    assertExit(await world.run(["shutdown"]), 1, "has stopped");
  });

  scenario(
    "a change to a session is stored once there is room, without another request",
    async (world, t) => {
      if (!mountSmallHome(world)) return t.skip("mounting a tmpfs is not allowed here");
      const stage = await openStage(world);
      const [chat, draft] = [await stage.create(), `${"x".repeat(90_000)} the end`];
      const subscriber = await stage.daemon.subscribe();
      const ballast = fillDisk(world);
      assertMentions(
        assertStatus(await chat.request("PUT", "/draft", { draft }), 500).error,
        "cannot be stored yet",
      );
      await subscriber.sees("problems_changed", ({ added }) =>
        added.some((text) => text.includes("The disk")),
      );

      rmSync(ballast);

      await subscriber.sees("problems_changed", ({ problems }) => problems.length === 0);
      await eventually("the write", () => filesHolding(world, "x the end").length > 0);
      await stage.restart("SIGTERM");
      assert.equal((await chat.current()).draft, draft);
    },
  );

  scenario(
    "a restart that would lose a change is refused, and a shutdown owns up to it",
    async (world, t) => {
      if (!mountSmallHome(world)) return t.skip("mounting a tmpfs is not allowed here");
      const stage = await openStage(world);
      const chat = await stage.create({ permissionMode: "full_access" });
      fillDisk(world);
      assertStatus(await chat.request("PATCH", "/permissions", { permissionMode: "read_only" }), 500);

      assertExit(await world.run(["restart"]), 1, "would lose changes");
      assert.equal((await chat.current()).permissionMode, "read_only");
      assertExit(await world.run(["shutdown"]), 1, "has stopped", "are lost");
    },
  );

  scenario("a message that it kept from the agent goes with the next", async (world, t) => {
    if (!mountSmallHome(world)) return t.skip("mounting a tmpfs is not allowed here");
    const odd = addOddAgent(world);
    const stage = await openStage(world);
    const chat = await stage.create({ providerId: "odd" });
    const ballast = fillDisk(world);
    assertStatus(await chat.request("POST", "/messages", { text: "First." }), 500);
    await chat.sees("run_error");
    rmSync(ballast);

    await chat.turn("Second.");

    assertMentions(odd.prompts().flat().join("\n"), /<undelivered>.*First\..*<\/undelivered>\s*Second\.$/s);
  });

  for (const restarts of [false, true]) {
    const when = restarts ? "after a restart" : "once there is room";
    scenario(`a refused message that is repeated ${when} reaches the agent once`, async (world, t) => {
      if (!mountSmallHome(world)) return t.skip("mounting a tmpfs is not allowed here");
      const odd = addOddAgent(world, ["loads"]);
      const stage = await openStage(world);
      const [chat, id] = [await stage.create({ providerId: "odd" }), { clientSubmissionId: "m1" }];
      const ballast = fillDisk(world);
      for (const _ of ["first", "second"]) {
        assertStatus(await chat.request("POST", "/messages", { text: "Wanted.", ...id }), 500);
        await chat.sees("run_error");
      }
      rmSync(ballast);
      if (restarts) await stage.restart("SIGTERM");

      const { runId } = await chat.turn("Wanted.", id);

      assert.equal((await chat.send("Wanted.", id)).runId, runId);
      await chat.turn("Next.");
      assert.equal(
        odd
          .prompts()
          .flat()
          .join()
          .match(/Wanted\./g).length,
        1,
      );
    });
  }

  scenario("status names it, and a stop that it refused is stored once there is room", async (world, t) => {
    if (!mountSmallHome(world)) return t.skip("mounting a tmpfs is not allowed here");
    const docs = addServer(world, "docs");
    const daemon = await world.serveWith(docs);
    const ballast = fillDisk(world);

    assertMentions(await world.output(["status"]), `The disk that holds ${world.path("state")} is full`);
    assertExit(await world.run(["stop", docs.id]), 1, "cannot be stored yet");
    assertExit(await world.run(["token", "rotate"]), 1, "space");

    rmSync(ballast);
    await eventually("the write", async () => (await world.json(["status"])).problems.length === 0);
    await daemon.kill("SIGKILL");
    assert.equal((await (await world.serve()).child(docs.id)).state, "stopped");
  });

  scenario("an upgrade is refused with the cause, and works once there is room", async (world, t) => {
    if (!mountSmallHome(world)) return t.skip("mounting a tmpfs is not allowed here");
    const daemon = await world.serveInstalled("notes", { manifest: { version: "1.0.0" } });
    const before = await daemon.child("plugin/notes");
    const upgrade = world.pluginSource("notes", { manifest: { version: "2.0.0" } });
    const ballast = fillDisk(world);

    assertMentions(assertStatus(await daemon.tryInstall(upgrade), 422).error.message, /space/i);
    await daemon.assertUntouched(before);

    rmSync(ballast);
    assert.equal((await daemon.install(upgrade)).classification, "upgrade");
  });
});
