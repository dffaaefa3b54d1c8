// The Calls view: finding a call, reading it, and trying it again.

import assert from "node:assert/strict";
import { callFromTerminalAgent } from "../calls/support/terminal.mjs";
import { connect } from "../endpoint/support/client.mjs";
import { addServer, npmServer } from "../support/cast.mjs";
import { writeFile } from "../support/files.mjs";
import { assertInert, gone, inBrowser, MARKUP, press, sees, visit } from "./support/browser.mjs";

const listOf = (page) => page.getByRole("region", { name: "Calls" });

inBrowser("the calls", () => {
  visit(
    "a real server's failure is found, understood, and tried again from its form",
    async (world, visitor) => {
      world.configureServers({ files: npmServer("server-filesystem", world.scratch()) });
      const daemon = await world.serveWith({ id: "mcp/files" });
      const page = await visitor.open("calls");
      await sees(listOf(page), "No calls yet");
      const path = world.scratch("minutes.txt");
      const agent = await connect(world, { agent: "quill", cwd: world.scratch() });

      await agent.call("mcp__files__list_allowed_directories");
      await agent.failure("mcp__files__read_text_file", { path, head: 2 });

      await sees(listOf(page), "list_allowed_directories", "read_text_file", "ENOENT", "quill");
      await sees(page.getByRole("figure"), "2 calls", "1 failed");
      assert.equal(await page.locator(".dot.failed").count(), 1);
      await press(page, "Failed");
      await gone(listOf(page).getByRole("link", { name: "list_allowed_directories" }));
      await listOf(page).getByRole("link", { name: "read_text_file" }).click();
      await sees(page.getByRole("complementary"), "ENOENT", "generation 1", world.scratch());
      await sees(page.getByRole("region", { name: "Arguments" }), path);
      await sees(page.getByRole("region", { name: "Log up to the end of the call" }), "Filesystem Server");

      writeFile(path, "one\ntwo\nthree\n");
      await page.getByRole("link", { name: "Open in the tool’s form" }).click();
      assert.equal(await page.getByLabel("path", { exact: true }).inputValue(), path);
      await press(page, "Run tool");
      await sees(page.getByRole("region", { name: "Result" }), "Succeeded", "one\ntwo");
      const [again] = (await daemon.get("/calls")).calls;
      assert.deepEqual(again.caller, { kind: "page", cwd: world.scratch() });
      assert.deepEqual((await daemon.get(`/calls/${again.id}`)).arguments, { path, head: 2 });
    },
  );

  visit(
    "the search reads payloads, markup stays text, and a running call ends in place",
    async (world, visitor) => {
      const docs = addServer(world, "docs");
      const daemon = await world.serveWith(docs);
      await daemon.call(docs.tool("echo"), { text: "hay" });
      await daemon.call(docs.tool("fail"), { text: `needle ${MARKUP}` });
      const page = await visitor.open("calls");
      await sees(listOf(page), "echo", "fail");

      await page.getByLabel("Search calls").fill("NEEDLE");
      await gone(listOf(page).getByRole("link", { name: "echo" }));
      await listOf(page).getByRole("link", { name: "fail" }).click();
      await sees(page.getByRole("complementary"), MARKUP);
      await assertInert(page);
      // Its schema has no fields, so the argument is shown as JSON.
      await page.getByRole("link", { name: "Open in the tool’s form" }).click();
      assert.equal(
        JSON.parse(await page.getByLabel("text", { exact: true }).inputValue()),
        `needle ${MARKUP}`,
      );

      await page.getByLabel("Search calls").fill("");
      const pending = (await connect(world)).beginCall(docs.tool("hang"));
      await listOf(page).getByRole("link", { name: "hang" }).click();
      await sees(page.getByRole("complementary"), "Running", "so far");
      pending.cancel();
      await sees(page.getByRole("complementary"), "Cancelled");
    },
  );

  visit("the session of an agent in a terminal shows its calls", async (world, visitor) => {
    const { daemon, docs, callIn } = await callFromTerminalAgent(world);
    await callIn("first", "fail");
    await daemon.call(docs.tool("echo"), { text: "another caller's" });
    const page = await visitor.open("sessions");

    await page.locator("a.session").click();
    const calls = page.locator("details.plan");
    await sees(calls, "1 call", "1 failed");
    await calls.locator("summary").click();
    await sees(calls, "docs fail");
    await calls.getByRole("link", { name: "Search this session’s calls" }).click();
    await sees(page.getByRole("figure"), "1 call since");
    await press(page, "One session");
    await sees(listOf(page), "echo", "fail");
  });
});
