// The built-in kinds `gemini` and `qwen`: their recorded hook payloads, and their settings, which may have comments.

import assert from "node:assert/strict";
import { appendFileSync, existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { assertExit, assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { addBundle, addProgram, script } from "./support/bundles.mjs";
import { recording } from "./support/recordings.mjs";
import { envelope, ObservedAgent, session, sessionBecomes, stateOf, tryFeed } from "./support/sessions.mjs";
import { jsonLines } from "./support/text.mjs";

const THINKING = "running/reasoning";
const ACTING = "running/acting";

/** The states that each recording passes through, with repeats left out and a wait as its question. */
const STATES = {
  gemini: [
    ...["idle", THINKING, "permission run_shell_command: touch a", ACTING, "success"],
    ...[THINKING, "permission Edit: ~/shop/x.txt", ACTING, "success"],
    ...[THINKING, "question Which", ACTING, "success"],
    ...[THINKING, "success", "ended"],
  ],
  qwen: [
    ...["idle", THINKING, "permission run_shell_command: touch a", ACTING, "success"],
    ...[THINKING, "permission run_shell_command: touch b", "idle"],
    ...[THINKING, "question Which?", ACTING, "success"],
    ...[THINKING, "idle", THINKING, "idle", "failed", "ended"],
  ],
};

const now = (line) => ({ ...line, timestamp: new Date().toISOString() });

/** Starts a daemon and an agent that has reported its start. `report` stamps each payload as it sends it. */
async function start(world, kind) {
  const daemon = await world.serve();
  const agent = new ObservedAgent(world, kind);
  const payloads = recording(world, `hooks-${kind}`);
  const [{ session_id: id, transcript_path: transcript }] = payloads;
  async function report(...events) {
    for (const event of events) await agent.report(now(event));
    return session(daemon, id);
  }
  await report(payloads[0]);
  const first = (name) => payloads.find(({ hook_event_name }) => hook_event_name === name);
  return { daemon, agent, payloads, id, transcript, report, first };
}

subject("the hooks of Gemini and Qwen", () => {
  for (const [kind, expected] of Object.entries(STATES)) {
    scenario(`${kind} passes through its states`, async (world) => {
      const { payloads, report } = await start(world, kind);
      const states = [];

      for (const payload of payloads) {
        const row = await report(payload);
        const state = row.ask ? `${row.ask} ${row.question.replace(world.env.HOME, "~")}` : stateOf(row);
        if (state !== states.at(-1)) states.push(state);
      }

      assert.deepEqual(states, expected);
    });

    scenario(`${kind} waits for the approval of a plan`, async (world) => {
      const { report, first } = await start(world, kind);
      const request =
        kind === "qwen"
          ? { ...first("PermissionRequest"), tool_name: "exit_plan_mode" }
          : { ...first("Notification"), details: { type: "exit_plan_mode", title: "Plan Approval" } };
      assertHas(await report(request), { status: "waiting", ask: "plan_approval" });
    });
  }

  scenario("Gemini's failure, model and context are in its transcript", async (world) => {
    const { transcript, report, first } = await start(world, "gemini");
    const lines = recording(world, "usage-gemini");
    writeFile(transcript, jsonLines(lines));

    const failed = await report(first("BeforeAgent"), first("AfterAgent"));
    assertHas(failed, {
      status: "failed",
      model: "gemini-2.5-pro",
      contextTokens: 110,
      contextWindow: 2 ** 20,
    });
    assertMentions(failed.error, "no luck");

    const answer = { ...lines.find(({ tokens }) => tokens), model: "gemini-2.5-flash" };
    const typo = { type: "error", content: "Unknown command: /hlep" };
    appendFileSync(transcript, jsonLines([answer, typo].map(now)));
    assertHas(await report(first("BeforeAgent"), first("AfterAgent")), {
      status: "success",
      model: answer.model,
    });
  });

  scenario("Esc at Gemini's dialog fires no hook, and is seen in the transcript", async (world) => {
    const { daemon, id, transcript, report, first } = await start(world, "gemini");
    const lines = recording(world, "usage-gemini");
    writeFile(transcript, jsonLines(lines));
    assertHas(await report(first("BeforeAgent"), first("Notification")), { status: "waiting" });

    appendFileSync(transcript, jsonLines([now(lines.find(({ type }) => type === "info"))]));

    await sessionBecomes(daemon, id, { status: "idle", gone: false });
  });

  scenario("a late notice that Qwen is idle does not end the next turn", async (world) => {
    const { daemon, agent, payloads, id, report, first } = await start(world, "qwen");
    const late = payloads.find((it) => it.notification_type === "idle_prompt");
    await report(first("UserPromptSubmit"));

    await agent.report(late);

    assertHas(await session(daemon, id), { status: "running" });
  });

  scenario("Qwen's chores between turns do not begin one", async (world) => {
    const { report, first } = await start(world, "qwen");
    await report(first("UserPromptSubmit"), first("Stop"));
    assertHas(await report(first("PreToolUse"), first("PostToolUse")), {
      status: "success",
      contextWindow: 200_000,
    });
  });

  scenario("the question of Qwen's subagent outlasts the notice that its session is idle", async (world) => {
    const { payloads, report, first } = await start(world, "qwen");
    const idle = payloads.find((it) => it.notification_type === "idle_prompt");
    await report(first("UserPromptSubmit"), { ...first("PermissionRequest"), agent_id: "a1" });
    assertHas(await report(first("Stop"), idle), { status: "waiting" });
  });
});

async function verdict(world, kind) {
  const { checks } = JSON.parse((await world.run(["doctor", "--json"])).stdout);
  const check = checks.find(({ name }) => name === `${kind} hooks`);
  return check && `${check.status} ${check.detail}`;
}

for (const { kind, event, variable, moved, timeout, switches } of [
  {
    kind: "gemini",
    event: "AfterAgent",
    variable: "GEMINI_CLI_HOME",
    moved: ".gemini/settings.json",
    timeout: 3000,
    switches: [{ hooksConfig: { enabled: false } }, { hooksConfig: { disabled: ["mainstay"] } }],
  },
  {
    kind: "qwen",
    event: "Stop",
    variable: "QWEN_HOME",
    moved: "settings.json",
    timeout: 3,
    switches: [{ disableAllHooks: true }],
  },
]) {
  const settingsOf = (world) => join(world.env.HOME, `.${kind}/settings.json`);
  const [INSTALL, UNINSTALL] = ["install", "uninstall"].map((verb) => ["hooks", verb, kind]);
  const COMMENTED = `// Mine
{
\t"ui": { "url": "http://example.test/*" }, /* dark */
\t"hooks": {
\t\t"${event}": [
\t\t\t// Speaks
\t\t\t{ "hooks": [{ "type": "command", "command": "say done" }] }
\t\t]
\t}
}`;

  subject(`the settings of ${kind}`, () => {
    scenario("a file with comments comes back byte for byte", async (world) => {
      const path = writeFile(settingsOf(world), COMMENTED);

      await world.output(["hooks", "install"]);
      assertMentions(readText(path), "// Mine", "/* dark */", "// Speaks", `hooks feed --source ${kind}`);
      assertMentions(await verdict(world, kind), /^ok/);

      await world.output(["uninstall"]);
      assert.equal(readText(path), COMMENTED);
      assert.deepEqual(readdirSync(dirname(path)), ["settings.json"]);
    });

    scenario("a comment that was written since the install stays", async (world) => {
      const path = writeFile(settingsOf(world), COMMENTED);
      await world.output(INSTALL);
      appendFileSync(path, "\n// Later\n");

      await world.output(UNINSTALL);

      assertMentions(readText(path), "// Mine", "// Speaks", "say done", "// Later");
      assertOmits(readText(path), "hooks feed");
    });

    scenario("a file that the agent could not read is left as it is", async (world) => {
      const path = writeFile(settingsOf(world), '{"model": "x", /* Mine */}');
      assertExit(await world.run(INSTALL), 1, path);
      assert.equal(readText(path), '{"model": "x", /* Mine */}');
    });

    scenario(`${variable} says where the file is, and the timeout is in the agent's unit`, async (world) => {
      await world.output(INSTALL, { env: { [variable]: world.scratch("elsewhere") } });
      const { hooks } = JSON.parse(readText(world.scratch("elsewhere", moved)));
      assertHas(hooks[event][0].hooks[0], { name: "mainstay", timeout });
      assert.ok(!existsSync(settingsOf(world)));
    });

    scenario("doctor names the setting that switches the hooks off", async (world) => {
      await world.output(INSTALL);
      const installed = JSON.parse(readText(settingsOf(world)));
      for (const off of switches) {
        writeFile(settingsOf(world), JSON.stringify({ ...installed, ...off }));
        assertMentions(await verdict(world, kind), "warn", Object.keys(off)[0]);
      }
    });
  });
}

subject("a bundle named gemini", () => {
  scenario("it replaces the built-in kind, whose hooks can still be taken out", async (world) => {
    const own = { hooks: [{ type: "command", command: "./shim | mainstay hooks feed --source gemini" }] };
    const original = JSON.stringify({ hooks: { SessionStart: [own] } });
    const path = writeFile(join(world.env.HOME, ".gemini/settings.json"), original);
    await world.output(["hooks", "install"]);
    const bundle = addBundle(world, { kind: "gemini" });

    assertExit(await world.run(["hooks", "install", "gemini"]), 1, bundle);
    assert.equal(await verdict(world, "gemini"), undefined);
    await world.output(["hooks", "uninstall", "gemini"]);
    assert.deepEqual(JSON.parse(readText(path)), JSON.parse(original));

    assertExit(await tryFeed(world, envelope("turn_start"), { source: "gemini" }), 0);
    assertHas(await session(await world.serve()), { kind: "gemini", status: "running" });
  });
});

subject("agents that take a prompt behind a flag", () => {
  const SHOW = `[ "$1" = debug ] && exec cat "$HOME/settings.json"
    printf '<%s>' "$@" "$GEMINI_SYSTEM_MD$QWEN_SYSTEM_MD$OPENCODE_PERMISSION"`;

  function started(world, kind, ...args) {
    addProgram(world, kind, script(SHOW));
    return world.output(["agents", kind, ...args]);
  }

  for (const [kind, auto] of Object.entries({ gemini: "auto_edit", qwen: "auto" })) {
    scenario(`${kind} gets its flags, and its system prompt in a variable`, async (world) => {
      const file = writeFile(world.scratch("system.md"), "Be brief.");
      assert.equal(
        await started(
          world,
          kind,
          "--mode",
          "auto",
          "--model",
          "large",
          "--system-prompt-file",
          file,
          "--",
          "-x y",
        ),
        `<--approval-mode><${auto}><--model><large><--prompt-interactive=-x y><${file}>`,
      );
    });
  }

  scenario("opencode is made to ask by a variable, and only in a mode that asks", async (world) => {
    addProgram(world, "opencode", script(SHOW));
    assertExit(
      await world.run(["agents", "opencode", "--mode", "ask"]),
      1,
      "cannot read your rules",
      "settings.json",
    );

    writeFile(join(world.env.HOME, "settings.json"), '{"permission": {"bash": {"rm *": "deny"}}}');
    assertMentions(
      await started(world, "opencode", "Fix it", "--mode", "ask"),
      "<--prompt=Fix it>",
      '"edit":"ask"',
      '"rm *":"deny"',
    );
    assert.equal(await started(world, "opencode", "--mode", "yolo"), "<--auto><>");
    assert.equal(await started(world, "opencode"), "<>");
    assertExit(await world.run(["agents", "opencode", "--effort", "high"]), 1, "cannot take --effort");
  });
});
