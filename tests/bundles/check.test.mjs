// `agents check`: the report, the probes that it runs and the replay.

import assert from "node:assert/strict";
import { chmodSync, copyFileSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { assertExit, assertMentions, assertPlainText } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { withBomAndCrlf } from "../support/toml.mjs";
import { addBundle, addGuideBundle, fixture, script } from "./support/bundles.mjs";
import { entry, Ledger } from "./support/ledger.mjs";
import { envelope } from "./support/sessions.mjs";
import { HOSTILE_TEXT, jsonLines, lineWith } from "./support/text.mjs";

const CHECK = ["agents", "check", "mybot"];

function replay(world, text, ...flags) {
  return world.run([...CHECK, "--replay", writeFile(world.scratch("events.jsonl"), text), ...flags]);
}

/** A `--json` outcome in the form of a case's `expected.json`. */
function verdict({ code, stdout }) {
  const { rows, final } = JSON.parse(stdout).replay;
  const essentials = ({ line, signal, state, result }) => ({ line, signal, state, result });
  return { exit: code, rows: rows.map(essentials), final };
}

subject("agents check", () => {
  scenario("the example of RimZ's format gives RimZ's report", async (world) => {
    const directory = addGuideBundle(world);
    copyFileSync(fixture("replay/guide-example/events.jsonl"), world.scratch("events.jsonl"));
    writeFile(world.scratch("sess.jsonl"), "");

    const outcome = await world.run([...CHECK, "--spend-file", "sess.jsonl", "--replay", "events.jsonl"]);

    assertExit(outcome, 1, "agent plugin check failed");
    const lines = outcome.stdout.trimEnd().split("\n");
    assert.deepEqual(lines.slice(0, 9), [
      "plugin `mybot`",
      `manifest: valid (${directory}/agent.toml)`,
      "coverage: 5 wired, 1 partial, 12 unsupported",
      "lifecycle: 4 native, 1 derived, 6 absent",
      "probes:",
      "  spend: ok (present, executable; ./probes/spend) — 0 entries",
      "  account: ok (present, executable; ./probes/account) — canonical account response",
      "  version: ok (present, executable; mybot --version) — mybot 1.4.2",
      "replay: events.jsonl",
    ]);
    assert.deepEqual(
      lines.slice(9, 18).map((line) => line.replace(/(warning|error): .*/, "$1")),
      [
        "LINE  EVENT           SIGNAL          STATE              RESULT",
        "1     session_start   registered      idle               ok",
        "2     turn_start      turn_started    running/reasoning  ok",
        "3     tool_use        tool_used       running/acting     ok",
        "4     awaiting_input  awaiting_input  waiting            warning",
        "5     turn_end        rejected        unchanged          error",
        "6     turn_end        turn_ended      success            ok",
        "7     future_event    unknown         unchanged          warning",
        "8     turn_start      rejected        unchanged          error",
      ],
    );
    assertMentions(lines[13], "`awaiting_input` is absent from manifest emits");
    assertMentions(lines[14], "invalid canonical envelope", '"yes"', "boolean");
    assertMentions(lines[17], "no agent identity");
    assert.deepEqual(lines.slice(18), [
      "final AgentState:",
      "  sess-123: status=success, phase=idle, compacting=false",
    ]);
  });

  scenario("a built-in kind and a kind without a bundle are refused", async (world) => {
    assertExit(await world.run(["agents", "check", "claude"]), 1, "claude", /built-in/);
    assertExit(await world.run(["agents", "check", "nobody"]), 1, "nobody");
  });

  scenario("a broken neighbour does not fail a valid bundle", async (world) => {
    addBundle(world);
    addBundle(world, { kind: "broken", manifest: { protocol: 2 } });
    assertMentions(await world.output(CHECK), "manifest: valid");
  });

  scenario("a file that cannot be read fails the check", async (world) => {
    addGuideBundle(world);
    for (const flag of ["--replay", "--spend-file"]) {
      const outcome = await world.run([...CHECK, flag, "absent.jsonl"]);
      assertExit(outcome, 1);
      assertMentions(outcome.stdout + outcome.stderr, "absent.jsonl");
    }
  });
});

subject("the probes of agents check", () => {
  scenario("the spend probe is skipped without a file to give it", async (world) => {
    const ledger = new Ledger(world);
    assertMentions(await world.output(CHECK), "spend: skipped (present, executable; ./spend)");
    assert.ok(!readdirSync(ledger.bundle).includes("requests.jsonl"));
  });

  scenario("a relative spend file reaches the probe whole, with a null cursor", async (world) => {
    const ledger = new Ledger(world);
    ledger.append("alpha/a.jsonl", entry(1), entry(2));

    const report = await world.output([...CHECK, "--spend-file", "alpha/a.jsonl"], { cwd: ledger.folder });

    assertMentions(report, /spend: ok .* 2 entries/);
    assert.deepEqual(ledger.cursors("alpha/a.jsonl"), [null]);
  });

  scenario("a spend entry whose timestamp is not RFC 3339 fails", async (world) => {
    const ledger = new Ledger(world);
    ledger.append("alpha/a.jsonl", entry(1, { timestamp: "2026-06-01" }));

    const outcome = await world.run([...CHECK, "--spend-file", ledger.path("alpha/a.jsonl")]);

    assertExit(outcome, 1);
    assertMentions(outcome.stdout, /spend: failed .*2026-06-01/);
  });

  scenario(
    "a probe that is missing or not executable fails, even one that would be skipped",
    async (world) => {
      const directory = addGuideBundle(world);
      chmodSync(join(directory, "probes/spend"), 0o644);
      rmSync(join(directory, "probes/account"));

      const outcome = await world.run(CHECK);

      assertExit(outcome, 1);
      assertMentions(
        outcome.stdout,
        "spend: failed (present, not executable; ./probes/spend)",
        "account: failed (missing; ./probes/account)",
        "version: ok",
      );
    },
  );

  const ANSWERS = [
    ["account", "says it is logged out", `echo '{"logged_out":true}'`, / ok /],
    ["account", "exits 3", "echo 'no network' >&2; exit 3", / failed .*no network/],
    ["account", "prints prose", "echo hello", / failed /],
    ["account", "prints two objects", "echo '{} {}'", / failed /],
    ["account", "gives a fraction", `echo '{"rate_limit_windows":[{"used_percentage":4.5}]}'`, / failed /],
    ["account", "gives 101%", `echo '{"rate_limit_windows":[{"used_percentage":101}]}'`, / failed /],
    ["account", "omits a label", `echo '{"rate_limit_windows":[{"scope":{"id":"a"}}]}'`, / failed /],
    ["version", "prints only blanks", "echo ' '", / failed /],
    ["version", "hangs with a child", "setsid sleep 600 & sleep 600", / failed .*(3 ?s|timed out)/],
    ["version", "floods", "yes", / failed .*(1 MiB|1048576)/],
  ];
  for (const [probe, behaviour, commands, expected] of ANSWERS) {
    const passes = expected.test(" ok ");
    scenario(`the ${probe} probe ${passes ? "passes" : "fails"} when it ${behaviour}`, async (world) => {
      addBundle(world, {
        manifest: { probes: { [probe]: ["./probe"] } },
        files: { probe: script(commands) },
      });

      const outcome = await world.run(CHECK);

      assertExit(outcome, passes ? 0 : 1);
      assertMentions(lineWith(outcome.stdout, `${probe}:`), expected);
      assert.deepEqual(world.grandchildren(), []);
    });
  }

  scenario("a probe runs in its bundle, without a shell, in the caller's environment", async (world) => {
    const directory = addBundle(world, {
      manifest: { probes: { version: ["./probe", "$HOME; *"] } },
      files: { probe: script('echo "$(pwd -P)|$1|$FLAVOUR|$(cat)|"') },
    });
    assertMentions(await world.output(CHECK, { env: { FLAVOUR: "mint" } }), `${directory}|$HOME; *|mint||`);
  });
});

subject("replay", () => {
  for (const name of readdirSync(fixture("replay"))) {
    const read = (file) => readText(fixture("replay", name, file));

    scenario(`the ${name} case gives its expected rows`, async (world) => {
      addBundle(world, { files: { "agent.toml": read("agent.toml") } });
      const outcome = await replay(world, read("events.jsonl"), "--json");
      assert.deepEqual(verdict(outcome), JSON.parse(read("expected.json")));
    });
  }

  scenario("a byte order mark and CRLF change no row", async (world) => {
    addBundle(world);
    const events = readText(fixture("replay/bad-envelopes/events.jsonl"));
    const plain = verdict(await replay(world, events, "--json"));
    assert.deepEqual(verdict(await replay(world, withBomAndCrlf(events), "--json")), plain);
  });

  scenario("warnings alone exit 0, and no surviving session is said in one line", async (world) => {
    addBundle(world, { manifest: { emits: ["session_start"] } });

    const outcome = await replay(world, jsonLines([envelope("session_start"), envelope("session_end")]));

    assertExit(outcome, 0);
    assertMentions(outcome.stdout, /session_end +ended +ended +warning/, /^final AgentState: none$/m);
  });

  scenario("escape codes in a replayed file do not reach the terminal", async (world) => {
    addBundle(world);
    const events = [envelope(HOSTILE_TEXT), envelope("session_start", { session_id: HOSTILE_TEXT })];

    const { stdout, stderr } = await replay(world, jsonLines(events));

    assertMentions(stdout, /before.*after: status=idle/);
    assertPlainText(stdout + stderr);
  });
});
