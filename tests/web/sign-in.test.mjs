// Signing in, a browser's own credential, and the page's policy.

import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { script } from "../bundles/support/bundles.mjs";
import { assertExit, assertMentions, assertOmits } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { send } from "../support/http.mjs";
import { eventually } from "../support/wait.mjs";
import { go, inBrowser, press, sees, visit } from "./support/browser.mjs";

const heading = (page) => page.getByRole("heading", { level: 1 });
const credentialOf = (page) => page.evaluate(() => JSON.parse(localStorage.getItem("mainstay.credential")));

inBrowser("signing in", () => {
  visit(
    "the browser never has the token, and its credential is in no address, cookie or log",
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
      const { token } = await credentialOf(page);
      assertOmits([link, ...visitor.requests, await page.content(), logs].join("\n"), daemon.token, token);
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
    assert.equal(await credentialOf(second), null);

    await second.goto(await visitor.link());
    await sees(heading(second), "Overview");
  });

  visit("the browser is given a private file, and not the code", async (world, visitor) => {
    const given = world.scratch("given");
    const browser = writeFile(world.scratch("my browser"), script(`echo "$@" > '${given}'`), 0o755);
    const link = (await world.output(["open"], { env: { BROWSER: `'${browser}' --new-tab` } })).trim();
    const [, door] = await eventually("the browser", () => readText(given).match(/^--new-tab (file:\S+)\n$/));
    assertOmits(door, new URL(link).hash.replace("#code=", ""));
    assert.equal(statSync(new URL(door)).mode & 0o777, 0o600);

    const page = await visitor.tab();
    await page.goto(door);
    await sees(heading(page), "Overview");
    assert.equal(page.url(), `${world.connect().info.endpoint}/`);
  });

  visit("with no browser to start, the printed link works", async (world, visitor) => {
    const outcome = await world.run(["open"], { env: { BROWSER: world.scratch("missing") } });
    assertExit(outcome, 0);
    assertMentions(outcome.stderr, "Open that address");
    const page = await visitor.tab();
    await page.goto(outcome.stdout.trim());
    await sees(heading(page), "Overview");
  });

  visit("an open tab is signed out when the token is rotated", async (world, visitor) => {
    await world.serve();
    const page = await visitor.open();
    await world.output(["token", "rotate"]);
    await sees(page.getByRole("main"), "signed out", "mainstay open");
    assert.equal(await credentialOf(page), null);
  });

  visit("a new tab is signed in already, and signing out reaches every tab", async (world, visitor) => {
    const daemon = await world.serve();
    const page = await visitor.open();
    const opening = page.context().waitForEvent("page");
    await page
      .getByRole("link", { name: "Tools", exact: true })
      .first()
      .click({ modifiers: ["Control"] });
    const other = await opening;
    await sees(heading(other), "Tools");

    await press(page, "Sign out");
    for (const tab of [page, other]) await sees(heading(tab), "signed out");
    assert.deepEqual((await daemon.get("/browsers")).browsers, []);
    await page.goto(await visitor.link());
    await sees(heading(other), "Tools");
  });

  visit("one browser is revoked, and another goes on", async (world, visitor) => {
    await world.serve();
    const [lost, kept] = [await visitor.open(), await visitor.open()];
    await world.output(["browsers", "revoke", (await credentialOf(lost)).id]);
    await sees(heading(lost), "signed out");
    await kept.reload();
    await sees(kept.getByRole("banner"), "Live");
    assertMentions(await world.output(["browsers", "list"]), (await credentialOf(kept)).id, "Chrome");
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
