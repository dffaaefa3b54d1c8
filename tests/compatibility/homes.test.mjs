// Every home in `homes`, as a released version wrote it with `make.mjs`, must open whole.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { addScriptbot } from "../bundles/support/bundles.mjs";
import { refreshedSpend } from "../bundles/support/ledger.mjs";
import { sessionBecomes } from "../bundles/support/sessions.mjs";
import { sendJson } from "../endpoint/fixtures/http.mjs";
import { connect } from "../endpoint/support/client.mjs";
import { addRemote, listedServers } from "../endpoint/support/servers.mjs";
import { actions, plainSettings, userFile } from "../moving/support/settings.mjs";
import { App } from "../platform/support/apps.mjs";
import { prompts } from "../sessions/support/journal.mjs";
import { Stage } from "../sessions/support/stage.mjs";
import { filesHolding } from "../sessions/support/views.mjs";
import { assertHas, assertMentions, assertStatus } from "../support/assertions.mjs";
import { CHECKOUT, readText, writeFile } from "../support/files.mjs";
import { send } from "../support/http.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { Run } from "../workflows/support/runs.mjs";
import {
  addServerCode,
  BROWSER,
  GATE,
  ISSUED,
  occupy,
  PROJECT,
  ROOT,
  SERVER,
  turnWithoutTrust,
} from "./place.mjs";

const HOMES = join(CHECKOUT, "tests/compatibility/homes");

const CHECKS = {
  async "the token"({ daemon }) {
    assert.equal(daemon.token, "made-up-daemon-token-of-the-archived-home-0");
  },

  async "the project and its workspace"({ daemon }) {
    const { projects, workspaces } = await daemon.get("/projects");
    const project = projects.find(({ path }) => path === PROJECT);
    assertHas(project, { name: "lantern" });
    assertHas(workspaces[0], { id: "sidework", name: "Side work", projectId: project.id, status: "ready" });
  },

  async "the driven session, which carries on"(stage) {
    const chat = stage.chat("driven");
    const { session, transcript } = await chat.state();
    assertHas(session, {
      cwd: PROJECT,
      modelId: "script-small",
      effort: "high",
      permissionMode: "full_access",
    });
    assert.deepEqual(
      transcript.turns.map(({ outcome }) => outcome),
      ["success", "success"],
    );
    const asked = ["@say One.", "@use read README.md\n@say Two."];
    const blocks = transcript.messages
      .filter(({ role }) => role !== "system")
      .flatMap((message) => message.blocks)
      .map(({ type, text }) => text ?? type);
    // The versions that kept decisions also kept each turn's question about the server that is not trusted.
    const question = existsSync(BROWSER) ? ["question"] : [];
    const first = [asked[0], ...question, "One."];
    assert.deepEqual(blocks, [...first, asked[1], ...question, "tool_call", "tool_result", "Two."]);

    const repeat = await chat.send(asked[0], { clientSubmissionId: "first" });
    assert.equal(repeat.runId, transcript.turns[0].runId);
    assert.deepEqual(JSON.parse((await turnWithoutTrust(chat, "@recall history")).text), asked);
  },

  async "the observed session, and the events that were still in the spool"({ daemon }) {
    await sessionBecomes(daemon, "observed", {
      events: 3,
      status: "success",
      model: "small",
      task: "Trim the wick.",
    });
    await sessionBecomes(daemon, "spooled", { events: 1, model: "large", cwd: PROJECT });
  },

  // Spend that is dated ahead counts on the day when it is read, so this asks for the longest period.
  async "spend, with no second reading of its transcript"({ daemon, world }) {
    const { rows } = await refreshedSpend(daemon, "&days=3660");
    assert.deepEqual(rows.map(({ costUsd, model, project }) => [costUsd, model, project]).sort(), [
      [1, "small", "/projects/alpha"],
      [2, "large", "/projects/alpha"],
    ]);
    assert.equal(readText(world.path("agents.d/mybot/requests.jsonl")).trim().split("\n").length, 1);
  },

  async "the finished workflow, and the unfinished one, which repeats no finished call"(stage) {
    const { workflows } = await stage.daemon.get("/workflows");
    const [finished, unfinished] = ["finished.ts", "unfinished.ts"].map(
      (name) => new Run(stage, workflows.find(({ file }) => file === join(PROJECT, name)).id),
    );
    assert.deepEqual(
      [await finished.result(), await finished.logLines()],
      [{ answer: "Done." }, ["Asking."]],
    );

    writeFile(GATE, "");
    assert.deepEqual(await unfinished.result(), ["Early.", "Late."]);
    assert.equal(prompts(stage.world).filter((text) => text === "@say Early.").length, 1);
  },

  async "the stopped child"({ daemon }) {
    assertHas(await daemon.child("mcp/paused"), { state: "stopped", generation: 0 });
  },

  async trust({ world }) {
    const client = await connect(world, { cwd: PROJECT });
    assert.equal(await client.ask("mcp__trusted__echo", { text: "Trusted." }), "Trusted.");
    assertHas((await listedServers(world, PROJECT)).untrusted, { status: "blocked" });
  },

  async "the plugin and its application's storage"({ daemon }) {
    await daemon.listsPlugin("notes", { status: "running", version: "1.2.3" });
    const app = await App.listed(daemon, "notes:shelf");
    assert.deepEqual(assertStatus(await app.storage("get", { key: "books" }), 200).value, [
      "Émile",
      { pages: 512 },
    ]);
  },

  async "the login"({ daemon }) {
    assert.equal(await daemon.ask("mcp__lab__echo", { text: "Signed in." }), "Signed in.");
  },

  async "what connect did to an agent's settings, which is undone"({ world }) {
    assert.deepEqual(await actions(world, ["disconnect", "cursor"]), {
      mainstay: "removed",
      moved: "restored",
    });
    const original = plainSettings("cursor", { moved: { command: "node", args: [...SERVER.args, "moved"] } });
    assert.equal(readText(userFile(world, "cursor")), original);
  },

  async "and a session that is then deleted leaves no text"(stage) {
    for (const [id, text] of [
      ["observed", "Trim the wick."],
      ["driven", "@say One."],
    ]) {
      assert.notDeepEqual(filesHolding(stage.world, text), []);
      await stage.chat(id).ok("DELETE", "");
      assert.deepEqual(filesHolding(stage.world, text), [], id);
    }
  },
};

const DECISIONS = {
  async "the answers that were given"(stage) {
    const { transcript } = await stage.chat("ruling").state();
    const questions = transcript.messages
      .flatMap(({ blocks }) => blocks)
      .filter(({ type }) => type === "question");
    assertMentions(JSON.stringify(questions), "Later");
  },

  async "the rule"({ daemon }) {
    const { rules } = await daemon.get("/rules");
    assert.equal(rules.length, 1);
    assertMentions(JSON.stringify(rules[0]), PROJECT, "trusted", "echo");
  },

  async "the project's trusted set-up"({ daemon }) {
    const { id } = (await daemon.get("/projects")).projects.find(({ path }) => path === PROJECT);
    assertHas(await daemon.get(`/projects/${id}/setup`), { trusted: true });
  },

  async "the browser that was signed in"({ daemon }) {
    assertStatus(await send(daemon.tcp, "GET", "/catalog", { token: readText(BROWSER) }), 200);
  },
};

subject(
  "an earlier version's home",
  () => {
    for (const archive of readdirSync(HOMES)) {
      scenario(`${archive} opens whole`, async (world, t) => {
        const { site } = await addRemote(world, "lab");
        await occupy(world, site);
        site.gate = ({ headers }, response) => {
          const isRefused = headers.authorization !== `Bearer ${readText(ISSUED)}`;
          if (isRefused) sendJson(response, 401, {});
          return isRefused;
        };
        execFileSync("tar", ["-xzf", join(HOMES, archive), "--no-same-owner", "-C", ROOT], { stdio: "pipe" });
        addServerCode();
        addScriptbot(world);
        const stage = new Stage(world);
        await stage.serve();

        assert.deepEqual((await world.json(["status"])).problems, []);
        const checks = { ...(existsSync(BROWSER) && DECISIONS), ...CHECKS };
        for (const [name, check] of Object.entries(checks)) await t.test(name, () => check(stage));
      });
    }
  },
  { concurrency: 1 },
);
