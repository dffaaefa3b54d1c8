// A server as one row, whatever number of instances it has.

import type { Child } from "../../sdk/connect/src/index.ts";
import type { Live } from "../live.ts";

/** A child, or a server that stands for its instances. */
export type Row = Child & { instances?: Child[] };

/** A server has the first of these states that any of its instances has. */
const URGENCY: Child["state"][] = ["failed", "backoff", "starting", "stopping", "running", "idle", "stopped"];

/** One that needs attention comes next after those that are down. */
function rank({ state, attention }: Child): number {
  const place = URGENCY.indexOf(state);
  return attention ? Math.min(place, URGENCY.indexOf("backoff") + 0.5) : place;
}

function server(id: string, instances: Child[], isStopped: boolean): Row {
  const [worst] = instances.toSorted((a, b) => rank(a) - rank(b));
  return {
    id,
    kind: "mcp",
    name: id.slice("mcp/".length),
    state: worst?.state ?? (isStopped ? "stopped" : "idle"),
    generation: 0,
    since: worst?.since ?? 0,
    nextStartAt: worst?.nextStartAt,
    lastExit: worst?.lastExit,
    attention: worst?.attention,
    restarts: instances.reduce((total, { restarts }) => total + restarts, 0),
    memoryBytes: instances.reduce((total, { memoryBytes = 0 }) => total + memoryBytes, 0),
    recentFailures: instances.flatMap(({ recentFailures = [] }) => recentFailures).sort((a, b) => a - b),
    instances,
  };
}

/** All that is supervised, by id, with each server once. */
export function rowsOf({ supervisor }: Live): Row[] {
  const scoped = supervisor.state().scopedServers ?? [];
  const stopped = new Set(scoped.filter(({ stopped }) => stopped).map(({ id }) => id));
  const groups = Map.groupBy(supervisor.children(), ({ id, group }) => group ?? id);
  for (const { id } of scoped) groups.set(id, groups.get(id) ?? []);
  const rows = [...groups].map(([id, members]) =>
    members.length === 1 && members[0]?.id === id ? members[0] : server(id, members, stopped.has(id)),
  );
  return rows.sort((a, b) => (a.id < b.id ? -1 : 1));
}
