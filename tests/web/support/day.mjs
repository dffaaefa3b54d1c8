// A daemon with a day's worth of work in it, and every view that shows some of that.

import { cpSync } from "node:fs";
import { join } from "node:path";
import { addBundle } from "../../bundles/support/bundles.mjs";
import { tokenCount, writeRollout } from "../../bundles/support/limits.mjs";
import { envelope, spoolAt } from "../../bundles/support/sessions.mjs";
import { HOUR } from "../../bundles/support/text.mjs";
import { connect } from "../../endpoint/support/client.mjs";
import { writeProject } from "../../endpoint/support/servers.mjs";
import { call, openStage } from "../../sessions/support/stage.mjs";
import { addServer, npmServer, unrulyServer } from "../../support/cast.mjs";
import { CHECKOUT } from "../../support/files.mjs";
import { addShop } from "./schemas.mjs";
import { writeTurns } from "./spending.mjs";
import { AGENT, runWorkflow } from "./workflows.mjs";

export const FORM = {
  type: "object",
  properties: {
    replicas: { type: "integer", title: "Replicas", minimum: 1, maximum: 9, default: 3 },
    region: { type: "string", title: "Region", enum: ["Europe", "America", "Asia"], default: "Europe" },
    notify: { type: "boolean", title: "Tell the team", default: true },
    reason: { type: "string", title: "Reason", description: "It goes into the release notes." },
  },
  required: ["replicas", "region"],
};

const CHORES = [
  "Fix the flaky checkout test",
  "Upgrade the payment library",
  "Write the migration for refunds",
  "Find out why search is slow",
  "Review the pull request for coupons",
  "Translate the error messages",
];

/** Sessions in terminals, an hour or more apart. Each waits for a while, and one fails. */
async function spoolEarlierHours(world, cwd) {
  const events = CHORES.flatMap((prompt, index) => {
    const began = Date.now() - (22 - index * 3.5) * HOUR;
    const at = (hours, name, fields) => [
      began + hours * HOUR,
      envelope(name, { session_id: `chore-${index}`, cwd, ...fields }),
    ];
    return [
      at(0, "turn_start", { prompt }),
      at(0.5, "awaiting_input", { ask: "question", question: "Shall I go on?" }),
      at(0.7 + index / 8, "tool_use", { tool_name: "write" }),
      at(1.6, "turn_end"),
      at(2, "turn_start", { prompt: "Now tidy up" }),
      at(2.8, "turn_end", { errored: index === 3 }),
      at(2.9, "session_end"),
    ];
  });
  for (const [at, event] of events) await spoolAt(world, Math.round(at), event);
}

function writeSpend(world) {
  for (const [index, project] of ["shop", "blog", "infra"].entries()) {
    const turns = Array.from({ length: 28 }, (_, day) => ({
      daysAgo: 27 - day,
      model: (day + index) % 3 === 0 ? "script-small" : "script-large",
      cwd: `/home/me/${project}`,
      input: 4000 + ((day * 7919 + index * 104_729) % 23_000),
    }));
    writeTurns(world, `spent-on-${project}`, turns);
  }
  writeRollout(world, "a", [tokenCount(42, { ago: HOUR / 2 })]);
}

/** Returns the stage, and for each view its name, its address and a text that it shows once it has loaded. */
export async function openDay(world) {
  addBundle(world);
  addShop(world);
  writeSpend(world);
  world.configureServers({
    memory: { ...npmServer("server-memory"), env: { MEMORY_FILE_PATH: world.scratch("memory.jsonl") } },
  });
  const broken = addServer(world, "tracker", ["crash-at-start"]);
  for (const name of ["notes", "usage"]) {
    cpSync(join(CHECKOUT, "examples/plugins", name), world.preinstall(name, {}), { recursive: true });
  }
  const stage = await openStage(world);
  const { daemon } = stage;
  await spoolEarlierHours(world, stage.cwd);
  for (const id of ["plugin/notes", "plugin/usage", "mcp/shop", "mcp/memory"])
    await daemon.reaches(id, "running");
  await daemon.reaches(broken.id, "failed");
  await connect(world, { cwd: writeProject(world, "blog", { drafts: unrulyServer(world, "drafts").entry }) });

  const done = await stage.create({ permissionMode: "full_access" });
  await done.turn([
    "@title Add gift wrapping to the basket",
    "@think The basket already has options, so this is one more.",
    call("mcp__memory__search_nodes", { query: "basket" }),
    call("mcp__Notes___Notebook__add_note", { text: "Gift wrapping costs 3 euros" }),
    call("spawn_agent", { ...AGENT, task: "@say Two places.", label: "Find the prices", background: false }),
    "@say The basket now offers **gift wrapping**, and `total()` counts it.",
  ]);
  await daemon.tryCall("mcp__memory__add_observations", {
    observations: [{ entityName: "Basket", contents: [] }],
  });
  const asking = await stage.create();
  await asking.send(["@title Release version 2.4", "@say All checks pass.", `@form ${JSON.stringify(FORM)}`]);
  await asking.question();
  const reviewed = await stage.create();
  await reviewed.send(["@title Clear out old builds", "@shell rm -r build/2023-*"]);
  await reviewed.question();
  const workflow = await runWorkflow(
    stage,
    `phase("Read"); log("Three packages to audit");
     await agent("@say Fine.", { ...options, label: "Audit the basket" });
     phase("Mend");
     await Promise.all([agent("@wait", { ...options, label: "Mend the checkout" }),
       agent("@ask Drop the old API? | Yes | No", { ...options, label: "Mend the API" })]);`,
    "audit",
  );
  const [failed] = (await daemon.get("/calls?failed=true")).calls;
  const views = [
    ["overview", "overview", "Drop the old API?"],
    ["child", `overview/${encodeURIComponent(broken.id)}`, "flux capacitor"],
    ["sessions", "sessions", "Release version 2.4"],
    ["session", `sessions/${done.id}`, "Finished in"],
    ["form", `sessions/${asking.id}`, "Decline"],
    ["review", `sessions/${reviewed.id}`, "Permission needed"],
    ["new-session", "sessions/~new", "Start session"],
    ["timeline", "timeline", "Mend the API"],
    ["workflow", `timeline/${workflow.id}`, "Three packages to audit"],
    ["tools", "tools", "Trust this server"],
    ["tool", "tools/mcp__shop__order", "Run tool"],
    ["calls", "calls", "Latency and errors"],
    ["call", `calls/${failed.id}`, "Arguments"],
    ["usage", "usage", "42% used"],
    ["apps", "apps", "Pages that your plugins bring"],
    ["app", "apps/usage:usage", "Sandboxed"],
  ];
  return { stage, views };
}
