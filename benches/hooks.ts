// `hooks feed`, which an agent waits for on every tool call.

import assert from "node:assert/strict";
import { backlog } from "./backlog.ts";
import { Mainstay } from "./support/mainstay.ts";
import { scaled } from "./support/options.ts";
import type { Command } from "./support/place.ts";
import { atMost, beside, OWN, row, table } from "./support/report.ts";
import { type Each, interleave } from "./support/sampling.ts";

const ROUNDS = scaled(21);
const RUNS = 20;

export async function hooks(): Promise<void> {
  table("Hooks");
  const { place, binary, hook, http } = await new Mainstay().start();
  const event = {
    hook_event_name: "PostToolUse",
    session_id: "bench",
    cwd: place.folder,
    tool_name: "Bash",
    tool_input: { command: "cargo test" },
    tool_response: { stdout: "test result: ok\n".repeat(100), stderr: "" },
  };
  const input = place.write("event.json", JSON.stringify(event));
  place.timeAs("claude");
  const commands: Each<Command> = {
    [OWN]: hook,
    "`/bin/true`": ["/bin/true"],
  };
  for (const [clock, what] of [
    ["wall", "`hooks feed`"],
    ["cpu", "`hooks feed`: CPU"],
  ] as const) {
    const took = await interleave(commands, ROUNDS, (command) => place.time(clock, RUNS, command, input));
    row(what, "ms", took, atMost(1.5, "`/bin/true`"));
  }
  const whole: Each<Command> = { ...commands, [OWN]: [binary, ...hook.slice(1)] };
  const took = await interleave(whole, ROUNDS, (command) => place.time("wall", RUNS, command, input));
  row("The same through `mainstay` itself", "ms", took, beside("`/bin/true`"));

  const { agents } = await http.json<{ agents: { events: number }[] }>("GET", "/agents?all=true");
  assert.equal(agents[0]?.events, 3 * ROUNDS * RUNS, "The daemon must have applied every event.");
  await backlog();
}
