// List prices, the user's own, and what has none.

import assert from "node:assert/strict";
import { entry, Ledger } from "../bundles/support/ledger.mjs";
import { DAY, lineWith } from "../bundles/support/text.mjs";
import { assertExit, assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import {
  cleanSpend,
  codexLine,
  costsBy,
  HAIKU,
  MILLION,
  response,
  runningCost,
  tokenCount,
  writeClaude,
  writeCodex,
} from "./support/transcripts.mjs";

const OPUS = { model: "claude-opus-5-5" };

subject("prices", () => {
  scenario("each part of a response of Claude's has its own rate", async (world) => {
    const written = { ephemeral_5m_input_tokens: MILLION, ephemeral_1h_input_tokens: MILLION };
    const cases = {
      plain: [{}, 20],
      fast: [{ speed: "fast" }, 40],
      regional: [{ inference_geo: "us" }, 22],
      searches: [{ server_tool_use: { web_search_requests: 100 } }, 21],
      cached: [{ cache_creation_input_tokens: 2 * MILLION, cache_creation: written }, 33],
    };
    for (const [name, [usage]] of Object.entries(cases))
      writeClaude(world, name, [response(name, { ...OPUS, ...usage })]);

    const costs = await costsBy(await world.serve(), "session");

    assert.deepEqual(
      costs.sort(),
      Object.entries(cases)
        .map(([name, [, usd]]) => [name, usd])
        .sort(),
    );
  });

  scenario("Codex has a cost, with its tier and its searches", async (world) => {
    const turn = (service_tier) => codexLine("turn_context", { model: "gpt-6.2-sol", service_tier });
    const search = codexLine("response_item", { type: "web_search_call" });
    const meta = (id) => codexLine("session_meta", { id });
    writeCodex(world, "a", [meta("usual"), turn(), tokenCount(1)]);
    writeCodex(world, "b", [meta("fast"), turn("priority"), search, tokenCount(1)]);

    assert.deepEqual(await costsBy(await world.serve(), "session"), [
      ["fast", 0.01448],
      ["usual", 0.00224],
    ]);
  });

  scenario("a list price is marked as one, and a reported cost is not", async (world) => {
    writeClaude(world, "s", [response("a")]);
    new Ledger(world).append("alpha/a.jsonl", entry(2, { model: HAIKU }));

    const text = await world.output(["spend", "--refresh", "--by", "kind"]);

    assertMentions(lineWith(text, "claude"), "~$5.00");
    assertMentions(lineWith(text, "mybot"), " $2.00");
    assertMentions(text, "~$7.00", "list prices");
  });

  scenario("a bundle's entry without a cost has its model's list price", async (world) => {
    new Ledger(world).append("alpha/a.jsonl", entry(undefined, { model: HAIKU, input_tokens: MILLION }));
    assertHas((await cleanSpend(await world.serve())).total, { costUsd: 1, costIsListPrice: true });
  });

  scenario("a model without a price is unknown and named, and makes its sums partial", async (world) => {
    writeClaude(world, "s", [
      response("a"),
      response("b", { model: "claude-haiku-4-5-turbo" }),
      response("c", { speed: "fast" }),
    ]);

    const report = await cleanSpend(await world.serve());

    assertHas(report.total, { costUsd: 5, costIsPartial: true, output: 3 * MILLION });
    assert.deepEqual(report.unpricedModels, ["claude-haiku-4-5 (fast)", "claude-haiku-4-5-turbo"]);
    const text = await world.output(["spend", "--by", "model"]);
    assertMentions(
      text,
      /claude-haiku-4-5-turbo +unknown/,
      "~$5.00+",
      "no price for claude-haiku-4-5 (fast) or",
    );
    assertOmits(text, "$0");
  });

  scenario("one model under several spellings is one line", async (world) => {
    const spellings = [
      HAIKU,
      `${HAIKU}-20251001`,
      `us.anthropic.${HAIKU}-20251001-v1:0`,
      "anthropic/claude-haiku-4.5",
    ];
    writeClaude(
      world,
      "s",
      spellings.map((model) => response(model, { model })),
    );
    assert.deepEqual(await costsBy(await world.serve(), "model"), [[HAIKU, 20]]);
  });

  scenario("mainstay.toml adds and overrides prices, for what has been counted too", async (world) => {
    const long = { model: "acme/own", input_tokens: MILLION, output_tokens: 0 };
    writeClaude(world, "s", [response("a"), response("b", { model: "own" }), response("c", long)]);
    const daemon = await world.serve();
    assert.deepEqual(await costsBy(daemon, "model"), [
      [HAIKU, 5],
      ["own", null],
    ]);

    const own =
      "[prices.own]\ninput = 1\noutput = 2\nlong_context = { above = 1000, input = 8, output = 9 }\n";
    world.write("config/mainstay.toml", `${own}[prices."${HAIKU}"]\ninput = 0\noutput = 0.5\n`);

    await eventually("the new prices", async () => {
      assertHas((await daemon.get("/spend")).total, { costUsd: 10.5, costIsPartial: false });
      return true;
    });
  });

  scenario("a price that is not whole is refused with its line", async (world) => {
    for (const [text, cause] of [
      ["input = 1", "needs the key output"],
      ["input = -1\noutput = 1", ":2: prices.own.input must be a number of dollars"],
      ["input = 1\noutput = 1\ncache_reed = 1", "cache_read"],
    ]) {
      world.write("config/mainstay.toml", `[prices.own]\n${text}\n`);
      const result = await world.run(["doctor"]);
      assertExit(result, 1);
      assertMentions(result.stdout, cause);
    }
  });

  scenario("a report says so if the file with the user's prices is invalid", async (world) => {
    world.write("config/mainstay.toml", '[prices.own]\ninput = "1"\noutput = 1\n');
    assertMentions(await world.output(["spend"]), "prices.own.input must be a number");
  });

  scenario("Claude's own cost counts once, on the days when it was spent", async (world) => {
    world.env.TZ = "UTC";
    const [first, second] = [Date.now() - 3 * DAY, Date.now() - 2 * DAY];
    const before = [
      response("a", { at: first }),
      response("b", { at: second }),
      response("c", { at: second + 1 }),
    ];
    writeClaude(world, "s", [...before, runningCost(first, 3, 6), response("d")]);

    const { rows } = await cleanSpend(await world.serve());

    assert.deepEqual(
      rows.map((row) => [row.costUsd, row.costIsListPrice]),
      [
        [2, false],
        [4, false],
        [5, true],
      ],
    );
  });

  scenario("a cost that Claude has guessed is not taken", async (world) => {
    const guess = { ...runningCost(1, 1, 75, "own"), hasUnknownModelCost: true };
    writeClaude(world, "s", [response("a", { model: "own" }), guess]);
    assertHas((await cleanSpend(await world.serve())).total, { costUsd: null });
  });
});
