// Which program keeps a child: `mainstay-keeper` if one of the same build is beside the binary, or else the binary.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { KINDS } from "../support/cast.mjs";
import { writeFile } from "../support/files.mjs";
import { allGone, inspect } from "../support/processes.mjs";
import { scenario, subject } from "../support/scenario.mjs";

const smallKeeper = (world) => `${world.binary}-keeper`;

/** The file is a hard link to the build's own, so it is removed and never written to. */
function replaceKeeper(world, content, mode) {
  rmSync(smallKeeper(world), { force: true });
  if (content !== undefined) writeFile(smallKeeper(world), content, mode);
}

function serveBothKinds(world) {
  const members = KINDS.map(({ add, noun }) => add(world, noun, ["forking"]));
  return world.serveWith(...members).then((daemon) => ({ daemon, members }));
}

/** Asserts that `program` keeps each child, that each answers, and that their trees end with a killed daemon. */
async function assertKeptBy(program, world, { daemon, members }) {
  for (const member of members) {
    const { parent } = inspect((await daemon.child(member.id)).pid);
    assert.equal(readlinkSync(`/proc/${parent}/exe`), program);
    assert.equal(inspect(parent).command, `keeper ${member.id}`);
    assert.equal(await daemon.ask(member.tool("echo"), { text: "Kept." }), "Kept.");
  }
  const pids = world.processes().map(({ pid }) => pid);
  await daemon.kill("SIGKILL");
  await allGone(pids);
}

/** Leaves a keeper that would work, but names another build when it is asked. */
function relabelKeeper(world) {
  const label = () => execFileSync(smallKeeper(world), { encoding: "utf8" });
  const [own, program] = [label(), readFileSync(smallKeeper(world))];
  const other = `${own.slice(0, -1)}x`;
  // An optimised build has the label's last word a second time, in an instruction.
  const patched = program.toString("latin1").replaceAll(own.slice(-8), other.slice(-8));
  replaceKeeper(world, Buffer.from(patched, "latin1"), 0o755);
  assert.equal(label(), other);
}

const SPOILERS = {
  "is missing": (world) => replaceKeeper(world),
  "is of another build": relabelKeeper,
  "cannot be run": (world) => replaceKeeper(world, "Not a program.\n", 0o644),
};

subject("the keeper's program", () => {
  scenario("a mainstay-keeper beside the binary is used", async (world) => {
    assert.ok(existsSync(smallKeeper(world)), "The build has no mainstay-keeper.");
    await assertKeptBy(smallKeeper(world), world, await serveBothKinds(world));
  });

  scenario("a running daemon goes on with its own when an upgrade replaces the file", async (world) => {
    const served = await serveBothKinds(world);
    relabelKeeper(world);

    for (const { id } of served.members) await served.daemon.crashAndRecover(id);

    await assertKeptBy(`${smallKeeper(world)} (deleted)`, world, served);
  });

  for (const [flaw, spoil] of Object.entries(SPOILERS)) {
    scenario(`the binary does the keeping if that file ${flaw}`, async (world) => {
      spoil(world);
      await assertKeptBy(world.binary, world, await serveBothKinds(world));
    });
  }
});
