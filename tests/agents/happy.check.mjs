// The tests' phone drives real Claude Code through the tests' relay.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { pair, startRelay } from "../happy/support/paired.mjs";
import { assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { CLAUDE, driven } from "./driven.mjs";
import { call, ENDLESS } from "./model.mjs";

const QUESTION = {
  question: "Which database?",
  header: "Database",
  multiSelect: false,
  options: ["SQLite", "Postgres"].map((label) => ({ label, description: `Use ${label}.` })),
};

driven(
  "a phone starts Claude, reviews its calls, answers it and stops it",
  [CLAUDE],
  async (stage, model) => {
    const { relay, phone } = await startRelay(stage.world);
    await stage.project();
    await pair(stage.daemon, phone);
    const { defaults, providers } = (await phone.machine()).metadata;
    assert.ok(providers.some(({ id }) => id === "claude"));
    const screen = await phone.spawn({ ...defaults, providerId: "claude", directory: stage.cwd });
    let turns = 0;

    for (const [name, status] of [
      ["allowed", "approved"],
      ["denied", "denied"],
    ]) {
      await screen.send(CLAUDE.shell(`touch ${name}`));
      const review = await screen.review(status === "approved");
      assertHas(review, { tool: "Bash", status });
      const card = (await screen.records()).find(({ content }) => content.ev?.call === review.toolUseId);
      assertHas(card.content.ev.args, { command: `touch ${name}` });
      await screen.shows("turn-end completed", ++turns);
    }
    assert.deepEqual(
      readdirSync(stage.cwd).filter((name) => /allowed|denied/.test(name)),
      ["allowed"],
    );

    await screen.send(call("AskUserQuestion", { questions: [QUESTION] }));
    const { form } = await screen.answer({ options: ["Postgres"] });
    assertMentions(form.questions[0].question, QUESTION.question);
    const lines = await screen.shows("turn-end completed", ++turns);
    assertMentions(
      lines.findLast((line) => line.startsWith("agent:")),
      "RESULT",
      "Postgres",
    );

    await screen.send(["Take your time", ENDLESS]);
    await model.modelGets("Take your time");
    await screen.call("abort");
    await screen.shows("turn-end cancelled");

    await phone.assertAcceptsAll();
    assertOmits(relay.heard.join("\n"), stage.cwd, "touch ", QUESTION.question);
  },
);
