// Server-sent events from Mainstay, nginx with Nchan, and plain Node.

import { userInfo } from "node:os";
import { setTimeout as pause } from "node:timers/promises";
import { memory, ownProcesses } from "./support/accounting.ts";
import { Http } from "./support/http.ts";
import { inCheckout, installed, scaled, startPeers } from "./support/options.ts";
import { type Command, freePort, Place } from "./support/place.ts";
import { atMost, beside, count, OWN, row, table, upTo } from "./support/report.ts";
import { type Each, interleave, median, repeat, timed } from "./support/sampling.ts";
import { Audience, mainstayStream, payload, type Stream, streamedText } from "./support/streams.ts";

const IDLE_SUBSCRIBERS = scaled(5000);
const SUBSCRIBERS = scaled(1000);
const EVENTS = scaled(200);
const ROUNDS = scaled(5);
/** The silence before an event that is to count as a lone one. */
const LULL_MS = 50;

async function peerStream(command: (place: Place, port: number) => Command): Promise<Stream> {
  const [place, port] = [new Place(), await freePort()];
  const pid = await place.serve(port, command(place, port));
  const http = new Http(port);
  const publish = () => http.send("POST", "/publish", payload());
  // By its answer, nginx has its worker.
  await publish();
  return { place, http, path: "/subscribe", pids: ownProcesses(pid), publish };
}

function nchan(place: Place, port: number): Command {
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (kind) => `${kind}_temp_path tmp;`,
  );
  const file = place.write(
    "nginx.conf",
    `load_module "${installed("Nchan/usr/lib/nginx/modules/ngx_nchan_module.so")}";
daemon off; user ${userInfo().username}; worker_processes 1; pid nginx.pid; error_log stderr;
events { worker_connections ${IDLE_SUBSCRIBERS + 2000}; }
http {
  access_log off; keepalive_requests 1000000; ${temporary.join(" ")}
  server {
    listen 127.0.0.1:${port}; nchan_channel_id events;
    location /subscribe { nchan_subscriber eventsource; nchan_subscriber_first_message newest; }
    location /publish { nchan_publisher; nchan_message_buffer_length 1000; }
  }
}`,
  );
  return [installed("Nchan/usr/sbin/nginx"), "-p", place.folder, "-e", "stderr", "-c", file];
}

function node(_: Place, port: number): Command {
  return [process.execPath, inCheckout("benches/programs/broadcast.ts"), `${port}`];
}

async function memoryOfSubscriber(stream: Stream): Promise<number> {
  const before = memory(stream.pids);
  const audience = await Audience.gather(stream, IDLE_SUBSCRIBERS);
  await pause(300);
  const grown = memory(stream.pids) - before;
  await audience.leave();
  return (grown * 1024) / IDLE_SUBSCRIBERS;
}

async function withAudiences(
  streams: Each<Stream>,
  size: number,
  use: (all: Each<Audience>) => Promise<void>,
) {
  const audiences: Each<Audience> = {};
  for (const [name, stream] of Object.entries(streams)) audiences[name] = await Audience.gather(stream, size);
  await use(audiences);
  for (const audience of Object.values(audiences)) await audience.leave();
}

function loneEvent(audiences: Each<Audience>, rounds: number): Promise<Each<number>> {
  return interleave(audiences, scaled(rounds), (it) => pause(LULL_MS).then(() => it.deliver(1)));
}

export async function events(): Promise<void> {
  table("Events");
  const peers = await startPeers({ Nchan: () => peerStream(nchan), Node: () => peerStream(node) });
  const own = await mainstayStream();
  const streams = { [OWN]: own, ...peers };

  const idle = await interleave(streams, 1, memoryOfSubscriber);
  row(`Memory of an idle subscriber among ${count(IDLE_SUBSCRIBERS)}`, "KiB", idle, atMost(1, "Nchan"));

  await withAudiences(streams, SUBSCRIBERS, async (audiences) => {
    for (const publishers of [1, 16]) {
      const perDelivery = async (it: Audience) => (await it.cpuOfEvent(EVENTS, publishers)) / SUBSCRIBERS;
      const what = `CPU a delivery to ${count(SUBSCRIBERS)} with ${publishers} publishing`;
      row(what, "µs", await interleave(audiences, ROUNDS, perDelivery), atMost(0.5, "Nchan"));
    }
    const took = await loneEvent(audiences, 15);
    row(`A lone event to the last of ${count(SUBSCRIBERS)}`, "ms", took, beside("Nchan"));
  });
  const streaming = await streamedText();
  await withAudiences({ ...streams, text: streaming }, 1, async (audiences) => {
    const { text = Number.NaN, ...took } = await loneEvent(audiences, 41);
    row("A lone event to one subscriber, stored first", "ms", took, beside("Nchan"));
    row("The same for an event that is not stored", "ms", { ...took, [OWN]: text }, atMost(1.5, "Nchan"));

    await pause(LULL_MS);
    const loads = await repeat(scaled(41), 1, () => own.http.json("GET", `/sessions/${own.session}/state`));
    row("The state of a session at rest, beside a subscriber", "ms", { [OWN]: median(loads) }, upTo(5));
  });

  const audience = await Audience.gather(streaming, 1);
  const { ours = Number.NaN, rigs = Number.NaN } = await interleave(
    { ours: "?lead=false", rigs: "" },
    scaled(41),
    async (query) => {
      await audience.deliver(1);
      return timed(() => streaming.http.json("GET", `/sessions/${streaming.session}/state${query}`));
    },
  );
  await audience.leave();
  row("The same while it streams, for Mainstay's clients", "ms", { [OWN]: ours }, upTo(5));
  row("The same for Rig's client", "ms", { [OWN]: rigs }, upTo(5));
}
