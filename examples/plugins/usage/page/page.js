// The page. All that it knows comes from its host, as JSON-RPC over `postMessage`: the MCP Apps bridge.

const STORAGE = "io.slopus.happy/storage";
const REFRESH_MS = 60_000;
/** A little above the daemon's limit on an action, so that its own message comes first. */
const TIMEOUT_MS = 35_000;

const waiting = new Map();
let lastId = 0;

function post(message) {
  parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
}

function request(method, params) {
  const id = ++lastId;
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => settle({ error: { message: "The host did not answer." } }), TIMEOUT_MS);
    function settle({ result, error }) {
      clearTimeout(timer);
      waiting.delete(id);
      if (error) reject(new Error(error.message));
      else resolve(result);
    }
    waiting.set(id, settle);
    post({ id, method, params });
  });
}

addEventListener("message", ({ source, data }) => {
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  if (data.method === undefined) waiting.get(data.id)?.(data);
  else if (data.method === "ui/notifications/host-context-changed") followHost(data.params);
  else if (data.id !== undefined) post({ id: data.id, result: {} });
});

async function invoke(name) {
  const result = await request("tools/call", { name, arguments: {} });
  if (result.isError) throw new Error(result.content[0]?.text);
  return result.structuredContent;
}

function followHost(context) {
  if (context?.theme) document.documentElement.dataset.theme = context.theme;
}

const $ = (selector) => document.querySelector(selector);
const viewButtons = document.querySelectorAll("[data-view]");

/** Children are nodes or text, never markup. */
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter(Boolean));
  return node;
}

function duration(ms) {
  const minutes = Math.floor(ms / 60_000);
  const hours = Math.floor(minutes / 60);
  if (minutes < 1) return `${Math.round(ms / 1000)} s`;
  if (hours < 1) return `${minutes} min`;
  return hours < 24 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

let view = "used";
let reading;

function limitRow({ label, usedPercent, resetsAt }) {
  const used = Math.round(Math.min(100, Math.max(0, usedPercent)));
  const shown = view === "used" ? used : 100 - used;
  const fill = element("div", "");
  fill.style.width = `${shown}%`;
  const reset =
    resetsAt > Date.now() && element("span", "quiet", `Resets in ${duration(resetsAt - Date.now())}`);
  return element(
    "div",
    `limit ${used >= 95 ? "over" : used >= 75 ? "near" : ""}`,
    element("div", "line", label, element("strong", "", `${shown}% ${view}`)),
    element("div", "bar", fill),
    reset,
  );
}

function providerCard({ id, plan, error, limits }) {
  return element(
    "article",
    "card",
    element("div", "title", element("h2", "", id), plan && element("span", "plan", plan)),
    ...limits.map(limitRow),
    error
      ? element("p", "error", error)
      : limits.length === 0 && element("p", "quiet", "No limits reported."),
  );
}

function activityRow({ provider, turns, failed, busyMs }) {
  return element(
    "tr",
    "",
    ...[provider, turns, failed, duration(busyMs)].map((cell) => element("td", "", `${cell}`)),
  );
}

function render() {
  for (const button of viewButtons) button.setAttribute("aria-pressed", button.dataset.view === view);
  if (!reading) return;
  const { providers, activity } = reading;
  const none = element("p", "card quiet", "No provider reports its limits yet.");
  $("#providers").replaceChildren(...(providers.length > 0 ? providers.map(providerCard) : [none]));
  $("#activity").hidden = false;
  const since = new Date(activity.since).toLocaleString(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
  });
  $("#since").textContent = `since ${since}`;
  $("tbody").replaceChildren(...activity.rows.map(activityRow));
  $("table").hidden = activity.rows.length === 0;
  $("#no-turns").hidden = activity.rows.length > 0;
}

/** Makes a handler that does `work` and then draws the outcome. The last good reading stays on the page. */
function step(work) {
  return async () => {
    let problem = "";
    try {
      await work();
    } catch (error) {
      problem = error.message;
    }
    Object.assign($("#problem"), { textContent: problem, hidden: problem === "" });
    render();
  };
}

const refresh = step(async () => {
  reading = await invoke("read");
});

$("#refresh").onclick = refresh;
$("#reset").onclick = step(async () => {
  reading.activity = await invoke("reset-activity");
});
for (const button of viewButtons) {
  button.onclick = step(() => {
    view = button.dataset.view;
    return request(`${STORAGE}/set`, { key: "view", value: view });
  });
}

async function showIcon() {
  const icon = $("#icon");
  const [{ mimeType, blob }] = (await request("resources/read", { uri: icon.dataset.uri })).contents;
  icon.src = `data:${mimeType};base64,${blob}`;
  await icon.decode();
  icon.hidden = false;
}

await step(async () => {
  const { hostContext } = await request("ui/initialize", {
    protocolVersion: "2026-01-26",
    appInfo: { name: "Usage", version: "1.0.0" },
    appCapabilities: {},
  });
  followHost(hostContext);
  post({ method: "ui/notifications/initialized" });
  // The page is whole without it.
  showIcon().catch(() => {});
  if ((await request(`${STORAGE}/get`, { key: "view" })).value === "left") view = "left";
  reading = await invoke("read");
})();

setInterval(() => document.hidden || refresh(), REFRESH_MS);
