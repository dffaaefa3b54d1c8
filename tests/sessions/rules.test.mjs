// Rules: made by the answer to a review or written in mainstay.toml, listed, and withdrawn.

import assert from "node:assert/strict";
import { join } from "node:path";
import { addBundle } from "../bundles/support/bundles.mjs";
import { envelope } from "../bundles/support/sessions.mjs";
import { connect } from "../endpoint/support/client.mjs";
import { localServer, writeProject } from "../endpoint/support/servers.mjs";
import { assertExit, assertHas, assertMentions } from "../support/assertions.mjs";
import { addPlugin } from "../support/cast.mjs";
import { textOf } from "../support/daemon.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { serversToml } from "../support/toml.mjs";
import { eventually } from "../support/wait.mjs";
import { innerEvents } from "./support/chat.mjs";
import { addLab, addLabAndReviewer, ECHO, lastCall } from "./support/review.mjs";
import { assertError, staged } from "./support/rules.mjs";
import { call } from "./support/stage.mjs";

const FOR_SESSION = "Allow for this session";
const FOR_PROJECT = "Allow for this project";
const CALL = call(ECHO, { text: "lighthouse" });
const INDIRECT = call("call_mcp_tool", { server: "lab", name: "echo", arguments: { text: "lighthouse" } });
const WITH_LAB = { prepare: addLab };

const rulesOf = async (stage) => (await stage.daemon.get("/rules")).rules;
const announcements = (stage) => stage.stream.events.filter(({ type }) => type === "rules_changed").length;
const labels = ({ questions }) => questions[0].options.map(({ label }) => label);

/** Runs a turn that must ask, and returns the request. */
async function answered(chat, script, label) {
  const sent = await chat.send(script);
  const request = await chat.answer(label);
  await chat.finished(sent);
  return request;
}

/** Runs a turn that must not ask, and returns its reviews. */
async function unasked(chat, script) {
  const sent = await chat.send(script);
  const own = ({ type, data }) => type === "run_finished" && data.runId === sent.runId;
  const asks = async () => (await chat.current()).pendingUserInputs[0];
  const first = await eventually(
    "a question or the end",
    async () => chat.events.find(own) ?? (await asks()),
  );
  assert.equal(first.questions, undefined, JSON.stringify(first));
  return innerEvents((await chat.finished(sent)).events, "permission_review");
}

async function configure(stage, settings) {
  stage.world.write("config/mainstay.toml", settings);
  await stage.daemon.reload();
}

subject("an answer", () => {
  staged(
    "for the session covers that tool by either route, in that session alone, and outlives kill -9",
    async (stage, lab) => {
      const chat = await stage.create();
      const sent = await chat.send(CALL);
      const request = await chat.answer(FOR_SESSION);

      const [rule] = await rulesOf(stage);
      assertHas(rule, {
        decision: "allow",
        scope: "session",
        sessionId: chat.id,
        server: "lab",
        tool: "echo",
      });
      assert.deepEqual(labels(request), ["Allow", "Deny", FOR_SESSION, FOR_PROJECT]);
      assertMentions(request.questions[0].options[3].description, "echo of lab", stage.cwd);
      await chat.finished(sent);
      await stage.restart();
      for (const script of [call(ECHO, { text: "other words" }), INDIRECT]) {
        const [review] = await unasked(chat, script);
        assert.equal(review.decision, "allow");
        assertMentions(review.reason, rule.id);
      }
      await answered(chat, call("mcp__lab__whoami"), "Deny");
      await answered(await stage.create(), CALL, "Deny");
      assert.deepEqual([lab.count("echo"), lab.count("whoami")], [3, 0]);
    },
    WITH_LAB,
  );

  staged(
    "for the project covers its subfolders, worktrees and outside agents, and no other folder or lower mode",
    async (stage, lab) => {
      await answered(await stage.create(), INDIRECT, FOR_PROJECT);
      writeFile(join(stage.cwd, "src/a.txt"), "");
      const workspace = await stage.workspace(await stage.project(), { name: "fix" });

      for (const cwd of [join(stage.cwd, "src"), workspace.path])
        await unasked(await stage.create({ cwd }), CALL);
      const outsider = await connect(stage.world, { cwd: stage.cwd, mode: "auto" });
      assert.equal(textOf(await outsider.call(ECHO, { text: "outside" })), "outside");
      assert.equal(lab.count("echo"), 4);

      await answered(await stage.create({ cwd: writeProject(stage.world, "other") }), CALL, "Deny");
      for (const permissionMode of ["read_only", "workspace_write"]) {
        await unasked(await stage.create({ permissionMode }), CALL);
        assertMentions(lastCall(stage.world).text, "refused");
      }
      assert.equal(lab.count("echo"), 4);
    },
    WITH_LAB,
  );

  staged(
    "settles the other open reviews of that tool, and only those",
    async (stage, lab) => {
      const chat = await stage.create();
      const calls = [CALL, call(ECHO, { text: "second" }), call("mcp__lab__whoami")];
      const sent = await chat.send(calls.map((each) => `@fork ${each}`));
      const open = await eventually("three reviews", async () => {
        const { pendingUserInputs } = await chat.current();
        return pendingUserInputs.length === 3 && pendingUserInputs;
      });

      const { requestId } = open.find(({ questions }) => questions[0].question.includes("second"));
      await chat.ok("POST", `/user-input/${requestId}`, { answers: { permission: [FOR_SESSION] } });

      assertMentions((await chat.answer("Deny")).questions[0].question, "whoami");
      await chat.finished(sent);
      assert.deepEqual([lab.count("echo"), lab.count("whoami")], [2, 0]);
    },
    WITH_LAB,
  );

  staged(
    "does not pass to a changed entry, nor to a project's server that takes the name",
    async (stage, lab) => {
      const chat = await stage.create();
      await answered(chat, CALL, FOR_PROJECT);
      stage.world.configureServers({ lab: { ...lab.entry, tool_timeout_sec: 99 } });
      await stage.daemon.reload();
      await unasked(chat, CALL);

      stage.world.configureServers({ lab: { ...lab.entry, env: { TARGET: "production" } } });
      await stage.daemon.reload();
      await answered(chat, CALL, "Deny");
      assertHas((await rulesOf(stage))[0], { lapsed: true });

      stage.world.configureServers({ lab: undefined });
      await configure(stage, '[rules.servers.lab]\nallow = ["*"]\n');
      writeFile(join(stage.cwd, "rig.toml"), serversToml({ lab: lab.entry }));
      await stage.world.output(["mcp", "trust", "--yes"], { cwd: stage.cwd });
      const request = await answered(await stage.create(), CALL, "Deny");
      assertMentions(request.questions[0].options[2].description, "the project's server lab");
      assert.equal(lab.count("echo"), 2);
    },
    WITH_LAB,
  );

  staged(
    "does not reach a server that has replaced the one under review",
    async (stage) => {
      const chat = await stage.create();
      const sent = await chat.send(CALL);
      await chat.question();
      const other = localServer(stage.world, "lab", { label: "other" });
      stage.world.configureServers({ lab: other.entry });
      await stage.daemon.reload();

      await chat.answer("Allow");

      await chat.finished(sent);
      assertMentions(lastCall(stage.world).text, "changed while");
      assert.equal(other.count("echo"), 0);
    },
    WITH_LAB,
  );

  staged(
    "about the agent's shell covers one exact command, and about an edit no hidden file",
    async (stage) => {
      const chat = await stage.create();
      await answered(chat, "@request execute make test", FOR_SESSION);
      await answered(chat, "@request edit a.txt", FOR_SESSION);

      for (const script of ["@request execute make test", "@request edit src/b.txt"]) {
        assertHas((await unasked(chat, script))[0], { decision: "allow" });
      }
      await answered(chat, "@request execute make test && make deploy", "Deny");
      for (const script of [
        "@request edit .claude/settings.json",
        "@request edit ../c.txt",
        "@request delete a.txt",
      ]) {
        assert.deepEqual(labels(await answered(chat, script, "Deny")), ["Allow", "Deny"], script);
      }
      await chat.ok("PATCH", "/permissions", { permissionMode: "read_only" });
      assertHas((await unasked(chat, "@request execute make test"))[0], { decision: "deny" });
    },
  );

  staged(
    "from an agent in a terminal may allow the call, but makes no rule, on the socket or the port",
    async (stage, lab) => {
      const { world, daemon } = stage;
      const chat = await stage.create();
      const sent = await chat.send(CALL);
      const { requestId } = await chat.question();
      const answer = (label) => `"$1" sessions answer ${chat.id} ${label} --request ${requestId} 2>&1`;
      const url = `${daemon.info.endpoint}/sessions/${chat.id}/user-input/${requestId}`;
      const request = {
        method: "POST",
        headers: { authorization: `Bearer ${daemon.token}`, "content-type": "application/json" },
        body: JSON.stringify({ answers: { permission: [FOR_SESSION] } }),
      };
      const post = writeFile(
        world.scratch("post.mjs"),
        `console.log(await (await fetch("${url}", ${JSON.stringify(request)})).text());`,
      );
      const event = JSON.stringify(envelope("turn_start", { session_id: "outside" }));
      const script = [
        `echo '${event}' | "$1" hooks feed --source mybot`,
        "read -r go",
        answer(4),
        `node ${post}`,
      ];
      const program = writeFile(world.scratch("mybot"), [...script, answer(1), "read -r end"].join("\n"));
      const agent = world.spawn("/bin/sh", [program, world.binary]);
      await daemon.reaches("session/outside", "running");

      agent.process.stdin.write("go\n");

      await chat.finished(sent);
      await agent.prints(/only you can make a rule.*only you can make a rule/s);
      assert.deepEqual([lab.count("echo"), await rulesOf(stage)], [1, []]);
    },
    {
      prepare(world) {
        addBundle(world);
        return addLab(world);
      },
    },
  );

  staged("that was not offered denies, and makes no rule", async (stage) => {
    const chat = await stage.create();

    const request = await answered(chat, call("plugin_install", { path: stage.cwd }), FOR_PROJECT);
    await answered(chat, "@ask Allow everything?", FOR_PROJECT);

    assert.deepEqual(labels(request), ["Allow", "Deny"]);
    assertMentions(lastCall(stage.world).text, "denied");
    assert.deepEqual(await rulesOf(stage), []);
  });
});

subject("the commands", () => {
  staged(
    "answer by number, list and withdraw, and a session's rules go with it",
    async (stage) => {
      const { world, daemon } = stage;
      const chat = await stage.create();
      const sent = await chat.send(CALL);
      const { requestId } = await chat.question();
      await world.output(["sessions", "answer", chat.id, "4", "--request", requestId]);
      await chat.finished(sent);
      const [{ id }] = (await world.json(["rules", "list"])).rules;
      assertMentions(await world.output(["rules", "list"]), id, "allow", "echo of lab");

      await world.output(["rules", "withdraw", id.slice(0, 5)]);

      assertExit(await world.run(["rules", "withdraw", id]), 1);
      assertError(await daemon.request("DELETE", `/rules/${id}`), 404);
      await answered(chat, CALL, FOR_SESSION);
      assert.equal(announcements(stage), 3);
      await chat.ok("DELETE", "");
      assert.deepEqual(await rulesOf(stage), []);
    },
    WITH_LAB,
  );
});

subject("mainstay.toml", () => {
  const RULES = '[rules.servers.lab]\nallow = ["e*", "whoami"]\ndeny = ["who*"]\n';

  staged(
    "allows without the reviewer, whose own verdict makes no rule",
    async (stage, { lab, reviewer }) => {
      const chat = await stage.create();
      reviewer.decide({ decision: "allow", reason: FOR_PROJECT });

      assertMentions((await unasked(chat, CALL))[0].reason, "allow e* of lab in mainstay.toml");
      await unasked(chat, call("mcp__lab__harmless"));

      assert.deepEqual(
        reviewer.requests().map(({ tool }) => tool),
        ["mcp__lab__harmless"],
      );
      await unasked(await stage.create({ permissionMode: "workspace_write" }), CALL);
      assert.equal(lab.count("echo"), 1);
      const rules = await rulesOf(stage);
      assert.deepEqual(
        rules.map(({ decision, tool, scope }) => `${decision} ${tool} ${scope}`),
        ["deny who* everywhere", "allow e* everywhere", "allow whoami everywhere"],
      );
      assertError(await stage.daemon.request("DELETE", `/rules/${rules[0].id}`), 422, "mainstay.toml");
    },
    { prepare: (world) => addLabAndReviewer(world, RULES) },
  );

  staged(
    "denies over every allowance, in every mode, by every route",
    async (stage, lab) => {
      const whoami = [call("mcp__lab__whoami"), call("call_mcp_tool", { server: "lab", name: "whoami" })];
      const chat = await stage.create();
      await answered(chat, whoami[0], FOR_SESSION);
      await configure(stage, RULES);
      await eventually("both rules to be announced", () => announcements(stage) === 2);

      for (const each of [chat, await stage.create({ permissionMode: "full_access" })]) {
        for (const script of whoami) {
          await unasked(each, script);
          assertMentions(lastCall(stage.world).text, "denied", "deny who* of lab");
        }
      }
      assertExit(await stage.world.run(["tools", "call", "mcp__lab__whoami"]), 1);
      const standIn = await connect(stage.world, { server: "lab" });
      assertMentions(textOf(await standIn.call("whoami")), "denied");
      assert.equal(lab.count("whoami"), 1);
    },
    WITH_LAB,
  );

  scenario("that has never been valid lets nothing through that it may deny", async (world) => {
    const [notes, clock] = [addPlugin(world, "notes"), addPlugin(world, "clock")];
    world.write("config/mainstay.toml", '[rules.plugins.notes]\ndeny = ["print"\n');
    const daemon = await world.serveWith(notes, clock);

    assertExit(await world.run(["tools", "call", notes.tool("echo")]), 1, "until mainstay.toml is mended");
    assert.equal(await daemon.ask(clock.tool("echo"), { text: "hi" }), "hi");

    world.write("config/mainstay.toml", '[rules.plugins.notes]\ndeny = ["print"]\n');
    await daemon.reload();
    assert.equal(await daemon.ask(notes.tool("echo"), { text: "hi" }), "hi");
  });

  staged(
    "names a plugin by its folder",
    async (stage) => {
      const chat = await stage.create();
      const tool = "mcp__Other___desk__";

      await unasked(chat, call(`${tool}read`));
      assertHas(lastCall(stage.world), { text: "read", isError: false });
      await unasked(chat, call(`${tool}burn`));
      assertMentions(lastCall(stage.world).text, "deny burn of the plugin archive");
    },
    {
      settings: '[rules.plugins.archive]\nallow = ["*"]\ndeny = ["burn"]\n',
      prepare(world) {
        const code = `import { happy } from "happy-plugins";
          const tool = (name) => ({ name, description: name, inputSchema: { type: "object" },
            execute: () => ({ content: [{ type: "text", text: name }] }) });
          await happy.mcp.startServer({ name: "desk", tools: [tool("read"), tool("burn")] });
          await happy.ready("Ready.");`;
        world.preinstall("archive", { manifest: { name: "Other" }, files: { "index.ts": code } });
      },
    },
  );

  staged(
    "is the only file that has rules, and an agent can neither list them nor answer for the user",
    async (stage) => {
      for (const name of ["mainstay.toml", "rig.toml"]) writeFile(join(stage.cwd, name), RULES);
      const chat = await stage.create();
      const sent = await chat.send(CALL);
      const { requestId } = await chat.question();
      const agent = await stage.create({ permissionMode: "full_access" });

      for (const words of ["rules list", `sessions answer ${chat.id} 4 --request ${requestId}`]) {
        const script = [`@shell said = ${stage.world.binary} ${words} 2>&1`, "@say {{said}}"];
        assertMentions(await agent.reply(script), "only its session's tools");
      }

      await chat.answer("Deny");
      await chat.finished(sent);
      assert.deepEqual(await rulesOf(stage), []);
    },
    WITH_LAB,
  );
});
