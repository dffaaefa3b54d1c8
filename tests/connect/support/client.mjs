// The client as JavaScript, compiled from its source, and a way to watch what a subscription reports.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { CHECKOUT } from "../../support/files.mjs";
import { eventually } from "../../support/wait.mjs";

export const PACKAGE = join(CHECKOUT, "sdk/connect");
export const TSC = join(CHECKOUT, "node_modules/.bin/tsc");

const built = mkdtempSync(join(tmpdir(), "mainstay-connect-"));
process.on("exit", () => rmSync(built, { recursive: true, force: true }));
execFileSync(TSC, ["--project", PACKAGE, "--noCheck", "--noEmit", "false", "--outDir", built]);
writeFileSync(join(built, "package.json"), '{"type":"module"}');

export const { connectRig, ConnectError } = await import(pathToFileURL(join(built, "index.js")).href);

/** A client that is closed with the world. `rejections` and `finished` hold what it has reported. */
export function openClient(world, options) {
  const reports = { rejections: [], finished: [] };
  const rig = connectRig({
    onMutationRejected: (rejection) => reports.rejections.push(rejection),
    onSessionFinished: (finished) => reports.finished.push(finished),
    ...options,
  });
  world.onClose(rig.close);
  const rejected = (id) =>
    eventually(`${id} to be rejected`, () => reports.rejections.find(({ mutationId }) => mutationId === id));
  return Object.assign(rig, reports, { rejected });
}

/** Subscribes, and adds to the handle every `changes`, `deltas` and `errors` entry, and ways to wait. */
export function watch(connect, options) {
  const seen = { changes: [], deltas: [], errors: [] };
  const handle = connect({
    onChange: (...view) => seen.changes.push(view),
    onDelta: (delta) => seen.deltas.push(delta),
    onError: (error) => seen.errors.push(error),
    ...options,
  });
  /** Waits until `test` passes on the latest `onChange` arguments, and returns what it gave. */
  const until = (test) => eventually(`a view where ${test}`, () => test(...seen.changes.at(-1)));
  const is = (connection) => until((...view) => view.at(-1).connection === connection);
  /** Waits until `pick` gives `expected`. */
  const shows = (pick, expected) =>
    eventually(`a view to show ${pick}`, () => {
      assert.deepEqual(pick(...seen.changes.at(-1)), expected);
      return true;
    });
  return Object.assign(handle, seen, { until, is, shows });
}

/** Like `watch`, once the subscription has loaded. */
export async function loaded(connect, options) {
  const view = watch(connect, options);
  await view.is("live");
  return view;
}

/** Loads a session's pages back to its first turn. A page that fails would otherwise be asked for without end. */
export async function loadHistory(view) {
  while (!view.session().transcriptComplete) {
    const { loadMoreToken } = view.session();
    assert.ok(loadMoreToken, "The transcript is not complete, and has no page to load.");
    await view.loadMore(loadMoreToken);
    assert.deepEqual(view.errors, []);
  }
}

/** One line for each element, with what tells it from others of its kind. */
export function outline(elements) {
  return elements.map((element) => {
    const { kind, text, name, status, reason, delivery, complete } = element;
    const marks = [delivery === "pending_steering" && "(waiting)", complete === false && "…"];
    return [kind, text ?? name ?? reason, status, ...marks].filter(Boolean).join(" ");
  });
}
