// Forms made from schemas: a tool's arguments, and what an agent asks to have filled in.

import assert from "node:assert/strict";
import { openStage } from "../sessions/support/stage.mjs";
import { npmServer } from "../support/cast.mjs";
import { eventually } from "../support/wait.mjs";
import { armed, buttonOf, middleOf } from "./support/approvals.mjs";
import { drawn, go, gone, inBrowser, press, sees, visit } from "./support/browser.mjs";
import { FORM } from "./support/day.mjs";
import { addShop, BIG } from "./support/schemas.mjs";

const resultOf = (page) => page.getByRole("region", { name: "Result" });
const fieldOf = (within, name) => within.getByLabel(name, { exact: true });
const groupOf = (within, name) => within.getByRole("group", { name, exact: true });
const jsonOf = (page) => fieldOf(page, "Arguments as JSON");

async function openTool(world, visitor, name) {
  const shop = addShop(world);
  const daemon = await world.serveWith(shop);
  return { shop, daemon, page: await visitor.open(`tools/mcp__shop__${name}`) };
}

inBrowser("a tool's form", () => {
  visit(
    "a double click and a held Enter are one call each, however quick the tool",
    async (world, visitor) => {
      const { shop, page } = await openTool(world, visitor, "look_up");
      await page.mouse.move(...(await middleOf(buttonOf(page, "Run tool"))));
      await page.mouse.down({ clickCount: 1 });
      await page.mouse.up({ clickCount: 1 });
      await sees(resultOf(page), "Succeeded");
      await page.mouse.down({ clickCount: 2 });
      await page.mouse.up({ clickCount: 2 });

      await fieldOf(page, "id").fill("1");
      await page.keyboard.down("Enter");
      await sees(resultOf(page), '"id":1');
      await page.keyboard.down("Enter");
      await page.keyboard.up("Enter");

      await fieldOf(page, "id").fill("2");
      await press(page, "Run tool");
      await sees(resultOf(page), '"id":2');
      assert.deepEqual(shop.calls(), ["{}", '{"id":1}', '{"id":2}']);
    },
  );

  visit(
    "a number keeps its digits in the form, the JSON, the result and the record",
    async (world, visitor) => {
      const { shop, daemon, page } = await openTool(world, visitor, "look_up");
      await fieldOf(page, "id").pressSequentially(`00${BIG}`);
      await press(page, "Run tool");
      await sees(resultOf(page), `"id": ${BIG}`);
      await press(page, "JSON");
      assert.equal(await jsonOf(page).inputValue(), `{\n  "id": ${BIG}\n}`);
      await jsonOf(page).fill(`{"id": -${BIG}, "more": [0.1000000000000000055, 1e999]}`);
      await press(page, "Run tool");
      await sees(resultOf(page), `"id": -${BIG}`);
      assert.deepEqual(shop.calls(), [
        `{"id":${BIG}}`,
        `{"id":-${BIG},"more":[0.1000000000000000055,1e999]}`,
      ]);

      await go(page, `calls/${(await daemon.get("/calls")).calls[1].id}`);
      await sees(page.getByRole("region", { name: "Arguments" }), BIG);
      await page.getByRole("link", { name: "Open in the tool’s form" }).click();
      assert.equal(await fieldOf(page, "id").inputValue(), BIG);
    },
  );

  visit(
    "the form and the JSON hold the same arguments, also after a look elsewhere",
    async (world, visitor) => {
      const { shop, page } = await openTool(world, visitor, "look_up");
      await fieldOf(page, "note").fill("old");
      await press(page, "JSON");
      await jsonOf(page).fill('{"id": "seven", "note": "new", ');
      await press(page, "Form");
      await sees(page.getByRole("complementary"), "not valid JSON");
      await go(page, "usage");
      await gone(page.getByRole("complementary"));
      await go(page, "tools/mcp__shop__look_up");
      assert.equal(await jsonOf(page).inputValue(), '{"id": "seven", "note": "new", ');

      await jsonOf(page).fill('{"id": "seven", "note": "new", "by": null}');
      await press(page, "Form");
      // What the schema does not foresee is shown as JSON.
      const shown = await Promise.all(["id", "note", "by"].map((name) => fieldOf(page, name).inputValue()));
      assert.deepEqual(shown, ['"seven"', "new", "null"]);
      await fieldOf(page, "note").fill("newer");
      await go(page, "tools/mcp__shop__order");
      await fieldOf(page, "street").waitFor();
      await go(page, "tools/mcp__shop__look_up");
      await fieldOf(page, "note").waitFor();
      await press(page, "Run tool");
      await sees(resultOf(page), "Succeeded");
      assert.deepEqual(shop.calls(), ['{"id":"seven","note":"newer","by":null}']);
    },
  );

  visit("references, lists of objects, variants and recursion all have fields", async (world, visitor) => {
    const { shop, page } = await openTool(world, visitor, "order");
    await sees(groupOf(page, "address"), "Where it goes.");
    await fieldOf(page, "street").fill("Quay 1");
    await fieldOf(page, "zip").fill("1011");
    await page.getByRole("radio", { name: "fast" }).check();
    for (const [index, sku] of ["rope", "tar", "oar"].entries()) {
      await press(page, "Add to lines");
      await fieldOf(groupOf(page, `lines ${index + 1}`), "sku").fill(sku);
    }
    await press(page, "Remove lines 2");
    await gone(groupOf(page, "lines 3"));
    await fieldOf(groupOf(page, "lines 2"), "amount").fill("2");
    await fieldOf(page, "Kind of payment").selectOption("Cash");
    await fieldOf(page, "currency").fill("EUR");
    await fieldOf(page, "gift").check();
    await press(page, "Add route");
    await fieldOf(page, "label").fill("here");
    await press(page, "Add next");
    await fieldOf(groupOf(page, "next").first(), "label").fill("there");
    await press(page, "JSON");
    await press(page, "Form");
    assert.equal(await fieldOf(page, "currency").inputValue(), "EUR");
    await press(page, "Run tool");

    await sees(resultOf(page), "Succeeded");
    assert.deepEqual(JSON.parse(shop.calls()[0]), {
      address: { street: "Quay 1", zip: 1011 },
      speed: "fast",
      lines: [{ sku: "rope" }, { sku: "oar", amount: 2 }],
      payment: { kind: "cash", currency: "EUR" },
      gift: true,
      route: { label: "here", next: { label: "there" } },
    });
  });

  visit("a schema without an end, or from elsewhere, still gives a form", async (world, visitor) => {
    const { shop, page } = await openTool(world, visitor, "odd");
    await fieldOf(page, "loop").fill("[1]");
    await fieldOf(page, "abroad").fill("true");
    await fieldOf(page, "__proto__").fill("mine");
    await press(page, "JSON");
    await press(page, "Run tool");
    await sees(resultOf(page), "Succeeded");
    assert.match(shop.calls()[0], /"loop":\[1\],"abroad":true,"__proto__":"mine"}$/);
  });

  visit("a real server's nested arguments are filled in", async (world, visitor) => {
    const env = { MEMORY_FILE_PATH: world.scratch("memory.jsonl") };
    world.configureServers({ memory: { ...npmServer("server-memory"), env } });
    const daemon = await world.serveWith({ id: "mcp/memory" });
    const page = await visitor.open("tools/mcp__memory__create_entities");
    await press(page, "Add to entities");
    await fieldOf(page, "name").fill("Ada");
    await fieldOf(page, "entityType").fill("person");
    await fieldOf(page, "observations").pressSequentially("Counts\nWrites");
    await press(page, "Run tool");
    await sees(resultOf(page), "Succeeded");
    assert.deepEqual(JSON.parse(await daemon.ask("mcp__memory__read_graph")).entities, [
      { name: "Ada", entityType: "person", observations: ["Counts", "Writes"] },
    ]);
  });
});

inBrowser("an agent's form", () => {
  visit(
    "it has fitting controls and its defaults, keeps what is entered, and can be declined",
    async (world, visitor) => {
      const chat = await (await openStage(world)).create();
      const page = await visitor.open(`sessions/${chat.id}`);
      const form = page.getByRole("form", { name: "The agent asks" });
      const ask = () => chat.send([`@form filled = ${JSON.stringify(FORM)}`, "@say {{filled}}"]);
      const replyTo = async (sent, button) => {
        await armed(buttonOf(form, button));
        await press(form, button);
        const { text } = await chat.finished(sent);
        await gone(form);
        return JSON.parse(text);
      };

      const defaults = { replicas: 3, region: "Europe", notify: true };
      assert.deepEqual(await replyTo(await ask(), "Send answer"), { action: "accept", content: defaults });

      const sent = await ask();
      const replicas = form.getByRole("spinbutton", { name: "Replicas" });
      assert.equal(await replicas.inputValue(), "3");
      await replicas.fill("12");
      await page.keyboard.press("Enter");
      await drawn(page);
      assert.equal(await replicas.evaluate((input) => input.validity.rangeOverflow), true);
      await replicas.fill("5");
      await form.getByRole("radio", { name: "Asia" }).check();
      await form.getByRole("checkbox", { name: "Tell the team" }).uncheck();
      await form.getByRole("textbox", { name: "Reason" }).fill("no");
      await go(page, "usage");
      await gone(form);
      await go(page, `sessions/${chat.id}`);
      await eventually("the choice", () => form.getByRole("radio", { name: "Asia" }).isChecked());
      const content = { replicas: 5, region: "Asia", notify: false, reason: "no" };
      assert.deepEqual(await replyTo(sent, "Send answer"), { action: "accept", content });

      assert.deepEqual(await replyTo(await ask(), "Decline"), { action: "decline" });
    },
  );
});
