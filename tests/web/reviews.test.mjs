// What a review shows, what is said of it afterwards, and changing the mode while one is open.

import assert from "node:assert/strict";
import { join } from "node:path";
import { addOddAgent } from "../sessions/support/odd.mjs";
import { openStage } from "../sessions/support/stage.mjs";
import { assertMentions, assertOmits } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { eventually } from "../support/wait.mjs";
import { armed, buttonOf, middleOf, reviewOf } from "./support/approvals.mjs";
import { gone, inBrowser, PHONE, press, sees, transcriptOf, visit } from "./support/browser.mjs";

async function opened(page, call) {
  const entry = page.locator(".entry-tool_call").filter({ hasText: call });
  await entry.getByRole("button").click();
  return entry.locator(".disclosed");
}

inBrowser("a review", () => {
  visit("of an edit shows its diff", async (world, visitor) => {
    const stage = await openStage(world);
    const file = writeFile(join(stage.cwd, "rope.txt"), 'Say "five"\nfathoms\n');
    const chat = await stage.create();
    const sent = await chat.send(String.raw`@edit rope.txt Say "ten"\nfathoms\n`);
    const page = await visitor.open(`sessions/${chat.id}`);
    const review = reviewOf(page, "Edit rope.txt");
    await sees(review.locator(".delete"), '− Say "five"');
    await sees(review.locator(".add"), '+ Say "ten"');
    assertOmits(await review.innerText(), "\\n", '\\"');
    await press(review, "Allow");
    await chat.finished(sent);
    assertMentions(readText(file), "ten");
  });

  visit(
    "of a long command has its folder and its buttons in view on a small phone",
    async (world, visitor) => {
      addOddAgent(world);
      const stage = await openStage(world);
      const chat = await stage.create({ providerId: "odd" });
      const command = 'echo "one more line"\n'.repeat(300);
      const rawInput = { command, workdir: "hold", dangerouslyDisableSandbox: true };
      const toolCall = { toolCallId: "1", kind: "execute", rawInput };
      const options = [{ optionId: "no", kind: "reject_once", name: "No" }];
      await chat.send(
        JSON.stringify([{ method: "session/request_permission", params: { toolCall, options } }]),
      );
      const page = await visitor.open(`sessions/${chat.id}`, {
        ...PHONE,
        viewport: { width: 360, height: 560 },
      });
      const review = reviewOf(page, "one more line");
      await sees(review, join(stage.cwd, "hold"), command.slice(0, 50), "dangerouslyDisableSandbox: true");
      await sees(review, "Not all in view");
      // A button is armed only while nothing covers it, and nothing here has scrolled.
      for (const name of ["Allow", "Deny"]) await armed(buttonOf(review, name));
      await page.touchscreen.tap(...(await middleOf(buttonOf(review, "Deny"))));
      await gone(review);
    },
  );

  visit("has no risk that nobody assessed, and is not Denied if nobody answered", async (world, visitor) => {
    const chat = await (await openStage(world)).create();
    await chat.send(["@request execute make one", "@request execute make two"]);
    const page = await visitor.open(`sessions/${chat.id}`);
    await press(reviewOf(page, "make one"), "Allow");
    await reviewOf(page, "make two").waitFor();
    await press(page, "Stop");
    await sees(transcriptOf(page), "Stopped after", "Not answered");
    await page.reload();
    await sees(await opened(page, "make one"), "Allowed · The user allowed it.");
    await sees(await opened(page, "make two"), "Not answered · The run was stopped.");
    assertOmits(await transcriptOf(page).innerText(), "Denied", "risk");
  });

  visit("has the risk that a reviewer gave", async (world, visitor) => {
    const verdict = JSON.stringify({ decision: "deny", reason: "Too bold.", risk: "high" });
    const stage = await openStage(world, `[review]\ncommand = ${JSON.stringify(["echo", verdict])}\n`);
    const chat = await stage.create();
    await chat.turn("@request execute make one");
    const page = await visitor.open(`sessions/${chat.id}`);
    await sees(await opened(page, "make one"), "Denied · high risk · Too bold.");
  });

  visit("outlasts the arrow keys passing over Read only", async (world, visitor) => {
    const chat = await (await openStage(world)).create();
    await chat.send("@request execute make one");
    const page = await visitor.open(`sessions/${chat.id}`);
    await reviewOf(page, "make one").waitFor();
    await page.getByRole("button", { name: "Permissions: Auto" }).press("ArrowDown");
    const focused = page.getByRole("menu").locator(":focus");
    await sees(focused, "Auto");
    for (const name of ["Workspace write", "Read only", "Full access"]) {
      await page.keyboard.press("ArrowUp");
      await sees(focused, name);
    }
    await page.keyboard.press("Enter");
    const changes = () => chat.events.filter(({ type }) => type === "permission_mode_changed");
    await eventually("the mode", () => changes().length > 0);
    assert.deepEqual(
      changes().map(({ data }) => data.permissionMode),
      ["full_access"],
    );
    assert.equal((await chat.current()).pendingUserInputs.length, 1);
    await sees(page.locator(":focus"), "Full access");
  });
});
