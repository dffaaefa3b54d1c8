// Reading the record of calls, as a client and as files.

import { readdirSync, readFileSync } from "node:fs";
import { assertHas } from "../../support/assertions.mjs";
import { eventually } from "../../support/wait.mjs";

export async function recorded(daemon, query = "") {
  return (await daemon.get(`/calls?${query}`)).calls;
}

/** Waits until the newest call has these values, and returns all that is kept of it. */
export function newest(daemon, expected = {}) {
  return eventually(`a call with ${JSON.stringify(expected)}`, async () => {
    const [call] = await recorded(daemon, "limit=1");
    assertHas(call, expected);
    return daemon.get(`/calls/${call.id}`);
  });
}

export function recordFiles(world) {
  return readdirSync(world.path("state/calls")).map((name) => world.path("state/calls", name));
}

export function onDisk(world) {
  return recordFiles(world)
    .map((file) => readFileSync(file, "latin1"))
    .join("");
}
