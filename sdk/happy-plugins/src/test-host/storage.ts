// The storage of a plugin's applications, in memory and with the daemon's limits.

import {
  assertHappyPluginStorageKey,
  assertHappyPluginStorageQuota,
  decodeHappyPluginStorageValue,
  encodeHappyPluginStorageValue,
} from "../apps/rules.js";
import { HAPPY_PLUGIN_MAX_STORAGE_KEYS } from "../limits.js";
import type { HappyPluginTestHost } from "./types.js";

export function memoryStorage(): HappyPluginTestHost["apps"]["storage"] {
  const files = new Map<string, string>();
  const sizeOf = (key: string) => Buffer.byteLength(files.get(key) ?? "");
  let total = 0;

  return {
    async get(key) {
      assertHappyPluginStorageKey(key);
      const file = files.get(key);
      return file === undefined ? undefined : decodeHappyPluginStorageValue(file);
    },
    async set(key, value) {
      assertHappyPluginStorageKey(key);
      const file = encodeHappyPluginStorageValue(value);
      if (!files.has(key) && files.size >= HAPPY_PLUGIN_MAX_STORAGE_KEYS) {
        throw new RangeError(`A plugin's storage holds at most ${HAPPY_PLUGIN_MAX_STORAGE_KEYS} keys.`);
      }
      const grown = total - sizeOf(key) + Buffer.byteLength(file);
      assertHappyPluginStorageQuota(grown);
      files.set(key, file);
      total = grown;
    },
    async delete(key) {
      assertHappyPluginStorageKey(key);
      total -= sizeOf(key);
      files.delete(key);
    },
    list: async () => [...files.keys()].sort(),
  };
}
