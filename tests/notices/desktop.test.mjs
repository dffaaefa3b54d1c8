// How notices reach the desktop: finding it, what their text may do there, and how fast they come.

import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { addBundle } from "../bundles/support/bundles.mjs";
import { envelope, post } from "../bundles/support/sessions.mjs";
import { assertHas, assertOmits } from "../support/assertions.mjs";
import { readText } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { Desktop } from "./support/desktop.mjs";

function question(text, fields) {
  return envelope("awaiting_input", { ask: "question", question: text, ...fields });
}

function serve(world) {
  addBundle(world);
  return world.serve();
}

const asked = (desktop) => desktop.calls.filter(({ method }) => method === "GetCapabilities");

subject("the desktop", () => {
  scenario(
    "a daemon in the background finds it by the runtime folder of whoever started it",
    async (world) => {
      addBundle(world);
      mkdirSync(world.scratch("runtime"));
      const desktop = await Desktop.at(world, world.scratch("runtime/bus"));
      await world.output(["start"], { env: { XDG_RUNTIME_DIR: world.scratch("runtime"), DISPLAY: ":987" } });

      await post(world.connect(), question("Which store?"));

      await desktop.shows(/Which store/);
      assertHas(asked(desktop)[0], { destination: "org.freedesktop.Notifications", mayStart: true });
    },
  );

  scenario("the tests' own shell drops a bus that the machine's profile has named", async (world) => {
    const env = { XDG_RUNTIME_DIR: "/nonexistent", DBUS_SESSION_BUS_ADDRESS: "unix:path=/nonexistent/bus" };
    const { stdout } = await world.spawn("/bin/sh", ["-l", "-c", "env"], { env }).finished();
    assertOmits(stdout, ...Object.keys(env));
  });

  scenario("with no display, nothing is started for a notice and nothing is logged", async (world) => {
    const desktop = await Desktop.open(world);
    desktop.server = "absent";
    const daemon = await serve(world);

    await post(daemon, question("Unseen?"));
    await eventually("the first try", () => asked(desktop).length === 1);
    desktop.server = "present";
    await post(daemon, question("Seen?"));

    await desktop.shows(/Seen/);
    assertHas(asked(desktop)[0], { mayStart: false });
    await daemon.kill("SIGTERM");
    assertOmits(readText(world.path("state/logs/daemon.log")), "notification");
  });

  scenario("one that never answers is given up on, and holds up no later notice", async (world) => {
    const desktop = await Desktop.open(world);
    desktop.server = "stuck";
    const daemon = await serve(world);

    await post(daemon, question("The password is swordfish"));
    await eventually("the first try", () => asked(desktop).length === 1);
    desktop.server = "present";
    await post(daemon, question("Seen?", { session_id: "s2" }));

    await desktop.shows(/Seen/);
    await eventually("a warning", () => daemon.program.stderr.includes("did not show a notification"));
    assertOmits(daemon.program.stderr, "swordfish");
  });

  scenario("an agent's text is shown as text, whether or not the desktop takes markup", async (world) => {
    const desktop = await Desktop.open(world);
    const daemon = await serve(world);
    const text = '--urgency=critical <a href="x">été</a> && \\n';

    await post(daemon, question(`\u001b[2J${text}\u0000\n`));
    assertHas(await desktop.shows(/urgency/), {
      text: '--urgency=critical &lt;a href="x"&gt;été&lt;/a&gt; &amp;&amp; \\n',
    });

    desktop.capabilities = ["body"];
    await post(daemon, question(`plain ${text}${"x".repeat(1500)}`));
    const plain = await desktop.shows(/plain/);
    assert.ok(plain.text.startsWith(`plain ${text}`) && plain.text.length <= 300, plain.text);
  });

  scenario("of a flood, a few are shown and the rest that still hold are counted in one", async (world) => {
    const desktop = await Desktop.open(world);
    const daemon = await serve(world);
    const waits = Array.from({ length: 30 }, (_, index) =>
      question(`Number ${index}?`, { session_id: `s${index}` }),
    );

    await post(daemon, ...waits, envelope("turn_end", { session_id: "s29" }));

    const counted = () => desktop.titles.reduce((sum, title) => sum + Number(/^\d+/.exec(title) ?? 1), 0);
    await eventually("every wait to be told of", () => counted() >= 29);
    assert.ok(desktop.titles.length < 10, desktop.titles.join("\n"));
    assert.match(desktop.titles.at(-1), /^\d+ more notices$/);
  });
});
