// What the user is told of: waits, long turns and failed servers, and the settings that choose among them.

import assert from "node:assert/strict";
import { addBundle } from "../bundles/support/bundles.mjs";
import { envelope, post, sessionBecomes, spoolAt } from "../bundles/support/sessions.mjs";
import { openStage } from "../sessions/support/stage.mjs";
import { assertExit, assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { addServer } from "../support/cast.mjs";
import { readLines } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { start } from "../workflows/support/runs.mjs";
import { Desktop } from "./support/desktop.mjs";

const MINUTE = 60_000;
const EVERY_TURN = "notifications.long_turn_sec = 0.001\n";

function question(text, fields) {
  return envelope("awaiting_input", { ask: "question", question: text, ...fields });
}

async function serve(world, settings = "") {
  addBundle(world);
  world.write("config/mainstay.toml", settings);
  return { desktop: await Desktop.open(world), daemon: await world.serve() };
}

async function beginLongAgo(world, daemon, session_id, fields) {
  await spoolAt(
    world,
    Date.now() - 3 * MINUTE,
    envelope("turn_start", { session_id, prompt: "Fix it", ...fields }),
  );
  await sessionBecomes(daemon, session_id, { status: "running" });
}

/** The titles so far. Notices keep their order, so none that is due comes after the one that this raises. */
async function allTitles({ desktop, daemon }) {
  await post(daemon, question("The last?", { session_id: "last" }));
  await desktop.shows(/The last/);
  return desktop.titles.slice(0, -1);
}

const closes = (notification) => eventually("the notification to be withdrawn", () => !notification.isOpen);

subject("a wait", () => {
  scenario("it is shown with no setting, replaced by the next, and withdrawn when it ends", async (world) => {
    const { desktop, daemon } = await serve(world);

    await post(daemon, question("Which store?", { cwd: world.scratch("shop") }));
    const first = await desktop.shows(/Which store/);
    assertHas(first, { title: "MyBot in shop has a question", text: "Which store?" });

    await post(daemon, question("Bash: make", { ask: "permission" }));
    const second = await desktop.shows(/needs a permission/);
    assert.deepEqual([first.isOpen, second.isOpen], [false, true]);

    await post(daemon, envelope("turn_end"));
    await closes(second);
  });

  scenario("that of a driven session is shown until its run is stopped", async (world) => {
    const desktop = await Desktop.open(world);
    const chat = await (await openStage(world)).create();

    await chat.send("@ask colour = Which colour? | Red | Green");
    const shown = await desktop.shows(/Which colour/);
    assert.ok(shown.isOpen);

    await chat.request("POST", "/abort", {});
    await closes(shown);
  });
});

subject("a turn", () => {
  scenario("a long one is told of with its answer or its error", async (world) => {
    const { desktop, daemon } = await serve(world);
    await beginLongAgo(world, daemon, "good");
    await beginLongAgo(world, daemon, "bad");

    await post(daemon, envelope("turn_end", { session_id: "good", last_assistant_message: "All green." }));
    await post(
      daemon,
      envelope("turn_end", { session_id: "bad", errored: true, error_message: "Overloaded" }),
    );

    assert.match((await desktop.shows(/All green/)).title, /^MyBot finished after 3m\d\ds$/);
    assert.match((await desktop.shows(/Overloaded/)).title, /^MyBot failed after 3m\d\ds$/);
  });

  scenario("one that is short, interrupted, quit or long past is not", async (world) => {
    const served = await serve(world);
    const { daemon } = served;
    for (const id of ["interrupted", "quit", "past"]) await beginLongAgo(world, daemon, id);

    await spoolAt(world, Date.now() - 1.5 * MINUTE, envelope("turn_end", { session_id: "past" }));
    await post(daemon, envelope("turn_start"), envelope("turn_end"));
    await post(daemon, envelope("session_start", { session_id: "interrupted" }));
    await post(daemon, envelope("session_end", { session_id: "quit" }));

    assert.deepEqual(await allTitles(served), []);
  });

  scenario("a driven session's is told of, and a workflow once for all its agents", async (world) => {
    addBundle(world);
    const desktop = await Desktop.open(world);
    const stage = await openStage(world, EVERY_TURN);

    await (await stage.create()).turn("@say Done here.");
    await (await start(stage, 'await agent("@say one", bot); await agent("@say two", bot);')).ended();

    const titles = await allTitles({ desktop, daemon: stage.daemon });
    assert.match(
      titles.join("\n"),
      /^ScriptBot in \S+ finished after \S+\nThe workflow job finished after \S+$/,
    );
    assertHas(desktop.notifications[0], { text: "Done here." });
  });
});

subject("a server", () => {
  scenario("its failure is told of once, and again after the user has started it afresh", async (world) => {
    const server = addServer(world, "notes", ["crash-at-start"]);
    const served = await serve(world, "supervision.demand_interval_sec = 0.001\n");
    const { desktop, daemon } = served;

    const { text } = await desktop.shows(/The server notes has failed/);
    assertMentions(text, "code 3", "mainstay logs mcp/notes");
    const { generation, lastExit } = await daemon.reaches(server.id, "failed");
    assertOmits(text, lastExit.stderr.trim());

    await daemon.failure(server.tool("echo"));
    await daemon.reaches(server.id, "failed", { after: generation });
    assert.equal((await allTitles(served)).length, 1);

    await world.run(["restart", server.id]);
    await eventually(
      "a second notice",
      () => desktop.titles.filter((title) => title.includes("notes")).length === 2,
    );
  });
});

subject("the settings", () => {
  const logging = (world) =>
    `notify_command = 'printf "%s\\n" "$MAINSTAY_NOTICE|$MAINSTAY_TITLE|$MAINSTAY_TEXT|$(cat)" >> ${world.scratch("told")}'\n`;
  const logged = (world, count) =>
    eventually(
      "the command",
      () => readLines(world.scratch("told")).length >= count && readLines(world.scratch("told")),
    );

  scenario("notify_command gets only waits unless it is given more", async (world) => {
    const { desktop, daemon } = await serve(world, logging(world));
    await beginLongAgo(world, daemon, "s1");
    await post(daemon, envelope("turn_end"));
    await desktop.shows(/finished/);

    await post(daemon, question("Which?"));

    assert.match((await logged(world, 1)).join("\n"), /^wait\|MyBot has a question\|Which\?\|[^\n]*$/);
  });

  scenario("each topic goes only where it is listed", async (world) => {
    addServer(world, "notes", ["crash-at-start"]);
    const lists = '[notifications]\ndesktop = ["wait"]\ncommand = ["turn", "server"]\n';
    const served = await serve(world, logging(world) + lists);
    await beginLongAgo(world, served.daemon, "s1");

    await post(served.daemon, question("Which?"));
    await served.desktop.shows(/Which/);
    await post(served.daemon, envelope("turn_end"));

    const [server, turn] = (await logged(world, 2)).sort().map((line) => line.split("|"));
    assertHas(JSON.parse(server.slice(3).join("|")), { id: "mcp/notes", state: "failed" });
    assert.deepEqual([server[0], turn[0], turn[2]], ["server", "turn", "Fix it"]);
    assertHas(JSON.parse(turn.slice(3).join("|")), { sessionId: "s1", status: "success" });
    assert.deepEqual(await allTitles(served), ["MyBot has a question"]);
  });

  scenario("an unknown topic is refused with those that there are", async (world) => {
    await world.serve();
    world.write("config/mainstay.toml", 'notifications.desktop = ["waits"]\n');
    assertExit(
      await world.run(["reload"]),
      1,
      "notifications.desktop",
      '"wait", "turn", "server" and "limit"',
    );
  });
});
