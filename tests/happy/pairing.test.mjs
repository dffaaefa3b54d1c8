// Pairing and unpairing, the switches, and what `happy status` says.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { openStage } from "../sessions/support/stage.mjs";
import { filesHolding } from "../sessions/support/views.mjs";
import { assertExit, assertHas, assertMentions } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { base64 } from "./support/crypto.mjs";
import { CHILD, mirrored, pair, paired, startRelay, syncBecomes } from "./support/paired.mjs";
import { Phone } from "./support/phone.mjs";
import { scanText } from "./support/scanner.mjs";

const KEYS = "state/happy-pairing.json";
const LINK = /happy:\/\/\S+(?=\n[\s\S]*Waiting)/;

function signInOf(phone) {
  const encryption = { publicKey: base64(phone.keys.publicKey), machineKey: base64(randomBytes(32)) };
  return JSON.stringify({ token: phone.token, encryption });
}

subject("pairing", () => {
  scenario(
    "says what is mirrored, shows a code that scans, and keeps the keys in one private file",
    async (world) => {
      const { relay, phone } = await startRelay(world);
      const stage = await openStage(world, '[happy]\nexclude = ["~/clients"]\n');
      await (await stage.create()).turn("@say From before");

      const command = world.launch(["happy", "pair"]);
      const [link] = await command.prints(LINK);
      assert.equal(scanText(command.stdout), link);
      assertMentions(
        command.stdout,
        "last 7 days",
        "terminals",
        "Left out: ~/clients",
        "up to auto",
        relay.url,
      );
      await phone.scan(link);

      assertExit(await command.finished(), 0);
      await (await phone.session()).shows("agent: From before");
      await stage.daemon.reaches(CHILD, "running");
      await syncBecomes(stage.daemon, { state: "connected", sessions: 1, waiting: [] });
      assertMentions(await world.output(["happy", "status"]), "Sync is on", relay.url, "can reach: 1");
      assertMentions(await world.output(["status"]), CHILD);
      assert.equal(statSync(world.path(KEYS)).mode & 0o777, 0o600);
      const { token, seed, encryption } = JSON.parse(readFileSync(world.path(KEYS)));
      const told = [
        JSON.stringify([await stage.daemon.logs(CHILD), stage.stream.events]),
        stage.daemon.program.stderr,
      ];
      for (const secret of [token, seed, encryption.machineKey]) {
        assert.equal(filesHolding(world, secret).length, 1);
        assert.ok(!told.join().includes(secret));
      }
      assert.ok(!told.join().includes(link.split("?")[1]));
    },
  );

  scenario("dials and imports nothing until it is asked to use the Happy CLI's sign-in", async (world) => {
    const { relay, phone } = await startRelay(world);
    const signIn = `\ufeff${signInOf(phone)}\r\n`;
    writeFile(world.path("state/happy/access.key"), signIn);
    const stage = await openStage(world);
    assertExit(await world.run(["happy", "pair", "--import"]), 1, "not signed in", ".happy/access.key");
    const file = writeFile(join(world.env.HOME, ".happy/access.key"), signIn);
    await stage.restart("SIGTERM");
    await (await stage.create()).turn("Hello");

    assertHas(await world.json(["happy", "status"]), { state: "unpaired" });
    assert.equal(await stage.daemon.child(CHILD), undefined);
    assert.deepEqual(relay.heard, []);

    assertMentions(await world.output(["happy", "pair", "--import"]), "Paired through", relay.url);
    await (await phone.session()).shows("user: Hello");
    assert.equal(readFileSync(file, "utf8"), signIn);
  });

  scenario("outlasts failed polls, and ends with Ctrl-C, a bad relay or a bad answer", async (world) => {
    const { relay, phone } = await startRelay(world);
    const daemon = await world.serve();
    assertExit(await world.run(["happy", "pair", "--relay", "relay.example"]), 1, "https://");
    relay.interfere = () => 503;
    assertExit(await world.run(["happy", "pair"]), 1, relay.url, "503");
    relay.interfere = () => undefined;

    const cancelled = world.launch(["happy", "pair"]);
    await cancelled.prints(LINK);
    cancelled.process.kill("SIGINT");
    assertExit(await cancelled.finished(), 1, "cancelled");
    await syncBecomes(daemon, { state: "unpaired", invitation: undefined });

    const command = world.launch(["happy", "pair"]);
    await command.prints(LINK);
    let failures = 0;
    relay.interfere = () => (++failures === 1 ? "before" : undefined);
    await eventually("a poll after the failed one", () => failures > 1);
    const publicKey = [...relay.records.pairings.keys()].at(-1);
    await phone.request("POST", "/v1/auth/response", { publicKey, response: base64(randomBytes(105)) });
    assertExit(await command.finished(), 1, "cannot be read");
    assert.ok(!existsSync(world.path(KEYS)));
  });

  paired("is undone by `unpair`, for good", async (setting) => {
    const { world, stage, relay } = setting;
    const { chat, screen } = await mirrored(setting);
    await syncBecomes(stage.daemon, { sessions: 1 });

    await world.output(["happy", "unpair"]);

    assert.ok(!existsSync(world.path(KEYS)));
    assert.equal(await stage.daemon.child(CHILD), undefined);
    await screen.until("it to be inactive", ({ active }) => !active);
    await eventually("no connection", () => relay.sockets.length === 0);
    const heard = relay.heard.length;
    await stage.restart();
    await chat.turn("Hello");
    assert.equal(relay.heard.length, heard);
  });

  paired(
    "is asked for again once the relay refuses the token, and the phone keeps its sessions",
    async (setting) => {
      const { world, stage, relay, phone } = setting;
      const { chat, screen } = await mirrored(setting);
      relay.records.tokens.delete(JSON.parse(readFileSync(world.path(KEYS))).token);
      relay.cut();
      await chat.turn("@say Meanwhile");

      await stage.daemon.reaches(CHILD, "failed");
      assertMentions(await world.output(["status"]).catch(String), "mainstay happy pair");
      assertMentions(await world.output(["happy", "status"]), "refused", "mainstay happy pair", chat.id);
      assert.ok(relay.heard.filter((line) => line.startsWith("POST /v1/machines")).length <= 10);

      await pair(stage.daemon, phone);
      await screen.shows("agent: Meanwhile");
      assert.deepEqual([relay.records.machines.size, relay.records.sessions.size], [1, 1]);
    },
  );

  paired("with another account makes a new machine, and sends that account everything", async (setting) => {
    const { world, stage, relay } = setting;
    const { chat, screen } = await mirrored(setting);
    await chat.turn("@say Once");
    await screen.shows("agent: Once");

    const other = await Phone.start(world, relay);
    await pair(stage.daemon, other);

    await (await other.session()).shows("agent: Once");
    assert.equal(relay.records.machines.size, 2);
  });

  paired(
    "keeps its relay whatever the environment says later, and says when its file is damaged",
    async (setting) => {
      const { world, stage, relay } = setting;
      const { relay: other } = await startRelay(world);
      await stage.restart();
      await syncBecomes(stage.daemon, { state: "connected", relay: relay.url });
      assert.deepEqual(other.heard, []);

      world.write(KEYS, "{");
      await stage.restart();
      assertMentions((await syncBecomes(stage.daemon, { state: "needs_pairing" })).reason, "damaged");
    },
  );
});

subject("sync", () => {
  paired(
    "is turned off by Rig's setting, by its variable, and by `stop`",
    async ({ world, stage, relay }) => {
      world.write("config/happy.toml", "[settings]\nhappy_integration = false\n");
      assertMentions((await syncBecomes(stage.daemon, { state: "off" })).reason, "happy_integration");
      await eventually("no connection", () => relay.sockets.length === 0);
      assertExit(await world.run(["happy", "pair"]), 1, "happy_integration");
      world.write("config/happy.toml", "");
      await syncBecomes(stage.daemon, { state: "connected" });

      await stage.daemon.control(CHILD, "stop");
      assertMentions((await syncBecomes(stage.daemon, { state: "off" })).reason, `mainstay start ${CHILD}`);
      await stage.daemon.control(CHILD, "start");
      await syncBecomes(stage.daemon, { state: "connected" });

      world.env.RIG_DISABLE_HAPPY_SYNC = " Yes ";
      await stage.restart();
      assertMentions((await syncBecomes(stage.daemon, { state: "off" })).reason, "RIG_DISABLE_HAPPY_SYNC");
      assert.equal(await stage.daemon.child(CHILD), undefined);
    },
  );

  paired("says what waits and why, while sessions go on", async (setting) => {
    const { stage, relay } = setting;
    const { chat, screen } = await mirrored(setting);
    relay.interfere = ({ method, url }) =>
      method === "POST" && url.pathname.endsWith("/messages") ? 500 : undefined;
    await chat.turn("@say One");
    await eventually("the reason", async () =>
      (await stage.daemon.get("/happy")).waiting[0].reason.includes("500"),
    );

    // What stands in front of a relay that is down may answer 404, which is not the deletion of a session.
    relay.interfere = () => 404;
    await chat.turn("@say Two");
    await eventually("the reason", async () =>
      (await stage.daemon.get("/happy")).waiting[0].reason.includes("404"),
    );
    relay.cut();
    const { waiting } = await syncBecomes(stage.daemon, { state: "offline" });
    assert.equal(waiting[0].sessionId, chat.id);

    relay.interfere = () => undefined;
    await screen.shows("agent: Two");
    await syncBecomes(stage.daemon, { state: "connected", waiting: [] });
    assert.equal((await stage.daemon.child(CHILD)).restarts, 0);
  });
});
