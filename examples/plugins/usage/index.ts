// An application with typed actions. The page asks for readings through them, and keeps its one preference
// in the plugin's storage.

import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { defineHappyPluginApplicationAction, happy, Type } from "happy-plugins";
import { Activity, count, currentActivity, resetActivity } from "./activity.ts";
import { Provider, readProviders } from "./providers.ts";

const nothing = Type.Object({}, { additionalProperties: false });
const read = (name: string) => readFileSync(new URL(`page/${name}`, import.meta.url), "utf8");

// A resource's URI has the plugin's folder in it, and the data folder is named after that.
const folder = basename(process.env.HAPPY_PLUGIN_DIRECTORY ?? "usage");

// The frame has no network, so the page carries its style and its script.
const page = read("index.html")
  .replace("{{icon}}", `ui://${folder}/usage/icon.svg`)
  .replace("{{style}}", () => read("style.css"))
  .replace("{{script}}", () => read("page.js"));

await happy.tracing.subscribe(count);

await happy.ui.startApplication({
  id: "usage",
  title: "Usage",
  entry: "index.html",
  navigation: { label: "Usage", order: 0, icon: "icon.svg" },
  resources: [
    { path: "index.html", mediaType: "text/html", encoding: "utf8", body: page },
    { path: "icon.svg", mediaType: "image/svg+xml", encoding: "utf8", body: read("icon.svg") },
  ],
  actions: [
    defineHappyPluginApplicationAction({
      name: "read",
      inputSchema: nothing,
      outputSchema: Type.Object({ providers: Type.Array(Provider), activity: Activity }),
      execute: async () => ({ providers: await readProviders(), activity: currentActivity() }),
    }),
    defineHappyPluginApplicationAction({
      name: "reset-activity",
      inputSchema: nothing,
      outputSchema: Activity,
      execute: resetActivity,
    }),
  ],
});

await happy.ready("Watching usage.");
