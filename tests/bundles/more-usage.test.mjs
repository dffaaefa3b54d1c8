// Token usage from the chats of Gemini and Qwen, and from opencode's database.

import assert from "node:assert/strict";
import { appendFileSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { fixture } from "./support/bundles.mjs";
import { refreshedSpend } from "./support/ledger.mjs";
import { recording } from "./support/recordings.mjs";
import { jsonLines } from "./support/text.mjs";

/** Every recorded response has the same usage, once cached tokens are taken out of the input. */
function responses(count) {
  return { input: 60 * count, cacheRead: 40 * count, output: 10 * count };
}

/** The times in the recorded database cannot be moved. */
const report = (daemon) => refreshedSpend(daemon, "&days=3660");

async function total(daemon) {
  const { problems, total } = await report(daemon);
  assert.deepEqual(problems, []);
  return total;
}

const shop = (world) => join(world.env.HOME, "shop");

/** `chats(world)` makes the folder of the project's chats. */
const GEMINI = {
  kind: "gemini",
  count: 8,
  model: "gemini-2.5-pro",
  variables: ["GEMINI_CLI_HOME"],
  chats(world) {
    const project = join(world.env.GEMINI_CLI_HOME ?? world.env.HOME, ".gemini/tmp/shop");
    writeFile(join(project, ".project_root"), shop(world));
    return join(project, "chats");
  },
};

const QWEN = {
  kind: "qwen",
  count: 6,
  model: "scripted",
  variables: ["QWEN_HOME", "QWEN_RUNTIME_DIR"],
  chats: ({ env }) =>
    join(env.QWEN_RUNTIME_DIR ?? env.QWEN_HOME ?? join(env.HOME, ".qwen"), "projects/-shop/chats"),
};

function addChat(world, agent, name = "session-1.jsonl", lines = recording(world, `usage-${agent.kind}`)) {
  return writeFile(join(agent.chats(world), name), jsonLines(lines));
}

for (const agent of [GEMINI, QWEN]) {
  const { kind, count, model } = agent;

  subject(`the usage of ${kind}`, () => {
    scenario("each response counts once, to its project, and outlasts its chat", async (world) => {
      const path = addChat(world, agent);
      const daemon = await world.serve();

      assertHas(await total(daemon), { ...responses(count), sessions: 1 });
      assertHas((await report(daemon)).rows[0], { kind, model, project: shop(world) });

      rmSync(path);
      assertHas(await total(daemon), responses(count));
    });

    scenario("a chat that is read while it is written gives the same totals", async (world) => {
      const path = addChat(world, agent, undefined, []);
      const daemon = await world.serve();

      for (const piece of jsonLines(recording(world, `usage-${kind}`)).match(/.{1,900}/gs)) {
        appendFileSync(path, piece);
        await report(daemon);
      }

      assertHas(await total(daemon), { ...responses(count), sessions: 1 });
    });

    scenario("a chat whose counts have other names is named, and not taken for zero", async (world) => {
      const text = jsonLines(recording(world, `usage-${kind}`)).replace(
        /"input(_token_count)?"/g,
        '"prompt"',
      );
      const path = writeFile(join(agent.chats(world), "session-1.jsonl"), text);
      assertMentions((await report(await world.serve())).problems.join(), path);
    });

    for (const variable of agent.variables) {
      scenario(`${variable} says where the chats are`, async (world) => {
        world.env[variable] = world.scratch("elsewhere");
        addChat(world, agent);
        assertHas(await total(await world.serve()), responses(count));
      });
    }
  });
}

subject("Gemini's chats", () => {
  function parts(world) {
    const [head, ...lines] = recording(world, "usage-gemini");
    return { head, lines, answer: lines.find(({ tokens }) => tokens) };
  }

  scenario("thoughts and tools' prompts are added, and tokens that come later count", async (world) => {
    const { head, answer } = parts(world);
    const tokens = { input: 100, cached: 40, output: 10, thoughts: 7, tool: 3, total: 120 };
    const lines = [head, { ...answer, tokens: null }, { ...answer, tokens }, { $rewindTo: answer.id }];
    addChat(world, GEMINI, undefined, lines);
    assertHas(await total(await world.serve()), { input: 63, cacheRead: 40, output: 17 });
  });

  scenario("an older chat counts once, with the copy that a resume makes of it", async (world) => {
    const { head, lines, answer } = parts(world);
    const messages = lines.filter(({ id }) => id);
    writeFile(join(GEMINI.chats(world), "session-1.json"), JSON.stringify({ ...head, messages }, null, 2));
    const daemon = await world.serve();
    assertHas(await total(daemon), responses(GEMINI.count));

    addChat(world, GEMINI, undefined, [
      head,
      ...lines,
      { $set: { messages: [...messages, { ...answer, id: "new" }] } },
    ]);

    assertHas(await total(daemon), { ...responses(GEMINI.count + 1), sessions: 1 });
  });

  scenario("an import adds only its own response", async (world) => {
    const { head, lines, answer } = parts(world);
    addChat(world, GEMINI);
    addChat(world, GEMINI, "session-2.jsonl", [
      { ...head, sessionId: "import" },
      ...lines,
      { ...answer, id: "new" },
    ]);
    assertHas(await total(await world.serve()), { ...responses(GEMINI.count + 1), sessions: 2 });
  });

  scenario("a subagent counts to its session", async (world) => {
    const { head, answer } = parts(world);
    addChat(world, GEMINI);
    const own = [
      { ...head, sessionId: "helper", kind: "subagent" },
      { ...answer, id: "new" },
    ];
    addChat(world, GEMINI, `${head.sessionId}/helper.jsonl`, own);
    assertHas(await total(await world.serve()), { ...responses(GEMINI.count + 1), sessions: 1 });
  });
});

subject("Qwen's chats", () => {
  const responseIn = (lines) => lines.find(({ systemPayload }) => systemPayload?.uiEvent.input_token_count);

  scenario("thoughts are added only where the output lacks them", async (world) => {
    const line = responseIn(recording(world, "usage-qwen"));
    const withTotal = (total_token_count) => {
      const uiEvent = { ...line.systemPayload.uiEvent, thoughts_token_count: 4, total_token_count };
      return { ...line, uuid: `${total_token_count}`, systemPayload: { uiEvent } };
    };
    addChat(world, QWEN, undefined, [withTotal(110), withTotal(114)]);
    assertHas(await total(await world.serve()), { output: 10 + 14 });
  });

  scenario("a fork's copies count once and to its parent, also when they are read first", async (world) => {
    const lines = recording(world, "usage-qwen");
    const { sessionId } = lines[0];
    const copies = lines.map((line) => ({ ...line, sessionId: "fork", forkedFrom: { sessionId } }));
    addChat(world, QWEN, "fork.jsonl", [...copies, { ...responseIn(lines), sessionId: "fork", uuid: "new" }]);
    const daemon = await world.serve();
    const expected = { ...responses(QWEN.count + 1), sessions: 2 };
    assertHas(await total(daemon), expected);

    addChat(world, QWEN, "archive/parent.jsonl");
    addChat(world, QWEN, "fork.ledger.jsonl", [{ v: 1, promptId: "p1" }]);

    assertHas(await total(daemon), expected);
  });
});

subject("the usage of opencode", () => {
  /** The database has two sessions, one with a subagent. Its log adds a fork with one response of its own. */
  const COUNT = 12;

  function add(world, name) {
    const data = world.env.XDG_DATA_HOME ?? join(world.env.HOME, ".local/share");
    return writeFile(
      join(data, "opencode", name),
      gunzipSync(readFileSync(fixture("recordings", `${name}.gz`))),
    );
  }

  scenario(
    "what is only in the log counts, a fork's copies do not, and nothing is written",
    async (world) => {
      const path = add(world, "opencode.db");
      const before = readFileSync(path);
      const daemon = await world.serve();
      assertHas(await total(daemon), { ...responses(COUNT), sessions: 2, costUsd: null });
      assertHas((await report(daemon)).rows[0], { kind: "opencode", model: "m", project: "/home/me/shop" });

      add(world, "opencode.db-wal");

      assertHas(await total(daemon), { ...responses(COUNT + 1), sessions: 3 });
      assert.ok(before.equals(readFileSync(path)));
    },
  );

  scenario("XDG_DATA_HOME says where it is, and a damaged one costs only itself", async (world) => {
    world.env.XDG_DATA_HOME = world.scratch("data");
    add(world, "opencode.db");
    const damaged = writeFile(world.scratch("data/opencode/opencode-dev.db"), "Not a database. ".repeat(100));

    const { total, problems } = await report(await world.serve());

    assertHas(total, responses(COUNT));
    assertMentions(problems.join(), damaged);
  });
});
