// `calls`, `calls show` and `calls stats`.

import assert from "node:assert/strict";
import { connect } from "../endpoint/support/client.mjs";
import { ESCAPE_CODES } from "../fixtures/mischief.mjs";
import {
  assertExit,
  assertHas,
  assertMentions,
  assertOmits,
  assertPlainText,
} from "../support/assertions.mjs";
import { addPlugin, addServer } from "../support/cast.mjs";
import { scenario, subject } from "../support/scenario.mjs";

subject("the commands of the record", () => {
  scenario("a failed call is found in the list and explained, as plain text", async (world) => {
    const docs = addServer(world, "docs");
    const daemon = await world.serveWith(docs);
    assertMentions(await world.output(["calls"]), "no calls");
    await daemon.call(docs.tool("print"), { text: `disk quota${ESCAPE_CODES}\n` });
    await daemon.logged(docs.id, "disk quota");
    await world.run(["tools", "call", docs.tool("fail"), JSON.stringify({ text: `No room${ESCAPE_CODES}` })]);

    const list = await world.output(["calls", "--failed", "--server", "docs"]);
    const [id] = list.match(/^[0-9a-f]{13}/m);
    const shown = await world.output(["calls", "show", id]);

    assertMentions(list, "error", "fail", "cli in ", "No room");
    assertOmits(list, "print");
    assertMentions(shown, "docs fail", "mcp/docs, generation 1", '"text": "No room', "disk quota");
    assertPlainText(list + shown);
    const [listed] = (await world.json(["calls"])).calls;
    assertHas(listed, { id, caller: { kind: "cli", cwd: world.scratch() } });
    assertHas((await world.json(["calls", "show", id])).result, { isError: true });
    assertExit(await world.run(["calls", "show", "123"]), 1, "no call");
    assertExit(await world.run(["calls", "-n", "0"]), 2);
  });

  scenario("following shows earlier calls, then each as it runs and ends, once", async (world) => {
    const [docs, other] = [addServer(world, "docs"), addServer(world, "other")];
    const daemon = await world.serveWith(docs, other);
    await daemon.call(docs.tool("echo"), { text: "earlier" });
    const follower = world.launch(["calls", "-f", "--server", "docs", "--json"]);
    await follower.prints(/"ok"/);

    await daemon.call(other.tool("echo"), { text: "elsewhere" });
    const pending = (await connect(world)).beginCall(docs.tool("hang"));
    await follower.prints(/"running"/);
    pending.cancel();
    await follower.prints(/"cancelled"/);
    await world.output(["shutdown"]);

    const ended = await follower.finished();
    assertExit(ended, 0);
    const lines = ended.stdout.trim().split("\n").map(JSON.parse);
    assert.deepEqual(
      lines.map(({ tool, outcome }) => `${tool} ${outcome}`),
      ["echo ok", "hang running", "hang cancelled"],
    );
  });

  scenario("stats counts each tool, and its command hides those that nobody called", async (world) => {
    const [docs, notes] = [addServer(world, "docs"), addPlugin(world, "notes")];
    const daemon = await world.serveWith(docs, notes);
    const untried = await world.json(["calls", "stats"]);
    assert.deepEqual([untried.since, untried.unused], [undefined, []]);
    for (const tool of ["echo", "echo", "fail"]) await daemon.call(docs.tool(tool), { text: "x" });
    const { calls } = await daemon.get("/calls?tool=echo");
    const [quick, slow] = calls.map(({ durationMs }) => durationMs).sort((left, right) => left - right);

    const { since, shortened, tools, unused } = await world.json(["calls", "stats"]);

    const row = (name) => tools.find(({ server, tool }) => server === "docs" && tool === name);
    assert.deepEqual([since, shortened], [calls.at(-1).at, false]);
    assertHas(row("echo"), { calls: 2, errors: 0, medianMs: quick, p95Ms: slow });
    assertHas(row("fail"), { calls: 1, errors: 1 });
    assert.ok(row("hang").contextTokens > 10 && row("hang").calls === 0 && !("medianMs" in row("hang")));
    assertMentions(
      await world.output(["calls", "stats"]),
      /docs +echo +2 +0 /,
      ...unused.map((it) => it.command),
    );

    for (const { command } of unused) {
      const env = { PATH: `${world.root}/bin` };
      assertExit(await world.spawn("/bin/sh", ["-c", command], { env }).finished(), 0);
    }
    await daemon.reaches(docs.id, "running");
    assert.deepEqual(
      await daemon.toolNames(),
      ["echo", "fail"].map((name) => docs.tool(name)),
    );
    await world.output(["mcp", "enable", "docs", "--tool", "print"]);
    await daemon.reaches(docs.id, "running");
    assert.equal(await daemon.ask(docs.tool("print"), { text: "back" }), "printed");
  });
});
