// Plugins' applications in their frames: the bridge, and what the sandbox keeps from them.

import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { cpSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { addScriptbot } from "../bundles/support/bundles.mjs";
import { assertOmits } from "../support/assertions.mjs";
import { addPlugin } from "../support/cast.mjs";
import { CHECKOUT } from "../support/files.mjs";
import { eventually } from "../support/wait.mjs";
import { go, gone, hold, inBrowser, press, sees, visit } from "./support/browser.mjs";
import { writeTurns } from "./support/spending.mjs";

const STORAGE = "io.slopus.happy/storage";

function addCounter(world, folder, manifest) {
  const directory = world.preinstall(folder, { manifest });
  cpSync(join(CHECKOUT, "tests/web/fixtures/counter"), directory, { recursive: true });
  return { id: `plugin/${folder}` };
}

/** Waits until the one application that is mounted has started. */
async function mounted(page) {
  const frame = page.frameLocator("iframe:not([hidden])");
  const output = frame.locator("output");
  await output.filter({ hasText: "Hosted by Mainstay" }).waitFor();
  const run = (code, input) => output.evaluate(code, input);
  const ask = (method, params) => run((_, request) => window.ask(...request), [method, params]);
  return { frame, output, run, ask };
}

inBrowser("applications", () => {
  visit(
    "an application loads its own files, runs an action and follows the theme",
    async (world, visitor) => {
      const daemon = await world.serveWith(addCounter(world, "tally"));
      const page = await visitor.open();
      await page.getByRole("navigation").getByRole("link", { name: "Counter" }).click();
      const { frame, output, run, ask } = await mounted(page);
      await sees(output, "light");
      const style = await run((element) => [
        getComputedStyle(element).paddingLeft,
        getComputedStyle(element).backgroundImage,
      ]);
      assert.match(style.join(" "), /^17px url\("blob:/);
      assert.equal(
        await frame.getByRole("img").evaluate((image) => image.decode().then(() => image.naturalWidth)),
        12,
      );

      await press(frame, "Add two");
      await sees(output, "Total 2");
      await daemon.listsPlugin("tally", { statusMessage: "Counted 2." });
      assert.equal(
        (await ask("tools/call", { name: "add", arguments: { amount: "two" } })).result.isError,
        true,
      );
      const { result } = await ask("resources/read", { uri: "ui://tally/counter/style.css" });
      assert.match(result.contents[0].text, /padding-left/);

      await press(page, "Use the dark theme");
      await sees(output, "Now dark");
    },
  );

  visit("its storage lasts, and it can save while it is torn down", async (world, visitor) => {
    await world.serveWith(addCounter(world, "tally"));
    const page = await visitor.open("apps/tally:counter");
    const first = await mounted(page);
    await first.ask(`${STORAGE}/set`, { key: "kept", value: { n: 1 } });
    await first.ask(`${STORAGE}/set`, { key: "dropped", value: null });
    await first.ask(`extensions/${STORAGE}/delete`, { key: "dropped" });
    await go(page, "apps");
    await gone(page.locator("iframe"));

    await page.getByRole("main").getByRole("link", { name: "Counter" }).click();
    const { ask } = await mounted(page);
    assert.deepEqual((await ask(`${STORAGE}/get`, { key: "kept" })).result, { value: { n: 1 } });
    assert.deepEqual((await ask(`${STORAGE}/get`, { key: "dropped" })).result, {});
    assert.deepEqual((await ask(`${STORAGE}/list`)).result, { keys: ["farewell", "kept"] });
  });

  visit(
    "what it saves when its plugin restarts or stops is there for the next generation",
    async (world, visitor) => {
      const plugin = addCounter(world, "tally");
      const daemon = await world.serveWith(plugin);
      const page = await visitor.open("apps/tally:counter");
      for (const verbs of [["restart"], ["stop", "start"]]) {
        const { frame, output, ask } = await mounted(page);
        await ask(`${STORAGE}/delete`, { key: "farewell" });
        await press(frame, "Add two");
        await sees(output, "Total 2");
        for (const verb of verbs) await daemon.control(plugin.id, verb);

        const next = await mounted(page);
        assert.deepEqual((await next.ask(`${STORAGE}/get`, { key: "farewell" })).result, { value: "saved" });
      }
    },
  );

  visit("its storage is used in the order of its requests, and waits for no tool", async (world, visitor) => {
    await world.serveWith(addCounter(world, "tally"));
    const page = await visitor.open("apps/tally:counter");
    const { run } = await mounted(page);
    const tools = await hold(page, "**/tools/call");
    const first = await hold(page, "**/storage/set");

    await run((_, storage) => {
      for (let call = 0; call < 5; call++)
        window.ask("tools/call", { name: "add", arguments: { amount: 1 } });
      for (let value = 1; value <= 6; value++) window.ask(`${storage}/set`, { key: "page", value });
      window.last = window.ask(`${storage}/get`, { key: "page" });
      return window.ask("ping");
    }, STORAGE);

    const sent = () => visitor.requests.filter((url) => url.includes("/storage/")).length;
    await eventually("the first value to be sent", sent);
    assert.equal(sent(), 1);
    first.release();
    assert.deepEqual((await run(() => window.last)).result, { value: 6 });
    tools.release();
  });

  visit("it is mounted afresh when its generation changes", async (world, visitor) => {
    const plugin = addCounter(world, "tally");
    const daemon = await world.serveWith(plugin);
    const page = await visitor.open("apps/tally:counter");
    for (const restart of [
      () => daemon.crashAndRecover(plugin.id),
      () => daemon.control(plugin.id, "restart"),
    ]) {
      const { frame, output } = await mounted(page);
      await press(frame, "Add two");
      await sees(output, "Total 2");
      await restart();
    }
    await mounted(page);
    await daemon.control(plugin.id, "stop");
    await sees(page.getByRole("main"), "not running");
    await gone(page.locator("iframe"));
  });

  visit("it sees no token, and reaches neither the daemon nor another plugin", async (world, visitor) => {
    const other = addPlugin(world, "other");
    const daemon = await world.serveWith(addCounter(world, "tally"), addCounter(world, "twin"), other);
    const page = await visitor.open("apps/tally:counter");
    const { run, ask } = await mounted(page);

    const attempts = await run(async (_, endpoint) => {
      const tries = [
        () => parent.sessionStorage.length,
        () => parent.document.title,
        () => sessionStorage.length,
        () => fetch(`${endpoint}/health`, { mode: "no-cors" }),
      ];
      const outcomes = await Promise.allSettled(tries.map(async (attempt) => attempt()));
      return [window.origin, ...outcomes.map(({ reason }) => reason?.name)];
    }, daemon.info.endpoint);
    assert.deepEqual(attempts, ["null", "SecurityError", "SecurityError", "SecurityError", "TypeError"]);

    for (const [method, params, code] of [
      ["tools/call", { name: other.tool("echo"), arguments: { text: "hi" } }, -32602],
      ["tools/call", { server: "cast", name: "echo", arguments: { text: "hi" } }, -32602],
      ["tools/call", { name: "plugin_uninstall", arguments: { name: "other" } }, -32602],
      ["resources/read", { uri: "ui://twin/counter/style.css" }, -32602],
      ["resources/read", "nonsense", -32602],
      ["ui/open-link", { url: daemon.info.endpoint }, -32601],
    ]) {
      assert.equal((await ask(method, params)).error?.code, code, JSON.stringify(params));
    }
    await ask("tools/call", {
      name: "add",
      arguments: { amount: 5 },
      id: "twin:counter",
      pluginFolder: "twin",
    });
    await daemon.listsPlugin("tally", { statusMessage: "Counted 5." });
    await daemon.listsPlugin("twin", { statusMessage: "Counted nothing." });
    assertOmits(
      await run(() => JSON.stringify([window.heard, location.href, document.referrer, window.name])),
      daemon.token,
    );
  });

  visit(
    "an application of a manifest is mounted, and a flood of requests is bounded",
    async (world, visitor) => {
      const apps = [
        {
          id: "static",
          title: "Static",
          root: "app",
          page: "index.html",
          sidebar: { label: "Static", order: 0 },
        },
      ];
      await world.serveWith(addCounter(world, "tally", { apps }));
      const page = await visitor.open("apps/tally:static");
      const { run, ask } = await mounted(page);
      const answers = await run(
        (_, method) => Promise.all(Array.from({ length: 1000 }, () => window.ask(method))),
        `${STORAGE}/list`,
      );
      const refusals = new Set(answers.flatMap(({ error }) => error?.message ?? []));
      assert.deepEqual([...refusals], ["At most 64 requests may be open."]);
      assert.ok(answers.filter(({ result }) => result).length >= 64);
      assert.deepEqual((await ask("ping")).result, {});
    },
  );

  visit("it can neither load from another server nor navigate to one", async (world, visitor) => {
    const requests = [];
    const server = createServer(({ url }, response) => response.end(String(requests.push(url))));
    await world.listen({ host: "127.0.0.1", port: 0 }, server);
    const elsewhere = `http://127.0.0.1:${server.address().port}/`;
    await world.serveWith(addCounter(world, "tally"));
    const { run } = await mounted(await visitor.open("apps/tally:counter"));

    const outcomes = await run(async (_, url) => {
      const image = Object.assign(new Image(), { src: url });
      const loads = await Promise.allSettled([fetch(url, { mode: "no-cors" }), import(url), image.decode()]);
      return [...loads.map(({ status }) => status), window.open(url)];
    }, elsewhere);
    assert.deepEqual(outcomes, ["rejected", "rejected", "rejected", null]);
    await run((_, url) => void setTimeout(() => location.assign(url)), elsewhere);
    assert.match(await eventually("the page's policy to refuse", () => visitor.faults.shift()), /^frame-src/);
    assert.deepEqual(requests, []);
  });

  visit("it can send nothing out by WebRTC", async (world, visitor) => {
    const heard = [];
    const udp = createSocket("udp4", () => heard.push("UDP"));
    await once(udp.bind(0, "127.0.0.1"), "listening");
    world.onClose(() => udp.close());
    const tcp = await world.listen({ host: "127.0.0.1", port: 0 });
    tcp.on("connection", () => heard.push("TCP"));
    await world.serveWith(addCounter(world, "tally"));
    const { run } = await mounted(await visitor.open("apps/tally:counter"));

    const urls = [
      `stun:127.0.0.1:${udp.address().port}`,
      `turn:127.0.0.1:${tcp.address().port}?transport=tcp`,
    ];
    await run(async (_, urls) => {
      window.peer = new RTCPeerConnection({
        iceServers: [{ urls, username: "a secret", credential: "none" }],
      });
      window.peer.createDataChannel("out");
      await window.peer.setLocalDescription();
    }, urls);
    const hasGivenUp = () => run(() => window.peer.iceGatheringState === "complete");
    await eventually("the attempt to end", async () => heard.length > 0 || (await hasGivenUp()));
    assert.deepEqual(heard, []);
  });

  visit("it can reload itself", async (world, visitor) => {
    await world.serveWith(addCounter(world, "tally"));
    const page = await visitor.open("apps/tally:counter");
    const { frame, output, run } = await mounted(page);
    await press(frame, "Add two");
    await sees(output, "Total 2");
    await run(() => void setTimeout(() => location.reload()));
    await mounted(page);
  });

  visit("the example application shows a reading", async (world, visitor) => {
    addScriptbot(world);
    writeTurns(world, "a1", [{ input: 40_000 }]);
    const daemon = await world.serve();
    await daemon.install(join(CHECKOUT, "examples/plugins/usage"));
    const page = await visitor.open("apps/usage:usage");
    await sees(page.frameLocator("iframe").locator("body"), "Make Believe", "40% used");
  });
});
