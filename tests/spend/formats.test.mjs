// The forms that transcripts take, and those that Mainstay cannot read.

import assert from "node:assert/strict";
import { appendFileSync, readFileSync, rmSync } from "node:fs";
import { entry, Ledger, refreshedSpend } from "../bundles/support/ledger.mjs";
import { HOUR, jsonLines } from "../bundles/support/text.mjs";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import {
  cleanSpend,
  codexLine,
  costsBy,
  HAIKU,
  MILLION,
  response,
  tokenCount,
  writeClaude,
  writeCodex,
} from "./support/transcripts.mjs";

const meta = (id, more) => codexLine("session_meta", { id, cwd: "/work/shop", ...more });
const TURN = codexLine("turn_context", { model: "gpt-5.5" });
const responses = (count) => ({ input: 600 * count, cacheRead: 400 * count, output: 100 * count });

/** A Zstandard frame that holds these bytes in one block, as they are. */
function zstdFrame(bytes) {
  const header = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0x00, 0x58, 0, 0, 0]);
  header.writeUIntLE((bytes.length << 3) | 1, 6, 3);
  return Buffer.concat([header, bytes]);
}

subject("the forms of transcripts", () => {
  scenario("Claude's advisor is counted under its own model", async (world) => {
    const advice = {
      type: "advisor_message",
      model: "claude-opus-5-5",
      input_tokens: MILLION,
      output_tokens: 0,
    };
    const line = response("a", { iterations: [{ type: "message", output_tokens: MILLION }, advice] });
    writeClaude(world, "s", [line, line]);
    assert.deepEqual(await costsBy(await world.serve(), "model"), [
      [HAIKU, 5],
      ["claude-opus-5-5", 4],
    ]);
  });

  scenario("an older rollout is counted from its running counts, which may repeat", async (world) => {
    const limitsOnly = codexLine("event_msg", { type: "token_count", info: null });
    const file = writeCodex(world, "a", [
      meta("a"),
      TURN,
      limitsOnly,
      tokenCount(1),
      tokenCount(1),
      tokenCount(2),
    ]);
    const daemon = await world.serve();
    assertHas((await cleanSpend(daemon)).rows[0], {
      ...responses(2),
      model: "gpt-5.5",
      project: "/work/shop",
    });

    appendFileSync(file, jsonLines([tokenCount(2), tokenCount(3)]));

    assertHas((await cleanSpend(daemon)).rows[0], { ...responses(3), model: "gpt-5.5" });
  });

  scenario("an older fork's copies count once, and another session's equal counts do not", async (world) => {
    const earlier = Date.now() - HOUR;
    writeCodex(world, "a", [
      meta("fork", { forked_from_id: "parent" }),
      meta("parent"),
      TURN,
      ...[1, 2, 3].map((count) => tokenCount(count)),
    ]);
    writeCodex(world, "b", [meta("parent"), TURN, tokenCount(1, earlier), tokenCount(2, earlier)]);
    writeCodex(world, "c", [meta("other"), TURN, tokenCount(1)]);

    const { groups } = (await cleanSpend(await world.serve(), "&by=session")).tables[0];

    assert.deepEqual(
      groups.map(({ name, output }) => [name, output]),
      [
        ["parent", 200],
        ["fork", 100],
        ["other", 100],
      ],
    );
  });

  scenario("a rollout that is compressed counts once, whether or not it was read before", async (world) => {
    const compress = (file) => {
      writeFile(`${file}.zst`, zstdFrame(readFileSync(file)));
      rmSync(file);
    };
    compress(writeCodex(world, "a", [meta("a"), TURN, tokenCount(1)]));
    const plain = writeCodex(world, "b", [meta("b"), TURN, tokenCount(1), tokenCount(2)]);
    const daemon = await world.serve();
    assertHas((await cleanSpend(daemon)).total, responses(3));

    compress(plain);

    assertHas((await cleanSpend(daemon)).total, responses(3));
  });

  scenario(
    "a byte order mark, CRLF, blank lines and a last line with no end change nothing",
    async (world) => {
      const file = writeClaude(world, "s", [response("a"), response("b")]);
      writeFile(file, `\uFEFF${readFileSync(file, "utf8").trim().replaceAll("\n", "\r\n\r\n")}`);
      assertHas((await cleanSpend(await world.serve())).total, { costUsd: 10 });
    },
  );

  const answer = codexLine("response_item", { type: "message", role: "assistant" });
  const renamed = response("b", { input_tokens: undefined, output_tokens: undefined, tokens_out: 5 });
  for (const [what, write, cause] of [
    ["counts under other names", (world) => writeClaude(world, "odd", [renamed]), "a line about usage"],
    [
      "a time that is no time",
      (world) => writeClaude(world, "odd", [{ ...response("b"), timestamp: "noon" }]),
      "a line about usage",
    ],
    [
      "answers and no counts",
      (world) => writeCodex(world, "odd", [meta("a"), answer]),
      "no count of their tokens",
    ],
    ["another format", (world) => writeFile(writeCodex(world, "odd", []), "tokens: 5\n"), "format"],
    [
      "a broken compression",
      (world) => writeFile(`${writeCodex(world, "odd", [])}.zst`, "tokens: 5\n"),
      "failed on 1",
    ],
  ]) {
    scenario(`a transcript with ${what} is reported, by each daemon, and costs no other`, async (world) => {
      writeClaude(world, "good", [response("a")]);
      const file = write(world);
      await refreshedSpend(await world.serve());
      await world.output(["restart"]);

      assertMentions(await world.output(["spend", "--refresh"]), "$5.00", file, cause);
    });
  }

  scenario(
    "a session that has had no answer is no problem, and a mended one is none any more",
    async (world) => {
      writeClaude(world, "new", [{ type: "user", message: { content: "Go" } }]);
      writeCodex(world, "new", [meta("a"), TURN]);
      writeClaude(world, "odd", [renamed]);
      const daemon = await world.serve();
      assert.equal((await refreshedSpend(daemon)).problems.length, 1);

      writeClaude(world, "odd", []);

      assertHas((await cleanSpend(daemon)).total, { tokens: 0 });
    },
  );

  scenario("a bundle's entry with a bad time is reported", async (world) => {
    new Ledger(world).append("alpha/a.jsonl", entry(1), entry(2, { timestamp: "noon" }));
    const { total, problems } = await refreshedSpend(await world.serve());
    assert.equal(total.costUsd, 1);
    assertMentions(problems.join(), "a.jsonl", "noon");
  });
});
