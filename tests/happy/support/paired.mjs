// A stage whose daemon is paired with a phone, through a relay of its own.

import { randomUUID } from "node:crypto";
import { openStage } from "../../sessions/support/stage.mjs";
import { assertHas } from "../../support/assertions.mjs";
import { scenario } from "../../support/scenario.mjs";
import { eventually } from "../../support/wait.mjs";
import { Phone } from "./phone.mjs";
import { Relay } from "./relay.mjs";

export const CHILD = "happy/sync";

/** Starts a relay and a phone. No program of this world then knows of any other relay. */
export async function startRelay(world) {
  const relay = await Relay.start(world);
  world.env.HAPPY_SERVER_URL = relay.url;
  return { relay, phone: await Phone.start(world, relay) };
}

/** Waits until `GET /happy` has these values, and returns it. */
export function syncBecomes(daemon, expected) {
  return eventually(`sync to be ${JSON.stringify(expected)}`, async () => {
    const status = await daemon.get("/happy");
    assertHas({ invitation: undefined, ...status }, expected);
    return status;
  });
}

export async function pair(daemon, phone, options) {
  const { invitation } = await daemon.post("/happy/pairing", { relay: phone.url });
  await phone.scan(invitation.link, options);
  await syncBecomes(daemon, { state: "connected", invitation: undefined });
}

/** Creates a session at the desk, and returns it with the phone's screen of it. */
export async function mirrored({ stage, phone }, fields) {
  const known = new Set((await phone.list()).map(({ id }) => id));
  const chat = await stage.create(fields);
  return { chat, screen: await phone.session((_, { id }) => !known.has(id)) };
}

/** Has the relay store a bundle that the phone has not sent, or not now. */
export function plant(relay, screen, content, fields) {
  const message = { localId: `planted-${randomUUID()}`, content, ...fields };
  relay.records.append(relay.records.sessions.get(screen.id), [message]);
}

/** A scenario for `body({world, stage, relay, phone, prepared})`, after which the phone must accept all that it got. */
export function paired(name, body, { settings, prepare, isOld } = {}) {
  scenario(name, async (world, t) => {
    const { relay, phone } = await startRelay(world);
    const prepared = await prepare?.(world);
    const stage = await openStage(world, settings);
    await pair(stage.daemon, phone, { isOld });
    await body({ world, stage, relay, phone, prepared }, t);
    await phone.assertAcceptsAll();
  });
}
