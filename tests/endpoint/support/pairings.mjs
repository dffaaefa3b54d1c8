// The kinds of client, and each pairing of a client's generation with a server's.

import { allListsRead, connect } from "./client.mjs";
import { addLocal, addRemote } from "./servers.mjs";

export const ERAS = ["legacy", "modern"];
export const TRANSPORTS = ["stdio", "http"];

/** Each is a set of options for `connect`. */
export const CLIENTS = ERAS.flatMap((era) =>
  TRANSPORTS.map((over) => ({ era, over, title: `a ${era} client over ${over}` })),
);

function pairing(kind, era, over) {
  /** Starts a daemon with the server, and connects a client. */
  async function start(world, serverOptions, clientOptions) {
    const server = await (over === "http" ? addRemote : addLocal)(world, "lab", { era, ...serverOptions });
    const daemon = await world.serveWith(server);
    if (era === "modern") await server.notes("subscriptions/listen");
    else if (over === "http") await server.notes("stream");
    await allListsRead(world);
    const join = (options) => connect(world, { ...kind, ...options });
    return { server, daemon, join, client: await join(clientOptions) };
  }
  return { title: `${kind.title}, a ${era} server over ${over}`, kind, era, over, start };
}

/** Every generation and transport on one side with every one on the other. */
export const ALL_PAIRINGS = CLIENTS.flatMap((kind) =>
  ERAS.flatMap((era) => TRANSPORTS.map((over) => pairing(kind, era, over))),
);

/** The four pairings of generations, once on each transport. */
export const PAIRINGS = ALL_PAIRINGS.filter(({ kind, over }) => kind.over === over);
