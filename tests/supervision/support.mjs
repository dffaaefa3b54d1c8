// What the tests of a child's health share.

import assert from "node:assert/strict";
import { join } from "node:path";
import { addServer } from "../support/cast.mjs";

/** So long that no test can pass by way of a timeout. */
export const PATIENT = { tool_timeout_sec: 3600 };

/** Adds the server that does one thing at a time. */
export function addPlodder(world, { args = [], ...settings } = {}) {
  const script = join(import.meta.dirname, "fixtures/plodder.mjs");
  return addServer(world, "plodder", [], { args: [script, ...args], ...PATIENT, ...settings });
}

/** Begins a call, and once the child is at work on it returns a function that cancels it. */
export async function beginCall(daemon, member, tool, input = {}) {
  const caller = new AbortController();
  const call = daemon.tryCall(member.tool(tool), input, { signal: caller.signal });
  await member.notes(tool);
  return () => {
    caller.abort();
    return assert.rejects(call, { name: "AbortError" });
  };
}
