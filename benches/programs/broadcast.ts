// broadcast.ts PORT: an event stream in plain Node. GET subscribes, and POST publishes its body.

import { createServer, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";

const subscribers = new Set<ServerResponse>();
let id = 0;

createServer({ keepAliveTimeout: 0 }, async (request, response) => {
  if (request.method === "GET") {
    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    subscribers.add(response.on("close", () => subscribers.delete(response)));
    return;
  }
  const data = await text(request);
  const frame = Buffer.from(`id: ${++id}\ndata: ${data}\n\n`);
  for (const subscriber of subscribers) subscriber.write(frame);
  response.end();
}).listen(Number(process.argv[2]), "127.0.0.1");
