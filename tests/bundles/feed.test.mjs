// The two ways in for an event: `hooks feed` and `POST /hooks/{kind}`.

import assert from "node:assert/strict";
import { assertExit, assertHas, assertStatus } from "../support/assertions.mjs";
import { send } from "../support/http.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { addBundle } from "./support/bundles.mjs";
import { envelope, feed, post, SILENT_SUCCESS, session, sessions, tryFeed } from "./support/sessions.mjs";

const MEBIBYTE = 1024 * 1024;

const DROPPED = [
  envelope("turn_end", { errored: "yes" }),
  envelope("turn_end", { errored: null }),
  envelope("turn_end", { protocol: 2 }),
  envelope("turn_end", { protocol: undefined }),
  envelope("turn_end", { session_id: " " }),
  envelope("turn_end", { agent_id: "a-child" }),
  envelope("turn_end", { context_pct: 12.5, model: "never-applied" }),
  envelope("awaiting_input"),
  envelope("awaiting_input", { ask: "coffee" }),
  envelope("compaction_end", { trigger: "boredom" }),
  envelope("subagent_start", { agent_id: "s1" }),
  envelope("future_event"),
  [envelope("turn_end")],
  42,
];

/** An envelope whose JSON is exactly `bytes` long. */
function envelopeOfSize(bytes) {
  const padded = (length) => JSON.stringify(envelope("turn_start", { padding: "x".repeat(length) }));
  return padded(bytes - padded(0).length);
}

function serveBundle(world) {
  addBundle(world);
  return world.serve();
}

subject("hooks feed", () => {
  scenario("it prints nothing, and the event reaches the stream unasked", async (world) => {
    const daemon = await serveBundle(world);
    const subscriber = await daemon.subscribe();

    assert.deepEqual(await tryFeed(world, envelope("turn_start"), { event: "turn_start" }), SILENT_SUCCESS);

    const { data } = await subscriber.sees("agent_changed");
    assertHas(data.agent, { kind: "mybot", sessionId: "s1", status: "running", events: 1 });
  });

  scenario("an envelope may span lines", async (world) => {
    const daemon = await serveBundle(world);
    await feed(world, `${JSON.stringify(envelope("turn_start", { prompt: "café ☕" }), null, 2)}\r\n`);
    assertHas(await session(daemon), { task: "café ☕", events: 1 });
  });

  scenario("a dropped envelope exits 0 and changes nothing", async (world) => {
    const daemon = await serveBundle(world);
    await feed(world, envelope("turn_start"));
    const before = await sessions(daemon);

    await feed(world, ...DROPPED, "");
    assertHas(await tryFeed(world, envelope("turn_end"), { event: "tool_use" }), { code: 0, stdout: "" });

    assert.equal(before.length, 1);
    assert.deepEqual(await sessions(daemon), before);
  });

  scenario("input that is not JSON exits 1, and later events still arrive", async (world) => {
    const daemon = await serveBundle(world);
    for (const input of ["not json", '{"protocol":1,', "{} {}"]) {
      const outcome = await tryFeed(world, input);
      assertExit(outcome, 1, /JSON/);
      assert.equal(outcome.stdout, "");
    }
    await feed(world, envelope("turn_start"));
    assertHas(await session(daemon), { events: 1 });
  });

  scenario("deeply nested JSON neither crashes the hook nor blocks later events", async (world) => {
    const daemon = await serveBundle(world);

    const { code } = await tryFeed(world, `{"extra":${"[".repeat(200_000)}${"]".repeat(200_000)}}`);
    await feed(world, envelope("turn_start"));

    assert.ok(code === 0 || code === 1, `Exit ${code}`);
    assertHas(await session(daemon), { events: 1 });
  });

  scenario("a source without a bundle exits 1", async (world) => {
    addBundle(world);
    for (const source of ["nobody", "../agents.d/mybot"]) {
      assertExit(await tryFeed(world, envelope("session_start"), { source }), 1, source);
    }
  });

  scenario("an event that the manifest does not list is applied all the same", async (world) => {
    addBundle(world, { manifest: { emits: ["session_start"] } });
    await feed(world, envelope("turn_start"));
    assertHas(await session(await world.serve()), { status: "running" });
  });

  scenario("an envelope of 1 MiB passes, and one byte more is refused", async (world) => {
    const daemon = await serveBundle(world);

    await feed(world, envelopeOfSize(MEBIBYTE));
    assertExit(await tryFeed(world, envelopeOfSize(MEBIBYTE + 1)), 1, "1 MiB");

    assertHas(await session(daemon), { events: 1 });
  });

  scenario("endless input is refused without waiting for its end", async (world) => {
    addBundle(world);
    const pipeline = world.spawn("sh", ["-c", 'yes | "$0" hooks feed --source mybot', world.binary]);
    assertExit(await pipeline.finished(), 1, "1 MiB");
  });

  scenario("with the daemon down it starts none, and events are applied later in order", async (world) => {
    addBundle(world);
    const ask = envelope("awaiting_input", { ask: "question", question: "Which one?" });

    await feed(world, envelope("session_start"), envelope("turn_start"), ask);
    const fedBy = Date.now();

    assert.deepEqual(world.processes(), []);
    const row = await session(await world.serve());
    assertHas(row, { status: "waiting", question: "Which one?", events: 3 });
    assert.ok(row.updatedAt <= fedBy, "an event is dated by when it was fed");
  });

  scenario("it returns while the daemon is frozen, and nothing is lost", async (world) => {
    const daemon = await serveBundle(world);
    await feed(world, envelope("session_start"));

    process.kill(daemon.pid, "SIGSTOP");
    try {
      // Together these overflow any socket or pipe buffer.
      await feed(world, ...Array(8).fill(envelopeOfSize(MEBIBYTE / 2)), envelope("turn_end"));
    } finally {
      process.kill(daemon.pid, "SIGCONT");
    }

    assertHas(await session(daemon), { status: "success", events: 10 });
  });

  scenario("a full spool says so, keeps what it holds, and has room once applied", async (world) => {
    addBundle(world);
    const large = envelopeOfSize(MEBIBYTE);
    let held = 0;
    for (; (await tryFeed(world, large)).stderr === ""; held++)
      assert.ok(held <= 64, "the spool has no bound");

    const daemon = await world.serve();
    assert.ok(held >= 60, `It held only ${held} MiB`);
    assertHas(await session(daemon), { events: held });

    await feed(world, large);
    assertHas(await session(daemon), { events: held + 1 });
  });
});

subject("POST /hooks/{kind}", () => {
  scenario("an event is applied after those that were fed before it", async (world) => {
    const daemon = await serveBundle(world);
    await feed(world, envelope("turn_start"));
    await post(daemon, envelope("turn_end"));
    assertHas(await session(daemon), { status: "success", events: 2 });
  });

  scenario("an accepted event survives a kill of the daemon", async (world) => {
    const daemon = await serveBundle(world);
    await post(daemon, envelope("turn_start"));
    await daemon.kill("SIGKILL");
    assertHas(await session(await world.serve()), { status: "running", events: 1 });
  });

  scenario("a dropped envelope is answered with the reason", async (world) => {
    const daemon = await serveBundle(world);
    const requests = DROPPED.map((body) => ["/hooks/mybot", body]);

    for (const [path, body] of [...requests, ["/hooks/mybot?event=tool_use", envelope("turn_end")]]) {
      const { accepted, reason } = assertStatus(await daemon.request("POST", path, body), 202);
      assert.deepEqual([accepted, typeof reason], [false, "string"], JSON.stringify(body));
    }

    assert.deepEqual(await sessions(daemon), []);
  });

  scenario("bad requests are refused and change nothing", async (world) => {
    const daemon = await serveBundle(world);
    const body = envelope("session_start");

    assertStatus(await daemon.request("POST", "/hooks/mybot", "not json"), 400);
    assertStatus(await daemon.request("POST", "/hooks/nobody", body), 404);
    assertStatus(await daemon.request("POST", "/hooks/mybot", envelopeOfSize(MEBIBYTE + 1)), 413);
    assertStatus(await send(daemon.tcp, "POST", "/hooks/mybot", { body }), 401);

    assert.deepEqual(await sessions(daemon), []);
  });
});
