// A bundle whose programs call `rimz`.

import assert from "node:assert/strict";
import { join } from "node:path";
import { openStage } from "../sessions/support/stage.mjs";
import { assertExit, assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { addBundle, addProgram, script } from "./support/bundles.mjs";
import { envelope, session, sessionBecomes } from "./support/sessions.mjs";

const CHECK = ["agents", "check", "mybot"];

function addRimzBundle(world, manifest) {
  const report = `echo '${JSON.stringify(envelope("turn_start"))}' | "\${0%/*}/hooks/shim.sh" turn_start`;
  const files = {
    "hooks/shim.sh": script('exec rimz hooks feed --source mybot --event "$1"'),
    mybot: script(`${report} && if [ -t 0 ]; then read -r line; fi`),
    version: script("rimz --version"),
  };
  return addBundle(world, { manifest: { launch: { bin: "./mybot" }, ...manifest }, files });
}

subject("a bundle that calls rimz", () => {
  scenario("it reports when it is launched here, even with a RimZ installed", async (world) => {
    addProgram(world, "rimz", script("exit 9"));
    addRimzBundle(world);
    const daemon = await world.serve();

    assertExit(await world.run(["agents", "run", "mybot"]), 0);

    assertHas(await session(daemon), { kind: "mybot" });
  });

  scenario("it reports when it is detached, even if the link leads to an earlier install", async (world) => {
    writeFile(world.path("state/bundle-commands/rimz"), { link: world.scratch("gone") });
    addRimzBundle(world);
    const daemon = await world.serve();

    await world.output(["agents", "run", "mybot", "--detach"]);

    await sessionBecomes(daemon, "s1", { status: "running", detached: true });
  });

  scenario("its probes and its driven agent find the command too", async (world) => {
    const command = ["sh", "-c", `rimz --version >> ${world.scratch("seen")}`];
    addRimzBundle(world, { probes: { version: ["./version"] }, acp: { command } });
    const version = (await world.output(["--version"])).trim();
    assertHas((await world.json(CHECK)).probes[0], { status: "ok", detail: version });

    const stage = await openStage(world);
    const chat = await stage.create({ providerId: "mybot" });
    await chat.ended(await chat.send("Hello"));

    assertMentions(readText(world.scratch("seen")), version);
  });

  scenario("a built-in agent keeps its PATH", async (world) => {
    addProgram(world, "claude", script('echo "$PATH"'));
    assert.equal(await world.output(["agents", "claude"]), `${world.env.PATH}\n`);
  });

  scenario("agents check gives a line with which the user's own start reports too", async (world) => {
    const bundle = addRimzBundle(world);
    const daemon = await world.serve();
    const report = await world.output(CHECK);
    assertMentions(report, "hooks/shim.sh calls `rimz`", "not on your PATH");
    const [line] = report.match(/export PATH=.*/);

    const both = `${line}; ${join(bundle, "mybot")} && ${world.binary} agents check mybot`;
    const outcome = await world.spawn("/bin/sh", ["-c", both]).finished();

    assertExit(outcome, 0);
    assertOmits(outcome.stdout, "rimz");
    assertHas(await session(daemon), { kind: "mybot" });
  });

  scenario("agents check names the other program that would get the events", async (world) => {
    const other = addProgram(world, "rimz", script("exit 9"));
    addRimzBundle(world);
    assertMentions((await world.json(CHECK)).rimz, other, "export PATH=");
  });
});
