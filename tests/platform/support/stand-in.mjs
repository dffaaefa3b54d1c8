// The test in the role of a plugin: the `by-hand` fixture hands over its socket and token, and the SDK runs here.

import { rmSync } from "node:fs";
import { sdk } from "../../sdk/support/sdk.mjs";
import { readText } from "../../support/files.mjs";
import { open, send } from "../../support/http.mjs";
import { eventually } from "../../support/wait.mjs";

/** Speaks on a plugin socket, through the SDK's `client` or past it. */
export class StandIn {
  /** Writes the plugin where a starting daemon finds it. */
  static preinstall(world, folder, recipe) {
    world.preinstall(folder, { fixture: "by-hand", ...recipe });
  }

  /** Waits for the plugin's next generation, which has 10 seconds to become ready. */
  static async next(world, folder) {
    const path = world.path("data", folder, "credentials.json");
    const credentials = await eventually(`the credentials of ${folder}`, () => JSON.parse(readText(path)));
    rmSync(path);
    return new this(credentials);
  }

  constructor({ socketPath, token }) {
    this.socketPath = socketPath;
    this.token = token;
    this.client = sdk.createHappyPluginClient({ socketPath, token });
  }

  request(method, path, body, token = this.token) {
    return send({ socketPath: this.socketPath }, method, path, { token, body });
  }

  /** Opens a stream and returns it unread. */
  stream(path) {
    return open({ socketPath: this.socketPath }, "GET", path, { token: this.token });
  }
}

/** Waits until the workspace has `status`, as the plugin sees it. */
export function workspaceIs(client, { id }, status) {
  return eventually(`the workspace to be ${status}`, async () =>
    (await client.workspaces.list()).find((workspace) => workspace.id === id && workspace.status === status),
  );
}
