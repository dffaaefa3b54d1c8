// What a manifest claims, as `agents check`, `coverage` and `doctor` report it.

import assert from "node:assert/strict";
import { chmodSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { assertExit, assertMentions, assertOmits, assertPlainText } from "../support/assertions.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { addBundle, addGuideBundle, EVENTS } from "./support/bundles.mjs";
import { Ledger } from "./support/ledger.mjs";
import { lineWith } from "./support/text.mjs";

const CONCERNS =
  "turn perm plan ask answer compact sub remind bg end idle usage live$ rich install spend tools remote";

/** Events besides `session_start`, other fields, and how many concerns they wire. */
const CLAIMS = [
  [[], {}, 0],
  [["turn_start"], {}, 0],
  [["turn_start", "turn_end"], {}, 1],
  [["awaiting_input"], {}, 0],
  [["awaiting_input"], { capabilities: { "native-ask-ui": true } }, 3],
  [["awaiting_input"], { capabilities: { native_ask_ui: true } }, 0],
  [["compaction_start"], {}, 0],
  [["compaction_start", "compaction_end"], {}, 1],
  [["subagent_start", "subagent_end"], {}, 0],
  [["subagent_start", "subagent_end"], { capabilities: { subagents: true } }, 1],
  [["session_end"], {}, 1],
  [[], { capabilities: { "context-usage": true } }, 1],
  [["context"], {}, 3],
  [[], { probes: { spend: ["/bin/true"] } }, 1],
  [EVENTS.slice(1), { capabilities: { "native-ask-ui": true, subagents: true } }, 10],
];

subject("coverage", () => {
  scenario("the counts follow from the manifest alone", async (world) => {
    for (const [events, fields, wired] of CLAIMS) {
      const emits = ["session_start", ...events];
      addBundle(world, { manifest: { emits, capabilities: undefined, ...fields } });
      const native = emits.filter((event) => event !== "context").length;

      const { coverage, lifecycle } = await world.json(["agents", "check", "mybot"]);

      const claim = JSON.stringify([events, fields]);
      assert.deepEqual(coverage, { wired, partial: 1, unsupported: 17 - wired }, claim);
      assert.deepEqual(lifecycle, { native, derived: 1, absent: 10 - native }, claim);
    }
  });

  scenario("valid bundles follow the built-in kinds, under the eighteen concerns", async (world) => {
    addBundle(world, { kind: "aardvark" });
    addBundle(world, { kind: "broken", manifest: { protocol: 2 } });

    const table = await world.output(["coverage"]);

    assertPlainText(table);
    assertMentions(table, /claude.*codex.*aardvark/s);
    assertOmits(table, "broken");
    assertMentions(table.toLowerCase().replace(/ +/g, " "), CONCERNS);
  });

  scenario("a bundle's row has one mark for wired, one for partial and one for the rest", async (world) => {
    addGuideBundle(world);

    const row = lineWith(await world.output(["coverage"]), "mybot");

    const marks = row.trim().split(/ +/).slice(-18);
    const sharing = (concern) => {
      const names = CONCERNS.split(" ");
      return names.filter((_, column) => marks[column] === marks[names.indexOf(concern)]);
    };
    assert.deepEqual(sharing("turn"), ["turn", "usage", "live$", "rich", "spend"]);
    assert.deepEqual(sharing("idle"), ["idle"]);
    assert.equal(sharing("perm").length, 12);
  });
});

subject("the bundles in doctor", () => {
  scenario("there is no section without a bundle", async (world) => {
    assertOmits(await world.output(["doctor"]), "AGENT PLUGINS");
  });

  scenario("a valid bundle is listed with its setup document, and no probe is run", async (world) => {
    const { bundle } = new Ledger(world);

    const report = await world.output(["doctor"]);

    assertMentions(report, "AGENT PLUGINS", /AGENT +STATUS +MANIFEST +DETAIL/);
    assertMentions(lineWith(report, `${bundle}/agent.toml`), /mybot +valid /, `${bundle}/README.md`);
    assertMentions(report, /spend probe +executable .*\.\/spend/);
    assert.ok(!existsSync(join(bundle, "requests.jsonl")));
  });

  scenario("a probe that cannot run is a warning, by name", async (world) => {
    const directory = addGuideBundle(world);
    chmodSync(join(directory, "probes/spend"), 0o644);
    rmSync(join(directory, "probes/account"));

    assertMentions(
      await world.output(["doctor"]),
      /mybot +valid; probe unavailable .* check spend, account$/m,
      /spend probe +not executable/,
      /account probe +missing/,
      /version probe +executable .*mybot --version/,
    );
  });

  scenario("an invalid bundle fails, under its folder's name and with its error", async (world) => {
    addBundle(world, { kind: "broken", manifest: { "display-name": "" } });

    const outcome = await world.run(["doctor"]);

    assertExit(outcome, 1);
    assertMentions(outcome.stdout, /broken +invalid .*agent\.toml.*display-name/);
  });
});
