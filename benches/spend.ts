// Reading transcripts and reporting spend, beside ccusage.

import assert from "node:assert/strict";
import { appendFileSync, statSync, symlinkSync } from "node:fs";
import { cpuDuring, peakMemory, sum, written } from "./support/accounting.ts";
import { Mainstay } from "./support/mainstay.ts";
import { installed, scaled, startPeers } from "./support/options.ts";
import { type Command, clearPlaces, Place } from "./support/place.ts";
import { atMost, beside, count, growthRow, OWN, row, table, upTo } from "./support/report.ts";
import { type Each, each, interleave, median } from "./support/sampling.ts";
import {
  essays,
  exchanges,
  runningCost,
  type Session,
  session,
  writeTranscript,
} from "./support/transcripts.ts";

const SESSIONS = scaled(1000);
const TURNS = 500;
const FORKS = scaled(2000);
const TURNS_FORKED = 50;
const ROUNDS = 3;
const REPORTS = 9;
const PEER = "ccusage";

type Writer = (session: Session) => string;

interface Total {
  costUsd: number;
  tokens: number;
  cacheRead: number;
}

interface Scan {
  daemon: Mainstay;
  total: Total;
  cpuMs: number;
}

/** A home with transcripts of this many sessions, and the paths of those. */
function history(sessions: number, write: Writer): { place: Place; files: string[] } {
  const place = new Place();
  const files = Array.from({ length: sessions }, (_, index) => {
    const one = session(index, sessions);
    return writeTranscript(place, one, write(one));
  });
  return { place, files };
}

/** A home with one session that cost $1, and forks of it that each add a response and $1. */
function forked(forks: number): Place {
  const place = new Place();
  const parent = session(0, 1);
  writeTranscript(place, parent, exchanges(parent, 0, TURNS_FORKED) + runningCost(parent, 1));
  for (let index = 1; index <= forks; index++) {
    const fork = { ...parent, id: session(index, 1).id };
    const own = exchanges(fork, TURNS_FORKED + index, TURNS_FORKED + index + 1);
    writeTranscript(place, fork, exchanges(fork, 0, TURNS_FORKED) + own + runningCost(fork, 2));
  }
  return place;
}

/** A new daemon is given the transcripts, and is asked for a report. */
async function firstScan(transcripts: Place): Promise<Scan> {
  const daemon = await new Mainstay().start();
  symlinkSync(transcripts.path(".claude"), daemon.place.path(".claude"));
  let total: Total | undefined;
  const cpu = await cpuDuring([daemon.pid], async () => {
    ({ total } = await daemon.http.json<{ total: Total }>("GET", "/spend?days=365&refresh=true"));
  });
  assert.ok(total);
  return { daemon, total, cpuMs: cpu / 1000 };
}

async function scanCpu(
  homes: Each<Place>,
  check?: (total: Total, size: Place) => void,
): Promise<Each<number>> {
  return interleave(homes, ROUNDS, async (home) => {
    const { daemon, total, cpuMs } = await firstScan(home);
    await daemon.stop();
    check?.(total, home);
    return cpuMs;
  });
}

async function measurePeer(place: Place, own: Total): Promise<{ cpu: number; wall: number }> {
  const command: Command = [installed("ccusage/ccusage"), "claude", "daily", "--offline", "--json"];
  const { totals } = JSON.parse(await place.run(command));
  assert.equal(totals.totalTokens, own.tokens + own.cacheRead, "Both must count the same tokens.");
  const cpu = median(await place.time("cpu", ROUNDS, command));
  return { cpu, wall: median(await place.time("wall", ROUNDS, command)) };
}

/** Prints one table, and returns the processor time of the first scan. */
async function besidePeer(title: string, write: Writer): Promise<number> {
  const { place, files } = history(SESSIONS, write);
  const gibibytes = sum(files.map((file) => statSync(file).size)) / 2 ** 30;
  table(`Spend of ${count(SESSIONS * TURNS)} responses ${title}, ${gibibytes.toFixed(2)} GiB`);
  const { daemon, total } = await firstScan(place);
  const [peak, bytes] = [peakMemory(daemon.pid), written(daemon.pid)];
  const ledger = statSync(daemon.place.path("home/state/spend.sqlite")).size / 2 ** 20;
  const peers = await startPeers({ [PEER]: () => measurePeer(place, total) });
  const scan = await scanCpu({ [OWN]: place });

  row("First scan: CPU", "ms", { ...scan, ...each(peers, ({ cpu }) => cpu) }, atMost(0.5, PEER));
  row("First scan: peak memory", "MiB", { [OWN]: peak }, upTo(64));
  row("First scan: written", "MiB", { [OWN]: bytes, "the ledger": ledger }, beside("the ledger"));
  const newest = session(SESSIONS - 1, SESSIONS);
  let turn = TURNS;
  for (const by of ["day", "block", "session"]) {
    const command: Command = [daemon.binary, "spend", "--days", "365", "--refresh", "--by", by];
    const took = await interleave({ [OWN]: command }, REPORTS, () => {
      appendFileSync(files.at(-1) ?? "", exchanges(newest, turn, ++turn));
      return daemon.place.time("wall", 1, command);
    });
    row(`A later report by ${by}`, "ms", { ...took, ...each(peers, ({ wall }) => wall) }, atMost(0.02, PEER));
  }
  clearPlaces();
  return scan[OWN] ?? Number.NaN;
}

export async function spend(): Promise<void> {
  await besidePeer("that are each one long line", (one) => essays(one, TURNS));
  const write: Writer = (one) => exchanges(one, 0, TURNS);
  const large = await besidePeer("as Claude Code writes them", write);

  table("More spend", "A tenth", "All");
  const tenth = await scanCpu({ small: history(Math.ceil(SESSIONS / 10), write).place });
  growthRow(`First scan of ${count(SESSIONS * TURNS)} responses: CPU`, "ms", "linear", { ...tenth, large });
  const sizes = { small: Math.ceil(FORKS / 10), large: FORKS };
  const homes = each(sizes, forked);
  const costs = new Map([
    [homes.small, sizes.small + 1],
    [homes.large, sizes.large + 1],
  ]);
  const forks = await scanCpu(homes, ({ costUsd }, home) =>
    assert.equal(Math.round(costUsd), costs.get(home)),
  );
  growthRow(`First scan of ${count(FORKS)} forks: CPU`, "ms", "linear", forks);
}
