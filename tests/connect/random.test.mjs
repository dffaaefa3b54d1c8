// Seeded sequences of actions, sent without regard to what the session is doing.

import assert from "node:assert/strict";
import { assertWellFormed } from "../sessions/support/rules.mjs";
import { call } from "../sessions/support/stage.mjs";
import { Random } from "../support/random.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { agree, join } from "./support/agreement.mjs";
import { loadHistory } from "./support/client.mjs";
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

function answerQuestion(pick, { session }) {
  const [asked] = session.pendingUserInputs;
  const answers = asked && { [asked.questions[0].id]: [pick(["Allow", "Deny"])] };
  return ["POST", `/user-input/${asked?.requestId}`, { answers }];
}

/** Each makes `[method, route, body]` from `pick` and the session's state. Some of those will be refused. */
const REQUESTS = [
  ...Array(5).fill((pick) => ["POST", "/messages", { text: pick(PROMPTS) }]),
  ...Array(3).fill(answerQuestion),
  () => ["POST", "/abort"],
  () => ["POST", "/compact"],
  (pick) => ["POST", pick(["/reset", "/read", "/archive", "/unarchive"])],
  (pick, { transcript }) => ["POST", "/rewind", { messageId: pick(transcript.turns)?.messageIds[0] }],
  (pick) => ["PATCH", "/permissions", { permissionMode: pick(["auto", "auto", "read_only", "full_access"]) }],
  (pick) => ["PATCH", "/model", { modelId: pick(["script-small", "script-large"]) }],
];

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
      const clients = { live: await join(world, stage, id) };

      for (let step = 1; step <= STEPS; step++) {
        // How much a request draws depends on the session's timing, which must not shift the later steps.
        const random = new Random(seed).fork(step);
        const pick = (items) => random.pick(items);
        const [request, isPatient] = [pick(REQUESTS), pick([true, true, false])];
        const [method, route, body] = request(pick, await chat.state());
        const { status, text } = await chat.request(method, route, body);
        assert.ok([200, 202, 400, 422].includes(status), `${route}: ${status} ${text}`);
        if (isPatient) await progress(chat);
        if (step % 20 === 10) clients[`joined at step ${step}`] = await join(world, stage, id);
      }
      await chat.ok("POST", "/abort");
      await answered(clients.live.view, clients.live.rig.sendMessage(id, "@say The end."));
      clients.loaded = await join(world, stage, id);

      for (const { view } of Object.values(clients)) await loadHistory(view);
      await agree(clients);
      assertWellFormed(chat.events);
      assert.equal(clients.loaded.view.elements().at(-2).text, "The end.");
    });
  }
});
