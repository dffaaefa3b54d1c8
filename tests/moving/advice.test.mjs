// What Mainstay tells its user to type: the commands in `doctor`'s findings, help's examples, and completions.

import assert from "node:assert/strict";
import { mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeProject } from "../endpoint/support/servers.mjs";
import { assertExit, assertMentions } from "../support/assertions.mjs";
import { linkProgram, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { AGENTS, giveServers, moveIn, program, serversIn, userFile } from "./support/settings.mjs";
import { fakeSystemd } from "./support/systemd.mjs";

/** The checks that are not ok, by name. What the kernel's sandbox lacks is no part of the set-up. */
async function findings(world) {
  const { checks } = JSON.parse((await world.run(["doctor", "--json"])).stdout);
  const faults = checks.filter(({ name, status }) => status !== "ok" && !name.startsWith("sandbox"));
  return Object.fromEntries(faults.map(({ name, detail }) => [name, detail]));
}

function putOnPath(world) {
  world.env.PATH = `${dirname(world.binary)}:${world.env.PATH}`;
}

/**
 * Asserts that these are the findings, runs the command that each gives, and asserts that none is left
 * but the trust that only Codex can give.
 */
async function assertMends(world, names) {
  const found = await findings(world);
  assert.deepEqual(Object.keys(found).sort(), [...names].sort());
  for (const detail of Object.values(found)) {
    assertExit(await world.spawn("sh", ["-c", detail.match(/Run `(.*)`/)[1]]).finished(), 0);
  }
  const { "codex hooks": untrusted, ...others } = await findings(world);
  assertMentions(untrusted, "trust them under /hooks");
  assert.deepEqual(others, {});
}

/** Gives the user every agent, and returns the names of the checks on them. */
function useAgents(world) {
  for (const agent of AGENTS) giveServers(world, agent, { lab: program("lab") });
  mkdirSync(join(world.env.HOME, ".claude"));
  return [...AGENTS.map((agent) => `${agent} entry`), "claude hooks", "codex hooks", "gemini hooks"];
}

subject("doctor's advice", () => {
  scenario("takes a new user all the way in", async (world) => {
    putOnPath(world);
    writeProject(world, ".", { own: program("own") });
    await assertMends(world, [...useAgents(world), "trust"]);
  });

  scenario("does not advise an import that has been done", async (world) => {
    giveServers(world, "codex", { lab: program("lab") });
    await world.output(["mcp", "import"]);
    assertMentions((await findings(world))["codex entry"], "Run `mainstay connect codex`");
  });

  scenario("mends everything after the program has moved, and uninstall still undoes it", async (world) => {
    const { unit } = fakeSystemd(world);
    putOnPath(world);
    const checks = useAgents(world);
    await assertMends(world, checks);
    await world.output(["service", "install"]);
    await world.output(["shutdown"]);
    const old = world.binary;
    world.binary = linkProgram(old, world.scratch("new place/mainstay"));
    for (const helper of ["-keeper", "-link"]) linkProgram(old + helper, world.binary + helper);
    renameSync(old, `${old}.old`);

    const profileLine = (await findings(world)).PATH.match(/`(export .*)`/)[1];
    world.env.PATH = (await world.spawn("sh", ["-c", `${profileLine}; printf %s "$PATH"`]).finished()).stdout;
    await assertMends(world, [...checks, "service"]);

    assertMentions(await world.output(["uninstall"]), unit);
    for (const agent of AGENTS) assert.deepEqual(serversIn(userFile(world, agent)), { lab: program("lab") });
  });

  scenario(
    "names a broken file, a server that was removed under an agent, and a missing git",
    async (world) => {
      giveServers(world, "codex", { lab: program("lab") });
      await moveIn(world, "codex");
      await world.output(["mcp", "remove", "lab"]);
      const broken = writeFile(userFile(world, "gemini"), "{\n,,");
      world.env.PATH = world.scratch();

      const found = await findings(world);

      assertMentions(found["codex entry"], "lab", "mainstay disconnect codex");
      assertMentions(found["gemini entry"], broken, "line 2");
      assertMentions(found.git, "Install");
      assertExit(await world.run(["doctor"]), 1);
    },
  );
});

subject("help", () => {
  scenario("every command's has an example of that command", async (world) => {
    async function visit(path) {
      const help = await world.output([...path, "--help"]);
      assertMentions(help, new RegExp(`^Examples?:\n  ${["mainstay", ...path].join(" ")}`, "m"));
      const inner = help.match(/^Commands:\n(.*?)\n\n/ms)?.[1].match(/(?<=^ {2})[a-z-]+/gm) ?? [];
      const visited = [path.join(" ")];
      for (const name of inner.filter((it) => it !== "help")) visited.push(...(await visit([...path, name])));
      return visited;
    }
    assertMentions((await visit([])).join(), "mcp import", "service install", "plugins new");
  });

  scenario("bash completes commands, agents and flags, and other shells get a script", async (world) => {
    const script = writeFile(world.scratch("mainstay.bash"), await world.output(["completions", "bash"]));
    async function offers(...words) {
      const typed = `COMP_WORDS=(mainstay "$@"); COMP_CWORD=$#`;
      const line = `. '${script}'; ${typed}; _mainstay mainstay '${words.at(-1)}' '${words.at(-2)}'; declare -p COMPREPLY`;
      const { stdout } = await world.spawn("bash", ["-c", line, "bash", ...words]).finished();
      return stdout.match(/(?<==")[^"]+/g);
    }
    assert.deepEqual(await offers("mcp", "log"), ["login", "logout"]);
    assert.deepEqual(await offers("help", "mcp", "log"), ["login", "logout"]);
    assert.deepEqual(await offers("connect", "c"), [
      "claude",
      "codex",
      "cursor",
      "claude-desktop",
      "cline",
      "copilot",
    ]);
    assert.deepEqual(await offers("uninstall", "--p"), ["--purge"]);
    assert.deepEqual(await offers("st"), ["start", "stop", "status"]);

    for (const shell of ["zsh", "fish"])
      assertMentions(await world.output(["completions", shell]), "disconnect");
    assertExit(await world.run(["completions", "csh"]), 2, "bash");
  });
});
