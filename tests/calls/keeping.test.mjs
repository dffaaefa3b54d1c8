// What the record keeps and leaves out: secrets, payloads, and its bounds.

import assert from "node:assert/strict";
import { appendFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { connect } from "../endpoint/support/client.mjs";
import { addLocal } from "../endpoint/support/servers.mjs";
import { call, openStage } from "../sessions/support/stage.mjs";
import { assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { addPlugin, addServer } from "../support/cast.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { newest, onDisk, recorded, recordFiles } from "./support/record.mjs";

const DAY_MS = 86_400_000;

subject("what the record keeps", () => {
  scenario("no known secret reaches the disk or a reader, whichever server it is of", async (world) => {
    const secrets = {
      ofDaemon: "tangerine-lantern-1",
      ofEntry: 'quoted "lantern" \\2',
      ofFile: "tangerine-lantern-3",
      ofFlag: "tangerine-lantern-4",
      inAddress: "tangerine-lantern-5",
      byShape: "ghp_lantern0123456789012345678901234",
    };
    world.env.FORGE_TOKEN = secrets.ofDaemon;
    const env = { DOCS_KEY: secrets.ofEntry, DATABASE: `postgres://ada:${secrets.inAddress}@db/shop` };
    const docs = addServer(world, "docs", [], { env });
    world.configureServers({ off: { command: "true", args: ["--api-key", secrets.ofFlag], enabled: false } });
    const file = writeFile(world.scratch("docs.env"), `PLAIN=${secrets.ofFile}\n`);
    world.write("config/mainstay.toml", `[servers.docs]\nenv_file = "${file}"\n`);
    const other = addServer(world, "other");
    const daemon = await world.serveWith(docs, other);
    const text = [...Object.values(secrets), daemon.token].join(" | ");

    await daemon.call(docs.tool("surroundings"));
    assert.equal(await daemon.failure(other.tool("fail"), { text }), text);

    const masked = Array(7).fill("***").join(" | ");
    assertHas(await newest(daemon), { arguments: { text: masked }, error: masked });
    assertMentions(onDisk(world), "DOCS_KEY");
    assertOmits(onDisk(world), "lantern", daemon.token);
    assert.equal(statSync(world.path("state/calls")).mode & 0o777, 0o700);
    for (const path of recordFiles(world)) assert.equal(statSync(path).mode & 0o777, 0o600);
  });

  scenario("a large payload is cut, and the cut leaves no part of a secret", async (world) => {
    world.env.FORGE_TOKEN = "tangerine-lantern";
    world.write("config/mainstay.toml", "[calls]\npayload_kb = 1\n");
    const docs = addServer(world, "docs");
    const daemon = await world.serveWith(docs);
    const input = { text: `${"é".repeat(502)}tangerine-lantern${"y".repeat(5000)}` };

    assert.equal(await daemon.ask(docs.tool("echo"), input), input.text);

    assertHas(await newest(daemon), {
      arguments: `{"text":"${"é".repeat(502)}***`,
      argumentsBytes: Buffer.byteLength(JSON.stringify(input)),
      argumentsCut: true,
      resultCut: true,
    });
  });

  scenario("a server or a plugin can be set to keep no payloads, without a restart", async (world) => {
    const [vault, docs, diary] = [
      addServer(world, "vault"),
      addServer(world, "docs"),
      addPlugin(world, "diary"),
    ];
    const daemon = await world.serveWith(vault, docs, diary);
    const before = await daemon.child(vault.id);
    world.write("config/mainstay.toml", '[calls]\nno_payloads = ["vault", "diary"]\n');
    await daemon.reload();
    const input = { text: "confidential" };

    await daemon.call(vault.tool("print"), input);
    await daemon.call(diary.tool("echo"), input);
    await daemon.tryCall(vault.tool("absent"), input);
    await daemon.call("call_mcp_tool", { server: "vault", name: "echo", arguments: input });
    await daemon.call(vault.tool("fail"), input);
    const withheld = await newest(daemon, { outcome: "error" });
    await daemon.call(docs.tool("echo"), { text: "public" });

    assertHas(withheld, { withheld: true, argumentsBytes: JSON.stringify(input).length });
    assert.deepEqual(
      [withheld.arguments, withheld.result, withheld.error],
      [undefined, undefined, undefined],
    );
    assert.equal((await recorded(daemon)).length, 6);
    assertMentions(onDisk(world), "public");
    assertOmits(onDisk(world), "confidential");
    await daemon.assertUntouched(before);
  });

  scenario("no payload is kept while the settings cannot be read", async (world) => {
    world.write("config/mainstay.toml", "[calls]\nmax_mb = 1\n");
    const docs = addServer(world, "docs");
    const daemon = await world.serveWith(docs);

    await daemon.call(docs.tool("echo"), { text: "confidential" });

    assertHas(await newest(daemon), { withheld: true });
    assertMentions((await daemon.get("/supervisor")).problems.join(), "calls.max_mb");
  });

  scenario(
    "a flood stays within the size, spares a failure, and shortens what stats claims",
    async (world) => {
      world.write("config/mainstay.toml", "[calls]\nmax_mb = 4\npayload_kb = 32\n");
      const lab = addLocal(world, "lab");
      const daemon = await world.serveWith(lab);
      const client = await connect(world);
      await client.refusal(lab.tool("refuse"), { code: 1, message: "The one failure" });
      const failure = await newest(daemon);

      for (let made = 0; made < 200; made++) await client.call(lab.tool("produce"), { bytes: 30_000 });

      const kept = await recorded(daemon, "limit=1000");
      const bytes = recordFiles(world).reduce((sum, file) => sum + statSync(file).size, 0);
      assert.ok(bytes > 2 * 2 ** 20 && bytes <= 4 * 2 ** 20, `${bytes} bytes`);
      assert.ok(kept.length < 150 && kept.at(-1).id === failure.id);
      const stats = await daemon.get("/calls/stats");
      const count = (name) => stats.tools.find(({ tool }) => tool === name).calls;
      assert.ok(stats.shortened && stats.since > failure.at);
      assert.ok(count("produce") > 50 && count("produce") < kept.length);
      assert.equal(count("refuse"), 0);
    },
  );

  scenario("deleting a session deletes its calls, and no others", async (world) => {
    const docs = addServer(world, "docs");
    const stage = await openStage(world);
    const chat = await stage.create({ permissionMode: "full_access" });
    const script = ["echo", "fail"].map((tool) => call(docs.tool(tool), { text: "confidential" }));
    await chat.ended(await chat.send(script));
    await stage.daemon.call(docs.tool("echo"), { text: "before" });
    assert.equal((await recorded(stage.daemon)).length, 3);

    await world.output(["sessions", "delete", chat.id]);
    await stage.daemon.call(docs.tool("echo"), { text: "after" });

    assert.equal((await recorded(stage.daemon)).length, 2);
    assertOmits(onDisk(world), "confidential");
  });

  scenario("old calls are deleted, and a torn file costs only its end", async (world) => {
    const docs = addServer(world, "docs");
    const first = await world.serveWith(docs);
    await first.call(docs.tool("fail"), { text: "ancient" });
    await first.call(docs.tool("echo"), { text: "recent" });
    await first.kill("SIGTERM");
    const [failed, good] = recordFiles(world).sort();
    const longAgo = new Date(Date.now() - 31 * DAY_MS);
    utimesSync(failed, longAgo, longAgo);
    appendFileSync(good, Buffer.from([200, 0, 0, 0, 1, 2, 3]));

    const daemon = await world.serveWith(docs);
    await eventually("the old file to go", () => !recordFiles(world).includes(failed));
    await daemon.call(docs.tool("echo"), { text: "new" });

    const outcomes = (await recorded(daemon)).map(({ outcome }) => outcome);
    assert.deepEqual(outcomes, ["ok", "ok"]);
  });

  scenario("a disk that refuses the record fails no call, and the loss is told", async (world) => {
    const docs = addServer(world, "docs");
    const daemon = await world.serveWith(docs);
    writeFile(world.path("state/calls"), "in the way");

    assert.equal(await daemon.ask(docs.tool("echo"), { text: "lost" }), "lost");
    await eventually("the daemon to log the loss", () =>
      daemon.program.stderr.includes("missing from the record"),
    );
    rmSync(world.path("state/calls"));
    await daemon.ask(docs.tool("echo"), { text: "kept" });

    const { calls, problems } = await daemon.get("/calls");
    assert.equal(calls.length, 1);
    assertMentions(problems.join(), "lacks 1 ");
  });
});
