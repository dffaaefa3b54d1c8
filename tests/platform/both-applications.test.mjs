// Registered applications, their actions and their storage, on the test host and on the daemon alike.

import assert from "node:assert/strict";
import { action, application, hanging, numbered, PAGE, resource } from "../sdk/support/samples.mjs";
import { sdk } from "../sdk/support/sdk.mjs";
import { assertHas, assertRefused, assertStatus } from "../support/assertions.mjs";
import { png } from "../support/png.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { onBothHosts, refused } from "./support/hosts.mjs";

const { Type: T } = sdk;
const KIB = 1024;
const ICON = resource("art/icon.png", png(8).toString("base64"), {
  mediaType: "image/png",
  encoding: "base64",
});
const echo = action("echo", (input) => input);
const withFiles = (...files) => ({ resources: [PAGE, ...files] });
const navigation = (fields) => ({ navigation: { label: "Board", order: 0, ...fields } });

// A change to a valid application, and what its refusal must name.
const BROKEN = [
  [{ id: "Board" }, /id/],
  [{ id: "b".repeat(65) }, /64/],
  [{ title: "t".repeat(129) }, /128/],
  [{ colour: "red" }, /colour/],
  [{ entry: "absent.html" }, /absent\.html/],
  [{ entry: "a.js", ...withFiles(resource("a.js")) }, /HTML/],
  [navigation({ label: "l".repeat(65) }), /64/],
  [navigation({ order: 1001 }), /1,?000/],
  [navigation({ icon: PAGE.path }), /image/],
  [{ resources: [] }, /resources|index\.html/],
  [withFiles(PAGE), /index\.html/],
  [withFiles(...numbered(64, (index) => resource(`${index}.js`))), /64/],
  [withFiles(resource("big.js", "é".repeat(128 * KIB + 1))), /256 KiB/],
  [withFiles(...numbered(4, (index) => resource(`${index}.js`, "x".repeat(256 * KIB)))), /1 MiB/],
  [withFiles({ ...ICON, body: "not base64" }), /base64/],
  [withFiles(resource("a.txt", "", { mediaType: "text/plain" })), /text\/|\.txt/],
  ...["../a.js", "/a.js", "a/../b.js", "a//b.js", "a\\b.js", `${"p".repeat(158)}.js`].map((path) => [
    withFiles(resource(path)),
    /160/,
  ]),
  [{ actions: numbered(33, (index) => ({ ...echo, name: `a${index}` })) }, /32/],
  [{ actions: [echo, echo] }, /echo/],
  [{ actions: [{ ...echo, name: "Echo" }] }, /a-z/],
];

subject("registering an application", () => {
  onBothHosts(
    "it is listed with its files, before or after ready, until it is closed",
    async ({ client, ui, ready }) => {
      const [board] = await ready({ applications: [application({ ...withFiles(ICON), actions: [echo] })] });
      const late = await client.ui.startApplication(application({ id: "late", title: "Late" }));
      await ui.waitForApplications(2);

      assertHas(
        { ...late },
        { id: "late", status: "connected", failure: undefined, generation: board.generation },
      );
      assertHas((await ui.listApplications())[0], {
        id: "board",
        title: "Board",
        entry: PAGE.path,
        actions: ["echo"],
      });
      for (const { path, encoding, body } of [PAGE, ICON])
        assertHas(await ui.readResource("board", path), { encoding, body });
      await assert.rejects(async () => ui.readResource("late", ICON.path), /icon\.png/);

      await board.close();
      await eventually("it to go", async () => (await ui.listApplications()).length === 1);
      await client.ui.startApplication(application());
      await ui.waitForApplications(2);
    },
  );

  onBothHosts(
    "one that breaks a rule is refused by the SDK, and by the host",
    async ({ client, plugin, ready }) => {
      await ready();
      for (const [change, message] of BROKEN) {
        const options = application(change);
        await assert.rejects(client.ui.startApplication(options), { name: "TypeError", message });
        const actions = options.actions?.map(({ name }) => name) ?? [];
        const response = await plugin.request("POST", "/ui/applications", { ...options, actions });
        assertRefused(response, message);
        assertStatus(response, 400);
      }
    },
  );

  onBothHosts(
    "one at the edge of every limit is taken, however its text escapes",
    async ({ client, ui, ready }) => {
      await ready();
      const large = numbered(4, (index) => resource(`large-${index}.js`, "\u0001".repeat(256 * KIB)));
      await client.ui.startApplication({
        id: "i".repeat(64),
        title: "🚀".repeat(64),
        entry: PAGE.path,
        resources: [
          { ...PAGE, body: "" },
          ...large,
          ...numbered(59, (index) => resource(`${index}.js`.padStart(160, "p"))),
        ],
        actions: numbered(32, (index) => ({ ...echo, name: `a${index}` })),
      });
      await ui.waitForApplications(1);
      assert.ok((await ui.readResource("i".repeat(64), "large-3.js")).body === large[3].body);
    },
  );

  onBothHosts("an id that is in use and a ninth application are refused", async ({ client, ready }) => {
    const start = (id) => client.ui.startApplication(application({ id }));
    await ready({ applications: numbered(7, (index) => application({ id: `app-${index}` })) });

    await assert.rejects(start("app-0"), refused(409, /app-0/));
    await start("eighth");
    await assert.rejects(start("ninth"), refused(400, /8/));
  });
});

subject("actions", () => {
  onBothHosts("any JSON goes in and comes out", async ({ ui, ready }) => {
    await ready({ applications: [application({ actions: [echo, action("nothing", () => {})] })] });

    for (const value of [{ a: [1, "é🚀"] }, [], "text", 0, false, null]) {
      assert.deepEqual(await ui.invokeAction("board", "echo", value), value);
    }
    assert.equal(await ui.invokeAction("board", "nothing"), null);
    await assert.rejects(ui.invokeAction("board", "absent"), /absent/);
  });

  onBothHosts("both schemas are enforced, and input is decoded", async ({ ui, ready }) => {
    const date = T.Transform(T.String())
      .Decode((text) => new Date(text))
      .Encode(String);
    const schemas = { inputSchema: T.Object({ at: date }), outputSchema: T.Integer({ minimum: 2000 }) };
    await ready({
      applications: [application({ actions: [action("year", ({ at }) => at.getUTCFullYear(), schemas)] })],
    });

    assert.equal(await ui.invokeAction("board", "year", { at: "2030-06-01" }), 2030);
    await assert.rejects(ui.invokeAction("board", "year", { at: 1 }), /input.*\/at must be of type string/);
    await assert.rejects(ui.invokeAction("board", "year", { at: "1999-06-01" }), /output.*at least 2000/);
  });

  onBothHosts("a throw, or more than 1 MiB either way, fails that call alone", async ({ ui, ready }) => {
    const big = "x".repeat(1024 * KIB);
    const actions = [
      echo,
      action("throws", () => Promise.reject(new Error("boom"))),
      action("floods", () => big),
    ];
    const [board] = await ready({ applications: [application({ actions })] });
    const { registrationId } = board;

    await assert.rejects(ui.invokeAction("board", "throws"), { message: "boom" });
    await assert.rejects(ui.invokeAction("board", "floods"), /1 MiB/);
    await assert.rejects(ui.invokeAction("board", "echo", big), /1 MiB/);

    assert.equal((await ui.invokeAction("board", "echo", big.slice(KIB))).length, 1023 * KIB);
    assert.equal(board.registrationId, registrationId);
  });

  onBothHosts("a plugin runs 64 at once, and an abort frees a place", async ({ ui, ready }) => {
    const { signals, execute } = hanging();
    const actions = [echo, action("hang", execute)];
    await ready({ applications: [application({ actions }), application({ id: "other", actions })] });
    const controllers = numbered(64, () => new AbortController());
    const calls = controllers.map(({ signal }) =>
      assert.rejects(ui.invokeAction("board", "hang", {}, { signal, timeoutMs: 60_000 }), /abort/),
    );
    await eventually("all to start", () => signals.length === 64);

    await assert.rejects(ui.invokeAction("other", "echo"), /64/);

    for (const controller of controllers) controller.abort();
    await Promise.all(calls);
    await eventually("all to be aborted", () => signals.every(({ aborted }) => aborted));
    assert.equal(await ui.invokeAction("other", "echo", 1), 1);
  });

  onBothHosts("closing the application ends its calls", async ({ ui, ready }) => {
    const { signals, execute } = hanging();
    const [board] = await ready({ applications: [application({ actions: [action("hang", execute)] })] });
    const call = assert.rejects(ui.invokeAction("board", "hang"), (error) => !/time/i.test(error.message));
    const signal = await eventually("the action to start", () => signals[0]);

    await board.close();

    await call;
    assert.deepEqual([signal.aborted, board.status], [true, "closed"]);
  });
});

function withStorage(name, body) {
  onBothHosts(name, async ({ apps, ready }) => {
    await ready({ applications: [application()] });
    await body(apps.storage);
  });
}

/** A string whose file, with its quotes and its newline, has exactly this size. */
const ofFileSize = (bytes) => "x".repeat(bytes - 3);

subject("storage", () => {
  withStorage("values are set, listed in order, replaced and deleted", async (storage) => {
    const values = { b: { list: [1, "é🚀"] }, "a.json": 0, a: null, "a-1": false };
    for (const [key, value] of Object.entries(values)) await storage.set(key, value);

    for (const [key, value] of Object.entries(values)) assert.deepEqual(await storage.get(key), value);
    assert.deepEqual(await storage.list(), ["a", "a-1", "a.json", "b"]);
    await storage.set("b", "new");
    await storage.delete("a");
    await storage.delete("never-set");
    assert.deepEqual([await storage.get("b"), await storage.get("a")], ["new", undefined]);
  });

  withStorage("a bad key or value is refused", async (storage) => {
    for (const key of ["", "..", "../notes", "a/b", "/a", ".a", "a.", "A", "a\n", "a\0", "k".repeat(129)]) {
      for (const verb of ["get", "set", "delete"])
        await assert.rejects(storage[verb](key, 1), /key.*128/is, key);
    }
    await assert.rejects(storage.set("a", undefined), /value/);
    await assert.rejects(storage.set("a", ofFileSize(64 * KIB + 1)), /64 KiB/);
    await storage.set("k".repeat(128), ofFileSize(64 * KIB));
    assert.deepEqual(await storage.list(), ["k".repeat(128)]);
  });

  withStorage("5 MiB is the most, even for writes that race", async (storage) => {
    const outcomes = await Promise.allSettled(
      numbered(84, (index) => storage.set(`k${index}`, ofFileSize(64 * KIB))),
    );

    const kept = await storage.list();
    assert.deepEqual([kept.length, outcomes.filter(({ reason }) => /5 MiB/.test(reason)).length], [80, 4]);
    await assert.rejects(storage.set("more", 1), /5 MiB/);
    await storage.set(kept[0], ofFileSize(64 * KIB - 2));
    await storage.set("more", 1);
  });
});
