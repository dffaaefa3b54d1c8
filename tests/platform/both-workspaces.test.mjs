// Projects, workspaces, commands, files and sessions, on the test host and on the daemon alike.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { numbered } from "../sdk/support/samples.mjs";
import { assertHas } from "../support/assertions.mjs";
import { readText, writeFile, writeTree } from "../support/files.mjs";
import { allGone } from "../support/processes.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { onBothHosts, refused } from "./support/hosts.mjs";
import { workspaceIs } from "./support/stand-in.mjs";

const MIB = 2 ** 20;

/** A test with a ready workspace at `path`, and the calls that act in it. */
function inWorkspace(name, body) {
  onBothHosts(name, async ({ client: { workspaces }, ready, workspace, world }) => {
    await ready();
    const { id: workspaceId, path } = await workspace();
    await body({
      world,
      path,
      exec: (command, timeoutMs) => workspaces.exec({ workspaceId, command, timeoutMs }),
      read: (file) => workspaces.files.read({ workspaceId, path: file }),
      write: (file, content) => workspaces.files.write({ workspaceId, path: file, content }),
    });
  });
}

subject("projects and workspaces", () => {
  onBothHosts("a workspace is created, renamed and archived, and stays listed", async (host) => {
    const { projects, workspaces } = host.client;
    await host.ready();
    const { id: projectId, name, path } = await host.project();
    assert.deepEqual(await projects.list(), [{ id: projectId, name, path }]);

    const created = await workspaces.create({ projectId, name: "  Fix the parser ", baseRef: "main" });
    assertHas(created, { projectId, name: "Fix the parser", baseRef: "main" });
    const ids = { projectId, workspaceId: created.id };
    const { version } = await workspaceIs(host.client, created, "ready");
    const renamed = await workspaces.rename({ ...ids, name: "Mend", version });
    assert.deepEqual([renamed.name, renamed.version > version], ["Mend", true]);
    await workspaces.archive({ ...ids, version: renamed.version });

    const archived = await workspaceIs(host.client, created, "archived");
    assert.equal(typeof archived.archivedAt, "number");
    assert.deepEqual(
      (await workspaces.list({ projectId })).map(({ id }) => id),
      [created.id],
    );
    assert.deepEqual(await workspaces.list({ projectId: "unknown" }), []);
  });

  onBothHosts(
    "an unknown id is 404, and a bad name 400",
    async ({ client: { workspaces }, ready, workspace }) => {
      await ready();
      const { id: workspaceId, projectId, version } = await workspace();
      const ids = { projectId, workspaceId, version };

      await assert.rejects(workspaces.create({ projectId: "a/b", name: "Fix" }), refused(404));
      await assert.rejects(workspaces.rename({ ...ids, workspaceId: "unknown", name: "Fix" }), refused(404));
      await assert.rejects(workspaces.archive({ ...ids, projectId: "unknown" }), refused(404));
      await assert.rejects(workspaces.exec({ workspaceId: "unknown", command: "true" }), refused(404));
      await assert.rejects(workspaces.files.read({ workspaceId: "unknown", path: "a" }), refused(404));
      for (const name of [" ", "a\nb", "a\u200bb", "x".repeat(101)]) {
        await assert.rejects(workspaces.create({ projectId, name }), refused(400, /name/));
        await assert.rejects(workspaces.rename({ ...ids, name }), refused(400, /name/));
      }
    },
  );

  onBothHosts(
    "a session belongs to its workspace, and takes a message",
    async ({ client, ready, workspace }) => {
      await ready();
      const { id: workspaceId, projectId, path: cwd } = await workspace();

      const session = await client.sessions.create({ cwd, workspaceId, providerId: "scriptbot" });

      assertHas(session, { cwd, workspaceId, projectId, archived: false, status: "idle" });
      assert.deepEqual(await client.sessions.list(), [session]);
      const delivery = await client.agents.sendMessage({ agentId: session.agentId, message: "@say Hello." });
      assertHas(delivery, { delivered: true, sessionId: session.id });
    },
  );
});

subject("commands", () => {
  inWorkspace("one runs under bash in the workspace, with no input", async ({ exec, path }) => {
    assert.deepEqual(await exec("cat; pwd; [[ é ]] && echo é🚀 >&2; exit 3"), {
      exitCode: 3,
      stdout: `${path}\n`,
      stderr: "é🚀\n",
      stdoutTruncated: false,
      stderrTruncated: false,
      timedOut: false,
    });
  });

  inWorkspace("the first MiB of each output is kept", async ({ exec }) => {
    const { stdout, stderr, ...rest } = await exec(`yes | head -c ${3 * MIB}; yes | head -c ${MIB} >&2`);
    assert.deepEqual([stdout.length, stderr.length], [MIB, MIB]);
    assertHas(rest, { exitCode: 0, stdoutTruncated: true, stderrTruncated: false });
  });

  inWorkspace("a timeout is a result, and ends even what ignores SIGTERM", async ({ exec }) => {
    // On a busy machine the shell may not get as far as its trap, so it is given longer until it does.
    let timeoutMs = 100;
    const result = await eventually("the shell to start in time", async () => {
      timeoutMs *= 2;
      const outcome = await exec("trap '' TERM; sleep 600 & echo $!; wait", timeoutMs);
      return outcome.stdout && outcome;
    });
    assertHas(result, { exitCode: null, timedOut: true });
    await allGone([Number(result.stdout)]);
  });

  inWorkspace(
    "what a command leaves in the background neither holds it up nor outlives it",
    async ({ exec }) => {
      const result = await exec("sleep 600 & echo $!", 300_000);
      assertHas(result, { exitCode: 0, timedOut: false });
      await allGone([Number(result.stdout)]);
    },
  );

  inWorkspace("a ninth at once is refused, until one ends", async ({ exec, path }) => {
    const eight = numbered(8, (index) => exec(`touch started-${index}; until [ -e go ]; do sleep 0.1; done`));
    await eventually(
      "all to start",
      () => readdirSync(path).filter((name) => /^started/.test(name)).length === 8,
    );

    await assert.rejects(exec("true"), refused(400, /8|eight/));

    writeFile(join(path, "go"), "");
    await Promise.all(eight);
    assertHas(await exec("true"), { exitCode: 0 });
  });
});

subject("files", () => {
  inWorkspace(
    "writing makes folders and overwrites, and sizes are in bytes",
    async ({ read, write, path }) => {
      await write("notes/today/a.txt", "A longer first draft.");
      assert.deepEqual(await write("./notes/today/a.txt", "é🚀"), { bytesWritten: 6 });
      assert.deepEqual(await read("notes/today/a.txt"), { bytes: 6, content: "é🚀" });
      assert.equal(readText(join(path, "notes/today/a.txt")), "é🚀");
      await write("empty", "");
      assert.deepEqual(await read("empty"), { bytes: 0, content: "" });
      await assert.rejects(read("missing"), refused(404));
    },
  );

  inWorkspace("a file may have 1 MiB and no more", async ({ read, write, path }) => {
    await write("full", "x".repeat(MIB));
    assertHas(await read("full"), { bytes: MIB });
    writeFile(join(path, "over"), Buffer.alloc(MIB + 1));

    await assert.rejects(read("over"), refused(400, /1 MiB/));
    await assert.rejects(write("full", "x".repeat(MIB + 1)), refused(400, /1 MiB/));
    await assert.rejects(write("full", "x".repeat(2 * MIB)), refused(413, /2 MiB/));
  });

  inWorkspace("no path leaves the workspace", async ({ read, write, path, world }) => {
    const outside = writeTree(world.scratch("outside"), { secret: "Kept." });
    writeTree(path, {
      "folder/file": "Inside.",
      inward: { link: "folder/file" },
      door: { link: outside },
      window: { link: join(outside, "secret") },
      dangling: { link: join(outside, "new") },
    });
    assertHas(await read("inward"), { content: "Inside." });

    const climb = `${"../".repeat(30)}${outside.slice(1)}/secret`;
    for (const file of [
      join(outside, "secret"),
      join(path, "folder/file"),
      climb,
      "door/secret",
      "window",
      "folder",
    ]) {
      await assert.rejects(read(file), refused(400), file);
      await assert.rejects(write(file, "Changed."), refused(400), file);
    }
    for (const file of ["dangling", "door/new/file", `new/../${climb}`]) {
      await assert.rejects(write(file, "Changed."), refused(400), file);
    }
    assert.deepEqual([readdirSync(outside), readText(join(outside, "secret"))], [["secret"], "Kept."]);
  });
});
