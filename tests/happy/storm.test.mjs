// Exactly once and in order, in both directions, whatever is cut or killed; and a long backlog in bounded memory.
//
// HAPPY_FAULTS sets the number of cuts and kills, and HAPPY_SEED their choice.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { setTimeout as pause } from "node:timers/promises";
import { addOddAgent } from "../sessions/support/odd.mjs";
import { assertOmits } from "../support/assertions.mjs";
import { Random } from "../support/random.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { CHILD, mirrored, paired, plant, syncBecomes } from "./support/paired.mjs";

const FAULTS = Number(process.env.HAPPY_FAULTS ?? 60);
const SEED = process.env.HAPPY_SEED ?? "1";
/** With this, a connection counts as having lasted at once, so that the waits before new ones stay short. */
const EAGER = "[supervision]\nstable_after_sec = 0.001\n";
const BACKLOG = 10_000;
const BLOCKS_IN_TURN = 500;

/** The texts of the session's whole transcript, each with its role, in order. */
async function storedTexts(chat) {
  const messages = [];
  for (let page = { turns: [] }; !page.complete; ) {
    page = await chat.ok("GET", `/transcript${page.turns[0] ? `?before=${page.turns[0].runId}` : ""}`);
    messages.unshift(...page.messages);
  }
  return messages.flatMap(({ role, blocks }) =>
    blocks.flatMap(({ text }) => (text ? `${role}: ${text}` : [])),
  );
}

/** The most memory that the process has had, or has now, in MiB. */
function mebibytes(pid, field) {
  return Number(readFileSync(`/proc/${pid}/status`, "utf8").match(`${field}:\\s+(\\d+)`)[1]) / 1024;
}

async function storm(setting, t) {
  const { stage, relay } = setting;
  const random = new Random(SEED);
  const sessions = [];
  for (let count = 0; count < 3; count++) {
    sessions.push({ ...(await mirrored(setting, { providerId: "odd" })), fromPhone: [], fromDesk: [] });
  }
  const counts = {};
  const tally = (fault) => {
    counts[fault] = (counts[fault] ?? 0) + 1;
  };
  const total = () => Object.values(counts).reduce((sum, count) => sum + count, 0);
  const fates = random.fork("requests");
  relay.interfere = ({ url }) => {
    const fate =
      url.pathname.endsWith("/messages") && fates.below(5) === 0 && fates.pick(["before", "after", "after"]);
    if (fate) tally(`request cut ${fate} its effect`);
    return fate || undefined;
  };
  const faults = {
    "socket cut": () => random.pick(relay.sockets)?.conn.transport.socket.terminate(),
    "relay restart": () => relay.cut(),
    SIGKILL: () => stage.restart(),
  };

  for (let step = 0; total() < FAULTS; step++) {
    const { chat, screen, fromPhone, fromDesk } = random.pick(sessions);
    const text = `confidential ${step}`;
    if (random.below(3) === 0) {
      await chat.send(`desk ${text}`);
      fromDesk.push(`user: desk ${text}`);
    } else {
      const sealed = await screen.send(`phone ${text}`);
      fromPhone.push(`user: phone ${text}`);
      if (random.below(5) === 0) plant(relay, screen, sealed);
    }
    // This only spreads the faults over the moments of a delivery.
    await pause(random.below(150));
    const fault = random.pick([...Array(6).fill("socket cut"), "relay restart", "relay restart", "SIGKILL"]);
    await eventually("a connection to cut", () => relay.sockets.length > 1);
    await faults[fault]();
    tally(fault);
  }
  relay.interfere = () => undefined;
  t.diagnostic(`seed ${SEED}: ${JSON.stringify(counts)}`);

  for (const { chat, screen, fromPhone, fromDesk } of sessions) {
    await screen.send("phone last");
    fromPhone.push("user: phone last");
    await eventually("the last message's run to end", async () => {
      return (
        (await storedTexts(chat)).includes("user: phone last") && (await chat.current()).status !== "running"
      );
    });
    await syncBecomes(stage.daemon, { state: "connected", waiting: [] });
    const stored = await storedTexts(chat);
    const from = (author) => stored.filter((line) => line.startsWith(`user: ${author}`));
    assert.deepEqual(from("phone"), fromPhone);
    assert.deepEqual(from("desk"), fromDesk);
    const lines = await screen.lines();
    assert.deepEqual(
      lines.filter((line) => /^(user|agent):/.test(line)),
      stored.filter((line) => /^(user: desk|agent:)/.test(line)),
    );
    const turns = lines.filter((line) => line.startsWith("turn-")).map((line) => line.split(" ")[0]);
    assert.match(turns.join(), /^(turn-start,turn-end,?)+$/);
    t.diagnostic(`${fromPhone.length} messages from the phone, and ${lines.length - fromPhone.length} to it`);
  }
  const names = [
    stage.cwd,
    "confidential ",
    "Heard.",
    `"${hostname()}`,
    ...sessions.map(({ chat }) => chat.id),
  ];
  assertOmits(relay.heard.join("\n"), ...names);
}

async function catchUp(setting, t) {
  const { stage, relay } = setting;
  const { chat, screen } = await mirrored(setting, { providerId: "odd" });
  await stage.daemon.control(CHILD, "stop");
  const filler = "x".repeat(4000);
  for (let first = 0; first < BACKLOG; first += BLOCKS_IN_TURN) {
    const update = (_, at) => ({
      sessionUpdate: "agent_message_chunk",
      messageId: `m${at}`,
      content: { type: "text", text: `${first + at} ${filler}` },
    });
    const text = JSON.stringify(Array.from({ length: BLOCKS_IN_TURN }, update));
    await chat.send(text, { displayText: "Write a lot" });
    await eventually("the run to end", async () => (await chat.current()).status === "completed");
  }
  // The daemon has to read through as many again, before it finds the phone's message behind them.
  const own = screen.cipher.seal({ role: "agent", filler, meta: { sentFrom: "rig" } });
  for (let count = 0; count < BACKLOG; count++) plant(relay, screen, own);
  await screen.send("Behind them all");
  await stage.restart("SIGTERM");
  const before = mebibytes(stage.daemon.pid, "VmRSS");

  await stage.daemon.control(CHILD, "start");

  const stored = relay.records.messages.get(screen.id);
  for (let seen = stored.length; seen < 2 * BACKLOG; seen = stored.length) {
    await eventually("more to arrive", () => stored.length > seen);
  }
  const lines = await screen.shows("agent: Heard.");
  const numbers = lines.flatMap((line) => line.match(/^agent: (\d+) x/)?.[1] ?? []).map(Number);
  assert.deepEqual(numbers, [...Array(BACKLOG).keys()]);
  const growth = mebibytes(stage.daemon.pid, "VmHWM") - before;
  t.diagnostic(`the daemon's peak was ${growth.toFixed(1)} MiB above ${before.toFixed(1)} MiB`);
  // Holding the transcript whole takes twice this.
  assert.ok(growth < 100, `${growth} MiB`);
}

subject("sync under strain", () => {
  // This agent cannot load its session, so the daemon also reads the transcript for a recap.
  const prepare = addOddAgent;
  paired(`loses and repeats nothing in ${FAULTS} cuts and kills, and tells the relay nothing`, storm, {
    prepare,
    settings: EAGER,
  });
  paired(`catches up on ${BACKLOG} messages each way in bounded memory`, catchUp, { prepare });
});
