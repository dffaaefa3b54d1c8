// The names that a plugin may import, the small helpers among them, and what importing them costs.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { action } from "./support/samples.mjs";
import { runtimeUrl, scratch, sdk } from "./support/sdk.mjs";

const [KIB, MIB] = [2 ** 10, 2 ** 20];

test("every limit is exported", () => {
  const limits = {
    DEFAULT_COMMAND_TIMEOUT_MS: 30_000,
    TRACING_QUEUE_SIZE: 128,
    MAX_APPS: 8,
    MAX_APP_BYTES: MIB,
    MAX_APP_RESOURCES: 64,
    MAX_RESOURCE_BYTES: 256 * KIB,
    MAX_COMMAND_OUTPUT_BYTES: MIB,
    MAX_COMMAND_TIMEOUT_MS: 300_000,
    MAX_FILE_BYTES: MIB,
    MAX_ICON_BYTES: 4 * MIB,
    MAX_ICON_DIMENSION: 2048,
    MAX_LIST_ITEMS: 64,
    MAX_STORAGE_BYTES: 5 * MIB,
    MAX_STORAGE_KEYS: 1024,
    MAX_STORAGE_VALUE_BYTES: 64 * KIB,
    MAX_SYSTEM_PROMPT_BYTES: 256 * KIB,
  };
  for (const [name, value] of Object.entries(limits)) assert.equal(sdk[`HAPPY_PLUGIN_${name}`], value, name);
});

test("a media type goes by the extension, in any case", () => {
  const paths = ["a/b.HTML", "x.jpeg", "x.woff2", "x.mjs", "js", "a.js/b", "constructor"];
  assert.deepEqual(paths.map(sdk.happyPluginAppResourceMediaType), [
    ...["text/html", "image/jpeg", "font/woff2"],
    ...Array(4).fill(undefined),
  ]);
  assert.deepEqual(["image/svg+xml", "image/gif", "text/css"].map(sdk.isHappyPluginImageMediaType), [
    true,
    false,
    false,
  ]);
});

test("the storage helpers keep the daemon's rules", () => {
  const encoded = sdk.encodeHappyPluginStorageValue({ a: [1, null] });
  assert.deepEqual(
    [encoded, sdk.decodeHappyPluginStorageValue(encoded)],
    ['{"a":[1,null]}\n', { a: [1, null] }],
  );
  assert.throws(() => sdk.encodeHappyPluginStorageValue(undefined), /JSON/);
  assert.throws(() => sdk.assertHappyPluginStorageKey("a\n"), /storage key/);
  sdk.assertHappyPluginStorageQuota(5 * MIB);
  assert.throws(() => sdk.assertHappyPluginStorageQuota(5 * MIB + 1), /5 MiB/);
});

test("an action is checked and returned unchanged", () => {
  const good = action("count", () => 1);
  assert.equal(sdk.defineHappyPluginApplicationAction(good), good);
  for (const change of [{ name: "Count" }, { inputSchema: undefined }, { outputSchema: 1 }, { execute: 1 }]) {
    const define = () => sdk.defineHappyPluginApplicationAction({ ...good, ...change });
    assert.throws(define, new RegExp(`action\\.${Object.keys(change)}`));
  }
});

test("the error of Rig's compute API can be imported", () => {
  assert.equal(String(new sdk.HappyComputeProviderError("No.")), "HappyComputeProviderError: No.");
});

test("importing the SDK loads none of the parts that only some plugins use", () => {
  const copy = scratch();
  cpSync(fileURLToPath(runtimeUrl(".")), copy, { recursive: true });
  for (const part of [
    "api",
    "dev",
    "test-host",
    "apps/application.js",
    "apps/bundle.js",
    "wire/reconnect.js",
  ]) {
    rmSync(join(copy, part), { recursive: true });
  }
  const script = `import("${pathToFileURL(join(copy, "index.js"))}").then(({ happy }) => console.log(typeof happy.ready))`;
  assert.equal(execFileSync(process.execPath, ["--eval", script], { encoding: "utf8" }), "function\n");
});
