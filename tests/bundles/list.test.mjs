// `agents list` and `notify_command`: how a person learns that an agent needs them.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { assertHas, assertMentions, assertOmits, assertPlainText } from "../support/assertions.mjs";
import { readJsonLines, readLines, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { addBundle } from "./support/bundles.mjs";
import { envelope, post, session, sessions } from "./support/sessions.mjs";
import { ESCAPE, HOSTILE_TEXT, lineWith, NEEDS_SCRIPT, onTerminal } from "./support/text.mjs";

const LIST = ["agents", "list"];

function question(text, fields) {
  return envelope("awaiting_input", { ask: "question", question: text, ...fields });
}

function serveBundle(world) {
  addBundle(world, { manifest: { brand: { emblem: "[mb]", color: 99, "color-rgb": [1, 2, 3] } } });
  return world.serve();
}

function serveNotifying(world, command) {
  world.write("config/mainstay.toml", `notify_command = ${JSON.stringify(command)}\n`);
  return serveBundle(world);
}

function linesArrive(path, count) {
  return eventually(`${count} lines in ${path}`, () => readLines(path).length >= count && readLines(path));
}

subject("agents list", () => {
  scenario("with no sessions it says how to get some", async (world) => {
    await world.serve();
    assertMentions(await world.output(LIST), "hooks install");
  });

  scenario("a row shows the kind, state, place, model, context, cost and age", async (world) => {
    const daemon = await serveBundle(world);
    writeFile(world.scratch("parser/.git/HEAD"), "ref: refs/heads/topic\n");
    await post(
      daemon,
      question("Which store?", { cwd: world.scratch("parser"), model: "large-1" }),
      envelope("context", { context_pct: 42, total_cost_usd: 1.25 }),
    );

    const table = await world.output(LIST);

    assertPlainText(table);
    const facts = ["mybot", "waiting", "parser", "topic", "large-1", "42%", "$1.25", /\b\d+(s|m)\b/];
    assertMentions(lineWith(table, "[mb]"), ...facts);
    assertMentions(table, "Which store?");
  });

  scenario("those who wait come first, and an unknown cost is not zero", async (world) => {
    const daemon = await serveBundle(world);
    await post(
      daemon,
      envelope("turn_start", { session_id: "a-early" }),
      question("Which store?", { session_id: "b-waits" }),
      envelope("turn_start", { session_id: "c-late" }),
    );

    const table = await world.output(LIST);

    assertMentions(table, /b-waits.*a-early/s, /b-waits.*c-late/s);
    assertOmits(table, "$0");
  });

  scenario("ended sessions need --all, and --json is what the route serves", async (world) => {
    const daemon = await serveBundle(world);
    const over = { session_id: "over" };
    await post(daemon, envelope("turn_start"), envelope("turn_end", over), envelope("session_end", over));

    assertOmits(await world.output(LIST), "over");
    assertMentions(await world.output([...LIST, "--all"]), "over");
    assert.deepEqual((await world.json([...LIST, "--all"])).agents, await sessions(daemon));
  });

  scenario("escape codes from an agent do not reach the terminal", async (world) => {
    const daemon = await serveBundle(world);
    const fields = { session_id: HOSTILE_TEXT, cwd: `/${HOSTILE_TEXT}`, model: HOSTILE_TEXT };
    await post(daemon, envelope("turn_start", { prompt: HOSTILE_TEXT }), question(HOSTILE_TEXT, fields));

    for (const command of [LIST, ["status"]]) {
      const output = await world.output(command);
      assertMentions(output, "before");
      assertPlainText(output);
    }
  });

  scenario("a long prompt of many lines does not swamp the table", async (world) => {
    const daemon = await serveBundle(world);
    await post(daemon, envelope("turn_start", { prompt: "Überarbeite 字\n".repeat(20_000) }));

    const table = await world.output(LIST);

    assertMentions(table, "Überarbeite");
    assert.ok(table.length < 1000 && table.split("\n").length < 8, table.slice(0, 2000));
  });

  scenario(
    "on a terminal the emblem has its kind's colour, unless NO_COLOR is set",
    async (world) => {
      await post(await serveBundle(world), envelope("turn_start"));

      const coloured = await onTerminal(world, "agents list").finished();
      const plain = await onTerminal(world, "agents list", { NO_COLOR: "1" }).finished();

      assertMentions(coloured.stdout, /38;(5;99|2;1;2;3)m\[mb\]/);
      assertMentions(plain.stdout, "[mb]");
      assertOmits(plain.stdout, ESCAPE);
    },
    NEEDS_SCRIPT,
  );

  scenario("--watch shows each change as it comes", async (world) => {
    const daemon = await serveBundle(world);
    await post(daemon, envelope("turn_start", { prompt: "Fix the parser" }));
    const watcher = world.launch([...LIST, "--watch"]);
    await watcher.prints("Fix the parser");

    await post(daemon, question("Which store"));

    await watcher.prints("Which store");
    assert.ok(watcher.running);
  });
});

subject("notify_command", () => {
  scenario("its program may be given from the home", async (world) => {
    writeFile(join(world.env.HOME, "bin/touch"), { link: "/usr/bin/touch" });
    await post(await serveNotifying(world, ["~/bin/touch", world.scratch("told")]), question("Which?"));
    await eventually("it to have run", () => existsSync(world.scratch("told")));
  });

  scenario("it gets the facts in its environment and the row on stdin", async (world) => {
    const [facts, rows] = [world.scratch("facts"), world.scratch("rows")];
    const variables = "$MAINSTAY_KIND|$MAINSTAY_SESSION_ID|$MAINSTAY_ASK|$MAINSTAY_QUESTION|$MAINSTAY_CWD";
    const command = `printf '%s\\n' "$(cat)" >>'${rows}'; printf '%s\\n' "${variables}" >>'${facts}'`;
    const daemon = await serveNotifying(world, command);
    const text = "Is $(echo this); `safe`?";

    await post(daemon, question(text, { cwd: world.scratch() }));

    assert.deepEqual(await linesArrive(facts, 1), [`mybot|s1|question|${text}|${world.scratch()}`]);
    assertHas(readJsonLines(rows)[0], { sessionId: "s1", status: "waiting", question: text });
  });

  scenario("it runs once each time an agent starts to wait, also across a restart", async (world) => {
    const log = world.scratch("two words");
    const daemon = await serveNotifying(world, ["sh", "-c", 'echo "$MAINSTAY_QUESTION" >>"$0"', log]);

    await post(daemon, envelope("turn_start"), question("first"));
    await linesArrive(log, 1);
    await post(daemon, question("first"), envelope("context", { context_pct: 5 }));
    await daemon.kill("SIGTERM");
    await post(await world.serve(), envelope("tool_use"), question("second"));

    await eventually("the second notice", () => readLines(log).includes("second"));
    assert.deepEqual(readLines(log), ["first", "second"]);
  });

  scenario("one that hangs holds up no event and does not outlive the daemon", async (world) => {
    const daemon = await serveNotifying(world, "sleep 600");
    await post(daemon, question("Which store?"));
    await eventually("the command to start", () => world.grandchildren().length > 0);

    await post(daemon, envelope("turn_end"));
    assertHas(await session(daemon), { status: "success" });

    await daemon.kill("SIGKILL");
    await eventually("the command to end", () => world.grandchildren().length === 0);
  });

  scenario("one that does not exist leaves the session as it is", async (world) => {
    const daemon = await serveNotifying(world, [world.scratch("absent")]);
    await post(daemon, question("Which store?"));
    await daemon.reaches("session/s1", "running");
    assertHas(await session(daemon), { status: "waiting" });
  });
});
