// Clients that hold every view of a session, and comparing them.

import assert from "node:assert/strict";
import { eventually } from "../../support/wait.mjs";
import { loaded } from "./client.mjs";
import { relayedClient } from "./relay.mjs";

/** A client with every view of the session. `hellos` says of each connection whether it resumed. */
export async function join(world, stage, sessionId) {
  const rig = await relayedClient(world, stage.daemon);
  const hellos = [];
  rig.connectEvents({
    onConnection: ({ connection, resumed }) => connection === "live" && hellos.push(resumed),
  });
  const [view, groups, inbox, timeline] = await Promise.all([
    loaded(rig.connectSession, { sessionId }),
    loaded(rig.connectGroups),
    loaded(rig.connectInbox),
    loaded(rig.connectTimeline, { scope: { kind: "global" } }),
  ]);
  const picture = () => ({
    elements: view.elements(),
    session: view.session(),
    projects: groups.projects(),
    inbox: inbox.items(),
    timeline: timeline.agents(),
  });
  const errors = () => [view, groups, inbox, timeline].flatMap((subscription) => subscription.errors);
  return { rig, view, hellos, picture, errors };
}

/** Waits until every client shows what the first does. */
export function agree(clients) {
  const [[, reference], ...others] = Object.entries(clients);
  return eventually("the clients to agree", () => {
    for (const [name, client] of others) {
      assert.deepEqual({ [name]: client.picture() }, { [name]: reference.picture() });
    }
    return true;
  });
}
