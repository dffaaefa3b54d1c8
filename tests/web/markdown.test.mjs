// An agent's Markdown.

import assert from "node:assert/strict";
import { openStage } from "../sessions/support/stage.mjs";
import { assertInert, inBrowser, MARKUP, sees, visit } from "./support/browser.mjs";

/** The page's entry for an answer of these lines. */
async function answerOf(world, visitor, lines) {
  const chat = await (await openStage(world)).create();
  await chat.turn([...lines, "", "End."].map((line) => `@say ${line}`));
  const answer = (await visitor.open(`sessions/${chat.id}`)).locator(".entry-agent_text");
  await sees(answer, "End.");
  return { answer, texts: (selector) => answer.locator(selector).allTextContents() };
}

inBrowser("Markdown", () => {
  visit("has tables, emphasis, quotes, lists and code", async (world, visitor) => {
    const { answer, texts } = await answerOf(world, visitor, [
      "## Tides",
      "*Soft*, **loud**, ~~gone~~, `a < b`, snake_case_name &amp; \\*stars\\*",
      "",
      "| Port | Depth |",
      "| --- | ---: |",
      "| **Brest** | 12 |",
      "",
      "> Quoted",
      "> - and listed",
      "",
      "3. Third",
      "",
      "````md",
      "```js",
      "# 1",
      "```",
      "````",
    ]);
    assert.deepEqual(await texts("h4, em, s, p > code"), ["Tides", "Soft", "gone", "a < b"]);
    await sees(answer, "snake_case_name & *stars*");
    assert.deepEqual(await texts("th, td"), ["Port", "Depth", "Brest", "12"]);
    const alignment = answer
      .getByRole("cell", { name: "12" })
      .evaluate((cell) => getComputedStyle(cell).textAlign);
    assert.equal(await alignment, "right");
    assert.deepEqual(await texts("blockquote li, ol[start='3'] > li"), ["and listed", "Third"]);
    assert.deepEqual(await texts("pre"), ["```js\n# 1\n```"]);
  });

  visit(
    "links only to the web and to mail, loads nothing, and keeps HTML as text",
    async (world, visitor) => {
      const { answer } = await answerOf(world, visitor, [
        "[Docs](http://127.0.0.1:1/docs) http://127.0.0.1:1/bare <mailto:ada@localhost> main.rs",
        "![Chart](http://127.0.0.1:1/chart.png) [Run](javascript:alert(1)) [Data](data:text/html,hi)",
        "[Page](#/tools) [File](/etc/hosts) [Host](//127.0.0.1:1/)",
        "",
        MARKUP,
      ]);
      const links = await answer
        .locator("a")
        .evaluateAll((all) => all.map(({ href, rel }) => `${href} ${rel}`));
      const addresses = ["docs", "bare"].map((path) => `http://127.0.0.1:1/${path}`);
      addresses.push("mailto:ada@localhost", "http://127.0.0.1:1/chart.png");
      assert.deepEqual(
        links,
        addresses.map((address) => `${address} noopener noreferrer`),
      );
      await sees(answer, "Chart Run Data", "Page File Host", MARKUP);
      assert.ok(!visitor.requests.some((url) => url.includes("chart.png")));
      await assertInert(answer.page());
    },
  );
});
