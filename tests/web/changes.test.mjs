// The Changes tab of a session in a workspace.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { commit, git } from "../sessions/support/git.mjs";
import { openStage } from "../sessions/support/stage.mjs";
import { assertMentions } from "../support/assertions.mjs";
import { readText, writeTree } from "../support/files.mjs";
import { eventually } from "../support/wait.mjs";
import { prompted } from "../workflows/support/agents.mjs";
import { giveIdentity, writeHugeChange } from "../workspaces/support/shop.mjs";
import { seriousFindings } from "./support/axe.mjs";
import {
  assertInert,
  elementCount,
  go,
  gone,
  inBrowser,
  MARKUP,
  PHONE,
  press,
  sees,
  transcriptOf,
  visit,
} from "./support/browser.mjs";

/** Opens the tab of a session in a new workspace, after `change(path, stage)`. */
async function openChanges(world, visitor, change, options) {
  giveIdentity(world);
  const stage = await openStage(world);
  const { path } = await stage.workspace(await stage.project(), { name: "fix" });
  change(path, stage);
  const chat = await stage.create({ cwd: path, permissionMode: "full_access" });
  const page = await visitor.open(`sessions/${chat.id}`, options);
  await press(page, "Changes");
  const region = (name) => page.getByRole("region", { name, exact: true });
  const choose = (name) =>
    page.getByRole("navigation", { name: "Changed files" }).getByTitle(name, { exact: true }).click();
  return { stage, path, chat, page, choose, tab: region("Changes"), diff: region("Diff") };
}

/** A guarded button takes no press just after it has moved, so this presses until the outcome shows. */
function confirm(tab, name, outcome) {
  const armed = tab.getByRole("button", { name, exact: true, disabled: false });
  return eventually(outcome, async () => {
    if ((await tab.innerText()).includes(outcome)) return true;
    if (await armed.isVisible()) await armed.click({ timeout: 5000 });
    return false;
  });
}

inBrowser("the Changes tab", () => {
  visit("follows the agent's edits, and sends it the comments as one message", async (world, visitor) => {
    const { stage, chat, page, choose, tab, diff } = await openChanges(world, visitor, (path) =>
      writeTree(path, { "README.md": `${MARKUP}\nif (admin\u202e) {\n` }),
    );
    await sees(diff, "README.md", "# Lantern", MARKUP, "⟨U+202E⟩");
    await assertInert(page);
    await press(diff, "Add a comment on removed line 1");
    await diff.getByRole("textbox").fill("Keep the title.");

    await chat.turn("@edit wick.txt One\\nTwo");
    await sees(tab, "2 files");
    await choose("wick.txt");
    await press(diff, "Add a comment on line 2");
    await diff.getByRole("textbox").fill("Why two?");
    await go(page, `sessions/${(await stage.create()).id}`);
    await gone(page.getByRole("button", { name: "Changes", exact: true }));
    await go(page, `sessions/${chat.id}`);
    await page.reload();
    await press(page, "Changes");
    await press(tab, "Send 2 comments");

    const [message] = await prompted(world, "I have reviewed");
    assertMentions(
      message,
      "README.md, removed line 1:\n> # Lantern\n\nKeep the title.",
      "wick.txt, line 2:\n> Two\n\nWhy two?",
    );
    await sees(transcriptOf(page), "Why two?");
    await press(page, "Changes");
    await sees(diff, "# Lantern");
    await gone(diff.getByRole("textbox"));
  });

  for (const colorScheme of ["light", "dark"]) {
    visit(`has nothing that axe finds serious, in the ${colorScheme} theme`, async (world, visitor) => {
      const change = (path) => writeTree(path, { "README.md": "Theirs.\n", "wick.txt": "Trimmed.\n" });
      const options = { colorScheme, reducedMotion: "reduce" };
      const { page, tab, diff } = await openChanges(world, visitor, change, options);
      await press(diff, "Add a comment on removed line 1");
      await press(tab, "Merge");
      await sees(tab, "Merge now");

      assert.deepEqual(await seriousFindings(page), []);
    });
  }

  visit("hands a conflict to the agent, merges and archives, on a phone", async (world, visitor) => {
    const conflict = (path, { cwd }) => {
      commit(cwd, { "README.md": "Ours.\n" });
      writeTree(path, { "README.md": "Theirs.\n", "wick.txt": "Trimmed.\n" });
    };
    const { stage, path, chat, page, tab } = await openChanges(world, visitor, conflict, PHONE);
    await press(tab, "Merge");
    await confirm(tab, "Merge now", "conflicts with main");
    await sees(tab.getByRole("alert"), "conflicts with main", "README.md");
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    await press(tab, "Ask the agent to resolve it");
    await prompted(world, "The work in this worktree");
    await chat.sees("run_finished");
    await chat.turn("@edit README.md Ours.");

    await press(page, "Changes");
    await press(tab, "Merge");
    await press(tab, "Squash");
    await tab.getByLabel("Commit message").fill("Trim the wick");
    await confirm(tab, "Merge now", "Merged into main");

    await sees(tab, "Merged into main", "No changes");
    assert.equal(git(stage.cwd, "log", "-1", "--format=%s"), "Trim the wick");
    assert.equal(readText(join(stage.cwd, "wick.txt")), "Trimmed.\n");
    await press(tab, "Archive workspace");
    await confirm(tab, "Archive now", "This workspace is archived");
    assert.ok(!existsSync(path));
  });

  visit(
    "stays small with 5,000 files, a binary file, one of 50 MB and a long one",
    async (world, visitor) => {
      const { page, choose, tab, diff } = await openChanges(world, visitor, (path) => {
        writeHugeChange(path);
        writeTree(path, { "long.txt": `${"x".repeat(500_000)}\n${"line\n".repeat(100_000)}` });
      });
      await sees(tab, "5,003 files");
      await sees(diff, "dump.sql", "larger than 2 MiB");
      await choose("image.png");
      await sees(diff, "This file is binary");
      await choose("long.txt");
      await sees(diff, "498,000 more characters", "Show 500 more");
      assert.ok((await elementCount(page)) < 5000);

      await tab.getByLabel("Filter files").fill("4999");
      await choose("many/4999.txt");
      await sees(diff, "File 4999");
    },
  );
});
