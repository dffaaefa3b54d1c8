// However and whenever a client joins, it ends with the same views as every other.

import assert from "node:assert/strict";
import { call } from "../sessions/support/stage.mjs";
import { assertHas } from "../support/assertions.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { agree, join } from "./support/agreement.mjs";
import { loaded, loadHistory, outline } from "./support/client.mjs";
import { answered, openSession } from "./support/relay.mjs";

/** More events than the daemon keeps for a client that resumes. */
const FLOOD = "@stream 1100";

/**
 * Each story runs to `midway()`, where one client joins and two lose their network, and then to its end.
 * It returns the outline that all must show, without the user's messages.
 */
const STORIES = {
  async "streamed text, a plan and tool calls"({ send, finish, view, gate, midway }) {
    send(
      "@think Hm.",
      "@plan 1 Look | Say",
      "@use read README.md",
      "@say Before",
      `@wait ${gate.path}`,
      "@say after",
    );
    await view.until((elements) => elements.at(-1).text === "Before");
    await midway();
    gate.open();
    await finish();
    return ["thinking", "tool_call succeeded", "agent_text", "group_end completed"];
  },

  async "reviews that allow and deny"({ send, finish, view, reply, midway }) {
    send(call("plugin_list"), "@request execute make deploy", "@say Done.");
    await view.until((elements) => elements.at(-1).permissionReview?.status === "reviewing");
    await midway();
    await reply("Allow");
    await reply("Deny");
    await finish();
    const verdicts = view.elements().flatMap(({ permissionReview }) => permissionReview?.decision ?? []);
    assert.deepEqual(verdicts, ["allow", "deny"]);
    return ["tool_call succeeded", "tool_call failed", "agent_text", "group_end completed"];
  },

  async "a question and its answer"({ send, finish, view, reply, midway }) {
    send("@ask colour = Which colour? | Red | Green", "@say {{colour}}");
    await view.until((_, { activity }) => activity.kind === "awaiting_input");
    await midway();
    await reply("Green");
    await finish();
    assert.deepEqual(view.elements().find(({ kind }) => kind === "question").questions[0].answers, ["Green"]);
    return ["question answered", "agent_text", "group_end completed"];
  },

  async "two steers"({ send, finish, view, gate, midway }) {
    send("@say First.", `@wait ${gate.path}`);
    await view.until((elements) => elements.at(-1).text === "First.");
    send("Mind the gap.");
    send("@say Steered.");
    await view.until((_, session) => session.pendingSteeringMessages.length === 2);
    await midway();
    gate.open();
    await finish();
    assert.equal(view.elements().filter(({ steeredAt }) => steeredAt).length, 2);
    return ["agent_text", "group_end steering", "agent_text", "group_end completed"];
  },

  async "a stop, with a question open and a steer waiting"({ rig, id, send, finish, view, midway }) {
    send("@request execute make deploy");
    await view.until((_, { activity }) => activity.kind === "awaiting_input");
    send("Too late.");
    await view.until((_, session) => session.pendingSteeringMessages.length === 1);
    await midway();
    rig.stopRun(id);
    await finish();
    assertHas(view.elements().at(-1), { text: "Too late.", delivery: "sent" });
    return [/^tool_call (interrupted|failed)$/, "group_end abort"];
  },

  async "a compaction, a failure and a death"({ rig, id, send, finish, view, midway }) {
    await finish(send("@say One.", "@stop max_tokens"));
    await midway();
    rig.compactSession(id);
    await view.until((elements, { status }) => elements.at(-1).turnKind && status === "completed");
    await finish(send("@fail No."));
    await finish(send("@say Last words", "@exit 3"));
    return [
      ...["agent_text", "failure", "group_end completed", "compaction completed", "group_end completed"],
      ...["failure", "group_end error", "agent_text", "failure", "group_end error"],
    ];
  },

  async "a rewind"({ rig, id, send, reply, finish, midway }) {
    await finish(send("@say Kept."));
    const regretted = send("@request read README.md", "@say Removed.");
    await reply("Allow");
    await finish();
    await finish(send("@say Removed too."));
    await midway();
    rig.rewindSession(id, regretted);
    await finish(send("@think Again."));
    return ["agent_text", "group_end completed", "thinking", "group_end completed"];
  },

  async "a reset in mid-turn"({ rig, id, send, finish, view, midway }) {
    await finish(send("@say Removed."));
    send("@say Removed too.", "@wait");
    await view.until((elements) => elements.at(-1).text === "Removed too.");
    await midway();
    rig.resetSession(id);
    await finish(send("@think Afresh."));
    return ["thinking", "group_end completed"];
  },
};

/** What a story can do, all through the client that watches from the start. */
function director({ stage, id }, { rig, view }) {
  let last;
  const send = (...lines) => {
    last = rig.sendMessage(id, lines.join("\n"));
    return last;
  };
  const reply = async (label) => {
    const { requestId, questions } = await view.until((_, session) => session.pendingUserInputs[0]);
    rig.answerUserInput(id, requestId, { answers: { [questions[0].id]: [label] } });
  };
  return { rig, id, view, send, reply, gate: stage.gate(), finish: () => answered(view, last) };
}

function assertShape(elements, expected) {
  const shape = elements
    .filter(({ kind }) => kind !== "user_message" && kind !== "system_notice")
    .map(({ kind, status, reason }) => [kind, kind === "group_end" ? reason : status].join(" ").trim());
  assert.equal(shape.length, expected.length, outline(elements).join("\n"));
  for (const [position, line] of shape.entries()) assert.match(line, RegExp(expected[position]));
  assert.equal(new Set(elements.map(({ id }) => id)).size, elements.length);
}

subject("clients agree", () => {
  for (const [name, story] of Object.entries(STORIES)) {
    scenario(`live, mid-turn, resumed, after a gap and from history: ${name}`, async (world) => {
      const opened = await openSession(world, { trackUnread: true });
      const { stage, id } = opened;
      const joining = () => join(world, stage, id);
      const clients = { live: await joining(), resumed: await joining(), gap: await joining() };
      const midway = async () => {
        clients.midTurn = await joining();
        await agree(clients);
        for (const { rig } of [clients.resumed, clients.gap]) rig.cut();
      };

      const expected = await story({ ...director(opened, clients.live), midway });
      clients.resumed.rig.mend();
      await clients.resumed.view.is("live");
      await (await stage.create()).turn(FLOOD);
      clients.gap.rig.mend();
      clients.loaded = await joining();

      await agree(clients);
      assertShape(clients.live.view.elements(), expected);
      assert.deepEqual(
        [clients.resumed.hellos, clients.gap.hellos],
        [
          [false, true],
          [false, false],
        ],
      );
      assert.deepEqual(
        [clients.live.rig.rejections, Object.values(clients).flatMap(({ errors }) => errors())],
        [[], []],
      );
      const seenLive = clients.live.view.elements();
      await stage.restart("SIGTERM");
      assert.deepEqual((await joining()).view.elements(), seenLive);
    });
  }

  scenario("a daemon that is killed in mid-turn leaves old and new clients with one list", async (world) => {
    const opened = await openSession(world);
    const before = await join(world, opened.stage, opened.id);
    const { send, finish, view } = director(opened, before);
    send("@use read README.md", "@say Never finished", "@wait");
    await view.until((elements) => elements.at(-1).text === "Never finished");
    send("Waiting.");
    await view.until((_, session) => session.pendingSteeringMessages.length === 1);
    const [, toolCall] = view.elements();

    await opened.stage.restart("SIGKILL");

    await view.until((elements) => elements.some(({ reason }) => reason === "error"));
    await finish(send("@say Back."));
    await agree({ before, after: await join(world, opened.stage, opened.id) });
    assert.equal(view.elements()[1], toolCall);
    assertHas(view.session(), { pendingSteeringMessages: [] });
    assert.deepEqual(outline(view.elements()).slice(-2), ["agent_text Back.", "group_end completed"]);
  });

  scenario("clients that join while text streams lose and repeat none of it", async (world) => {
    const { rig, id, view } = await openSession(world);
    const messageId = rig.sendMessage(id, "@stream 400 3");
    const joiners = [];
    while (joiners.length < 12) {
      await view.until((elements) => elements[1]?.text?.length > joiners.length * 100);
      joiners.push(await loaded(rig.connectSession, { sessionId: id }));
    }

    await Promise.all([view, ...joiners].map((joiner) => answered(joiner, messageId)));

    const whole = Array.from({ length: 400 }, (_, n) => `${n + 1} `).join("");
    for (const joiner of joiners) {
      assert.deepEqual(joiner.elements(), view.elements());
      for (const [[, block]] of joiner.changes) assert.ok(whole.startsWith(block?.text ?? ""), block?.text);
    }
  });

  scenario("paged history equals what was seen live, also after a gap", async (world) => {
    const { stage, rig, id, view } = await openSession(world);
    for (let turn = 1; turn <= 25; turn++) await answered(view, rig.sendMessage(id, `@say Turn ${turn}.`));
    const live = view.elements();

    const paged = await loaded(rig.connectSession, { sessionId: id, transcriptTurnLimit: 2 });
    assert.deepEqual(paged.elements(), live.slice(-6));
    await loadHistory(paged);
    assert.deepEqual(paged.elements(), live);
    await stage.daemon.kill("SIGTERM");
    await view.is("reconnecting");
    await stage.serve();

    await Promise.all([view.is("live"), paged.is("live")]);
    assert.deepEqual([view.elements(), paged.elements()], [live, live]);
  });
});
