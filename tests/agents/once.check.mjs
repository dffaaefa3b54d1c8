// After `connect`, a real agent has each of its tools once: in a driven session, and in a worktree.

import assert from "node:assert/strict";
import { localServer } from "../endpoint/support/servers.mjs";
import { commit, git } from "../sessions/support/git.mjs";
import { assertMentions } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { AGENTS } from "./agents.mjs";
import { CLAUDE, CODEX, driven } from "./driven.mjs";
import { inHome } from "./installed.mjs";
import { call, LIST_TOOLS } from "./model.mjs";

const entryOf = ({ entry: { command, args } }) => ({ command, args });

for (const { name, kind, addServer } of AGENTS) {
  driven(`a driven ${name} sees each server once after connect`, [CLAUDE, CODEX], async (stage, model) => {
    const { world } = stage;
    const other = AGENTS.find((agent) => agent.kind !== kind);
    const moved = localServer(world, "moved");
    await addServer(world, "moved", entryOf(moved));
    await other.addServer(world, "moved", entryOf(localServer(world, "moved", { label: "theirs" })));
    await world.output(["mcp", "import", "--yes"]);
    for (const agent of AGENTS) await world.output(["connect", agent.kind], { cwd: stage.cwd });
    // The two entries differ, so Codex's was imported as `moved-2`.
    const own = `mcp__mainstay__mcp__${kind === "claude" ? "moved" : "moved_2"}__whoami`;
    const starts = moved.count("start");
    async function offered() {
      const chat = await stage.create({ providerId: kind, permissionMode: "full_access" });
      await chat.turn(LIST_TOOLS[kind]);
      return [...new Set(JSON.stringify(model.turnRequests().at(-1)).match(/mcp__[\w-]+whoami/g))].sort();
    }

    assert.deepEqual(await offered(), [own]);
    // The trial's catalog was another client's, so it is listed once. The agent's own entry starts nothing.
    assert.equal(moved.count("start"), starts + 1);

    await addServer(world, "kept", entryOf(localServer(world, "kept")));
    await world.output(["mcp", "import", "--yes"]);
    assert.deepEqual(await offered(), ["mcp__kept__whoami", own]);
    assert.equal(moved.count("start"), starts + 1);
  });
}

driven("Claude Code reaches a project's server from a worktree", [CLAUDE], async ({ world, cwd }) => {
  const team = localServer(world, "team");
  commit(cwd, { ".mcp.json": JSON.stringify({ mcpServers: { team: entryOf(team) } }) });
  const file = inHome(world, ".claude.json");
  const projects = { [cwd]: { hasTrustDialogAccepted: true, enableAllProjectMcpServers: true } };
  writeFile(file, JSON.stringify({ ...JSON.parse(readText(file)), projects }));
  await world.output(["mcp", "import"]);
  await world.output(["connect", "claude"]);
  const worktree = world.scratch("task");
  git(cwd, "worktree", "add", worktree);

  const args = ["--print", call("mcp__team__whoami", {}), "--allowedTools", "mcp__team"];
  const claude = world.spawn("claude", args, { cwd: worktree });
  claude.process.stdin.end();

  assertMentions((await claude.finished()).stdout, worktree);
  assertMentions(await world.output(["mcp", "list"], { cwd: worktree }), "team");
  const { stdout } = await world.spawn("claude", ["mcp", "list"], { cwd: worktree }).finished();
  assertMentions(stdout, /team: .*mcp serve --server team.*Connected/);
});
