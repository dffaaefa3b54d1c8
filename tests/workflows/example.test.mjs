// examples/workflows/review-diff.ts, with ScriptBot as every reviewer and verifier.

import assert from "node:assert/strict";
import { join } from "node:path";
import { commit } from "../sessions/support/git.mjs";
import { journal } from "../sessions/support/journal.mjs";
import { staged } from "../sessions/support/rules.mjs";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { CHECKOUT, writeTree } from "../support/files.mjs";
import { subject } from "../support/scenario.mjs";
import { BOT, prompted } from "./support/agents.mjs";
import { startFile } from "./support/runs.mjs";

const EXAMPLE = join(CHECKOUT, "examples/workflows/review-diff.ts");
const NOTHING = { confirmed: [], refuted: [], unverified: [], failedReviews: [] };

const say = (value) => `@say ${JSON.stringify(value)}`;
const review = (stage, args) => startFile(stage, EXAMPLE, { args: { reviewer: BOT, ...args } });

subject("the example that reviews a diff", () => {
  staged("reviews in parallel, and sorts the findings by what their verifiers say", async (stage) => {
    commit(stage.cwd, { "wick.js": "burn(-1);\n" });
    // A claim is part of its verifier's prompt, so it can hold that verifier's directive.
    const real = { file: "wick.js", line: 1, claim: say({ real: true, reason: "It is negative." }) };
    const mistaken = { file: "wick.js", line: 2, claim: say({ real: false, reason: "No such line." }) };
    const open = { file: "wick.js", line: 3, claim: "@fail Out of ink." };
    const gate = stage.gate();
    const angles = {
      logic: `@wait ${gate.path}\n${say({ findings: [real, mistaken] })}`,
      safety: `@wait ${gate.path}\n${say({ findings: [real, open] })}`,
      style: "@say Looks fine to me.",
    };

    const run = await review(stage, { base: "HEAD~1", angles, verifier: { ...BOT, model: "script-large" } });
    await prompted(stage.world, "Review", 3);
    gate.open();

    assert.deepEqual(await run.result(), {
      confirmed: [{ ...real, reason: "It is negative." }],
      refuted: [{ ...mistaken, reason: "No such line." }],
      unverified: [open],
      failedReviews: ["style"],
    });
    const asked = journal(stage.world, "prompt");
    for (const { text } of asked) assertMentions(text, "+burn(-1);");
    assert.deepEqual(
      asked.map(({ settings }) => settings.model),
      [...Array(3).fill("script-small"), ...Array(3).fill("script-large")],
    );
    for (const { sessionId } of (await run.details()).calls) {
      assertHas(await stage.chat(sessionId).current(), { permissionMode: "read_only" });
    }
  });

  staged(
    "by default has three reviewers read the uncommitted changes",
    async (stage) => {
      assert.deepEqual(await (await review(stage)).result(), NOTHING);
      assert.deepEqual(journal(stage.world), []);
      writeTree(stage.cwd, { "README.md": "# Torch\n" });

      const run = await review(stage);

      assert.deepEqual(await run.result(), NOTHING);
      assertHas((await run.details()).workflow.agents, { done: 3, failed: 0 });
    },
    { prepare: (world) => Object.assign(world.env, { SCRIPTBOT_SCRIPT: say({ findings: [] }) }) },
  );

  staged("fails rather than pass a diff that nobody reviewed", async (stage) => {
    const failure = async (args) => (await review(stage, args)).error();
    writeTree(stage.cwd, { "README.md": "# Torch\n" });

    assertMentions(await failure({ reviewer: undefined }), "reviewer");
    assertMentions(await failure({ base: "no-such-branch" }), "no-such-branch");
    assertMentions(await failure({ angles: { only: "@fail No." } }), "No review succeeded");
    writeTree(stage.cwd, { "README.md": "A long line.\n".repeat(40_000) });
    assertMentions(await failure(), "400 KiB");
  });
});
