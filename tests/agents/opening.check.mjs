// A real agent's second window starts no server that it does not call, and its first gets the server's own tools.

import assert from "node:assert/strict";
import { join } from "node:path";
import { assertExit, assertMentions } from "../support/assertions.mjs";
import { CHECKOUT, readLines } from "../support/files.mjs";
import { scenario } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { AGENTS } from "./agents.mjs";
import { putOnPath } from "./installed.mjs";
import { call, startModel } from "./model.mjs";

const MIRROR = join(CHECKOUT, "tests/endpoint/fixtures/mirror.mjs");
/** The server has it only for that agent, so the catalog of `connect`'s trial lacks it. */
const OWN_TOOL = { claude: "mcp__lab__can_roots", codex: "mcp__lab__can_experimental" };

for (const agent of AGENTS) {
  scenario(`${agent.name} starts a server to list it once, and after that only to call it`, async (world) => {
    putOnPath(world);
    agent.configure(world, await startModel(world));
    const file = world.scratch("starts");
    const traits = agent.kind === "claude" ? ["roots"] : [];
    await agent.addServer(world, "lab", { command: process.execPath, args: [MIRROR, file, ...traits] });
    world.configureTimings({ "supervision.listed_server_sec": 1 });
    const daemon = await world.serve();
    await world.output(["mcp", "import", "--yes"]);
    await world.output(["connect", agent.kind]);
    const running = async () =>
      (await daemon.children()).filter(({ id, pid }) => id.startsWith("mcp/") && pid);
    const starts = () => readLines(file).length;

    for (const startsToList of [1, 0]) {
      const before = starts();
      const session = await agent.start(world);
      await session.prompt("SAY hello");
      await eventually("the server to rest", async () => (await running()).length === 0);
      assert.equal(starts() - before, startsToList);

      const answer = await session.prompt(call(OWN_TOOL[agent.kind], {}));

      assertMentions(answer, `${(await running())[0].pid}`);
      assertExit(await session.end(), 0);
    }
  });
}
