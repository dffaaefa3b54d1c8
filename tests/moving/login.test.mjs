// `mcp login` and `logout`, against a sign-in whose refresh tokens are good for one use.

import assert from "node:assert/strict";
import { existsSync, readdirSync, statSync } from "node:fs";
import { newest, onDisk } from "../calls/support/record.mjs";
import { connect } from "../endpoint/support/client.mjs";
import { ERAS } from "../endpoint/support/pairings.mjs";
import { addLocal, addRemote, writeSettings } from "../endpoint/support/servers.mjs";
import { assertExit, assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { clockPasses, eventually } from "../support/wait.mjs";
import { beginLogin } from "./support/browser.mjs";
import { actions, giveServers, runEntry, serversIn } from "./support/settings.mjs";
import { addGuarded } from "./support/sign-in.mjs";

const ADVICE = "mainstay mcp login lab";

function advises(world, ...command) {
  const check = async () => (await world.run(command)).stdout.includes(ADVICE);
  return eventually(`${command.join(" ")} to advise a login`, check);
}

function loginFile(world) {
  const names = readdirSync(world.path("state/logins")).filter((name) => name.endsWith(".json"));
  assert.equal(names.length, 1);
  return world.path("state/logins", names[0]);
}

/** A server that the user has signed in to, with a daemon and a client. */
async function signedIn(world, options) {
  const guarded = await addGuarded(world, options);
  assertExit(await guarded.login(), 0);
  return { ...guarded, daemon: await world.serveWith(guarded.server), client: await connect(world) };
}

subject("signing in", () => {
  scenario("leaves no token in the record of calls, even if the server repeats one", async (world) => {
    const { server, authority, daemon } = await signedIn(world);

    await daemon.ask(server.tool("echo"), { text: authority.issued.join(" ") });

    assertHas(await newest(daemon, { outcome: "ok" }), { arguments: { text: "*** ***" } });
    assertOmits(onDisk(world), ...authority.issued);
  });

  for (const era of ERAS) {
    scenario(
      `to a ${era} server is asked for, serves a client that waited, and ends with logout`,
      async (world) => {
        const { server, authority, login } = await addGuarded(world, { era });
        const daemon = await world.serve();
        const client = await connect(world);
        for (const command of [["status"], ["mcp", "list"]]) await advises(world, ...command);
        assertMentions(await client.refusal(server.tool("echo")), ADVICE);

        assertExit(await login(), 0);

        await client.echoes(server, "signed in");
        assertHas(authority.grants[0], { grant_type: "authorization_code", resource: server.site.url });
        const stored = loginFile(world);
        for (const path of [stored, world.path("state/logins")]) assert.equal(statSync(path).mode & 0o077, 0);
        const shown = [
          await daemon.logs(server.id),
          await world.json(["status"]),
          await world.json(["doctor"]),
        ];
        const printed = world.programs.map(({ stdout, stderr }) => stdout + stderr);
        assertOmits(
          JSON.stringify([shown, printed]) + readText(world.path("state/logs/daemon.log")),
          ...authority.issued,
        );

        await world.output(["mcp", "logout", "lab"]);
        assertMentions(await client.refusal(server.tool("echo")), ADVICE);
        assert.ok(!existsSync(stored));
        assertMentions(await world.output(["mcp", "logout", "lab"]), "no login");
      },
    );
  }

  scenario("is not asked for again because of a refusal that the login overtook", async (world) => {
    const { server, login } = await addGuarded(world);
    await world.serve();
    await advises(world, "status");
    const [name] = readdirSync(world.path("state/logins")).filter((name) => name.endsWith(".asked"));
    const refusal = readText(world.path("state/logins", name));
    await world.output(["stop", server.id]);
    assertExit(await login(), 0);

    writeFile(world.path("state/logins", name), refusal);
    await world.output(["restart", server.id]);

    await (await connect(world)).echoes(server, "signed in");
    assertOmits(await world.output(["status"]), ADVICE);
  });

  scenario("is not asked for once the server's name stands for another URL", async (world) => {
    await addGuarded(world);
    const daemon = await world.serve();
    await advises(world, "status");

    const open = await addRemote(world, "lab");

    await daemon.reaches(open.id, "running");
    for (const command of ["status", "doctor"]) assertOmits((await world.run([command])).stdout, ADVICE);
  });

  scenario("lets connect take over an imported server, for every agent at once", async (world) => {
    const { server, authority, login } = await addGuarded(world);
    world.configureServers({ lab: undefined });
    const files = {
      claude: giveServers(world, "claude", { lab: { type: "http", url: server.site.url } }),
      codex: giveServers(world, "codex", { lab: { url: server.site.url } }),
    };
    await world.output(["mcp", "import"]);
    assertMentions(await world.output(["connect", "claude"]), "Kept lab", ADVICE);
    for (const command of ["status", "doctor"]) assertMentions((await world.run([command])).stdout, ADVICE);

    assertExit(await login(), 0);

    assertOmits(await world.output(["status"]), ADVICE);
    for (const [agent, file] of Object.entries(files)) {
      assertHas(await actions(world, ["connect", agent]), { lab: "replaced" });
      assert.equal(await (await runEntry(world, serversIn(file).lab)).ask("echo", { text: agent }), agent);
    }
    assert.equal(authority.grants.length, 1);
  });

  scenario("asks for the right scope of a server that challenges only after the handshake", async (world) => {
    const { server, authority, login } = await addGuarded(world);
    authority.greetsAnyone = true;
    await world.serve();
    await advises(world, "status");

    assertExit(await login(), 0);

    await (await connect(world)).echoes(server, "signed in");
  });

  scenario("opens the user's browser", async (world) => {
    const { authority } = await addGuarded(world);
    const browser = writeFile(world.scratch("browser.mjs"), "await fetch(process.argv[2]);");
    await world.output(["mcp", "login", "lab"], { env: { BROWSER: `node '${browser}'` } });
    assert.equal(authority.grants.length, 1);
  });

  scenario("waits for its own answer, and reports a refusal", async (world) => {
    const { authority } = await addGuarded(world);
    authority.consents = false;
    const { address, consent } = await beginLogin(world, "lab");
    const callback = new URL(address).searchParams.get("redirect_uri");
    for (const stray of ["/favicon.ico", "?code=stale&state=earlier"]) {
      assert.equal((await fetch(new URL(stray, callback))).status, 404);
    }

    assertExit(await consent(), 1, "access_denied");
    assert.deepEqual([authority.grants, authority.refusals], [[], []]);
  });

  scenario("takes a client that was registered by hand, and refreshes with it", async (world) => {
    const { server, authority, login } = await addGuarded(world, {
      client: { id: "mine", secret: "open-sesame" },
    });
    const flags = ["--client-id", "mine", "--client-secret-env-var", "LAB_SECRET"];
    assertExit(await login(), 1, "--client-id");
    assertExit(await login(...flags), 1, "LAB_SECRET");
    assertExit(await login("--port", new URL(server.site.url).port), 1, "port");
    world.env.LAB_SECRET = "open-sesame";
    assertExit(await login(...flags), 0);

    authority.expireAccess();
    await (await connect(world)).echoes(server, "refreshed");
    assert.equal(authority.refreshes(), 1);
  });

  scenario("to a server without one is refused, and its error page is not shown", async (world) => {
    const { site } = await addRemote(world, "open");
    site.gate = (_, response) => response.writeHead(404).end("<!DOCTYPE html>\n<h1>Lost?</h1>");

    const outcome = await world.run(["mcp", "login", "open", "--print"]);

    assertExit(outcome, 1, "no client could be registered", "404");
    assertOmits(outcome.stderr, "Lost?");
  });

  scenario("is refused where it makes no sense", async (world) => {
    addLocal(world, "local");
    await addRemote(world, "keyed", { settings: { http_headers: { Authorization: "Bearer key" } } });
    (await addRemote(world, "down")).site.goDown();
    const facts = { nobody: "mcp list", local: "local program", keyed: "credentials", down: "cannot begin" };
    for (const [name, fact] of Object.entries(facts)) {
      assertExit(await world.run(["mcp", "login", name, "--print"]), 1, name, fact);
    }
  });
});

subject("a login", () => {
  scenario("is refreshed once for all of a server's instances, and outlasts the daemon", async (world) => {
    const { server, authority, login } = await addGuarded(world);
    writeSettings(world, { lab: { scope: "session" } });
    assertExit(await login(), 0);
    const clients = await Promise.all([1, 2, 3].map(() => connect(world)));
    const allAnswer = () => Promise.all(clients.map((client) => client.echoes(server, "here")));
    await allAnswer();

    const between = [() => {}, () => world.output(["restart"]), () => world.connect().kill("SIGKILL")];
    for (const [count, event] of between.entries()) {
      await event();
      authority.expireAccess();
      await allAnswer();
      assert.deepEqual([authority.refreshes(), authority.refusals], [count + 1, []]);
    }
  });

  scenario("is refreshed before its token expires", async (world) => {
    const { server, authority, client } = await signedIn(world, { lifetimeSec: 2 });
    await client.echoes(server, "first");
    const first = server.site.requests.at(-1).authorization;

    await clockPasses(Date.now() + 2000);
    await client.echoes(server, "second");

    assert.notEqual(server.site.requests.at(-1).authorization, first);
    assert.deepEqual(authority.refusals, []);
  });

  scenario("outlasts a token endpoint that is down", async (world) => {
    world.configureTimings({ "supervision.demand_interval_sec": 0.2 });
    const { server, authority, client } = await signedIn(world);
    authority.isUp = false;
    authority.expireAccess();
    assertOmits(await client.refusal(server.tool("echo")), ADVICE);

    authority.isUp = true;
    await client.recovers(server);
  });

  scenario("that was revoked is tried once, and then asked for again", async (world) => {
    const { server, authority, client, login } = await signedIn(world);
    authority.revokeAll();

    for (const _ of [1, 2]) assertMentions(await client.refusal(server.tool("echo")), ADVICE);
    await advises(world, "doctor");
    assert.equal(authority.refusals.length, 1);

    assertExit(await login(), 0);
    await client.echoes(server, "again");
  });

  scenario("that lacks a scope is widened by the next", async (world) => {
    const { server, authority, client, login } = await signedIn(world);
    authority.callScope = "write";
    assertMentions(await client.refusal(server.tool("echo")), "more permissions", ADVICE);

    assertExit(await login(), 0);

    await client.echoes(server, "allowed");
  });

  scenario("goes to no other address than the one that it was made for", async (world) => {
    const { client, server } = await signedIn(world);
    const moved = await addRemote(world, "lab");
    await world.output(["reload"]);
    await client.echoes(server, "elsewhere");
    assert.deepEqual(
      new Set(moved.site.requests.map(({ authorization }) => authorization)),
      new Set([undefined]),
    );
  });

  scenario("whose file is damaged is asked for again", async (world) => {
    const { server, login } = await addGuarded(world);
    assertExit(await login(), 0);
    writeFile(loginFile(world), "{");
    const client = await connect(world);
    assertMentions(await client.refusal(server.tool("echo")), ADVICE);

    assertExit(await login(), 0);
    await client.echoes(server, "mended");
  });
});
