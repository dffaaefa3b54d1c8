// Seeded sequences of actions, sent without regard to what the session is doing.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { assertWellFormed } from "../sessions/support/rules.mjs";
import { call } from "../sessions/support/stage.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { agree, join } from "./support/agreement.mjs";
import { answered, openSession } from "./support/relay.mjs";

const SEEDS = [1, 2, 3];
const STEPS = 60;

const PROMPTS = [
  "@think Hm.\n@stream 20 2",
  "@plan 1 Look | Say\n@use read README.md\n@say Seen.",
  "@say First\n@request execute make\n@say Then",
  "@fork @ask Which?\n@fork @request edit README.md\n@stream 10 5",
  `${call("plugin_list")}\n@say Listed.`,
  "@say Half\n@stop max_tokens",
  "@say Half\n@fail No.",
  "@use read README.md\n@exit 3",
  "@say Holding\n@sleep 300",
];

/** Each takes the path and the body of a request from `pick` and the session's state, or gives nothing. */
const REQUESTS = [
  ...Array(5).fill((pick) => ["POST", "/messages", { text: pick(PROMPTS) }]),
  ...Array(3).fill(
    (
      pick,
      {
        session: {
          pendingUserInputs: [asked],
        },
      },
    ) => {
      const answers = asked && { [asked.questions[0].id]: [pick(["Allow", "Deny"])] };
      return ["POST", `/user-input/${asked?.requestId}`, { answers }];
    },
  ),
  () => ["POST", "/abort"],
  () => ["POST", "/compact"],
  (pick) => ["POST", pick(["/reset", "/read", "/archive", "/unarchive"])],
  (pick, { transcript }) => ["POST", "/rewind", { messageId: pick(transcript.turns)?.messageIds[0] }],
  (pick) => ["PATCH", "/permissions", { permissionMode: pick(["auto", "auto", "read_only", "full_access"]) }],
  (pick) => ["PATCH", "/model", { modelId: pick(["script-small", "script-large"]) }],
];

function picker(seed) {
  let count = 0;
  return (items) => items[createHash("sha256").update(`${seed}/${count++}`).digest()[0] % items.length];
}

/** Lets the agent get somewhere, so that the next action does not always find it starting. */
function progress(chat) {
  const seen = chat.events.length;
  return eventually("the run to go on, ask or end", async () => {
    const { activeTurn, pendingUserInputs } = await chat.current();
    return !activeTurn || pendingUserInputs.length > 0 || chat.events.length > seen + 8;
  });
}

subject("whatever is done to a session", () => {
  for (const seed of SEEDS) {
    scenario(`its events keep the rules, and its clients agree (seed ${seed})`, async (world) => {
      const { stage, id, chat } = await openSession(world, { trackUnread: true });
      const [clients, pick] = [{ live: await join(world, stage, id) }, picker(seed)];

      for (let step = 1; step <= STEPS; step++) {
        const [method, route, body] = pick(REQUESTS)(pick, await chat.state());
        const { status, text } = await chat.request(method, route, body);
        assert.ok([200, 202, 400, 422].includes(status), `${route}: ${status} ${text}`);
        if (pick([true, true, false])) await progress(chat);
        if (step % 20 === 10) clients[`joined at step ${step}`] = await join(world, stage, id);
      }
      await chat.ok("POST", "/abort");
      await answered(clients.live.view, clients.live.rig.sendMessage(id, "@say The end."));
      clients.loaded = await join(world, stage, id);

      for (const { view } of Object.values(clients)) {
        while (!view.session().transcriptComplete) await view.loadMore(view.session().loadMoreToken);
      }
      await agree(clients);
      assertWellFormed(chat.events);
      assert.equal(clients.loaded.view.elements().at(-2).text, "The end.");
    });
  }
});
