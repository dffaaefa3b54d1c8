// A stand-in for a session bus with a notification server on it. It reads D-Bus as strictly as the real bus does.

import assert from "node:assert/strict";
import { createServer } from "node:net";
import { eventually } from "../../support/wait.mjs";

const SERVER = ":1.7";
const [RETURN, ERROR, SIGNAL] = [2, 3, 4];
const NO_AUTO_START = 2;
const FIELDS = { 1: "object", 2: "interface", 3: "method", 6: "destination", 8: "signature" };

const padding = (length, size) => (size - (length % size)) % size;

class Reader {
  constructor(bytes, at = 0) {
    Object.assign(this, { bytes, at });
  }

  take(length) {
    this.at += length;
    assert.ok(this.at <= this.bytes.length, "a value runs past its message");
    return this.bytes.subarray(this.at - length, this.at);
  }

  align(size) {
    assert.ok(this.take(padding(this.at, size)).every((byte) => byte === 0));
  }

  number() {
    this.align(4);
    return this.take(4).readInt32LE();
  }

  text(length) {
    const bytes = this.take(length + 1);
    assert.equal(bytes.indexOf(0), length);
    return bytes.toString("utf8", 0, length);
  }

  value(type) {
    if (type === "g") return this.text(this.take(1)[0]);
    if (type === "s" || type === "o") return this.text(this.number());
    const number = this.number();
    if (type === "a{sv}") this.align(8);
    return type.startsWith("a") ? this.take(number) : number;
  }
}

/** The call at the start of `bytes`, if all of it is there. */
function decode(bytes) {
  if (bytes.length < 16) return undefined;
  const fieldsEnd = 16 + bytes.readUInt32LE(12);
  const length = fieldsEnd + padding(fieldsEnd, 8) + bytes.readUInt32LE(4);
  if (bytes.length < length) return undefined;
  const call = { length, serial: bytes.readUInt32LE(8), mayStart: !(bytes[2] & NO_AUTO_START) };
  const reader = new Reader(bytes.subarray(0, length), 16);
  while (reader.at < fieldsEnd) {
    reader.align(8);
    call[FIELDS[reader.take(1)[0]]] = reader.value(reader.value("g"));
  }
  reader.align(8);
  call.args = (call.signature.match(/a\{sv\}|as|./g) ?? []).map((type) => reader.value(type));
  assert.equal(reader.at, length);
  return call;
}

function number(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32LE(value);
  return bytes;
}

const string = (text) => Buffer.concat([number(Buffer.byteLength(text)), Buffer.from(`${text}\0`)]);

function joined(parts, size) {
  const add = (bytes, part) => Buffer.concat([bytes, Buffer.alloc(padding(bytes.length, size)), part]);
  return parts.reduce(add, Buffer.alloc(0));
}

const field = (code, type, value) => Buffer.concat([Buffer.from([code, 1, type.charCodeAt(0), 0]), value]);

function encode(type, ownFields, body = Buffer.alloc(0)) {
  const fields = joined([...ownFields, field(7, "s", string(SERVER))], 8);
  const fixed = [Buffer.from([0x6c, type, 0, 1]), number(body.length), number(1), number(fields.length)];
  return joined([Buffer.concat([...fixed, fields]), body], 8);
}

export class Desktop {
  /** Every call that has reached the bus. */
  calls = [];
  /** Every notification so far, as `{title, text, isOpen}`. */
  notifications = [];
  capabilities = ["body", "body-markup"];
  /** `"absent"` for a bus with no such server, and `"stuck"` for one that never answers. */
  server = "present";

  /** Listens at `path`. */
  static async at(world, path) {
    const desktop = new Desktop();
    await world.listen(
      path,
      createServer((socket) => desktop.#serve(socket)),
    );
    return desktop;
  }

  /** The desktop of all that the world starts from now on. */
  static open(world) {
    world.env.DBUS_SESSION_BUS_ADDRESS = `unix:path=${world.scratch("bus")},guid=01`;
    return Desktop.at(world, world.scratch("bus"));
  }

  get titles() {
    return this.notifications.map(({ title }) => title);
  }

  /** Waits for a notification whose title or text matches, and returns it. */
  shows(pattern) {
    const matches = ({ title, text }) => pattern.test(title) || pattern.test(text);
    return eventually(`a notification like ${pattern}`, () => this.notifications.find(matches));
  }

  #serve(socket) {
    const user = Buffer.from(String(process.getuid())).toString("hex");
    const greetings = [`\0AUTH EXTERNAL ${user}\r\n`, "BEGIN\r\n"];
    let bytes = Buffer.alloc(0);
    socket.on("error", () => socket.destroy());
    socket.on("data", (more) => {
      bytes = Buffer.concat([bytes, more]);
      while (greetings.length > 0) {
        if (bytes.length < greetings[0].length) return;
        assert.equal(bytes.toString("latin1", 0, greetings[0].length), greetings[0]);
        bytes = bytes.subarray(greetings.shift().length);
        if (greetings.length > 0) socket.write("OK 01\r\n");
      }
      for (let call = decode(bytes); call; call = decode(bytes)) {
        bytes = bytes.subarray(call.length);
        this.calls.push(call);
        socket.write(this.#answer(call));
      }
    });
  }

  #answer({ serial, method, args }) {
    const answers = field(5, "u", number(serial));
    if (method === "Hello")
      return Buffer.concat([encode(RETURN, [answers], string(":1.9")), encode(SIGNAL, [])]);
    if (this.server === "stuck") return Buffer.alloc(0);
    if (this.server === "absent") {
      return encode(ERROR, [answers, field(4, "s", string("org.freedesktop.DBus.Error.ServiceUnknown"))]);
    }
    if (method === "GetCapabilities") {
      const names = joined(this.capabilities.map(string), 4);
      return encode(RETURN, [answers], Buffer.concat([number(names.length), names]));
    }
    if (method === "Notify") {
      return encode(
        RETURN,
        [answers],
        number(this.notifications.push({ title: args[3], text: args[4], isOpen: true })),
      );
    }
    assert.equal(method, "CloseNotification");
    this.notifications[args[0] - 1].isOpen = false;
    return encode(RETURN, [answers]);
  }
}
