// Installs, uninstalls, stops and an application's storage: what was acknowledged stays, and stays whole.

import { rmSync } from "node:fs";
import { dirname } from "node:path";
import { App } from "../../platform/support/apps.mjs";
import { assertStatus } from "../../support/assertions.mjs";
import { readText } from "../../support/files.mjs";
import { PROMPT_ONLY } from "../../support/plugins.mjs";
import { demand, Stored } from "../arena.mjs";

const SHELF = {
  id: "shelf",
  title: "Shelf",
  root: "app",
  page: "index.html",
  sidebar: { label: "Shelf", order: 0 },
};
const KEYS = ["one", "two", "three"];

/** A plugin with an application, whose page and manifest both tell its version. */
function rolling(version) {
  return { manifest: { version, apps: [SHELF] }, files: { "app/index.html": version } };
}

export class Plugins {
  #arena;
  #writes = 0;
  #version = new Stored("The installed version", "0.0.0");
  #isInstalled = new Stored("Whether the visitor is installed", false);
  #isStopped = new Stored("Whether the sleeper is stopped", false);
  #values = KEYS.map((key) => ({ key, stored: new Stored(`The stored value of ${key}`, 0) }));

  constructor(arena) {
    this.#arena = arena;
    arena.world.preinstall("rolling", rolling("0.0.0"));
    arena.world.preinstall("sleeper", { manifest: PROMPT_ONLY });
  }

  async #change(what, stored, value, request) {
    if (await stored.write(value, () => this.#arena.attempt(request))) this.#arena.count(what);
  }

  async #install(daemon, name, recipe) {
    const source = this.#arena.world.pluginSource(name, recipe);
    return daemon.install(source).finally(() => rmSync(dirname(source), { recursive: true }));
  }

  /** Compares the daemon's plugins with what it has acknowledged, and says how things stand. */
  async #checkCatalog() {
    const [{ plugins, failures }, sleeper] = await this.#arena.insist("the catalog", async (daemon) => {
      const read = [await daemon.get("/plugins"), await daemon.child("plugin/sleeper")];
      // A daemon that is shutting down stops every child, which is not what was asked of it.
      return !this.#arena.isEnding(daemon) && !["starting", "stopping"].includes(read[1].state) && read;
    });
    demand(failures.length === 0, `A plugin cannot be loaded: ${JSON.stringify(failures)}`);
    const version = plugins.find(({ folder }) => folder === "rolling")?.version;
    const page = readText(this.#arena.world.path("state/plugins/rolling/app/index.html"));
    demand(page === version, `The manifest is of version ${version}, and the page of ${page}.`);
    const isInstalled = plugins.some(({ folder }) => folder === "visitor");
    const isStopped = sleeper.state === "stopped";
    this.#version.check(version);
    this.#isInstalled.check(isInstalled);
    this.#isStopped.check(isStopped);
    return { isInstalled, isStopped };
  }

  async #manage(random) {
    const { isInstalled, isStopped } = await this.#checkCatalog();
    const version = `0.0.${++this.#writes}`;
    const changes = [
      ["upgrades", this.#version, version, (daemon) => this.#install(daemon, "rolling", rolling(version))],
      isInstalled
        ? [
            "uninstalls",
            this.#isInstalled,
            false,
            async (daemon) => assertStatus(await daemon.request("DELETE", "/plugins/visitor"), 200),
          ]
        : [
            "installs",
            this.#isInstalled,
            true,
            (daemon) => this.#install(daemon, "visitor", { manifest: PROMPT_ONLY }),
          ],
      [
        "stops and starts",
        this.#isStopped,
        !isStopped,
        (daemon) => daemon.control("plugin/sleeper", isStopped ? "start" : "stop"),
      ],
    ];
    await this.#change(...random.pick(changes));
  }

  /** Gives the answer's body, or nothing while the application is between generations. */
  async #storage(daemon, verb, body) {
    const entry = (await daemon.plugin("rolling")).apps[0];
    const response = entry && (await new App(daemon, entry).storage(verb, body));
    const isBetween =
      !response || ["stale_generation", "plugin_not_running"].includes(response.body.error?.code);
    return isBetween ? undefined : assertStatus(response, 200);
  }

  /** Reads a key and says whether it could. */
  async #checkValue({ key, stored }) {
    const read = await this.#arena.attempt((daemon) => this.#storage(daemon, "get", { key }));
    if (read) stored.check(read.value?.number ?? 0);
    return Boolean(read);
  }

  async #store(random) {
    const { key, stored } = random.pick(this.#values);
    const value = { number: ++this.#writes, filler: "x".repeat(random.below(32_000)) };
    if (!(await this.#checkValue({ key, stored }))) return;
    await this.#change("storage writes", stored, value.number, (daemon) =>
      this.#storage(daemon, "set", { key, value }),
    );
  }

  get workers() {
    return [
      { pause: 800, step: (random) => this.#manage(random) },
      { pause: 100, step: (random) => this.#store(random) },
    ];
  }

  async audit() {
    await this.#checkCatalog();
    for (const value of this.#values) {
      await this.#arena.insist("the application to be back", async () => {
        await this.#arena.revive();
        return this.#checkValue(value);
      });
    }
  }
}
