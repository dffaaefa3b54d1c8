// Trees of subagents: their depth and width, news for a parent, stopping, and usage.

import assert from "node:assert/strict";
import { journal, prompts } from "../sessions/support/journal.mjs";
import { staged } from "../sessions/support/rules.mjs";
import { call } from "../sessions/support/stage.mjs";
import { assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import {
  assignment,
  createParent,
  mostAtOnce,
  outsider,
  prompted,
  resultsOf,
  sessionHas,
  spawn,
  turns,
} from "./support/agents.mjs";
import { start } from "./support/runs.mjs";

const NOW = { background: false };
const NEWS = "Your subagent";

subject(
  "the size of a tree",
  () => {
    staged("it is at most 3 deep", async (stage) => {
      const parent = await createParent(stage);
      const nested = (levels) => (levels === 0 ? "@say Too deep." : spawn(nested(levels - 1), NOW));

      await parent.turn(nested(4));

      assert.deepEqual(
        resultsOf(stage.world, "spawn_agent").map(({ depth }) => depth),
        [3, 2, 1],
      );
      assertMentions(journal(stage.world, "call").find(({ isError }) => isError).text, "3");
      assert.ok(!prompts(stage.world).includes("@say Too deep."));
    });

    staged("8 run at once and the rest queue, while another tree goes on", async (stage) => {
      const [client, other, gate] = [await outsider(stage), await outsider(stage), stage.gate()];
      const ids = [];
      for (let at = 0; at < 11; at++) {
        ids.push(
          (await client.json("spawn_agent", assignment([`@wait ${gate.path}`, `@say ${at}`]))).agentId,
        );
      }
      await prompted(stage.world, "@wait", 8);

      assertHas(await other.json("spawn_agent", assignment("@say Free.", NOW)), { result: "Free." });
      const statuses = (await client.json("list_agents")).agents.map(({ status }) => status);
      assert.deepEqual(statuses, [...Array(8).fill("running"), ...Array(3).fill("queued")]);
      const lanes = await stage.daemon.post("/timeline", { scope: { kind: "global" }, since: Date.now() });
      assert.ok(
        lanes.agents.some(({ sessionId }) => sessionId === ids[8]),
        "one that is queued has a lane",
      );
      await client.json("stop_agent", { agent_id: ids[9] });
      gate.open();

      const results = (await client.json("wait_agent")).agents.map(({ result, status }) => result || status);
      assert.deepEqual(results, [..."012345678", "aborted", "10"]);
      const held = turns(stage.world).filter(({ text }) => text.startsWith("@wait"));
      assert.deepEqual([held.length, mostAtOnce(held)], [10, 8]);
    });

    staged(
      "a wait times out in a full tree, and a queued child keeps its task over a crash",
      async (stage) => {
        const parent = await createParent(stage);
        const children = [...Array(9).keys()].map((at) => spawn([`Task ${at}`, "@wait"]));

        await parent.turn(spawn([...children, call("wait_agent", { timeout_sec: 1 }), "@wait"]));

        const { timedOut, agents } = await eventually(
          "the wait",
          () => resultsOf(stage.world, "wait_agent")[0],
        );
        assert.deepEqual([timedOut, agents.at(-1).status], [true, "queued"]);
        await stage.restart();
        const heard = await stage.chat(agents.at(-1).agentId).reply("@recall prompt");
        assertMentions(heard, /<undelivered>.*Task 8.*<\/undelivered>/s);
      },
    );

    staged("8 parents that wait leave their places to their children", async (stage) => {
      const [client, gate] = [await outsider(stage), stage.gate()];
      const waits = (at) =>
        at % 2 === 0
          ? [spawn(`@say Leaf ${at}`, NOW), "@say {{child.result}}"]
          : [spawn(`@say Leaf ${at}`), call("wait_agent", {}, "done"), "@say {{done.agents.0.result}}"];
      const all = [...Array(8).keys()];
      for (const at of all)
        await client.json("spawn_agent", assignment([`@wait ${gate.path}`, ...waits(at)]));
      await prompted(stage.world, "@wait", 8);

      gate.open();

      const results = (await client.json("wait_agent")).agents.map(({ result }) => result);
      assert.deepEqual(
        results,
        all.map((at) => `Leaf ${at}`),
      );
    });
  },
  { concurrency: 1 },
);

subject("news of a background child", () => {
  for (const [task, fact] of [
    ["@say The owl is home.", "The owl is home."],
    ["@fail The owl is lost.", /failed.*The owl is lost/],
  ]) {
    staged(`wakes an idle parent after ${task}`, async (stage) => {
      const [parent, gate] = [await createParent(stage), stage.gate()];
      await parent.turn([spawn([`@wait ${gate.path}`, task], { label: "Owl" }), "@later @say Heard."]);

      gate.open();

      const [news] = await prompted(stage.world, NEWS);
      assertMentions(news, resultsOf(stage.world, "spawn_agent")[0].agentId, "Owl", fact);
      await parent.sees("agent_message", ({ message }) => message.blocks[0]?.text === "Heard.");
    });
  }

  for (const signal of ["SIGKILL", "SIGTERM"]) {
    staged(
      `that a ${signal} of the daemon interrupted comes with the parent's next message`,
      async (stage) => {
        const parent = await createParent(stage);
        await parent.turn(spawn("@wait"));
        await prompted(stage.world, "@wait");
        const [{ agentId }] = resultsOf(stage.world, "spawn_agent");

        await stage.restart(signal);

        await sessionHas(stage, agentId, { status: "error" });
        assertMentions(await parent.reply("@recall prompt"), `${NEWS} ${agentId}`, /daemon|Mainstay/);
        assert.equal((await parent.state()).transcript.turns.length, 2);
      },
    );
  }

  for (const signal of ["SIGKILL", "SIGTERM"]) {
    staged(`that waits for the end of a turn outlasts a ${signal} of the daemon`, async (stage) => {
      const parent = await createParent(stage);
      await parent.send([spawn("@say The owl is home."), "@wait"]);
      const { agentId } = await eventually("the spawn", () => resultsOf(stage.world, "spawn_agent")[0]);
      await sessionHas(stage, agentId, { status: "completed" });
      // This is answered once all that came before it is stored.
      await parent.ok("PUT", "/draft", { draft: "Later" });

      await stage.restart(signal);

      assertMentions(await parent.reply("@recall prompt"), `${NEWS} ${agentId}`, "The owl is home.");
      assertOmits(await parent.reply("@recall prompt"), NEWS);
    });
  }

  staged("does not wake a workflow's agent that has finished, whose child is stopped", async (stage) => {
    const [first, last] = [stage.gate(), stage.gate()];
    const tasks = [`${spawn("Leaf\n@wait")}\n@wait ${first.path}`, `Last\n@wait ${last.path}`];
    const body = "for (const task of args.tasks) await agent(task, bot);";
    const run = await start(stage, body, { args: { tasks }, permissionMode: "full_access" });
    await prompted(stage.world, "Leaf");

    first.open();
    await prompted(stage.world, "Last");
    await sessionHas(stage, resultsOf(stage.world, "spawn_agent")[0].agentId, { status: "aborted" });
    last.open();

    const { workflow, calls } = await run.ended();
    const { transcript } = await stage.chat(calls[0].sessionId).state();
    assert.deepEqual(
      [workflow.status, transcript.turns.length, prompts(stage.world).length],
      ["completed", 1, 3],
    );
  });

  staged(
    "waits for the end of a busy parent's turn, and leaves out answers that it fetched",
    async (stage) => {
      const [parent, gate] = [await createParent(stage), stage.gate()];
      const sent = await parent.send([
        spawn("@say Fetched.", { label: "One" }, "one"),
        spawn("@say Unfetched.", { label: "Two" }),
        call("wait_agent", { agent_ids: ["{{one.agentId}}"] }),
        `@wait ${gate.path}`,
      ]);
      await eventually("the parent's wait", () => resultsOf(stage.world, "wait_agent")[0]);
      const [one, two] = resultsOf(stage.world, "spawn_agent");
      await sessionHas(stage, two.agentId, { status: "completed" });
      assert.ok(!prompts(stage.world).some((text) => text.startsWith(NEWS)));

      gate.open();

      await parent.finished(sent);
      const [news] = await prompted(stage.world, NEWS);
      assert.deepEqual([news.includes(one.agentId), news.includes("Unfetched.")], [false, true]);
    },
  );
});

subject("stopping a tree", () => {
  const branch = [spawn(["Leaf", "@wait"]), "@wait"];

  async function assertAllStopped(stage, count) {
    const isCancelled = ({ end }) => end?.stopReason === "cancelled";
    await eventually(
      "the turns to be cancelled",
      () => turns(stage.world).filter(isCancelled).length === count,
    );
    for (const { agentId } of resultsOf(stage.world, "spawn_agent")) {
      await sessionHas(stage, agentId, { status: "aborted" });
    }
  }

  const grown = (world, count) =>
    eventually("the tree", () => resultsOf(world, "spawn_agent").length === count);

  staged("a stop of the parent reaches its grandchildren, and no news restarts it", async (stage) => {
    const parent = await createParent(stage);
    const sent = await parent.send([spawn(branch), "@wait"]);
    await Promise.all([prompted(stage.world, "Leaf"), grown(stage.world, 2)]);

    await parent.ok("POST", "/abort", {});

    await parent.ended(sent);
    await assertAllStopped(stage, 3);
    assert.equal(await parent.reply("@say Still here."), "Still here.");
    assert.equal(prompts(stage.world).length, 4);
  });

  staged("a stop of an idle parent reaches its background children", async (stage) => {
    const parent = await createParent(stage);
    await parent.turn(spawn(branch));
    await Promise.all([prompted(stage.world, "Leaf"), grown(stage.world, 2)]);

    const said = await stage.world.output(["sessions", "stop", parent.id]);

    assertMentions(said, "no run", /subagents.*stopped/);
    await assertAllStopped(stage, 2);
  });

  staged("a rewind stops the children, and no news of them starts a run", async (stage) => {
    const parent = await createParent(stage);
    await parent.turn(spawn(branch), { clientSubmissionId: "m1" });
    await Promise.all([prompted(stage.world, "Leaf"), grown(stage.world, 2)]);

    await parent.ok("POST", "/rewind", { messageId: "m1" });

    await assertAllStopped(stage, 2);
    assert.ok(!(await parent.reply("@recall prompt")).includes(NEWS));
    assert.equal((await parent.state()).transcript.turns.length, 1);
  });

  staged("stop_agent stops one branch and not its sibling", async (stage) => {
    const [client, gate] = [await outsider(stage), stage.gate()];
    const doomed = await client.json("spawn_agent", assignment(branch));
    const spared = await client.json("spawn_agent", assignment([`@wait ${gate.path}`, "@say Spared."]));
    await Promise.all([prompted(stage.world, "Leaf"), grown(stage.world, 1)]);

    await client.json("stop_agent", { agent_id: doomed.agentId });

    await assertAllStopped(stage, 2);
    gate.open();
    assertHas((await client.json("wait_agent", { agent_ids: [spared.agentId] })).agents[0], {
      result: "Spared.",
    });
  });
});

subject("usage", () => {
  staged("adds up over the tree, and is stored", async (stage) => {
    const parent = await createParent(stage);

    await parent.turn([
      "@tokens 1",
      spawn(["@tokens 20", spawn("@tokens 300", NOW)], NOW),
      spawn("@tokens 4000", NOW),
    ]);

    assert.deepEqual(
      resultsOf(stage.world, "spawn_agent").map(({ totalTokens }) => totalTokens),
      [300, 320, 4000],
    );
    await sessionHas(stage, parent.id, { treeTokens: 4321 });
    await stage.restart("SIGTERM");
    const { treeTokens, sessionTokenCount } = await parent.current();
    assert.deepEqual([treeTokens, sessionTokenCount.totalTokens], [4321, 1]);
  });
});
