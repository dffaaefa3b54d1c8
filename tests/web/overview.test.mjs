// The supervision tree, a child's panel and log, and losing the daemon.

import assert from "node:assert/strict";
import { entry, Ledger, refreshedSpend } from "../bundles/support/ledger.mjs";
import { connect } from "../endpoint/support/client.mjs";
import { writeProject, writeSettings } from "../endpoint/support/servers.mjs";
import { addPlugin, addServer } from "../support/cast.mjs";
import { eventually } from "../support/wait.mjs";
import { assertInert, gone, inBrowser, MARKUP, press, rowOf, sees, visit } from "./support/browser.mjs";

const logOf = (page) => page.getByRole("log", { name: "Log" });

inBrowser("the overview", () => {
  visit(
    "a killed plugin is seen to restart, and its log keeps the generation before",
    async (world, visitor) => {
      const plugin = addPlugin(world, "sample");
      const daemon = await world.serveWith(plugin);
      const page = await visitor.open();
      const row = rowOf(page, plugin.id);
      await sees(row, "Running", /Generation\s+1/, "MiB");
      await row.getByRole("link").click();

      plugin.become("gated");
      const before = await daemon.killChild(plugin.id);
      await sees(row, "Starting");
      plugin.openGate();
      const after = await daemon.reaches(plugin.id, "running", { after: 1 });

      const panel = page.getByRole("complementary");
      await sees(panel, "Running", /Generation\s+2/, "SIGKILL", "MiB");
      await panel.getByRole("img", { name: /^1 restart, last failure/ }).waitFor();
      await sees(
        logOf(page),
        new RegExp(`Generation 1.*hello from ${before.pid}.*Generation 2.*hello from ${after.pid}`, "s"),
      );
    },
  );

  visit(
    "a child that keeps dying or is slow to start, and an invalid file, need attention",
    async (world, visitor) => {
      const timings = { "supervision.hang_timeout_sec": 0.5, "supervision.stable_after_sec": 600 };
      world.configureTimings(timings);
      const dying = addServer(world, "dying");
      const slow = addServer(world, "slow", ["gated"], { startup_timeout_sec: 600 });
      const daemon = await world.serveWith(dying);
      const page = await visitor.open();
      const attention = page.getByRole("region", { name: "Needs attention" });

      for (let death = 0; death < 3; death++) await daemon.crashAndRecover(dying.id);
      await sees(attention, /dying: keeps failing.*SIGKILL/, "slow: has not become ready");
      await sees(rowOf(page, dying.id), "Running", "Keeps failing");
      world.configureTimings({ no_such_key: 1 });
      await sees(attention, "no_such_key");

      world.configureTimings(timings);
      slow.openGate();
      await daemon.control(dying.id, "restart");
      await gone(attention);
    },
  );

  visit(
    "a failed child shows its cause first, counts down, and can be tried again",
    async (world, visitor) => {
      const server = addServer(world, "broken", ["crash-at-start", "hostile"]);
      const daemon = await world.serve();
      await daemon.reaches(server.id, "failed");
      const page = await visitor.open();
      const attention = page.getByRole("region", { name: "Needs attention" });
      await sees(attention, "code 3", /^the flux capacitor is missing$/m, /retry in \d/);
      const countdown = rowOf(page, server.id).getByText(/retry in/);
      const first = await countdown.innerText();
      await eventually("the countdown to move", async () => (await countdown.innerText()) !== first);

      await press(attention, "Retry now");
      await sees(page.getByRole("alert"), "code 3");
      await daemon.reaches(server.id, "failed");
      server.become();
      await press(attention, "Retry now");
      await sees(rowOf(page, server.id), "Running");
      await gone(attention);
    },
  );

  visit("a crash of Node is shown by its error, and not by its last line", async (world, visitor) => {
    world.configureServers({ broken: { command: process.execPath, args: ["--eval", "null.length"] } });
    await (await world.serve()).reaches("mcp/broken", "failed");
    const page = await visitor.open();
    await sees(page.getByRole("region", { name: "Needs attention" }), /^TypeError: /m);
  });

  visit("the buttons stop, start and restart a child", async (world, visitor) => {
    const server = addServer(world, "files");
    const daemon = await world.serveWith(server);
    const page = await visitor.open();
    for (const [verb, state, generation] of [
      ["Stop", "stopped", 1],
      ["Start", "running", 2],
      ["Restart", "running", 3],
    ]) {
      await press(page, `${verb} files`);
      await daemon.reaches(server.id, state, { after: generation - 1 });
      await sees(rowOf(page, server.id), new RegExp(`${state}\\s+Generation\\s+${generation}`, "i"));
    }
  });

  visit("a server's instances are under it, and it counts as broken once", async (world, visitor) => {
    addServer(world, "files");
    addServer(world, "broken", ["crash-at-start"]);
    writeSettings(world, { files: { scope: "session" }, broken: { scope: "session" } });
    await world.serve();
    const page = await visitor.open();
    const files = rowOf(page, "mcp/files");
    await sees(files, "Idle", "No client is connected");
    await press(page, "Stop files");
    await sees(files, "Stopped");
    await press(page, "Start files");
    await sees(files, "Idle");

    const first = await connect(world, { agent: "claude-code", cwd: writeProject(world, "shop") });
    await connect(world, { agent: MARKUP, cwd: writeProject(world, "blog") });

    await sees(files, "Running", "2 instances");
    await sees(
      page.getByRole("group", { name: /^mcp\/files@/ }),
      /claude-code\s+scratch\/shop/,
      "<img",
      "blog",
    );
    await sees(rowOf(page, "mcp/broken"), "Failed", "code 3");
    await sees(page.locator(".figures"), /Broken\s+1\s/);
    await sees(page.getByRole("main"), "1 thing needs you");
    await first.wire.vanish();
    await sees(files, /1 instance\b/);
    await files.getByRole("link").click();
    await sees(logOf(page), /claude-code in \S+shop · closed.*hello from/s, "blog");
    await assertInert(page);
  });

  visit("markup in a status and in a log shows as text", async (world, visitor) => {
    const source = `import { happy } from "happy-plugins";
      console.error(${JSON.stringify(MARKUP)});
      await happy.ready(${JSON.stringify(MARKUP)});
      setInterval(() => {}, 60_000);`;
    await world.serveInstalled("sample", { files: { "index.ts": source } });
    const page = await visitor.open();
    await sees(rowOf(page, "plugin/sample"), MARKUP);
    await rowOf(page, "plugin/sample").getByRole("link").click();
    await sees(logOf(page), MARKUP);
    await assertInert(page);
  });

  visit("a log that is cut says so, wherever it was cut", async (world, visitor) => {
    const server = addServer(world, "loud");
    const daemon = await world.serveWith(server);
    await daemon.call(server.tool("print"), { text: `${"wide ".repeat(1000)}\n`, times: 250 });
    await daemon.call(server.tool("print"), { text: "the end\n" });
    await daemon.logged(server.id, "the end");
    const page = await visitor.open(`overview/${encodeURIComponent(server.id)}`);
    const panel = page.getByRole("complementary");
    await sees(panel, /Cut: [\d,]+ bytes are no longer kept/, "This line is cut", "the end");
    await gone(panel.getByText("This log is cut"));

    await daemon.call(server.tool("print"), { text: "short\n", times: 1000 });
    await sees(panel, "This log is cut to its last 1,000 lines");
  });

  visit("the log follows, holds still while it is read, and stays bounded", async (world, visitor) => {
    const server = addServer(world, "talker");
    const daemon = await world.serveWith(server);
    const print = (text, times) => daemon.ask(server.tool("print"), { text: `${text}\n`, times });
    const page = await visitor.open(`overview/${encodeURIComponent(server.id)}`);
    await sees(logOf(page), "hello from");
    await print("chatter", 5000);
    await print("the first end");
    await sees(logOf(page), "the first end");
    assert.ok((await logOf(page).locator(".log-line").count()) <= 1001);

    await logOf(page).hover();
    await page.mouse.wheel(0, -600);
    await page.getByRole("button", { name: "Follow" }).waitFor();
    await print("the second end");
    await daemon.logged(server.id, "the second end");
    assert.equal(await logOf(page).getByText("the second end").count(), 0);
    await press(page, "Follow");
    await sees(logOf(page), "the second end");
  });

  visit("it says when the daemon is gone, and recovers by itself", async (world, visitor) => {
    const plugin = addPlugin(world, "sample");
    const daemon = await world.serveWith(plugin);
    const page = await visitor.open(`overview/${encodeURIComponent(plugin.id)}`);
    await sees(logOf(page), "hello from");

    await daemon.kill("SIGKILL");
    await sees(page.getByRole("status"), "Disconnected");
    const added = addServer(world, "newcomer");
    const next = await world.serve({ args: ["--port", String(daemon.tcp.port)] });
    const { pid } = await next.reaches(plugin.id, "running");

    await sees(rowOf(page, added.id), "Running");
    await sees(logOf(page), `hello from ${pid}`);
    await gone(page.getByText("Disconnected"));
  });

  visit("an icon that did not arrive is fetched again once the daemon is back", async (world, visitor) => {
    const plugin = addPlugin(world, "sample");
    const daemon = await world.serveWith(plugin);
    const page = await visitor.tab();
    await page.route("**/icon", (request) => request.abort(), { times: 1 });
    const failed = page.waitForEvent("requestfailed", (request) => request.url().endsWith("/icon"));
    await page.goto(await visitor.link());
    await failed;

    await daemon.kill("SIGKILL");
    await world.serve({ args: ["--port", String(daemon.tcp.port)] });

    await rowOf(page, plugin.id).locator("img").waitFor();
  });

  visit("an hour with no event makes no request", async (world, visitor) => {
    const plugin = addPlugin(world, "sample");
    await world.serveWith(plugin);
    const page = await visitor.tab();
    // The page gives a silent stream up after 45 s, and keep-alives do not follow a false clock.
    await page.addInitScript(() => {
      addEventListener("DOMContentLoaded", () => {
        const schedule = setTimeout;
        window.setTimeout = (call, ms, ...rest) => (ms === 45_000 ? 0 : schedule(call, ms, ...rest));
      });
    });
    await page.clock.install();
    await page.goto(await visitor.link());
    await sees(page.getByRole("main"), "0 tokens", "MiB");
    await rowOf(page, plugin.id).locator("img").waitFor();

    // The first minutes let whatever was still due go out.
    const passes = async (minutes) => {
      for (let step = 0; step < minutes; step++) await page.clock.fastForward(60_000);
    };
    await passes(5);
    await sees(rowOf(page, plugin.id), /\b5m/);
    const before = visitor.requests.length;
    await passes(60);
    await sees(rowOf(page, plugin.id), "1h 5m");
    assert.deepEqual(
      visitor.requests.slice(before).filter((url) => !url.includes("/events/live")),
      [],
    );
  });

  visit(
    "a log is followed again if its child was replaced while the tab was hidden",
    async (world, visitor) => {
      const server = addServer(world, "files");
      const daemon = await world.serveWith(server);
      const page = await visitor.open(`overview/${encodeURIComponent(server.id)}`);
      await sees(logOf(page), "hello from");
      // A hidden tab is given no frames.
      await page.evaluate(() => {
        const [request, due] = [requestAnimationFrame, []];
        window.requestAnimationFrame = (draw) => due.push(draw);
        window.reveal = () => {
          window.requestAnimationFrame = request;
          for (const draw of due) request(draw);
        };
      });
      for (const files of [undefined, server.entry]) {
        world.configureServers({ files });
        await daemon.reload();
        await eventually("the change", async () => !(await daemon.child(server.id)) === !files);
      }
      const { pid } = await daemon.reaches(server.id, "running");
      await page.evaluate(() => window.reveal());
      await sees(logOf(page), `hello from ${pid}`);
    },
  );

  visit("the probes, once opened, stay open when one fails", async (world, visitor) => {
    const ledger = new Ledger(world);
    const daemon = await world.serve();
    const page = await visitor.open();
    await page.getByRole("button", { name: /^Probes/ }).click();
    await sees(rowOf(page, ledger.probeId), "Idle");
    ledger.misbehave("exit 3");
    ledger.append("alpha/a.jsonl", entry(1));
    await refreshedSpend(daemon);
    await sees(rowOf(page, ledger.probeId), "Failed");
  });
});
