// What the phone can do, and what it cannot.

import assert from "node:assert/strict";
import { existsSync, mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { prompts } from "../sessions/support/journal.mjs";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { png } from "../support/png.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { mirrored, paired, plant, syncBecomes } from "./support/paired.mjs";

const typed = (text) => ({ role: "user", content: { type: "text", text } });

async function localSessions({ daemon }) {
  return (await daemon.get("/sessions?archived=true")).sessions;
}

subject("the phone", () => {
  paired(
    "starts a session once however often it asks, and messages, steers and stops it",
    async (setting) => {
      const { world, stage, phone, relay } = setting;
      await stage.project();
      const { defaults, models, operatingModes } = (await phone.machine()).metadata;
      assert.ok(models.some(({ providerId, id }) => providerId === "scriptbot" && id === defaults.modelId));
      assert.ok(!operatingModes.some(({ code }) => code === "full_access"));
      const request = { ...defaults, providerId: "scriptbot", directory: stage.cwd, clientRequestId: "one" };

      const [screen, again] = await Promise.all([phone.spawn(request), phone.spawn(request)]);

      assert.equal(again.id, screen.id);
      assert.equal((await localSessions(stage)).length, 1);
      assert.deepEqual(relay.methodsOf(screen.id).sort(), [
        "abort",
        "communication",
        "killSession",
        "permission",
      ]);
      assert.deepEqual(relay.methodsOf((await phone.machine()).id), ["spawn-happy-session"]);
      const gate = stage.gate();
      await screen.send(`@wait ${gate.path}`);
      await screen.until("it to work", ({ thinking }) => thinking);
      await screen.send("@say Steered");
      await stage
        .chat((await localSessions(stage))[0].id)
        .sees("message_submitted", ({ delivery }) => delivery === "steer");
      gate.open();
      await screen.shows("turn-end completed");
      await screen.send("@wait");
      await eventually("the agent to wait", () => prompts(world).includes("@wait"));
      await screen.call("abort");

      const lines = await screen.shows("turn-end cancelled");
      assertMentions(lines.join("\n"), "agent: Steered", "The run was stopped.");
      assert.ok(!lines.some((line) => line.startsWith("user:")), "Its own messages must not come back");
    },
  );

  paired(
    "starts sessions only in known projects and up to auto, until the settings allow more",
    async (setting) => {
      const { world, stage, phone } = setting;
      const refusal = async (fields) =>
        (await phone.trySpawn({ providerId: "scriptbot", ...fields })).errorMessage;
      mkdirSync(join(world.env.HOME, "elsewhere"));
      await stage.project();
      assertMentions(await refusal({ directory: "~/elsewhere" }), "start_anywhere");
      assertMentions(
        await refusal({ directory: "~/new", approvedNewDirectoryCreation: true }),
        "start_anywhere",
      );
      assertMentions(await refusal({ directory: stage.cwd, permissionMode: "full_access" }), "max_mode");
      assertMentions(await refusal({ directory: stage.cwd, modelId: "absent" }), "absent", "script-small");
      assertMentions(await refusal({ directory: stage.cwd, agent: "codex" }), "its own list");
      assert.deepEqual(await localSessions(stage), []);

      const inside = { providerId: "scriptbot", directory: join(stage.cwd, "new/deep") };
      assertHas(await phone.trySpawn(inside), { type: "requestToApproveDirectoryCreation" });
      assert.ok(!existsSync(inside.directory) && !existsSync(join(world.env.HOME, "new")));
      world.write("config/happy.toml", '[defaults]\npermission_mode = "full_access"\n');
      await stage.daemon.reload();
      await phone.spawn({ ...inside, approvedNewDirectoryCreation: true });
      assertHas((await localSessions(stage))[0], { cwd: inside.directory, permissionMode: "auto" });

      world.write("config/mainstay.toml", '[happy]\nmax_mode = "full_access"\nstart_anywhere = true\n');
      await stage.daemon.reload();
      const screen = await phone.spawn({
        providerId: "scriptbot",
        directory: "~/elsewhere",
        permissionMode: "full_access",
      });
      assertHas((await screen.current()).metadata, { currentOperatingModeCode: "full_access" });
    },
  );

  paired("changes model, effort and mode with a message, and is told what is refused", async (setting) => {
    const { chat, screen } = await mirrored(setting);
    const picks = {
      model: "script-small",
      modelProviderId: "scriptbot",
      effort: "high",
      permissionMode: "read_only",
    };
    await screen.send("@recall settings", picks);
    await screen.shows('"model":"script-small","effort":"high"');
    assertHas(await chat.current(), { modelId: "script-small", effort: "high", permissionMode: "read_only" });

    await screen.pick({ permissionMode: "full_access" });
    await screen.send("@say Anyway", { ...picks, model: "absent", permissionMode: "full_access" });
    assertMentions((await screen.shows("agent: Anyway")).join(), "no mode above auto", "The model stays");
    assertHas(await chat.current(), { modelId: "script-small", permissionMode: "read_only" });
    await screen.until("its picker to go back", ({ metadata }) => metadata.permissionMode === "read_only");

    await screen.pick({ modelMode: "scriptbot:script-small", theirs: "kept" });
    await chat.ok("PATCH", "/model", { modelId: "script-large" });
    const changed = ({ metadata }) => metadata.currentModelCode === "script-large" && metadata;
    assertHas(await screen.until("the desk's model", changed), { modelMode: null, theirs: "kept" });
  });

  paired(
    "sends images, which storage serves without the token, and is told of one that fails",
    async (setting) => {
      const { world, relay } = setting;
      const { chat, screen } = await mirrored(setting);
      const tokens = [];
      const serve = ({ url, headers }, response) => {
        tokens.push(headers.authorization);
        response.end(relay.records.attachments.get(url));
      };
      const storage = await world.listen({ host: "127.0.0.1", port: 0 }, createServer(serve));
      const image = png(3);
      await screen.attach(image);
      await screen.send("@say Seen");
      await screen.shows("agent: Seen");
      relay.records.storage = `http://127.0.0.1:${storage.address().port}`;
      await screen.attach(image);
      await screen.send("");
      await screen.shows("turn-end", 2);

      const sent = chat.events
        .filter(({ type }) => type === "message_submitted")
        .map(({ data }) => data.message.blocks);
      const block = { type: "image", mediaType: "image/png", data: image.toString("base64") };
      assert.deepEqual(sent, [[block, { type: "text", text: "@say Seen" }], [block]]);
      assert.deepEqual(tokens, [undefined]);

      await screen.attach(Buffer.from("%PDF"));
      await screen.send("@say Never");
      await screen.shows("not delivered. An attachment");
      await screen.send("@say Next");
      await screen.shows("agent: Next");
      assert.ok(!prompts(world).includes("@say Never"));
    },
  );

  paired("answers reviews and questions, and loses those that the desk answers", async (setting) => {
    const { chat, screen } = await mirrored(setting);
    const sent = await chat.send([
      ...["a", "b", "c"].map((name) => `@request ${name} = execute make ${name}`),
      ...["d", "e", "f"].map((name) => `@ask ${name} = Which? | Red | Green`),
      "@say {{a}} {{b}} {{c}} {{d}} {{e}} {{f}}",
    ]);

    assertHas(await screen.review(true), { tool: "Bash", status: "approved" });
    assertHas(await screen.review(false), { status: "denied" });
    const { id } = await screen.entry("requests");
    await chat.answer("Deny");
    assertHas(await screen.entry("completedRequests", id), { status: "denied" });
    assertHas(await screen.call("permission", { id, approved: true }), { success: true });
    assertHas(await screen.answer({ options: ["Green"] }), { answers: { answer: { options: ["Green"] } } });
    await screen.answer({ custom: "Teal" });
    const last = await screen.entry("communications");
    await chat.answer("Red");
    assertHas(await screen.entry("completedCommunications", last.id), { status: "answered" });

    assert.equal((await chat.finished(sent)).text, "allowed denied denied Green Teal Red");
    assert.deepEqual((await chat.current()).pendingUserInputs, []);
  });

  paired("can call a question off, and loses a review that died with the daemon", async (setting) => {
    const { chat, screen } = await mirrored(setting);
    await chat.send([
      '@form {"type": "object", "properties": {"a": {"type": "string"}}}',
      "@request execute make",
    ]);
    const form = await screen.entry("communications");
    await screen.call("communication", { id: form.id, kind: "form", status: "cancelled" });
    assertHas(await screen.entry("completedCommunications", form.id), { status: "cancelled" });
    const { id } = await screen.entry("requests");

    await setting.stage.restart();

    assertHas(await screen.entry("completedRequests", id), { status: "canceled" });
    await screen.shows("turn-end failed");
  });

  paired("archives a session, which stops its run", async (setting) => {
    const { chat, screen } = await mirrored(setting);
    await chat.hold();

    assertHas(await screen.call("killSession"), { success: true });

    assertHas(await chat.current(), { archived: true, status: "aborted" });
    await screen.until(
      "it to be archived",
      ({ metadata, active }) => metadata.lifecycleState === "archived" && !active,
    );
    await screen.shows("turn-end cancelled");
  });

  paired(
    "has its messages wait at the relay while a run has all the steers that it takes",
    async (setting) => {
      const { chat, screen } = await mirrored(setting);
      const held = await chat.hold();
      const submitted = () => chat.events.filter(({ type }) => type === "message_submitted").slice(1);
      const texts = Array.from({ length: 70 }, (_, number) => `Note ${number}`);
      for (const text of texts) await screen.send(text);
      await eventually("64 steers", () => submitted().length >= 64);

      held.release();

      await eventually("the rest", () => submitted().length === texts.length);
      assert.deepEqual(
        submitted().map(({ data }) => data.displayText),
        texts,
      );
    },
  );
});

subject("a relay that misbehaves", () => {
  const repeating = async (setting) => {
    const { world, stage, relay, phone } = setting;
    const { chat, screen } = await mirrored(setting);
    const { screen: other } = await mirrored(setting);
    const message = await screen.send("@say Once");
    await screen.shows("turn-end");
    const abort = screen.cipher.seal({});
    await phone.callSealed(`${screen.id}:abort`, abort);
    await stage.restart();
    const held = await chat.hold();

    for (const target of [screen, other]) plant(relay, target, message);
    for (const method of ["abort", "killSession"]) {
      await phone.callSealed(`${screen.id}:${method}`, abort);
      await phone.callSealed(`${screen.id}:${method}`, relay.records.sessions.get(screen.id).metadata);
    }

    held.release();
    await chat.finished(held);
    for (const target of [screen, other]) {
      await target.send("@say After");
      await target.shows("agent: After");
    }
    assert.equal(prompts(world).filter((text) => text.includes("@say Once")).length, 1);
  };
  paired("cannot have a message or a call act twice, or in another session", repeating, { isOld: true });

  paired(
    "has what is unreadable, oversized or stale skipped, and the next message delivered",
    async (setting) => {
      const { world, stage, relay } = setting;
      const { screen } = await mirrored(setting);
      await syncBecomes(stage.daemon, { sessions: 1 });
      const socket = () => relay.sockets.find(({ handshake }) => handshake.auth.sessionId === screen.id);
      socket().emit("something-new", {});
      socket().conn.write("2[no JSON");
      assertHas(screen.cipher.open(await setting.phone.callSealed(`${screen.id}:abort`, "AAAA")), {
        error: "The call cannot be read.",
      });
      plant(relay, screen, "not base64");
      plant(relay, screen, screen.cipher.seal({ role: "unknown" }));
      await syncBecomes(stage.daemon, { skipped: 4 });

      // Its notice is too large for a frame, and it is too large for an answer.
      plant(relay, screen, screen.cipher.seal(typed("x".repeat(7 << 20))));
      plant(relay, screen, screen.cipher.seal(typed("@say Stale")), {
        createdAt: Date.now() - 25 * 3_600_000,
      });
      await screen.send("@say Fresh");

      assertMentions((await screen.shows("agent: Fresh")).join(), "more than a day");
      await syncBecomes(stage.daemon, { skipped: 6 });
      assert.deepEqual(prompts(world), ["@say Fresh"]);
    },
  );
});
