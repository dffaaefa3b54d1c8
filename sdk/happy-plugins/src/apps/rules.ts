// The rules of applications that a plugin can use at once: names, media types, actions and storage.

import { HAPPY_PLUGIN_MAX_STORAGE_BYTES, HAPPY_PLUGIN_MAX_STORAGE_VALUE_BYTES } from "../limits.js";
import { callable, openObject, rule, type Shape } from "../wire/shape.js";
import type { HappyPluginApplicationAction, HappyPluginAppMediaType } from "./types.js";

export const MEDIA_TYPES = new Map<string, HappyPluginAppMediaType>([
  [".html", "text/html"],
  [".css", "text/css"],
  [".js", "text/javascript"],
  [".json", "application/json"],
  [".svg", "image/svg+xml"],
  [".png", "image/png"],
  [".jpg", "image/jpeg"],
  [".jpeg", "image/jpeg"],
  [".webp", "image/webp"],
  [".woff2", "font/woff2"],
]);

/** `undefined` for a file that an application cannot have. */
export function happyPluginAppResourceMediaType(path: string): HappyPluginAppMediaType | undefined {
  return MEDIA_TYPES.get(/\.[^./]*$/.exec(path.toLowerCase())?.[0] ?? "");
}

export function isHappyPluginImageMediaType(type: string): boolean {
  return [...MEDIA_TYPES.values()].some((known) => known === type && known.startsWith("image/"));
}

/** The id of an application, the name of an action, or a storage key. */
export function identifier(length: number): Shape<string> {
  return rule(
    `1 to ${length} characters of a-z 0-9 . _ -, with a letter or digit at each end`,
    (value): value is string =>
      typeof value === "string" && value.length <= length && /^[a-z0-9]([a-z0-9._-]*[a-z0-9])?$/.test(value),
  );
}

export const actionDefinition = openObject({
  name: identifier(64),
  inputSchema: openObject({}),
  outputSchema: openObject({}),
  execute: callable,
});

/** Checks an action and returns it unchanged, with the types of its input and output inferred. */
export function defineHappyPluginApplicationAction<InputSchema extends object, OutputSchema extends object>(
  action: HappyPluginApplicationAction<InputSchema, OutputSchema>,
): HappyPluginApplicationAction<InputSchema, OutputSchema> {
  actionDefinition(action, "action");
  return action;
}

export function assertHappyPluginStorageKey(key: unknown): asserts key is string {
  identifier(128)(key, "A storage key");
}

/** `bytes` is the size of all of a plugin's stored values together. */
export function assertHappyPluginStorageQuota(bytes: number): void {
  if (bytes > HAPPY_PLUGIN_MAX_STORAGE_BYTES) throw new RangeError("A plugin's storage holds at most 5 MiB.");
}

/** The text of a value's file: compact JSON and a newline. */
export function encodeHappyPluginStorageValue(value: unknown): string {
  const json: string | undefined = JSON.stringify(value);
  if (json === undefined) throw new TypeError("A stored value must be JSON.");
  const encoded = `${json}\n`;
  if (Buffer.byteLength(encoded) > HAPPY_PLUGIN_MAX_STORAGE_VALUE_BYTES) {
    throw new RangeError("A stored value is at most 64 KiB of JSON.");
  }
  return encoded;
}

export function decodeHappyPluginStorageValue(text: string): unknown {
  return JSON.parse(text);
}
