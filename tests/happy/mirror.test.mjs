// What the phone is shown.

import assert from "node:assert/strict";
import { addBundle } from "../bundles/support/bundles.mjs";
import { envelope, post } from "../bundles/support/sessions.mjs";
import { addOddAgent } from "../sessions/support/odd.mjs";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { assignment, outsider, spawn } from "../workflows/support/agents.mjs";
import { mirrored, paired, syncBecomes } from "./support/paired.mjs";

const FULL = { permissionMode: "full_access" };

async function eventsOf(screen, type) {
  return (await screen.records()).flatMap(({ content: { ev } }) => (ev?.t === type ? ev : []));
}

subject("a session on the phone", () => {
  for (const isOld of [false, true]) {
    const body = async (setting) => {
      const { chat, screen } = await mirrored(setting, FULL);
      const prompt = "@title Mend it\n@think Hmm\n@shell said = echo hi\n@say Done";
      await chat.turn(prompt);
      await chat.ended(await chat.send("@fail Out of luck"));

      const lines = await screen.shows("turn-end", 2);
      assert.deepEqual(
        lines.map((line) => line.trim().replace(/failed\. .*(Out of luck).*/s, "failed. $1")),
        [
          `user: ${prompt}`,
          "turn-start",
          "thought: Hmm",
          "call Bash",
          "output: hi",
          "call-end",
          "agent: Done",
          "turn-end completed",
          "user: @fail Out of luck",
          "turn-start",
          "service: The run has failed. Out of luck",
          "turn-end failed",
        ],
      );
      assertHas((await eventsOf(screen, "tool-call-start"))[0].args, { command: "echo hi" });
      const { metadata, dataEncryptionKey } = await screen.current();
      assertHas(metadata, {
        path: setting.stage.cwd,
        name: "Mend it",
        currentOperatingModeCode: "full_access",
      });
      assert.equal(metadata.machineId, (await setting.phone.machine()).id);
      assert.equal(dataEncryptionKey === null, isOld);
    };
    paired(`has text, thoughts, calls, output and failures (${isOld ? "legacy" : "dataKey"})`, body, {
      isOld,
    });
  }

  paired("has each run of a subagent in a card, and its reviews in the parent", async (setting) => {
    const { chat, screen } = await mirrored(setting);
    const task = ["@request execute make", "@say Built"];
    const sent = await chat.send(spawn(task, { label: "Builder", background: false }));

    assertMentions(JSON.stringify(await screen.review(true)), "spawn_agent");
    assertHas((await screen.review(true)).arguments, { action: 'Run "make"', subagent: "Builder" });
    await chat.finished(sent);

    const lines = await screen.shows("turn-end");
    assertMentions(lines.join("\n"), /call Task\n> call Bash\n> call-end\n> agent: [\s\S]*Built\ncall-end\n/);
    const card = (await eventsOf(screen, "tool-call-start")).find(({ name }) => name === "Task");
    assertHas(card.args, { description: "Builder", prompt: task.join("\n") });
    assert.equal((await setting.phone.list()).length, 1);
  });

  paired(
    "is shown for an outside agent's subagent only once that needs the user",
    async ({ stage, phone }) => {
      const client = await outsider(stage);
      const start = (task, label) =>
        client.json("spawn_agent", assignment(task, { label, background: false }));
      await start("@say Quiet", "Quiet");
      const asking = start("@ask Which? | This", "Asker");

      const screen = await phone.session();
      await screen.answer({ options: ["This"] });
      await asking;

      await screen.until("it to be archived", ({ metadata }) => metadata.lifecycleState === "archived");
      assert.deepEqual(
        (await phone.list()).map(({ metadata }) => metadata.name),
        ["Asker"],
      );
    },
  );

  paired(
    "has a call once its arguments are whole, and a review on it only if it shows what is asked",
    async (setting) => {
      const { chat, screen } = await mirrored(setting, { providerId: "odd" });
      const call = (toolCallId, fields) => ({ toolCallId, title: "Deploy", kind: "other", ...fields });
      const options = ["allow_once", "reject_once"].map((kind) => ({ optionId: kind, name: kind, kind }));
      const ask = (toolCall) => ({ method: "session/request_permission", params: { toolCall, options } });
      const sent = await chat.send(
        JSON.stringify([
          { sessionUpdate: "tool_call", ...call("a", { rawInput: {} }) },
          { sessionUpdate: "tool_call", ...call("b", { rawInput: { to: "test" }, status: "in_progress" }) },
          ask(call("a", { rawInput: { to: "staging" } })),
          ask(call("b", { rawInput: { to: "production" } })),
        ]),
      );

      const first = await screen.review(true);
      const second = await screen.review(false);
      await chat.finished(sent);

      const cards = await eventsOf(screen, "tool-call-start");
      assert.deepEqual(
        cards.map(({ args }) => args.to),
        ["staging", "test"],
      );
      assertHas(first, { toolUseId: cards[0].call, arguments: { to: "staging" }, status: "approved" });
      assert.equal(second.toolUseId, undefined);
      assertMentions(second.arguments.action, "production");
      await screen.shows("call-end", 2);
    },
    { prepare: addOddAgent },
  );

  paired(
    "that runs in a terminal has its state and question, which is answered there",
    async ({ stage, phone, relay }) => {
      await post(stage.daemon, envelope("turn_start", { cwd: stage.cwd, prompt: "Tidy up" }));
      const screen = await phone.session();
      await screen.until("it to work", ({ thinking }) => thinking);
      await post(stage.daemon, envelope("awaiting_input", { ask: "question", question: "Tabs or spaces?" }));

      const { id, title, form } = await screen.entry("communications");
      assertMentions(title, "in its terminal");
      assertHas(form.questions[0], { question: "Tabs or spaces?", options: [], allowCustom: false });
      const { metadata } = await screen.until("it to wait", (record) => !record.thinking && record);
      assertMentions(metadata.name, "Tidy up", "in a terminal");
      assertHas(metadata.capabilities, { abort: false, steering: false });
      await eventually("a push", () => relay.records.pushes.length === 1);
      await screen.send("Tabs");
      await screen.shows("not delivered. This session runs in a terminal");

      await post(stage.daemon, envelope("turn_end"), envelope("session_end"));
      await screen.entry("completedCommunications", id);
      await screen.until("it to be archived", (record) => record.metadata.lifecycleState === "archived");
    },
    { prepare: addBundle },
  );

  paired("follows the desk's archiving, restoring and deleting", async (setting) => {
    const { chat, screen } = await mirrored(setting);
    await chat.turn("@say First");
    await chat.ok("POST", "/archive");
    await screen.until(
      "it to be archived",
      ({ metadata, active }) => metadata.lifecycleState === "archived" && !active,
    );
    await screen.shows("agent: First");

    await chat.turn("@say Second");
    await screen.until(
      "it to be back",
      ({ metadata, active }) => metadata.lifecycleState === "running" && active,
    );
    await screen.shows("agent: Second");

    await chat.ok("DELETE", "");
    await eventually("it to be gone", () => setting.relay.records.sessions.size === 0);
  });

  paired("does not come back once the phone has deleted it", async (setting) => {
    const { stage, relay, phone } = setting;
    const { chat, screen } = await mirrored(setting);
    await syncBecomes(stage.daemon, { sessions: 1 });
    await stage.daemon.kill("SIGKILL");
    await phone.request("DELETE", `/v1/sessions/${screen.id}`);
    await stage.serve();

    await chat.turn("Hello");

    await stage.daemon.logged("happy/sync", "deleted on the phone");
    await syncBecomes(stage.daemon, { state: "connected", sessions: 0, waiting: [] });
    assert.equal(relay.records.sessions.size, 0);
  });

  paired(
    "is taken off the relay, with its workspaces' sessions, when its project is left out",
    async (setting) => {
      const { world, stage, relay, phone } = setting;
      const workspace = await stage.workspace(await stage.project(), { name: "Try" });
      await mirrored(setting);
      await mirrored(setting, { cwd: workspace.path, workspaceId: workspace.id });

      world.write("config/mainstay.toml", `[happy]\nexclude = ["${stage.cwd}"]\n`);
      await eventually("both to be gone", () => relay.records.sessions.size === 0);

      await (await stage.create()).turn("Hello");
      writeFile(world.scratch("other/file"), "");
      await mirrored(setting, { cwd: world.scratch("other") });
      assert.deepEqual(
        (await phone.list()).map(({ metadata }) => metadata.path),
        [world.scratch("other")],
      );
      assertMentions((await phone.trySpawn({ directory: stage.cwd })).errorMessage, "left out");
    },
  );

  paired(
    "gives its connection to a newer one when there are too many, and gets it back when it changes",
    async (setting) => {
      const { stage, relay } = setting;
      const { chat, screen } = await mirrored(setting);
      for (let count = 0; count < 66; count++) await stage.create();
      await eventually("all to be there", () => relay.records.sessions.size === 67);
      await syncBecomes(stage.daemon, { sessions: 64, waiting: [] });
      await screen.until("it to be inactive", ({ active }) => !active);

      await chat.turn("@say Back");

      await screen.shows("agent: Back");
      await syncBecomes(stage.daemon, { sessions: 64, waiting: [] });
    },
  );
});

subject("a push", () => {
  paired("is sent once, in fixed words, for a wait and for the end of a long run", async (setting) => {
    const { world, stage, relay } = setting;
    const { chat, screen } = await mirrored(setting);
    const kinds = () => relay.records.pushes.map(({ kind }) => kind).join(" ");
    await chat.turn("@say Quick");
    await screen.shows("turn-end");
    const sent = await chat.send(["@request execute make", "@ask Which? | This"]);
    await eventually("a push", () => kinds() === "permission");
    await stage.daemon.control("happy/sync", "restart");
    world.write("config/mainstay.toml", "[notifications]\nlong_turn_sec = 0.001\n");
    await stage.daemon.reload();
    await screen.review(true);
    await screen.answer({ options: ["This"] });
    await chat.finished(sent);

    await eventually("three pushes", () => assert.equal(kinds(), "permission question done") ?? true);
    assertHas(relay.records.pushes[0], {
      title: "Mainstay",
      body: "An agent needs a permission.",
      data: { sessionId: screen.id, url: `/session/${screen.id}` },
    });
  });
});
