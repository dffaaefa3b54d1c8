// One real agent hands work to another.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { addReviewer } from "../sessions/support/review.mjs";
import { assertHas, assertMentions, assertStatus } from "../support/assertions.mjs";
import { CLAUDE, CODEX, driven } from "./driven.mjs";
import { call, occurrences } from "./model.mjs";
import { installWitness, PLUGIN, TOOL } from "./witness.mjs";

driven("Claude spawns a Codex subagent and gets its answer", [CLAUDE, CODEX], async (stage, model) => {
  const { world, daemon } = stage;
  const reviewer = addReviewer(world);
  assertStatus(await daemon.reload(), 200);
  await installWitness(world);
  const parent = await stage.create({ providerId: "claude" });
  const [words, aside] = [`word-${randomUUID()}`, `aside-${randomUUID()}`];
  const { modelId, effort } = CODEX.chosen;
  const assignment = { task: call(TOOL, { words }), provider: "codex", model: modelId, effort };
  const jsonOf = (reply) => JSON.parse(reply.match(/^RESULT (.*)$/m)[1]);

  const refusal = await parent.reply(call("spawn_agent", { ...assignment, model: "gpt-0" }));
  assertMentions(refusal, "gpt-0", modelId);

  const { agents } = jsonOf(
    await parent.reply([aside, call("spawn_agent", assignment), call("wait_agent", {})]),
  );
  assert.equal(agents.length, 1);
  const [{ agentId, result }] = agents;
  assertHas(agents[0], { provider: "codex", model: modelId, effort, status: "completed", depth: 1 });
  const testimony = `${words.toUpperCase()} says ${(await daemon.child(PLUGIN)).pid}.`;
  assertMentions(result, testimony);

  const message = call("send_message", { agent_id: agentId, message: `SEEN ${testimony}` });
  const resumed = jsonOf(await parent.reply([message, call("wait_agent", {})]));
  assertHas(resumed.agents[0], { agentId, result: "SEEN yes" });

  const ofCodex = model.turnRequests().filter((request) => request.input);
  assert.ok(ofCodex.length >= 3);
  for (const request of ofCodex) {
    assert.deepEqual(
      [request.model, CODEX.effortOf(request), occurrences(request, aside)],
      [modelId, effort, 0],
    );
  }
  assert.deepEqual(
    reviewer.requests().map(({ sessionId, tool }) => [sessionId, tool]),
    [
      [parent.id, "spawn_agent"],
      [parent.id, "spawn_agent"],
      [agentId, TOOL],
    ],
  );
  const listed = (await daemon.get("/catalog")).sessions.map(({ id }) => id);
  assert.deepEqual(listed, [parent.id]);
  assertHas(await stage.chat(agentId).current(), { parentSessionId: parent.id });
});
