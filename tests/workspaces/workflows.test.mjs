// Workflows whose agents work in worktrees.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { commit, git } from "../sessions/support/git.mjs";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { CHECKOUT, readText, writeFile } from "../support/files.mjs";
import { subject } from "../support/scenario.mjs";
import { BOT, prompted } from "../workflows/support/agents.mjs";
import { errorOf, resultOf, start, startFile } from "../workflows/support/runs.mjs";
import { inShop } from "./support/shop.mjs";

const FREE = { permissionMode: "full_access" };
const names = async (shop) => (await shop.json("list")).workspaces.map(({ name }) => name).sort();

subject("a workflow's worktrees", () => {
  inShop("a later stage checks an earlier one's work, or a workspace of the user's", async (shop, stage) => {
    const mine = await shop.make("mine");
    const body = `
      await agent("@edit a.txt First", { ...bot, worktree: "first" });
      await agent("@edit b.txt Second", { ...bot, worktree: true, label: "second" });
      const where = async (workspace) => JSON.parse(await agent("@recall settings", { ...bot, workspace })).cwd;
      return [await where("first"), await where("mine"), (await diff("second")).patch];`;

    const [first, used, patch] = await resultOf(stage, body, FREE);

    assert.deepEqual([readText(join(first, "a.txt")), used], ["First\n", mine]);
    assertMentions(patch, "+Second");
    assert.deepEqual(
      [await names(shop), existsSync(join(shop.cwd, "a.txt"))],
      [["first", "mine", "second"], false],
    );
  });

  inShop("a replay, and a workflow that resumes, go on in the same ones", async (shop, stage) => {
    const gate = stage.gate();
    const body = `
      await agent("@edit a.txt Done", { ...bot, worktree: "done" });
      await agent("@wait ${gate.path}\\n@edit b.txt Late", { ...bot, worktree: "slow" });
      return [(await diff("done")).totals.files, (await diff("slow")).totals.files];`;
    const run = await start(stage, body, FREE);
    await prompted(shop.world, "@wait");
    writeFile(join((await shop.listed("slow")).path, "begun.txt"), "Half of it.\n");

    await stage.restart();
    await prompted(shop.world, "@wait", 2);
    await stage.daemon.post(`/workflows/${run.id}/stop`);
    gate.open();
    const resumed = await start(stage, body, { resume: run.id });

    assert.deepEqual(
      [await resumed.result(), await names(shop)],
      [
        [1, 2],
        ["done", "slow"],
      ],
    );
    assertHas((await resumed.details()).calls[0], {
      reused: true,
      workspaceId: (await shop.listed("done")).id,
    });
  });

  inShop("a check is made again when its worktree has been", async (_, stage) => {
    const body = (word) => `
      await agent("@edit a.txt ${word}", { ...bot, worktree: "work" });
      return [await agent("@recall settings", { ...bot, workspace: "work" }), (await diff("work")).patch];`;
    const first = await start(stage, body("One"), FREE);
    await first.result();

    const [settings, patch] = await resultOf(stage, body("Two"), { resume: first.id });

    assertMentions(JSON.parse(settings).cwd, /work-2$/);
    assertMentions(patch, "+Two");
  });

  inShop(
    "a set-up that fails or is stopped leaves nothing, and one cut off by a crash goes on",
    async (shop, stage) => {
      const body = `return agent("@say Done.", { ...bot, worktree: "work" });`;
      await shop.configure({ setup_commands: ["touch litter; echo broken; false"] });
      assertMentions(await errorOf(stage, body), "broken");
      await shop.nothingIsLeft();

      const trap = shop.trap();
      await shop.configure({ setup_commands: [trap.script] });
      trap.arm();
      const stopped = await start(stage, body);
      await trap.sprung();
      await stage.daemon.post(`/workflows/${stopped.id}/stop`);
      await shop.nothingIsLeft();

      trap.arm();
      const run = await start(stage, body);
      await trap.sprung();
      await stage.restart();
      assert.deepEqual([await run.result(), await names(shop)], ["Done.", ["work"]]);
    },
  );

  inShop("what it may not do, or names wrongly, is refused", async (shop, stage) => {
    commit(await shop.make("mine"), { "work.txt": "Mine.\n" });
    const head = git(shop.cwd, "rev-parse", "HEAD");
    const make = `await agent("@say Done.", { ...bot, worktree: "own" });`;
    for (const [body, fact, fields] of [
      [`await merge("mine");`, "only its own"],
      [`${make} await merge("own");`, "auto or full_access", { permissionMode: "workspace_write" }],
      [make, "Read only", { permissionMode: "read_only" }],
      [`await agent("Hi", { ...bot, workspace: "absent" });`, "absent"],
      [`await agent("Hi", { ...bot, workspace: "" });`, "name of a workspace"],
      [`await agent("Hi", { ...bot, workspace: "a", worktree: "b" });`, "not both"],
      [`await merge("own", { push: true });`, "push"],
    ]) {
      assertMentions(await errorOf(stage, body, fields), fact);
    }
    assert.equal(git(shop.cwd, "rev-parse", "HEAD"), head);
  });

  inShop(
    "the example merges the solution that its judge picks, of those that were finished",
    async (shop, stage) => {
      const verdict = { winner: "long", reason: "It says more.", commitMessage: "Trim the wick" };
      const args = {
        task: "Trim the wick.",
        solvers: {
          short: { ...BOT, hint: "@edit wick.txt Short" },
          long: { ...BOT, hint: "@edit wick.txt Long" },
          broken: { ...BOT, hint: "@fail" },
        },
        judge: BOT,
        criteria: `@say ${JSON.stringify(verdict)}`,
      };

      const run = await startFile(stage, join(CHECKOUT, "examples/workflows/best-of.ts"), { args, ...FREE });

      const result = await run.result();

      assertHas(result, { winner: "long", into: "main", commit: git(shop.cwd, "rev-parse", "HEAD") });
      assert.deepEqual(
        [readText(join(shop.cwd, "wick.txt")), git(shop.cwd, "log", "-1", "--format=%s")],
        ["Long\n", "Trim the wick"],
      );
      assertMentions((await prompted(shop.world, "Pick the best"))[0], "+Short", "+Long");
    },
  );
});
