// The storage of a plugin's applications, used in the order in which they ask.

import type { Live } from "../live.ts";

export type StorageVerb = "get" | "set" | "delete" | "list";

/** By plugin, the last request that is under way. It outlasts a frame, so the next one reads what that one saved. */
const lastRequests = new Map<string, Promise<unknown>>();

/**
 * It goes by the plugin and not by its generation, because an application saves when that has ended. A request is
 * never cancelled, since the daemon might still carry it out after the next one.
 */
export function useStorage(live: Live, folder: string, verb: StorageVerb, body: object): Promise<unknown> {
  const send = () =>
    live.client.request("POST", `/plugins/${encodeURIComponent(folder)}/storage/${verb}`, body);
  const request = (lastRequests.get(folder) ?? Promise.resolve()).then(send, send);
  lastRequests.set(folder, request);
  const forget = () => lastRequests.get(folder) === request && lastRequests.delete(folder);
  request.then(forget, forget);
  return request;
}
