// examples/workflows/best-of.ts: two real agents solve one task in two worktrees, and a third picks the one to merge.

import assert from "node:assert/strict";
import { join } from "node:path";
import { git } from "../sessions/support/git.mjs";
import { assertHas } from "../support/assertions.mjs";
import { CHECKOUT, readText } from "../support/files.mjs";
import { startFile } from "../workflows/support/runs.mjs";
import { giveIdentity, Shop } from "../workspaces/support/shop.mjs";
import { CLAUDE, CODEX, driven } from "./driven.mjs";
import { occurrences } from "./model.mjs";

const optionsOf = ({ kind, chosen }) => ({ provider: kind, model: chosen.modelId, effort: chosen.effort });

driven(
  "Claude and Codex each solve a task, and the judge's choice is merged",
  [CLAUDE, CODEX],
  async (stage, model) => {
    const shop = new Shop(stage);
    giveIdentity(stage.world);
    await shop.configure({ setup_commands: ["mkdir node_modules && echo '*' > node_modules/.gitignore"] });
    const verdict = { winner: "codex", reason: "It burns longer.", commitMessage: "Trim the wick" };
    const args = {
      task: "Trim the wick.",
      solvers: {
        claude: {
          ...optionsOf(CLAUDE),
          hint: CLAUDE.shell("test -d node_modules && echo by-claude > wick.txt"),
        },
        codex: { ...optionsOf(CODEX), hint: CODEX.write("wick.txt", "by-codex") },
      },
      judge: optionsOf(CLAUDE),
      criteria: `SAY ${JSON.stringify(verdict)}`,
    };

    const example = join(CHECKOUT, "examples/workflows/best-of.ts");
    const run = await startFile(stage, example, { args, permissionMode: "full_access" });
    await run.until("the judge", ({ workflow }) => workflow.phase !== "Solve" && workflow.agents.done > 0);

    assertHas(await run.result(), { winner: "codex", into: "main" });
    const judged = await model.modelGets("Pick the best");
    assert.ok(occurrences(judged, "+by-claude") > 0 && occurrences(judged, "+by-codex") > 0);
    assert.equal(readText(join(stage.cwd, "wick.txt")), "by-codex\n");
    assert.equal(
      git(stage.cwd, "show", "--name-only", "--format=%s by %an"),
      "Trim the wick by Shop Owner\n\nwick.txt",
    );
    const loser = await shop.listed("claude");
    assert.deepEqual([loser.sessions, readText(join(loser.path, "wick.txt"))], [1, "by-claude\n"]);
    await shop.ok("archive", "codex");
    await shop.ok("archive", "claude", "--discard");
    assert.equal(git(stage.cwd, "worktree", "list").split("\n").length, 1);
  },
);
