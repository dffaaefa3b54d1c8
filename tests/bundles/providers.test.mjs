// `providers` and `/provider-usage`: accounts, and their rate-limit windows.

import assert from "node:assert/strict";
import { assertHas, assertMentions, assertOmits, assertPlainText } from "../support/assertions.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { addBundle, script } from "./support/bundles.mjs";
import { summary } from "./support/limits.mjs";
import { envelope, post } from "./support/sessions.mjs";
import { DAY, fromNow, HOSTILE_TEXT, HOUR, lineWith, MINUTE } from "./support/text.mjs";

const FIVE_HOURS = 300;
const WEEK = 10_080;
const BUILDS = { id: "build_minutes", label: "bld" };
const LARGE = { id: "large_model", label: "lrg" };

function window(minutes, used, resetsIn, fields) {
  const reading = { duration_mins: minutes, used_percentage: used, resets_at: fromNow(resetsIn) };
  return { ...reading, source: "authoritative", ...fields };
}

function account(...windows) {
  return { plan: "team_pro-max", account_id: "account-1", rate_limit_windows: windows };
}

/** A 5-hour and a weekly window, both half elapsed, a sub-cap and a named quota, out of order. */
function fullAccount() {
  return account(
    window(WEEK, 70, 3.5 * DAY, { scope: LARGE }),
    window(undefined, 42, 10 * DAY, { scope: BUILDS }),
    window(WEEK, 25, 3.5 * DAY),
    window(FIVE_HOURS, 75, 2.5 * HOUR),
  );
}

/** Sets what the account probe prints from now on. A string is printed as it is. */
function answer(world, reply) {
  world.write("agents.d/mybot/account.json", typeof reply === "string" ? reply : JSON.stringify(reply));
}

function serveAccount(world, reply) {
  addBundle(world, {
    manifest: { probes: { account: ["cat", "account.json"], version: ["./version"] } },
    files: { version: script("echo 'mybot 1.4.2'") },
  });
  answer(world, reply);
  return world.serve();
}

function mybot({ providers }) {
  return providers.find(({ kind, providerId }) => (kind ?? providerId) === "mybot");
}

async function refreshed(world) {
  return mybot(await world.json(["providers", "--refresh"]));
}

subject("providers", () => {
  scenario("an account has its plan, version and windows, time windows first", async (world) => {
    const reply = fullAccount();
    const daemon = await serveAccount(world, reply);

    const provider = await refreshed(world);

    assertHas(provider, { name: "MyBot", status: "ok", plan: "Team Pro Max", accountId: "account-1" });
    assertHas(provider, { version: "mybot 1.4.2" });
    assert.deepEqual(summary(provider), ["5h normal 75", "7d normal 25", "bld normal 42", "lrg normal 70"]);
    const [short, week, quota, subCap] = provider.windows;
    assert.equal(short.resetsAt, Date.parse(reply.rate_limit_windows[3].resets_at));
    assert.deepEqual([short.pace.toFixed(1), week.pace.toFixed(1), quota.pace], ["1.5", "0.5", undefined]);
    assert.equal(subCap.subCapOf, week.id);
    for (const probe of ["account", "version"]) await daemon.reaches(`probe/mybot/${probe}`, "idle");
  });

  scenario("the drawing has a bar, a reset time and a pace for each time window", async (world) => {
    await serveAccount(world, fullAccount());

    const drawing = await world.output(["providers", "--refresh"]);

    assertPlainText(drawing);
    assertMentions(drawing, "MyBot", "Team Pro Max", "1.4.2", "lrg");
    const bar = /[─-▟]{8}/;
    assertMentions(lineWith(drawing, "5h  "), bar, /(75|25)%/, /2h ?\d\dm/, "1.5");
    assertMentions(lineWith(drawing, "7d  "), bar, /3d ?\d\dh/, "0.5");
    assertMentions(lineWith(drawing, "bld  "), bar, /(42|58)%/, /(9|10)d/);
  });

  const DISPLAYS = [
    ["an untouched window is ready", () => [window(90, 1, 90 * MINUTE)], ["90m ready 1"]],
    [
      "a spent window blocks the shorter ones",
      () => [window(FIVE_HOURS, 10, HOUR), window(WEEK, 100, DAY)],
      [/^5h blocked/, "7d spent 100"],
    ],
    [
      "a spent sub-cap blocks nothing",
      () => [window(FIVE_HOURS, 10, HOUR), window(WEEK, 50, DAY), window(WEEK, 100, DAY, { scope: LARGE })],
      ["5h normal 10", "7d normal 50", "lrg spent 100"],
    ],
    [
      "a window that has not been read since its reset is unknown",
      () => [
        window(FIVE_HOURS, 80, -HOUR),
        window(WEEK, 50, DAY),
        window(undefined, 9, -HOUR, { scope: BUILDS }),
      ],
      ["5h unknown -", "7d normal 50", "bld unknown -"],
    ],
    [
      "once the longest window has reset all are unknown",
      () => [window(FIVE_HOURS, 80, -DAY), window(WEEK, 50, -HOUR)],
      ["5h unknown -", "7d unknown -"],
    ],
  ];
  for (const [promise, windows, expected] of DISPLAYS) {
    scenario(promise, async (world) => {
      await serveAccount(world, account(...windows()));
      const shown = summary(await refreshed(world));
      assert.equal(shown.length, expected.length, shown.join());
      for (const [index, fact] of expected.entries()) assertMentions(shown[index], fact);
    });
  }

  scenario("a sub-cap without its window is not drawn", async (world) => {
    await serveAccount(world, account(window(FIVE_HOURS, 10, HOUR), window(WEEK, 70, DAY, { scope: LARGE })));
    const drawing = await world.output(["providers", "--refresh"]);
    assertMentions(drawing, "5h");
    assertOmits(drawing, "lrg");
  });

  scenario("an authoritative reading may fall, and a window that it omits is lifted", async (world) => {
    await serveAccount(world, account(window(FIVE_HOURS, 10, HOUR), window(WEEK, 80, DAY)));
    await refreshed(world);

    answer(world, account(window(WEEK, 40, DAY)));

    assertMentions(summary(await refreshed(world)).join(), /^5h lifted .*,7d normal 40$/);
    assertMentions(await world.output(["providers"]), "∞");
  });

  scenario("a best-effort reading falls only with a new period", async (world) => {
    const guess = (used, resetsIn) => account(window(WEEK, used, resetsIn, { source: undefined }));
    await serveAccount(world, guess(80, DAY));
    await refreshed(world);

    answer(world, guess(40, DAY - MINUTE));
    assert.deepEqual(summary(await refreshed(world)), ["7d normal 80"]);

    answer(world, guess(40, 3 * DAY));
    assert.deepEqual(summary(await refreshed(world)), ["7d normal 40"]);
  });

  scenario("another account starts with no windows", async (world) => {
    await serveAccount(world, fullAccount());
    await refreshed(world);
    answer(world, { ...account(window(60, 5, 30 * MINUTE)), account_id: "account-2" });
    assert.deepEqual(summary(await refreshed(world)), ["1h normal 5"]);
  });

  scenario("a failed probe keeps the last good facts, across a restart, until it recovers", async (world) => {
    const first = await serveAccount(world, fullAccount());
    const good = await refreshed(world);

    answer(world, account(window(FIVE_HOURS, 12.5, HOUR)));
    await first.kill("SIGKILL");
    const daemon = await world.serve();
    const failed = await refreshed(world);

    assertHas(failed, { status: "unavailable", plan: good.plan });
    assertMentions(failed.error, "12.5");
    assert.deepEqual(summary(failed), summary(good));
    await daemon.reaches("probe/mybot/account", "failed");
    answer(world, fullAccount());
    assertHas(await refreshed(world), { status: "ok" });
  });

  scenario("an account is logged out when it says so or says nothing", async (world) => {
    await serveAccount(world, {});
    const statusFor = async (reply) => {
      answer(world, reply);
      return (await refreshed(world)).status;
    };

    assert.equal(await statusFor({}), "logged_out");
    assert.equal(await statusFor({ rate_limit_windows: [] }), "ok");
    assert.equal(await statusFor({ plan: "pro", logged_out: true }), "logged_out");
  });

  scenario("live sessions give windows too, and the highest reading wins", async (world) => {
    const daemon = await serveAccount(world, account());
    await refreshed(world);

    for (const [session_id, used] of Object.entries({ s1: 30, s2: 60, s3: 45 })) {
      const rate_limits = { windows: [window(FIVE_HOURS, used, HOUR, { source: undefined })] };
      await post(daemon, envelope("session_start", { session_id }));
      await post(daemon, envelope("context", { session_id, rate_limits }));
    }

    const provider = mybot(await daemon.get("/providers"));
    assert.deepEqual(summary(provider), ["5h normal 60"]);
    assertHas(provider.windows[0], { source: "best_effort" });
  });

  scenario("escape codes from a probe do not reach the terminal", async (world) => {
    const quota = window(undefined, 5, DAY, { scope: { id: "a", label: HOSTILE_TEXT } });
    await serveAccount(world, { plan: HOSTILE_TEXT, account_id: HOSTILE_TEXT, rate_limit_windows: [quota] });

    const drawing = await world.output(["providers", "--refresh"]);

    assertMentions(drawing, /before/i);
    assertPlainText(drawing);
  });
});

subject("GET /provider-usage", () => {
  scenario("it serves the windows that its shape can hold, and null for the rest", async (world) => {
    const reply = fullAccount();
    const daemon = await serveAccount(world, reply);
    await refreshed(world);

    const { usage, error, checkedAt } = mybot(await daemon.get("/provider-usage"));

    assert.deepEqual([error, typeof checkedAt, typeof usage.capturedAt], [null, "number", "number"]);
    assertHas(usage, { providerId: "mybot", planName: "Team Pro Max", exhausted: false, credits: null });
    const expected = ({ used_percentage, resets_at, duration_mins }) => {
      const [resetsAt, durationMs] = [Date.parse(resets_at), duration_mins * MINUTE];
      return { usedPercent: used_percentage, resetsAt, startsAt: resetsAt - durationMs, durationMs };
    };
    const [, , weekly, fiveHour] = reply.rate_limit_windows.map(expected);
    assert.deepEqual(usage.windows, { fiveHour, weekly, monthly: null });
  });

  scenario("a window that has reset is null, and what was read keeps its age", async (world) => {
    const observed_at = fromNow(-2 * HOUR);
    const windows = [window(FIVE_HOURS, 100, -HOUR, { observed_at }), window(WEEK, 50, DAY, { observed_at })];
    const daemon = await serveAccount(world, account(...windows));
    await refreshed(world);

    answer(world, "not json");
    const drawing = await world.output(["providers", "--refresh"]);

    assertMentions(lineWith(drawing, "5h  "), "unknown", "2h00m ago");
    assertOmits(lineWith(drawing, "5h  "), "%");
    const { usage } = mybot(await daemon.get("/provider-usage"));
    assertHas(usage, { exhausted: false, capturedAt: Date.parse(observed_at) });
    assert.deepEqual([usage.windows.fiveHour, usage.windows.weekly.usedPercent], [null, 50]);
  });

  scenario("a spent window makes the provider exhausted", async (world) => {
    const daemon = await serveAccount(world, account(window(FIVE_HOURS, 100, HOUR)));
    await refreshed(world);
    assertHas(mybot(await daemon.get("/provider-usage")).usage, { exhausted: true });
  });

  scenario("a probe that has never answered gives an error and no usage", async (world) => {
    const daemon = await serveAccount(world, "not json");
    await refreshed(world);
    const { usage, error } = mybot(await daemon.get("/provider-usage"));
    assert.deepEqual([usage, typeof error], [null, "string"]);
  });
});
