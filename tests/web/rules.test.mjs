// Making a rule from a review, and withdrawing it.

import assert from "node:assert/strict";
import { addLab, ECHO } from "../sessions/support/review.mjs";
import { call, openStage } from "../sessions/support/stage.mjs";
import { go, gone, inBrowser, press, sees, visit } from "./support/browser.mjs";

inBrowser("rules", () => {
  visit(
    "a review says what its rules would allow, and Tools lists and withdraws them",
    async (world, visitor) => {
      addLab(world);
      const stage = await openStage(world, '[rules.servers.lab]\ndeny = ["<b>*"]\n');
      const chat = await stage.create();
      const sent = await chat.send(call(ECHO, { text: "lighthouse" }));
      const page = await visitor.open(`sessions/${chat.id}`);
      const review = page.getByRole("region", { name: "Permission needed" });

      await sees(review, `allow echo of lab in ${stage.cwd}`);
      await press(review, "Allow for this project");

      await chat.finished(sent);
      await go(page, "tools");
      const [made, written] = ["echo of lab", "<b>* of lab"].map((name) =>
        page.getByRole("article", { name }),
      );
      await sees(made, stage.cwd);
      await sees(written, "mainstay.toml");
      assert.equal(await written.getByRole("button").count(), 0);
      await press(made, "Withdraw");
      await gone(made);
      assert.equal((await stage.daemon.get("/rules")).rules.length, 1);
    },
  );
});
