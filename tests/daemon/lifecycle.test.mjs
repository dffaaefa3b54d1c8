// Starting and ending the daemon: in the foreground, in the background and on demand.

import assert from "node:assert/strict";
import { chmodSync, existsSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { assertExit, assertHas, assertMentions, assertStatus } from "../support/assertions.mjs";
import { addPlugin, addServer } from "../support/cast.mjs";
import { readText, replaceFile } from "../support/files.mjs";
import { send } from "../support/http.mjs";
import { allGone, inspect, isAlive } from "../support/processes.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { clockPasses, eventually } from "../support/wait.mjs";

subject("serving in the foreground", () => {
  for (const signal of ["SIGTERM", "SIGINT"]) {
    scenario(`${signal} stops the children, ends the streams and exits 0`, async (world) => {
      const members = [addServer(world, "docs"), addPlugin(world, "notes")];
      const daemon = await world.serveWith(...members);
      const subscriber = await daemon.subscribe();

      assertExit(await daemon.program.kill(signal), 0);

      assert.deepEqual(world.processes(), []);
      assert.equal(members[1].count("SIGTERM"), 1);
      assert.ok(!existsSync(daemon.info.socketPath));
      await eventually("the stream to end", () => subscriber.ended);
    });
  }

  scenario("POST /shutdown answers before the daemon exits", async (world) => {
    const daemon = await world.serve();
    await daemon.post("/shutdown");
    assertExit(await daemon.program.finished(), 0);
  });

  scenario("a second daemon for the same home is refused, whatever its TMPDIR", async (world) => {
    const daemon = await world.serve();
    const elsewhere = { TMPDIR: world.scratch(), RIG_SERVER_DIRECTORY: world.scratch("run") };

    assertExit(await world.run(["serve"]), 1, /already/);
    assertExit(await world.run(["serve"], { env: elsewhere }), 1, /already/);

    assert.equal((await world.json(["status"])).daemon.pid, daemon.pid);
  });

  scenario("a socket on which another program answers is left to it", async (world) => {
    const socketPath = world.scratch("other.sock");
    const answer = "HTTP/1.1 204 No Content\r\n\r\n";
    const other = createServer((socket) =>
      socket
        .on("error", () => socket.destroy())
        .resume()
        .end(answer),
    );
    await world.listen(socketPath, other);

    assertExit(await world.run(["serve"], { env: { RIG_SERVER_SOCKET_PATH: socketPath } }), 1, socketPath);

    assertStatus(await send({ socketPath }, "GET", "/health"), 204);
  });

  scenario("a port that was asked for and is taken is an error that names it", async (world) => {
    const port = String((await world.listen({ host: "127.0.0.1", port: 0 })).address().port);
    assertExit(await world.run(["serve", "--port", port]), 1, port);
    assertExit(await world.run(["serve"], { env: { MAINSTAY_PORT: port } }), 1, port);
    assertExit(await world.run(["start", "--port", port]), 1, port);
  });

  scenario("--port wins over MAINSTAY_PORT", async (world) => {
    const { port } = (await world.listen({ host: "127.0.0.1", port: 0 })).address();
    const daemon = await world.serve({ args: ["--port", "0"], env: { MAINSTAY_PORT: String(port) } });
    assert.notEqual(daemon.tcp.port, port);
  });

  scenario("the token outlives a restart and the loss of the server directory", async (world) => {
    const first = await world.serve();
    await first.kill("SIGTERM");
    rmSync(world.path("run"), { recursive: true });

    assert.equal((await world.serve()).token, first.token);
  });

  scenario(
    "what a cleaner deletes of the server directory comes back, with the same daemon",
    async (world) => {
      const server = addServer(world, "docs");
      const daemon = await world.serveWith(server);
      const { pid } = await daemon.child(server.id);

      for (const name of ["run", "run/server.sock", "run/token", "run/server.json", "run"]) {
        rmSync(world.path(name), { recursive: true });
        const found = await eventually(`${name} to be back`, async () => {
          const candidate = world.connect();
          return (await candidate.get("/health")) && candidate;
        });
        assert.deepEqual([found.pid, found.token], [daemon.pid, daemon.token]);
        assert.equal(statSync(world.path("run")).mode & 0o777, 0o700);
      }
      assertHas(
        (await world.json(["status"])).children.find(({ id }) => id === server.id),
        { pid },
      );
    },
  );

  scenario(
    "shutdown waits for a daemon that has no socket, and does not say that none runs",
    async (world) => {
      const daemon = await world.serve();
      rmSync(world.path("run"), { recursive: true });

      assert.deepEqual(await world.json(["shutdown"]), { wasRunning: true });
      assertExit(await daemon.program.finished(), 0);
    },
  );

  scenario("doctor finds a server directory that would keep the daemon from starting", async (world) => {
    world.write("run/left-over", "");
    chmodSync(world.path("run"), 0o755);
    for (const command of ["serve", "doctor"]) {
      const { code, stdout, stderr } = await world.run([command]);
      assert.equal(code, 1);
      assertMentions(stdout + stderr, "chmod 700");
    }
  });

  scenario("a daemon whose home was deleted does not take the place of the next", async (world) => {
    const orphan = await world.serve();
    replaceFile(world.path("state/daemon.lock"), "");
    rmSync(world.path("run"), { recursive: true });

    await clockPasses(Date.now() + 1000);

    assert.deepEqual([orphan.program.running, existsSync(world.path("run"))], [true, false]);
  });

  scenario("serve passes its own environment to children", async (world) => {
    const server = addServer(world, "docs");
    world.writeProfile("export FROM_PROFILE=yes");
    const daemon = await world.serve({ env: { FROM_CALLER: "yes" } });
    await daemon.reaches(server.id, "running");

    const { env } = await server.surroundings(daemon);
    assert.deepEqual([env.FROM_CALLER, env.FROM_PROFILE], ["yes", undefined]);
  });
});

subject("running in the background", () => {
  scenario("start detaches, and shutdown returns when everything is gone", async (world) => {
    const server = addServer(world, "docs", ["stubborn"]);
    await world.output(["start"]);
    const daemon = world.connect();
    assert.notEqual(inspect(daemon.pid).session, inspect(process.pid).session);
    const child = await daemon.reaches(server.id, "running");

    await world.output(["shutdown"]);

    assert.deepEqual([daemon.pid, child.pid].filter(isAlive), []);
  });

  scenario("start with a daemon running leaves it alone", async (world) => {
    const daemon = await world.serve();
    await world.output(["start"]);
    assert.equal((await world.json(["status"])).daemon.pid, daemon.pid);
  });

  scenario("status, shutdown and doctor start no daemon", async (world) => {
    assertExit(await world.run(["status"]), 1, "mainstay start");
    assertExit(await world.run(["shutdown"]), 0);
    assertExit(await world.run(["doctor"]), 0);
    assert.ok(!existsSync(world.path("run/server.json")));
    assert.deepEqual(world.processes(), []);
  });

  scenario("ten clients that auto-start at once get one daemon", async (world) => {
    const server = addServer(world, "docs", [], { startup_timeout_sec: 40 });

    const answers = await Promise.all(Array.from({ length: 10 }, () => world.json(["plugins", "list"])));

    for (const answer of answers) assert.deepEqual(answer.plugins, []);
    const daemon = world.connect();
    await daemon.reaches(server.id, "running");
    await eventually("one daemon to remain", () => {
      const daemons = world.processes().filter(({ command }) => / serve( |$)/.test(command));
      return daemons.length === 1 && daemons[0].pid === daemon.pid;
    });
    assert.equal(server.count("start"), 1);
  });

  scenario("what a killed daemon left behind does not stop the next", async (world) => {
    const killed = await world.serve();
    await killed.kill("SIGKILL");
    assertExit(await world.run(["status"]), 1);

    await world.output(["tools", "list"]);

    assert.notEqual(world.connect().pid, killed.pid);
    assertHas(await world.connect().get("/health"), { ready: true });
  });

  scenario("a daemon started in the instant after kill -9 takes over", async (world) => {
    let daemon = await world.serve();
    for (let round = 0; round < 5; round++) {
      process.kill(daemon.pid, "SIGKILL");
      daemon = await world.serve();
    }
    assertHas(await daemon.get("/health"), { ready: true });
  });

  scenario("a daemon takes over from a killed one that is slow to let go of the lock", async (world) => {
    const { pid, program } = await world.serve();
    await program.kill("SIGKILL");
    const holder = world.spawn("flock", [world.path("state/daemon.lock"), "-c", "echo held; sleep 1.5"]);
    await eventually("the lock to be held", () => holder.stdout);

    assert.notEqual((await world.serve()).pid, pid);
  });

  scenario("start in the instant after kill -9 starts a new daemon", async (world) => {
    await world.output(["start"]);
    for (let round = 0; round < 5; round++) {
      const { pid } = world.connect();
      const killThenStart = world.spawn("sh", ["-c", `kill -9 ${pid}; exec "$0" start --json`, world.binary]);
      const outcome = await killThenStart.finished();
      assertExit(outcome, 0);
      assert.notEqual(JSON.parse(outcome.stdout).daemon.pid, pid);
    }
  });

  scenario("a command in another pid namespace, as in an agent's sandbox, reaches it", async (world, t) => {
    const apart = (...command) => world.spawn("unshare", ["-rpf", "--mount-proc", ...command]).finished();
    if ((await apart("true")).code !== 0) return t.skip("pid namespaces are not allowed here");
    await world.output(["start"]);

    const outcome = await apart(world.binary, "status", "--json");

    assertExit(outcome, 0);
    assert.equal(JSON.parse(outcome.stdout).daemon.pid, world.connect().pid);
  });

  scenario("the login shell's environment replaces the caller's, again on reload", async (world) => {
    const server = addServer(world, "docs");
    world.writeProfile("echo 'Welcome!'; export FROM_PROFILE='first\nline'");
    await world.output(["start"], { env: { FROM_CALLER: "yes" } });
    const daemon = world.connect();
    await daemon.reaches(server.id, "running");
    const { env } = await server.surroundings(daemon);
    assert.deepEqual([env.FROM_CALLER, env.FROM_PROFILE], [undefined, "first\nline"]);

    world.writeProfile("export FROM_PROFILE=second");
    await world.output(["reload"]);
    await daemon.control(server.id, "restart");

    assert.equal((await server.surroundings(daemon)).env.FROM_PROFILE, "second");
  });

  scenario("a reload that changes the environment tries failed children again", async (world) => {
    const server = addServer(world, "docs");
    const { command, args } = server.entry;
    const guarded = ["-c", 'test -n "$NEEDED" && exec "$@"', "sh", command, ...args];
    world.configureServers({ docs: { ...server.entry, command: "/bin/sh", args: guarded } });
    await world.output(["start"]);
    await world.connect().reaches(server.id, "failed");

    world.writeProfile("export NEEDED=yes");
    await world.output(["reload"]);

    await world.connect().reaches(server.id, "running");
  });

  scenario("a profile that hangs does not keep the daemon from starting", async (world) => {
    world.writeProfile("sleep 600");
    await world.output(["start"]);
    assertHas(await world.connect().get("/health"), { ready: true });
    await allGone(world.grandchildren());
  });

  scenario("the daemon's log tells which child failed and why", async (world) => {
    const server = addServer(world, "docs");
    await world.output(["start"]);
    await world.connect().crashAndRecover(server.id);

    await eventually("the failure to be logged", () => {
      assertMentions(readText(world.path("state/logs/daemon.log")), server.id, "SIGKILL");
      return true;
    });
  });
});
