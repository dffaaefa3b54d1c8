// A call of real Claude Code fails on a real third-party server, and the command line alone explains it, as does the page.

import assert from "node:assert/strict";
import { after } from "node:test";
import { assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { npmServer } from "../support/cast.mjs";
import { closeBrowser, press, sees, visit } from "../web/support/browser.mjs";
import { AGENTS } from "./agents.mjs";
import { HOOKED_AGENTS, setUp } from "./hooked.mjs";
import { call } from "./model.mjs";

const isClaude = ({ kind }) => kind === "claude";

after(closeBrowser);

visit(
  "Claude Code's failed call to the filesystem server is found and understood",
  async (world, visitor) => {
    const claude = AGENTS.find(isClaude);
    const { shows } = await setUp(world, HOOKED_AGENTS.find(isClaude));
    await claude.addServer(world, "files", npmServer("server-filesystem", world.scratch()));
    await world.output(["mcp", "import"]);
    await world.output(["connect", "claude"]);
    const path = world.scratch("minutes.txt");

    const session = claude.start(world);
    await session.prompt(call("mcp__files__list_allowed_directories", {}));
    assertMentions(await session.prompt(call("mcp__files__read_text_file", { path })), "ENOENT");
    await session.end();

    const list = await world.output(["calls", "--failed"]);
    assertMentions(list, "files", "read_text_file", "claude in", "ENOENT");
    assertOmits(list, "list_allowed_directories");
    const [id] = list.match(/^[0-9a-f]{13}/m);
    const shown = await world.output(["calls", "show", id]);
    assertMentions(
      shown,
      `"path": "${path}"`,
      "no such file or directory",
      "generation 1",
      "Filesystem Server",
    );

    const { sessionId } = await shows({ kind: "claude" });
    const { calls } = await world.json(["calls", "--session", sessionId]);
    assert.deepEqual(
      calls.map(({ outcome }) => outcome),
      ["error", "ok"],
    );
    assertHas(calls[0].caller, { kind: "claude", cwd: world.scratch() });
    assertMentions(
      await world.output(["calls", "stats"]),
      /files +read_text_file +1 +1 /,
      "--tool write_file",
    );

    const page = await visitor.open("calls");
    await press(page, "Failed");
    await page.getByRole("link", { name: "read_text_file" }).first().click();
    await sees(
      page.getByRole("complementary"),
      "no such file or directory",
      "claude",
      path,
      "Filesystem Server",
    );
  },
);
