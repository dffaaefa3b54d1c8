// The actions that change a session's settings, and the rules that all actions share.

import assert from "node:assert/strict";
import { assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { addOddAgent } from "./support/odd.mjs";
import { assertError, assertTrace, staged } from "./support/rules.mjs";

/** Each action with a body that it accepts in this order, and the events that it causes. */
const ACTIONS = [
  ["PUT", "/draft", { draft: "Later" }, "session_draft_changed"],
  ["PATCH", "/permissions", { permissionMode: "auto" }, "permission_mode_changed"],
  ["PATCH", "/model", { modelId: "script-small" }, "session_configuration_changed session_updated"],
  ["PATCH", "/effort", { effort: "low" }, "session_configuration_changed"],
  ["POST", "/goal", { objective: "Ship it" }, "goal_changed"],
  ["PATCH", "/goal", { status: "active" }, "goal_changed"],
  ["DELETE", "/goal", {}, "goal_changed"],
  ["POST", "/unarchive", {}, "session_archived session_updated"],
  ["POST", "/archive", {}, "session_archived session_updated"],
  ["POST", "/read", {}, "session_updated"],
];

const settingsOf = async (chat) => JSON.parse(await chat.reply("@recall settings"));

/** The session's events from the echo of `mutationId` to the present. */
async function since(chat, mutationId) {
  const { lastEventId } = await chat.current();
  await eventually("the stream to catch up", () => chat.events.some(({ id }) => id === lastEventId));
  const echo = chat.events.findIndex(({ data }) => data.mutationId === mutationId);
  assert.ok(echo >= 0, `No event echoes ${mutationId}`);
  return chat.events.slice(echo);
}

subject("every action", () => {
  for (const place of ["body", "header"]) {
    staged(
      `echoes a mutation id from the ${place}, restates, ignores If-Match and is applied once`,
      async (stage) => {
        const chat = await stage.create({ modelId: "script-large" });
        for (const [method, route, fields, events] of ACTIONS) {
          const mutationId = `${method}${route}`;
          const body = place === "body" ? { ...fields, mutationId } : fields;
          const headers = {
            "if-match": '"stale"',
            ...(place === "header" && { "x-rig-mutation-id": mutationId }),
          };
          for (const _ of ["first", "repeat"])
            assert.deepEqual(await chat.ok(method, route, body, { headers }), {});
          assertTrace(await since(chat, mutationId), events);
        }
      },
    );
  }

  staged("is remembered across a restart", async (stage) => {
    const chat = await stage.create();
    await chat.ok("PUT", "/draft", { draft: "First", mutationId: "m1" });
    await chat.ok("PUT", "/draft", { draft: "Second", mutationId: "m2" });
    await stage.restart();
    await chat.ok("PUT", "/draft", { draft: "First", mutationId: "m1" });
    assert.equal((await chat.row()).draft, "Second");
  });

  staged("goes on when the client hangs up at the echo", async (stage) => {
    const chat = await stage.create();
    const hangUp = new AbortController();
    stage.stream.response.on("data", (text) => text.includes('"m1"') && hangUp.abort());
    const body = { text: "@say Still here.", mutationId: "m1" };
    await chat.request("POST", "/messages", body, { signal: hangUp.signal }).catch(() => undefined);
    assert.equal((await chat.finished((await chat.sees("run_started")).data)).text, "Still here.");
  });

  staged("is refused with 400, 404 or 422, which a client does not repeat", async (stage) => {
    const chat = await stage.create();
    for (const [method, route, body, status, ...facts] of [
      ["PUT", "/draft", { draft: 7 }, 400],
      ["PUT", "/draft", { draft: "x".repeat(100_001) }, 400, /100,?000/],
      ["PATCH", "/permissions", { permissionMode: "anything" }, 400, "anything"],
      ["PATCH", "/model", {}, 400, "modelId"],
      ["PATCH", "/model", { modelId: "script-huge" }, 422, "script-small"],
      ["PATCH", "/model", { modelId: "default", providerId: "absent" }, 422, "absent"],
      ["PATCH", "/effort", { effort: "heroic" }, 422, "heroic"],
      ["POST", "/goal", { objective: "" }, 400],
      ["PATCH", "/goal", { status: "finished" }, 400, "finished"],
      ["PATCH", "/goal", { status: "paused" }, 422, /goal/],
      ["POST", "/rewind", {}, 400, "messageId"],
      ["POST", "/fork", {}, 404],
    ]) {
      assertError(await chat.request(method, route, body), status, ...facts);
    }
    for (const [method, route, body] of ACTIONS) {
      assertError(await stage.chat("absent").request(method, route, body), 404, "absent");
    }
  });
});

subject("the draft", () => {
  staged("an older write loses and has the stored draft restated, and null clears it", async (stage) => {
    const chat = await stage.create();
    const write = async (body) => {
      await chat.ok("PUT", "/draft", body);
      return (await since(chat, body.mutationId))[0].data;
    };
    const newer = { draft: "😀".repeat(50_000), updatedAt: 2000, origin: "laptop", mutationId: "m1" };

    assert.deepEqual(await write(newer), newer);
    assertHas(await write({ draft: "Old", updatedAt: 1000, mutationId: "m2" }), {
      draft: newer.draft,
      updatedAt: 2000,
    });
    assertHas(await chat.row(), { draft: newer.draft, draftUpdatedAt: 2000 });
    assert.deepEqual(await write({ draft: null, updatedAt: 3000, mutationId: "m3" }), {
      updatedAt: 3000,
      mutationId: "m3",
    });
    assert.ok(!("draft" in (await chat.row())));
  });
});

subject("model, effort and mode", () => {
  staged("reach the agent at its start and after each change", async (stage) => {
    const chat = await stage.create({ modelId: "script-small", effort: "high", permissionMode: "read_only" });
    assert.deepEqual(await settingsOf(chat), {
      model: "script-small",
      effort: "high",
      mode: "plan",
      cwd: stage.cwd,
    });

    await chat.ok("PATCH", "/model", { modelId: "script-large", mutationId: "m1" });
    await chat.ok("PATCH", "/effort", { effort: "low", mutationId: "m2" });
    await chat.ok("PATCH", "/permissions", { permissionMode: "full_access" });

    assertHas(await settingsOf(chat), { model: "script-large", effort: "low", mode: "yolo" });
    const configuration = { modelId: "script-large", providerId: "scriptbot", effort: "low" };
    assert.deepEqual((await since(chat, "m2"))[0].data, {
      ...configuration,
      serviceTier: null,
      mutationId: "m2",
    });
    assertHas(await chat.row(), { ...configuration, permissionMode: "full_access" });
  });

  staged("the model `default` is the agent's own choice again", async (stage) => {
    const chat = await stage.create({ modelId: "script-small" });
    await chat.turn("@say Hello.");
    await chat.ok("PATCH", "/model", { modelId: "default" });
    assert.equal((await settingsOf(chat)).model, "script-large");
  });

  staged("a cleared effort is the model's default again", async (stage) => {
    const chat = await stage.create({ modelId: "script-small", effort: "high" });
    await chat.turn("@say Hello.");
    await chat.ok("PATCH", "/effort", { mutationId: "m1" });
    assert.ok(!("effort" in (await since(chat, "m1"))[0].data));
    assert.equal((await settingsOf(chat)).effort, "medium");
  });

  staged(
    "another provider takes over with the conversation so far",
    async (stage, odd) => {
      const chat = await stage.create();
      await chat.turn("The password is plum.\n@say Noted in pencil.");

      await chat.ok("PATCH", "/model", { modelId: "default", providerId: "odd" });

      assert.equal(await chat.reply("And now?"), "Heard.");
      assertMentions(odd.prompts()[0].join(""), "<earlier-conversation>", "plum", "Noted in pencil.");
      assert.equal((await chat.row()).providerId, "odd");
    },
    { prepare: addOddAgent },
  );
});

subject("a goal", () => {
  staged("it reaches the agent while it is active, and there is one at a time", async (stage) => {
    const chat = await stage.create();
    await chat.turn("@say Hello.");

    await chat.ok("POST", "/goal", { objective: "Paint the fence" });

    const { goal } = (await chat.sees("goal_changed")).data;
    assertHas(goal, { objective: "Paint the fence", status: "active", updatedAt: goal.createdAt });
    assert.deepEqual((await chat.current()).goal, goal);
    assertMentions(await chat.reply("@recall instructions"), "Paint the fence");
    for (const status of ["active", "paused", "blocked"]) {
      await chat.ok("PATCH", "/goal", { status });
      assertError(await chat.request("POST", "/goal", { objective: "Mow" }), 422, /goal/);
    }
    assertOmits(await chat.reply("@recall instructions"), "Paint the fence");
    await chat.ok("PATCH", "/goal", { status: "complete" });
    await chat.ok("POST", "/goal", { objective: "Mow" });
    await chat.ok("DELETE", "/goal");
    await chat.sees("goal_changed", (data) => data.goal === null);
    assert.ok(!("goal" in (await chat.current())));
  });
});

subject("archiving a session", () => {
  staged("it changes only what is listed", async (stage) => {
    const chat = await stage.create();
    const held = await chat.hold();

    await chat.ok("POST", "/archive");

    assert.equal(await chat.row(), undefined);
    assert.deepEqual((await stage.daemon.get("/sessions")).sessions, []);
    assertHas((await stage.daemon.get("/sessions?archived=true")).sessions[0], {
      id: chat.id,
      archived: true,
    });
    held.release();
    await chat.finished(held);
    await chat.ok("POST", "/unarchive");
    assertHas(await chat.row(), { archived: false, status: "completed" });
  });
});
