// A bundle whose transcripts and spend probe are under a test's control.

import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { readJsonLines, readText, replaceFile } from "../../support/files.mjs";
import { addBundle, fixture } from "./bundles.mjs";
import { fromNow, jsonLines, MINUTE } from "./text.mjs";

/** A spend entry of a minute ago. Tests use costs that are powers of two, so a sum names its parts. */
export function entry(cost, fields) {
  return { timestamp: fromNow(-MINUTE), model: "small", input_tokens: 10, cost_usd: cost, ...fields };
}

export function refreshedSpend(daemon, query = "") {
  return daemon.get(`/spend?refresh=true${query}`);
}

export async function assertCost(daemon, dollars) {
  const { total, problems } = await refreshedSpend(daemon);
  assert.equal(total.costUsd, dollars, JSON.stringify({ total, problems }));
}

export class Ledger {
  /** A transcript called `alpha/a.jsonl` belongs to the project `/projects/alpha`. */
  constructor(world, { kind = "mybot", transcripts } = {}) {
    this.probeId = `probe/${kind}/spend`;
    this.folder = join(world.env.HOME, `.${kind}`);
    this.bundle = addBundle(world, {
      kind,
      manifest: {
        transcripts: { globs: [`~/.${kind}/*/*.jsonl`], ...transcripts },
        probes: { spend: ["./spend"] },
      },
      files: { spend: readText(fixture("spend-probe.sh")) },
    });
  }

  path(name) {
    return join(this.folder, name);
  }

  append(name, ...entries) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    appendFileSync(this.path(name), jsonLines(entries));
  }

  replace(name, ...entries) {
    replaceFile(this.path(name), jsonLines(entries));
  }

  /** Shell commands that the probe runs before it answers. */
  misbehave(commands) {
    replaceFile(join(this.bundle, "mischief.sh"), commands);
  }

  behave() {
    rmSync(join(this.bundle, "mischief.sh"));
  }

  /** The cursors with which the probe has been asked about a transcript, oldest first. */
  cursors(name) {
    const requests = readJsonLines(join(this.bundle, "requests.jsonl"));
    return requests.filter(({ file }) => file === this.path(name)).map(({ cursor }) => cursor);
  }
}
