// The row of a real agent in a tmux pane follows it into each wait and out again, although no hook tells of some of that.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { assertExit, assertHas, assertMentions } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { scenario } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { HOOKED_AGENTS, setUp } from "./hooked.mjs";
import { inHome } from "./installed.mjs";
import { call } from "./model.mjs";

const [CLAUDE, CODEX] = ["claude", "codex"].map((name) => HOOKED_AGENTS.find(({ kind }) => kind === name));
const OPTIONS = ["A", "B"].map((label) => ({ label, description: label }));

function inTmux(name, agent, body) {
  scenario(`${agent.name} ${name}`, async (world, t) => {
    const stage = await setUp(world, agent);
    const tmux = async (...args) =>
      (await world.spawn("tmux", ["-S", world.scratch("tmux"), "-f", "/dev/null", ...args]).finished())
        .stdout;
    const screen = () => tmux("capture-pane", "-p");
    const onScreen = (pattern) =>
      eventually(`${pattern} on the screen`, async () => pattern.test(await screen()));
    const press = (key) => tmux("send-keys", key);
    const is = async (expected) => assertHas((await stage.daemon.get("/agents")).agents[0], expected) ?? true;
    /** A screen that has only just been drawn may ignore a key. */
    const pressUntil = (key, expected) =>
      eventually(`${key} to lead to ${JSON.stringify(expected)}`, async () => {
        await press(key);
        return is(expected);
      });
    try {
      await body(world, {
        ...stage,
        onScreen,
        press,
        pressUntil,
        run: (...args) =>
          tmux(
            "new-session",
            "-d",
            "-x",
            "120",
            world.binary,
            "agents",
            "run",
            agent.kind,
            "--mode",
            "ask",
            ...args,
          ),
        async paste(text) {
          await tmux("set-buffer", text, ";", "paste-buffer", "-p");
        },
      });
    } catch (error) {
      t.diagnostic(await screen());
      throw error;
    } finally {
      await tmux("kill-server");
    }
  });
}

for (const agent of [CLAUDE, CODEX]) {
  inTmux("runs again as soon as a long command is allowed", agent, async (world, stage) => {
    execFileSync("mkfifo", [world.scratch("gate")]);
    await stage.run(agent.shellWithPermission("touch allowed; cat gate"));
    const { tmux } = await stage.shows({ status: "waiting", question: "Bash: touch allowed; cat gate" });
    assertHas(tmux, { pane: "%0", socket: world.scratch("tmux") });
    await stage.onScreen(agent.dialog);
    await stage.shows({ status: "waiting" });

    await stage.pressUntil("Enter", { status: "running" });

    assertExit(await world.spawn("/bin/sh", ["-c", "echo > gate"]).finished(), 0);
    await stage.shows({ status: "success" });
  });

  inTmux("has failed when its model refuses the request", agent, async (_, stage) => {
    await stage.run("CALL Bash {this is not JSON");
    const { error } = await stage.shows({ status: "failed", ended: false });
    assertMentions(error, agent === CODEX ? /^scripted model: / : /\w/);
  });
}

inTmux("shows an MCP server's form in place of the permission before it", CLAUDE, async (world, stage) => {
  const settings = JSON.parse(readText(inHome(world, ".claude.json")));
  const lab = { command: process.execPath, args: [join(import.meta.dirname, "asking-server.mjs")] };
  writeFile(inHome(world, ".claude.json"), JSON.stringify({ ...settings, mcpServers: { lab } }));
  await stage.run();
  await stage.shows({ status: "idle", events: 1 });
  await stage.onScreen(/❯/);
  await stage.paste(call("form", {}));
  await stage.pressUntil("Enter", { task: call("form", {}) });
  await stage.onScreen(CLAUDE.dialog);
  await stage.shows({ ask: "permission", question: "mcp__lab__form" });

  await stage.pressUntil("1", { ask: "question", question: "Which account?" });

  // The server never answers the call, so no hook follows.
  await stage.pressUntil("Enter", { status: "running" });
});

inTmux("shows its request for more permissions", CODEX, async (_, stage) => {
  const request = call("request_permissions", {
    permissions: { network: { enabled: true } },
    reason: "To fetch",
  });
  await stage.run(request, "--arg=--enable", "--arg=request_permissions_tool");
  await stage.onScreen(/grant these permissions/);
  await stage.shows({ status: "waiting", ask: "permission", question: "To fetch" });
  await stage.pressUntil("Enter", { status: "success" });
});

inTmux("shows its question in plan mode, and then its plan", CODEX, async (_, stage) => {
  await stage.run("SAY ready");
  await stage.shows({ status: "success" });
  await stage.onScreen(/Worked for/);
  await stage.press("BTab");
  await stage.onScreen(/Plan mode/);
  const questions = [{ id: "q", header: "Q", question: "Which?", options: OPTIONS }];
  await stage.paste(call("request_user_input", { questions }));
  await stage.press("Enter");
  await stage.onScreen(/Question 1\/1/);
  await stage.shows({ status: "waiting", ask: "question", question: "Which?" });
  await stage.pressUntil("Enter", { status: "success" });

  await stage.paste("SAY <proposed_plan>");
  await stage.press("Enter");
  await stage.onScreen(/Implement this plan/);
  await stage.shows({ status: "waiting", ask: "plan_approval" });
  await stage.pressUntil("Enter", { status: "success", task: "Implement the plan." });
});
