// Hook events that were spooled while no daemon ran, and the time that a new daemon takes to show them all.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { sum } from "./support/accounting.ts";
import { Mainstay } from "./support/mainstay.ts";
import { scaled } from "./support/options.ts";
import { count, OWN, row, upTo } from "./support/report.ts";
import { interleave, timed, until } from "./support/sampling.ts";

const SESSIONS = scaled(1000);
/** How many of them are open at a time. */
const SIDE_BY_SIDE = 10;
const TURNS = 10;
const SPOOL = "home/state/spool/current";

const call = { tool_name: "Bash", tool_input: { command: "cargo test" } };
const before = { hook_event_name: "PreToolUse", ...call };
const after = { hook_event_name: "PostToolUse", ...call, tool_response: { stdout: "ok" } };
/** Three calls and the start of a fourth, one of which waits for permission. */
const TURN = [
  { hook_event_name: "UserPromptSubmit", prompt: "Mend the test @turn" },
  ...[before, after, before, { hook_event_name: "PermissionRequest", ...call }, after, before, after, before],
  { hook_event_name: "Stop", last_assistant_message: "The test @turn passes now." },
];
const EVENTS = SESSIONS * TURNS * TURN.length;

/** One turn as the hook spools it. */
async function spoolOneTurn({ place, hook }: Mainstay): Promise<{ at: number }[]> {
  for (const event of TURN) {
    const feed = place.spawn(hook);
    feed.stdin.end(JSON.stringify({ ...event, session_id: "@session", cwd: place.folder }));
    await once(feed, "exit");
  }
  const lines = readFileSync(place.path(SPOOL), "utf8").split("\n");
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

async function fillSpool(mainstay: Mainstay): Promise<void> {
  const template = await spoolOneTurn(mainstay);
  const lines: string[] = [];
  const began = Date.now() - EVENTS * 10;
  const ofSession = Array.from({ length: TURNS }, (_, turn) =>
    template.map((entry) => ({ entry, turn })),
  ).flat();
  for (let first = 0; first < SESSIONS; first += SIDE_BY_SIDE) {
    for (const { entry, turn } of ofSession) {
      for (let session = first; session < first + SIDE_BY_SIDE; session++) {
        const line = JSON.stringify({ ...entry, at: began + lines.length * 10 });
        lines.push(line.replace("@session", `session-${session}`).replace("@turn", `${turn}`));
      }
    }
  }
  mainstay.place.write(SPOOL, `${lines.join("\n")}\n`, 0o600);
}

async function catchUp(): Promise<number> {
  const mainstay = new Mainstay();
  await fillSpool(mainstay);
  const took = await timed(async () => {
    const { http } = await mainstay.start();
    const isComplete = async () => {
      const { agents } = await http.json<{ agents: { events: number }[] }>("GET", "/agents?all=true");
      return sum(agents.map(({ events }) => events)) === EVENTS;
    };
    await until("every event", isComplete, 100);
  });
  // The other views are of the same rows, so they must be complete at that moment too.
  const scope = { kind: "global" };
  const timeline = await mainstay.http.json<{ agents: { spans: { kind: string }[] }[] }>(
    "POST",
    "/timeline",
    { scope },
  );
  const waits = timeline.agents.flatMap(({ spans }) => spans).filter(({ kind }) => kind === "asking");
  assert.equal(waits.length, SESSIONS * TURNS, "The timeline must show each turn's wait.");
  await mainstay.stop();
  return took / 1000;
}

export async function backlog(): Promise<void> {
  const took = await interleave({ [OWN]: catchUp }, scaled(3), (measure) => measure());
  row(`${count(EVENTS)} queued events, until all views show them`, "s", took, upTo(3));
}
