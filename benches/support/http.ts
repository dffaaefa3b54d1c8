// A small HTTP/1.1 client with kept connections. Node's own costs more than what is measured here.

import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { createInterface, type Interface } from "node:readline";

export interface Answer {
  head: string;
  body: string;
}

/** The answer in `text`, once it is whole. */
function parse(text: string): Answer | undefined {
  const start = text.indexOf("\r\n\r\n") + 4;
  if (start < 4) return undefined;
  const head = text.slice(0, start);
  if (!/^transfer-encoding: chunked/im.test(head)) {
    const length = Number(/^content-length: (\d+)/im.exec(head)?.[1] ?? 0);
    return text.length >= start + length ? { head, body: text.slice(start) } : undefined;
  }
  if (!text.endsWith("\r\n0\r\n\r\n")) return undefined;
  for (let at = start, body = ""; ; ) {
    const data = text.indexOf("\r\n", at) + 2;
    const size = Number.parseInt(text.slice(at, data), 16);
    if (!size) return { head, body };
    body += text.slice(data, data + size);
    at = data + size + 2;
  }
}

interface Connection {
  socket: Socket;
  exchange(request: string): Promise<Answer>;
}

function open(port: number): Connection {
  const socket = connect({ port, host: "127.0.0.1", noDelay: true }).setEncoding("latin1");
  let text = "";
  let waiting: { resolve(answer: Answer): void; reject(error: Error): void } | undefined;
  socket.on("data", (more) => {
    text += more;
    const answer = parse(text);
    if (answer) waiting?.resolve(answer);
  });
  socket.on("error", (error) => waiting?.reject(error));
  socket.on("close", () => waiting?.reject(new Error(`Port ${port} closed the connection.`)));
  const exchange = (request: string) =>
    new Promise<Answer>((resolve, reject) => {
      text = "";
      waiting = { resolve, reject };
      socket.write(request);
    });
  return { socket, exchange };
}

export class Http {
  readonly port: number;
  /** Whole lines, sent with every request. */
  headers: string;
  readonly #idle: Connection[] = [];

  constructor(port: number, headers = "") {
    this.port = port;
    this.headers = headers;
  }

  /** A request's head, without the blank line that ends it. */
  head(method: string, path: string): string {
    return `${method} ${path} HTTP/1.1\r\nHost: 127.0.0.1:${this.port}\r\n${this.headers}`;
  }

  /** The whole request that opens an event stream. */
  subscription(path: string): string {
    return `${this.head("GET", path)}Accept: text/event-stream\r\n\r\n`;
  }

  /** Opens an event stream, and gives its lines once it has answered. Closing them ends it. */
  async follow(path: string): Promise<Interface> {
    const socket = connect(this.port, "127.0.0.1");
    socket.write(this.subscription(path));
    await once(socket, "readable");
    return createInterface(socket)
      .on("error", () => socket.destroy())
      .on("close", () => socket.destroy());
  }

  /** Sends a request that must succeed. */
  async send(method: string, path: string, body = ""): Promise<Answer> {
    let connection = this.#idle.pop();
    while (connection && !connection.socket.writable) connection = this.#idle.pop();
    connection ??= open(this.port);
    const about = `Content-Type: application/json\r\nContent-Length: ${Buffer.byteLength(body)}\r\n`;
    const answer = await connection.exchange(`${this.head(method, path)}${about}\r\n${body}`);
    if (!answer.head.startsWith("HTTP/1.1 2"))
      throw new Error(`${method} ${path}: ${answer.head}${answer.body}`);
    this.#idle.push(connection);
    return answer;
  }

  async json<T>(method: string, path: string, body?: object): Promise<T> {
    return JSON.parse((await this.send(method, path, body && JSON.stringify(body))).body);
  }
}
