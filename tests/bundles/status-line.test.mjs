// Claude Code's status line: how `hooks install` takes part in it, what it shows, and what it reports.

import assert from "node:assert/strict";
import { existsSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { assertExit, assertHas, assertMentions, assertPlainText } from "../support/assertions.mjs";
import { linkProgram, readText, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { providerOf, showStatus, status, summary } from "./support/limits.mjs";
import { finishWith, session, sessions, tryFeed } from "./support/sessions.mjs";
import { HOSTILE_TEXT, HOUR, jsonLines } from "./support/text.mjs";

const INSTALL = ["hooks", "install", "claude"];
const NO_COLOUR = { env: { NO_COLOR: "1" } };
/** It has what quoting could spoil, and shows its input. */
const USERS_COMMAND = `printf '\\033[1m%s\\033[0m\\n' "it's $COLUMNS é!"\ncat # all of it`;

function settingsOf(world) {
  return join(world.env.HOME, ".claude/settings.json");
}

function lineOf(world) {
  return JSON.parse(readText(settingsOf(world))).statusLine;
}

/** Returns the file's text, which is in no layout that Mainstay would choose. */
function giveLine(world, command) {
  const written = JSON.stringify(command).replace("é", "\\u00e9");
  const text = `{ "statusLine" : {"padding":2, "command":${written},"type":"command", "refreshInterval": 1},\n\t"model":"x"}`;
  writeFile(settingsOf(world), text);
  return text;
}

/** Runs the status line as Claude Code does. */
function start(world) {
  return world.spawn("/bin/sh", ["-c", lineOf(world).command], { env: { COLUMNS: "80" } });
}

async function hook(world, hook_event_name, fields) {
  assertExit(await tryFeed(world, { session_id: "s1", hook_event_name, ...fields }, { source: "claude" }), 0);
}

subject("a status line of the user's", () => {
  scenario(
    "it prints and exits as before, with no daemon, and the next daemon has its report",
    async (world) => {
      giveLine(world, `${USERS_COMMAND}\necho oops >&2; exit 3`);
      const before = lineOf(world);
      const input = status();
      const expected = await finishWith(start(world), input);
      assertExit(expected, 3);

      assertHas((await world.json(INSTALL)).hooks[0], { statusLine: "wrapped" });

      assert.deepEqual({ ...lineOf(world), command: before.command }, before);
      assert.deepEqual(await finishWith(start(world), input), expected);
      assert.deepEqual(summary(await providerOf(await world.serve(), "claude")), [
        "5h normal 23",
        "7d normal 57",
      ]);
    },
  );

  scenario("it gets any input whole, and shows whatever is wrong with Mainstay's home", async (world) => {
    giveLine(world, "cat");
    await world.output(INSTALL);
    writeFile(world.path("state/spool"), "not a folder");

    for (const input of ["", "not json", JSON.stringify({ ...status(), newer: "x".repeat(300_000) })]) {
      assert.deepEqual(await finishWith(start(world), input), {
        code: 0,
        signal: null,
        stdout: input,
        stderr: "",
      });
    }
  });

  scenario("it is the very process that Claude Code would cancel", async (world) => {
    const wrapper = world.launch(["hooks", "feed", "--source", "claude", "--status-line", "--", "echo $$"]);
    assert.equal(Number((await finishWith(wrapper, status())).stdout), wrapper.pid);
  });

  scenario("it is wrapped once, also by a binary that has moved", async (world) => {
    giveLine(world, USERS_COMMAND);
    await world.output(INSTALL);
    const once = lineOf(world).command;
    assertHas((await world.json([...INSTALL, "--status-line"])).hooks[0], { changed: false });

    const moved = linkProgram(world.binary, world.scratch("moved/mainstay"));
    assertExit(await world.spawn(moved, INSTALL).finished(), 0);

    assert.equal(lineOf(world).command, once.replace(`${world.binary}-link`, moved));
  });

  for (const removal of [["hooks", "uninstall"], ["uninstall"]]) {
    scenario(`${removal.join(" ")} gives the file back byte for byte`, async (world) => {
      const original = giveLine(world, USERS_COMMAND);
      await world.output(INSTALL);
      assert.notEqual(lineOf(world).command, USERS_COMMAND);

      await world.output(removal);

      assert.equal(readText(settingsOf(world)), original);
    });
  }

  scenario("so it does for a line that came after an earlier install and its backup", async (world) => {
    writeFile(settingsOf(world), "{}");
    await world.output(INSTALL);
    const statusLine = { type: "command", command: USERS_COMMAND, padding: 0 };
    const original = `${JSON.stringify({ model: "x", statusLine }, null, 2)}\n`;
    writeFile(settingsOf(world), original);

    await world.output(INSTALL);
    await world.output(["hooks", "uninstall"]);

    assert.equal(readText(settingsOf(world)), original);
  });

  scenario("uninstall finds it without the hooks, and keeps later changes", async (world) => {
    giveLine(world, USERS_COMMAND);
    await world.output(INSTALL);
    writeFile(settingsOf(world), JSON.stringify({ statusLine: { ...lineOf(world), padding: 0 } }));

    await world.output(["uninstall"]);

    assertHas(lineOf(world), { command: USERS_COMMAND, padding: 0 });
  });

  scenario("--no-status-line gives it back and keeps the hooks", async (world) => {
    giveLine(world, USERS_COMMAND);
    await world.output(INSTALL);

    await world.output([...INSTALL, "--no-status-line"]);

    assert.equal(lineOf(world).command, USERS_COMMAND);
    assertMentions(readText(settingsOf(world)), "SessionStart");
  });

  scenario("one that has ours inside it, or is no command, is left as it is", async (world) => {
    await world.output([...INSTALL, "--status-line"]);
    const ours = lineOf(world).command;
    const commands = [`${ours} | cut -c1-40`, `tee log | ${ours}`, `other-wrapper "${ours}"`];

    for (const statusLine of [
      ...commands.map((command) => ({ type: "command", command })),
      { type: "text" },
    ]) {
      writeFile(settingsOf(world), JSON.stringify({ statusLine }));
      for (const command of [
        [...INSTALL, "--status-line"],
        ["hooks", "uninstall"],
      ]) {
        await world.output(command);
        assert.deepEqual(lineOf(world), statusLine);
      }
    }
  });
});

subject("Mainstay's own status line", () => {
  scenario("it is offered, added only when asked for, and removed without a trace", async (world) => {
    writeFile(settingsOf(world), '{"model":"x"}');
    assertMentions(await world.output(INSTALL), "key hints", "mainstay hooks install claude --status-line");
    assert.equal(lineOf(world), undefined);

    await world.output([...INSTALL, "--status-line"]);
    assertHas((await world.json(INSTALL)).hooks[0], { statusLine: "own", changed: false });
    assertMentions((await finishWith(start(world), status())).stdout, "Sonnet 4.6");

    await world.output(["hooks", "uninstall"]);
    assert.equal(readText(settingsOf(world)), '{"model":"x"}');
  });

  scenario("it is refused for an agent that has none", async (world) => {
    assertExit(await world.run(["hooks", "install", "codex", "--status-line"]), 1, "Claude Code");
    assert.ok(!existsSync(join(world.env.HOME, ".codex")));
  });

  scenario("it shows what is known, and the reset of a limit that is running out", async (world) => {
    const shown = async (input) => (await showStatus(world, input, NO_COLOUR)).stdout;

    assert.equal(await shown(status()), "Sonnet 4.6 · shop · context 12% · $0.42 · 5h 23% · 7d 57%\n");
    assertMentions(await shown(status({ used: 81 })), /5h 81% \(resets in 5\dm\d\ds\) · 7d 57%/);
    assertMentions(await shown(status({ resetsIn: -HOUR })), "$0.42 · 7d 57%");
    const early = {
      session_id: "s1",
      model: { id: "m" },
      context_window: { used_percentage: null },
      cost: "?",
    };
    assert.equal(await shown(early), "m\n");
    assertMentions((await showStatus(world, status({ used: 95 }))).stdout, "\x1b[31m5h 95%");
  });

  scenario("escape codes in a folder's name do not reach the terminal", async (world) => {
    const { stdout } = await showStatus(world, { session_id: "s1", cwd: HOSTILE_TEXT.replaceAll("/", "") });
    assertMentions(stdout, /before/i);
    assertPlainText(stdout);
  });
});

subject("what a status line reports", () => {
  scenario("the session has its cost, context and version, whatever its transcript says", async (world) => {
    const daemon = await world.serve();
    const response = { type: "assistant", message: { usage: { input_tokens: 190_000 } } };
    const transcript_path = writeFile(world.scratch("s1.jsonl"), jsonLines([response]));
    await showStatus(world, status({ usd: 0.1 }));
    assert.deepEqual(await sessions(daemon), []);

    await hook(world, "SessionStart", { transcript_path });
    await showStatus(world, status());

    const row = await session(daemon);
    assertHas(row, { costUsd: 0.42, contextPct: 12, contextTokens: 24_000, contextWindow: 200_000 });
    assertHas(row, { model: "claude-sonnet-4-6", effort: "high" });
    assertHas(row.context, { agent_version: "2.1.358" });
    assertHas(await providerOf(daemon, "claude"), { version: "2.1.358" });
  });

  scenario("the cost goes on when Claude Code starts counting again", async (world) => {
    const daemon = await world.serve();
    await hook(world, "SessionStart");
    const costs = [];

    for (const usd of [2, 0, 0.5, 3]) {
      await showStatus(world, status({ usd }));
      costs.push((await session(daemon)).costUsd);
    }

    assert.deepEqual(costs, [2, 2, 2.5, 5]);
  });

  scenario("it is no sign of activity, and ends no wait", async (world) => {
    const daemon = await world.serve();
    await hook(world, "PermissionRequest", { tool_name: "Bash" });
    const { updatedAt, since } = await session(daemon);

    await showStatus(world, status());

    assertHas(await session(daemon), { status: "waiting", costUsd: 0.42, updatedAt, since });
  });

  scenario("limits are as old as the response that brought them", async (world) => {
    const daemon = await world.serve();
    async function readAt(input) {
      await showStatus(world, input);
      return (await providerOf(daemon, "claude")).windows[0].observedAt;
    }
    const first = await readAt(status());

    assert.equal(await readAt({ ...status(), effort: { level: "low" } }), first);
    assert.equal(await readAt(status({ session: "after-clear", usd: 0, apiMs: 0 })), first);
    assert.ok((await readAt(status({ apiMs: 1800 }))) > first);
  });

  scenario("the limits of a session that ended while no daemon ran are kept", async (world) => {
    await hook(world, "SessionStart");
    await showStatus(world, status({ resetsIn: -HOUR }));
    await hook(world, "SessionEnd");

    assert.deepEqual(summary(await providerOf(await world.serve(), "claude")), [
      "5h unknown -",
      "7d normal 57",
    ]);
  });

  scenario("a line that runs on a timer spools nothing until something changes", async (world) => {
    const spooled = () => readText(world.path("state/spool/current")).match(/"context"/g).length;

    for (const session of ["s1", "s2", "s1", "s2", "s1"]) await showStatus(world, status({ session }));
    assert.equal(spooled(), 2);

    await showStatus(world, status({ usd: 0.5 }));
    assert.equal(spooled(), 3);
  });

  scenario(
    "it leaves half of the spool to the hooks, and reports again once there is room",
    async (world) => {
      const spool = writeFile(world.path("state/spool/current"), "");
      truncateSync(spool, 32 << 20);

      assertMentions((await showStatus(world, status())).stdout, "Sonnet 4.6");
      assert.equal(statSync(spool).size, 32 << 20);
      await hook(world, "SessionStart");

      truncateSync(spool, 0);
      await showStatus(world, status());
      assertMentions(readText(spool), "rate_limits");
    },
  );
});
