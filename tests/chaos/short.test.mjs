// A short run of scripts/chaos.

import assert from "node:assert/strict";
import { scenario, subject } from "../support/scenario.mjs";
import { runChaos } from "./run.mjs";

subject("chaos", () => {
  scenario("every promise holds through each kind of fault", async (world, t) => {
    const say = (line) => t.diagnostic(line);
    const { faults, checked } = await runChaos(world, { seed: 1, seconds: 12, say });

    say(JSON.stringify({ faults, checked }));
    for (const name of ["daemon killed", "keeper killed", "child killed"]) assert.ok(faults[name] > 0, name);
    for (const name of [
      "calls answered",
      "frozen servers replaced",
      "calls found in the record",
      "daemons that a bridge rejoined",
      "hook events fed",
      "periods of a limit told of once",
      "agents connected and put back",
      "storage writes",
      "turns completed",
      "events delivered",
      "servers replaced at their memory limit",
      "windows with a server of their own",
      "problems that came and went",
      "turns that an agent took by itself",
      "sessions deleted for good",
      "calls that a rule allowed",
      "calls that a rule denied",
      "reports of spend",
      "runs stopped at their cost limit",
      "workflows completed",
      "workspaces merged",
      "browsers signed in and out",
      "messages synced with the phone",
      "routes that a subscriber agreed with",
      "routes that the command line agreed with",
    ]) {
      assert.ok(checked[name] > 0, name);
    }
  });
});
