// Small valid tools, applications and events, for tests to vary.

export const say = (text) => ({ content: [{ type: "text", text }] });

export function tool(name, execute, fields) {
  return { name, description: "A tool.", inputSchema: { type: "object" }, execute, ...fields };
}

export function action(name, execute, fields) {
  return { name, inputSchema: {}, outputSchema: {}, execute, ...fields };
}

export function resource(path, body = "", fields = {}) {
  return { path, mediaType: "text/javascript", encoding: "utf8", body, ...fields };
}

export const PAGE = resource("index.html", "<h1>Board é</h1>", { mediaType: "text/html" });

export function application(fields) {
  return { id: "board", title: "Board", entry: PAGE.path, resources: [PAGE], ...fields };
}

export function numbered(count, make) {
  return Array.from({ length: count }, (_, index) => make(index));
}

/** An `execute` that never ends by itself. `signals` gets the signal of each call. */
export function hanging() {
  const signals = [];
  const execute = (_input, { signal }) => {
    signals.push(signal);
    return new Promise(() => {});
  };
  return { signals, execute };
}
