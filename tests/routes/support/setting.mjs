// One of each thing that a route can name.

import { join } from "node:path";
import { App } from "../../platform/support/apps.mjs";
import { CHECKOUT } from "../../support/files.mjs";

/** Installs the example plugin that has an application with actions, and returns the application. */
export async function installApp(daemon) {
  await daemon.install(join(CHECKOUT, "examples/plugins/usage"));
  return App.listed(daemon, "usage:usage");
}

export function routeName({ method, path }) {
  return `${method} ${path}`;
}
