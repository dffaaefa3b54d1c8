// Signing in, what is kept of the token, and the page's policy.

import assert from "node:assert/strict";
import { assertMentions, assertOmits } from "../support/assertions.mjs";
import { readText } from "../support/files.mjs";
import { send } from "../support/http.mjs";
import { go, inBrowser, sees, visit } from "./support/browser.mjs";

const heading = (page) => page.getByRole("heading", { level: 1 });

inBrowser("signing in", () => {
  visit(
    "the token is in no address, cookie, log or lasting storage, and a reload keeps it",
    async (world, visitor) => {
      const daemon = await world.serve();
      const link = await visitor.link();
      const code = new URL(link).hash.replace("#code=", "");
      const page = await visitor.tab();
      await page.goto(link);
      await sees(heading(page), "Overview");
      assert.equal(page.url(), `${daemon.info.endpoint}/`);

      await go(page, "tools");
      await page.reload();
      await sees(heading(page), "Tools");

      assert.deepEqual(await page.context().cookies(), []);
      const lasting = await page.evaluate(() => JSON.stringify(localStorage));
      const logs = daemon.program.stderr + readText(world.path("state/logs/daemon.log"));
      assertOmits([link, ...visitor.requests, await page.content()].join("\n"), daemon.token);
      assertOmits(lasting + logs, daemon.token, code);
    },
  );

  visit("a link works once, and a tab without one says what to run", async (world, visitor) => {
    const daemon = await world.serve();
    const link = await visitor.link();
    const [first, second] = [await visitor.tab(), await visitor.tab()];
    await first.goto(link);
    await sees(heading(first), "Overview");

    await second.goto(daemon.info.endpoint);
    await sees(second.getByRole("main"), "not signed in", "mainstay open");
    await second.goto(link);
    await sees(second.getByRole("main"), "has been used", "mainstay open");
    assert.equal(await second.evaluate(() => sessionStorage.length), 0);

    await second.goto(await visitor.link());
    await sees(heading(second), "Overview");
  });

  visit("a tab whose token is no longer the daemon's is signed out", async (world, visitor) => {
    await world.serve();
    const page = await visitor.open();
    await page.evaluate(() => sessionStorage.setItem("mainstay.token", "an-earlier-token"));
    await page.reload();
    await sees(page.getByRole("main"), "signed out", "mainstay open");
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);
  });

  visit("the policy refuses inline script and any markup from a string", async (world, visitor) => {
    const daemon = await world.serve();
    const policy = (await send(daemon.tcp, "GET", "/")).headers["content-security-policy"];
    assertMentions(
      policy,
      "default-src 'none'",
      "script-src 'self';",
      "connect-src 'self';",
      "frame-ancestors 'none'",
    );
    assertOmits(policy, "unsafe");

    const page = await visitor.open();
    const write = () => {
      window.reportViolation = () => undefined;
      document.body.innerHTML = "<b>bold</b>";
    };
    await assert.rejects(page.evaluate(write), /TrustedHTML/);
  });
});
