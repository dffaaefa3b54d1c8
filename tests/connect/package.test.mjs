// The package as `npm pack` makes it, installed beside the example application.

import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { openStage } from "../sessions/support/stage.mjs";
import { assertExit, assertMentions } from "../support/assertions.mjs";
import { CHECKOUT, readText, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { PACKAGE, TSC } from "./support/client.mjs";

const TYPED_USE = `import { type ChatElement, connectRig } from "mainstay-connect";
const rig = connectRig({ endpoint: "http://127.0.0.1:4517", token: "" });
rig.connectSession({
  sessionId: rig.createSession({ cwd: "/" }),
  onChange(elements, session) {
    const first: ChatElement | undefined = elements[0];
    if (first?.kind === "tool_call") console.log(first.permissionReview?.status, session.activity.label);
  },
});
// @ts-expect-error There is no such mode.
rig.setPermissionMode("s", "reckless");
`;

/** Packs a copy of the package and installs it into a copy of the example, whose folder it returns. */
async function install(world) {
  const [source, example] = [world.scratch("checkout/sdk/connect"), world.scratch("example")];
  cpSync(PACKAGE, source, { recursive: true });
  cpSync(join(CHECKOUT, "examples/connect"), example, { recursive: true });
  symlinkSync(join(CHECKOUT, "node_modules"), world.scratch("checkout/node_modules"));
  const npm = async (...args) => {
    const quiet = ["--offline", "--no-audit", "--no-fund", "--no-update-notifier"];
    assertExit(await world.spawn("npm", [...args, ...quiet], { cwd: example }).finished(), 0);
  };
  await npm("pack", source);
  await npm(
    "install",
    "--no-save",
    readdirSync(example).find((name) => name.endsWith(".tgz")),
  );
  return example;
}

subject("the packed client", () => {
  scenario("it imports on plain Node, depends on nothing, and is typed", async (world) => {
    const cwd = await install(world);
    const installed = join(cwd, "node_modules/mainstay-connect");
    const script = 'console.log(Object.keys(await import("mainstay-connect")).join())';
    writeFile(join(cwd, "use.ts"), TYPED_USE);

    const imported = await world.spawn("node", ["--input-type=module", "-e", script], { cwd }).finished();
    const flags = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2023", "use.ts"];
    const checked = await world.spawn(TSC, flags, { cwd }).finished();

    assert.equal(imported.stdout, "ConnectError,PROTOCOL_VERSION,connectRig\n", imported.stderr);
    assertExit(checked, 0);
    assert.ok(!existsSync(join(installed, "src")));
    for (const file of readdirSync(installed, { recursive: true }).filter((name) => name.endsWith(".js"))) {
      assert.doesNotMatch(readText(join(installed, file)), /from "[^.]/, file);
    }
  });

  scenario("the example runs a turn with its own tool, and exits by itself", async (world) => {
    const [example, stage] = await Promise.all([install(world), openStage(world)]);
    const ask = (...args) => world.spawn("node", [join(example, "ask.mjs"), ...args], { cwd: stage.cwd });

    const program = ask("@call now = local_time\n@say It is {{now}}", "scriptbot");
    await program.prints(/\[Allow\] \[Deny\]/);
    program.process.stdin.write("Allow\n");

    const outcome = await program.finished();
    assertExit(outcome, 0);
    assertMentions(outcome.stdout, /local_time succeeded\]/, /It is .*\d\d:\d\d:\d\d GMT/);
    assertExit(await ask("@fail Out of luck.", "scriptbot").finished(), 1, "Out of luck.");
    assertExit(await ask("Hello", "nobody").finished(), 1, "nobody");
  });
});
