// The rules of `agent.toml`.

import assert from "node:assert/strict";
import { assertExit, assertMentions } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { withBomAndCrlf } from "../support/toml.mjs";
import { addBundle, fixture } from "./support/bundles.mjs";

/** What is wrong, the fields that make it so, and what the error must name. */
const INVALID = [
  ["no protocol", { protocol: undefined }, "protocol"],
  ["protocol 2", { protocol: 2 }, "protocol"],
  ["a protocol in quotes", { protocol: "1" }, /protocol|line 1\b|:1\b/],
  ["a kind other than its folder", { kind: "other" }, "other"],
  ["no display name", { "display-name": undefined }, "display-name"],
  ["a blank display name", { "display-name": " \t" }, "display-name"],
  ["no process names", { "process-names": [] }, "process-names"],
  ["a blank process name", { "process-names": ["mybot", " "] }, "process-names"],
  ["a repeated process name", { "process-names": ["mybot", "mybot"] }, "process-names"],
  ["no session_start", { emits: ["turn_start"] }, "session_start"],
  ["an unknown event", { emits: ["session_start", "coffee_break"] }, "coffee_break"],
  ["a repeated event", { emits: ["session_start", "session_start"] }, "emits"],
  ["a missing setup document", { "setup-doc": "SETUP.md" }, "SETUP.md"],
  ["a folder as its setup document", { "setup-doc": "." }, "setup-doc"],
  ["a colour above 255", { brand: { color: 256 } }, /color|256/],
  ["two colour channels", { brand: { "color-rgb": [1, 2] } }, /color-rgb|length/],
  ["four colour channels", { brand: { "color-rgb": [1, 2, 3, 4] } }, /color-rgb|length/],
  ["a capability in quotes", { capabilities: { "background-tasks": "yes" } }, /background-tasks|boolean/],
  ["a repeated tool", { tools: { mutating: ["write", "write"] } }, "mutating"],
  ["an editing tool that does not mutate", { tools: { editing: ["write"] } }, "editing"],
  ["a launch table without bin", { launch: { args: [] } }, "bin"],
  ["a blank bin", { launch: { bin: " " } }, "bin"],
  ["a resume without the session id", { launch: { bin: "b", resume: ["b", "-c"] } }, "{session_id}"],
  ["a blank compact command", { launch: { bin: "b", "compact-command": "" } }, "compact-command"],
  ["an unknown thread key", { transcripts: { "thread-key": "per-day" } }, /thread-key|per-day/],
  ["an empty probe", { probes: { spend: [] } }, "spend"],
  ["a probe with a blank program", { probes: { account: [" ", "x"] } }, "account"],
];

const VALID = [
  ["only the required keys", { capabilities: undefined, tools: undefined, emits: ["session_start"] }],
  ["unknown keys in every table", { extra: 1, brand: { x: [] }, launch: { bin: "b", y: { z: 1 } } }],
  ["programs that do not exist", { launch: { bin: "./nowhere" }, probes: { spend: ["./nowhere"] } }],
  ["a malformed glob", { transcripts: { globs: ["~/[unclosed"] } }],
  ["the session id inside a longer argument", { launch: { bin: "b", resume: ["b", "-r={session_id}"] } }],
];

subject("the manifest", () => {
  for (const [fault, manifest, fact] of INVALID) {
    scenario(`a manifest with ${fault} is invalid`, async (world) => {
      const directory = addBundle(world, { manifest });
      const outcome = await world.run(["agents", "check", "mybot"]);
      assertExit(outcome, 1, `${directory}/agent.toml`);
      assertMentions(outcome.stderr.replaceAll(directory, ""), fact);
    });
  }

  for (const [feature, manifest] of VALID) {
    scenario(`a manifest with ${feature} is valid`, async (world) => {
      addBundle(world, { manifest });
      assert.equal(await world.output(["agents", "register", "--check"]), "1 agent plugin(s) valid\n");
    });
  }

  scenario("a hand-made bundle cannot take a reserved or malformed kind", async (world) => {
    const folders = ["claude", "My_Bot", "-bot"].map((kind) => addBundle(world, { kind }));
    assertExit(await world.run(["agents", "register", "--check"]), 1, ...folders);
  });

  scenario("broken TOML is reported with its line", async (world) => {
    addBundle(world, { files: { "agent.toml": 'protocol = 1\nkind = "mybot"\nemits = = [\n' } });
    assertExit(await world.run(["agents", "check", "mybot"]), 1, /agent\.toml.*(line |:)3\b/s);
  });

  scenario("the setup document may be an absolute path", async (world) => {
    const document = writeFile(world.scratch("setup.md"), "");
    addBundle(world, { manifest: { "setup-doc": document } });
    assertMentions(await world.output(["agents", "check", "mybot"]), "manifest: valid");
  });

  scenario("a byte order mark and CRLF change nothing", async (world) => {
    const text = withBomAndCrlf(readText(fixture("replay/guide-example/agent.toml")));
    addBundle(world, { files: { "agent.toml": text } });
    assertMentions(await world.output(["agents", "check", "mybot"]), "4 native, 1 derived, 6 absent");
  });
});
