// Clients of the real daemon, each behind a loopback port that outlasts the daemon and can be cut.

import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { openStage } from "../../sessions/support/stage.mjs";
import { loaded, openClient } from "./client.mjs";

/** A client with `cut()`, which takes its network away, and `mend()`. */
export async function relayedClient(world, daemon, options) {
  const sockets = new Set();
  let isCut = false;
  const server = createServer((socket) => {
    if (isCut) return socket.destroy();
    sockets.add(socket);
    pipeline(socket, connect(daemon.info.socketPath), socket, () => sockets.delete(socket));
  });
  await world.listen({ host: "127.0.0.1", port: 0 }, server);
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  const cut = () => {
    isCut = true;
    for (const socket of sockets) socket.destroy();
  };
  const mend = () => {
    isCut = false;
  };
  return Object.assign(openClient(world, { endpoint, token: daemon.token, ...options }), { cut, mend });
}

/** A daemon with ScriptBot, and a client that has created a session and subscribed to it. */
export async function openSession(world, fields) {
  const stage = await openStage(world);
  const rig = await relayedClient(world, stage.daemon);
  const id = rig.createSession({ cwd: stage.cwd, providerId: "scriptbot", ...fields });
  const view = await loaded(rig.connectSession, { sessionId: id });
  return { stage, rig, id, view, chat: stage.chat(id) };
}

/** Waits until the run that a message began or joined has ended, and the session is at rest. */
export function answered(view, messageId) {
  return view.until((elements, { activeTurn, status }) => {
    const message = elements.find((element) => element.messageId === messageId);
    return message && !message.runId.startsWith("pending:") && !activeTurn && status !== "running";
  });
}
