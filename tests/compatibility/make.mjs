// Has $MAINSTAY_BIN write a home, and archives it: `node make.mjs homes/VERSION-format-N.tar.gz`.
// An archive stands for its version's users, so it is never made again. Add one when what is stored changes,
// with the database's `user_version` as its format.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { addScriptbot } from "../bundles/support/bundles.mjs";
import { assertCost, entry, Ledger } from "../bundles/support/ledger.mjs";
import { envelope, feed, sessionBecomes } from "../bundles/support/sessions.mjs";
import { jsonLines } from "../bundles/support/text.mjs";
import { giveServers, moveIn } from "../moving/support/settings.mjs";
import { addGuarded } from "../moving/support/sign-in.mjs";
import { App } from "../platform/support/apps.mjs";
import { commit, git } from "../sessions/support/git.mjs";
import { call, Stage } from "../sessions/support/stage.mjs";
import { assertExit, assertStatus } from "../support/assertions.mjs";
import { CHECKOUT, linkProgram, readText, writeFile } from "../support/files.mjs";
import { send } from "../support/http.mjs";
import { serversToml } from "../support/toml.mjs";
import { World } from "../support/world.mjs";
import { prompted } from "../workflows/support/agents.mjs";
import { startFile, writeScript } from "../workflows/support/runs.mjs";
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

/** Observed sessions expire after a year, so they are dated far ahead. */
const FUTURE = Date.UTC(2100, 0, 1);
const CENTURY_SECONDS = 100 * 365 * 86_400;

/** What is made again when it is missing, tells of the machine, or comes from the checkout when the test runs. */
const LEFT_OUT = [
  "bin",
  "code",
  "user/.profile",
  "user/journal.txt",
  "home/run",
  "home/data/notes/.runtime",
  "home/agents.d/scriptbot",
  "home/state/bundle-commands",
  "home/state/logs",
  "home/state/plugin-cache",
];

const SHELF = {
  id: "shelf",
  title: "Shelf",
  root: "app",
  page: "index.html",
  sidebar: { label: "Shelf", order: 0 },
};

/** Spools events while no daemon runs, then redates them and cuts the ancestors down to this script. */
async function spool(world, ...envelopes) {
  await feed(world, ...envelopes);
  const path = world.path("state/spool/current");
  const entries = readText(path)
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  writeFile(
    path,
    jsonLines(entries.map((it) => ({ ...it, at: FUTURE, ancestors: it.ancestors.slice(0, 1) }))),
  );
}

async function writeServers(world, daemon, { login, authority }) {
  await world.output(["mcp", "trust", "trusted", "--yes"], { cwd: PROJECT });
  await daemon.control("mcp/paused", "stop");
  await daemon.reaches("mcp/lab", "failed");
  assertExit(await login(), 0);
  writeFile(ISSUED, authority.issued[0]);
  giveServers(world, "cursor", { moved: { command: "node", args: [...SERVER.args, "moved"] } });
  await moveIn(world, "cursor");
}

async function writePlugin(world, daemon) {
  const recipe = {
    manifest: { version: "1.2.3", apps: [SHELF] },
    files: { "app/index.html": "<h1>Shelf</h1>" },
  };
  await daemon.install(world.pluginSource("notes", recipe));
  const app = await App.listed(daemon, "notes:shelf");
  assertStatus(await app.storage("set", { key: "books", value: ["Émile", { pages: 512 }] }), 200);
}

async function writeSessions(stage) {
  const project = await stage.project();
  await stage.workspace(project, { id: "sidework", name: "Side work" });
  const chat = await stage.create({
    id: "driven",
    modelId: "script-small",
    effort: "high",
    permissionMode: "full_access",
  });
  await turnWithoutTrust(chat, "@say One.", { clientSubmissionId: "first" });
  await turnWithoutTrust(chat, ["@use read README.md", "@say Two."]);

  const finished = 'log("Asking."); return { answer: await agent("@say " + args.word, bot) };';
  await (
    await startFile(stage, writeScript(stage, finished, "finished.ts"), { args: { word: "Done." } })
  ).result();
  const unfinished = String.raw`return [await agent("@say Early.", bot), await agent("@wait ${GATE}\n@say Late.", bot)];`;
  await startFile(stage, writeScript(stage, unfinished, "unfinished.ts"));
  await prompted(stage.world, "@wait");
}

/** What the user has decided: a rule, a project's set-up, and a browser that may come back. */
async function writeDecisions(stage) {
  const { world, daemon } = stage;
  const chat = await stage.create({ id: "ruling", permissionMode: "auto" });
  const sent = await chat.send(call("mcp__trusted__echo", { text: "Once." }));
  await chat.answer("Later");
  await chat.answer("Allow for this project");
  await chat.finished(sent);
  await world.output(["workspaces", "trust", "--yes"], { cwd: PROJECT });
  const { code } = await daemon.post("/sign-in/codes");
  writeFile(BROWSER, assertStatus(await send(daemon.tcp, "POST", "/sign-in", { body: { code } }), 200).token);
}

async function writeHome(world) {
  const guarded = await addGuarded(world, { lifetimeSec: CENTURY_SECONDS });
  const { site } = guarded.server;
  await occupy(world, site);
  world.binary = linkProgram(world.binary, join(ROOT, "bin/mainstay"));
  writeFile(world.path("state/mainstay.token"), "made-up-daemon-token-of-the-archived-home-0\n", 0o600);
  addServerCode();
  addScriptbot(world);
  git(ROOT, "init", "--template=", "--initial-branch=main", PROJECT);
  commit(PROJECT, {
    "README.md": "# Lantern\n",
    "rig.toml": `${serversToml({ trusted: SERVER, untrusted: SERVER })}\n[workspace]\nsetup_commands = ["true"]\n`,
  });
  world.configureServers({ paused: SERVER, lab: { url: site.url, startup_timeout_sec: 40 } });
  const timestamp = new Date().toISOString();
  new Ledger(world).append("alpha/a.jsonl", entry(1, { timestamp }), entry(2, { timestamp, model: "large" }));
  await spool(
    world,
    envelope("session_start", { session_id: "observed", cwd: PROJECT, model: "small" }),
    envelope("turn_start", { session_id: "observed", prompt: "Trim the wick." }),
  );

  const stage = Object.assign(new Stage(world), { cwd: PROJECT });
  await stage.serve();
  await sessionBecomes(stage.daemon, "observed", { events: 2 });
  await assertCost(stage.daemon, 3);
  await writeServers(world, stage.daemon, guarded);
  await writePlugin(world, stage.daemon);
  await writeSessions(stage);
  await writeDecisions(stage);
  assertExit(await stage.daemon.program.kill("SIGTERM"), 0);

  await spool(
    world,
    envelope("turn_end", { session_id: "observed" }),
    envelope("session_start", { session_id: "spooled", cwd: PROJECT, model: "large" }),
  );
}

function archive(world, path) {
  for (const name of LEFT_OUT) rmSync(join(ROOT, name), { recursive: true, force: true });
  for (const name of readdirSync(ROOT, { recursive: true })) {
    const content = statSync(join(ROOT, name)).isFile() ? readFileSync(join(ROOT, name), "latin1") : "";
    for (const local of [CHECKOUT, world.root, dirname(process.execPath)]) {
      assert.ok(!content.includes(local), `${name} mentions ${local}.`);
    }
  }
  // The POSIX format keeps times to the nanosecond, by which a transcript is known to be unchanged.
  const flags = ["--format=posix", "--sort=name", "--owner=0", "--group=0", "--numeric-owner"];
  execFileSync("tar", ["-czf", path, ...flags, "-C", ROOT, ...readdirSync(ROOT)]);
}

const [path, ...extra] = process.argv.slice(2);
if (!path || extra.length > 0 || existsSync(path)) {
  console.error("usage: node tests/compatibility/make.mjs ARCHIVE, which must not exist yet");
  process.exit(2);
}
const world = new World();
try {
  await writeHome(world);
  archive(world, resolve(path));
} finally {
  await world.close();
}
