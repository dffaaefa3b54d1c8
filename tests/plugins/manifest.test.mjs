// The rules for a plugin's manifest and for the files that it names.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { assertHas, assertMentions, assertStatus } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { manifestText, PROMPT_ONLY } from "../support/plugins.mjs";
import { png } from "../support/png.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { withBomAndCrlf } from "../support/toml.mjs";

const KIB = 1024;
const MANIFEST = "happy.plugin.json";
const SKILL = "---\nname: greet\ndescription: Greets.\n---\nSay hello.\n";
const APP = {
  id: "board",
  title: "Board",
  root: "app",
  page: "index.html",
  sidebar: { label: "Board", order: 0 },
};

const fields = (manifest, files) => ({ manifest, files });
const files = (contents) => ({ files: contents });
const icon = (bytes) => files({ "icon.png": bytes });
const app = (changes, contents) =>
  fields({ apps: [{ ...APP, ...changes }] }, { "app/index.html": "<p>Board</p>", ...contents });

function numbered(count, name, content) {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [name(index), content]));
}

/** Each case is a plugin and the facts that its refusal must name. */
const REFUSED = {
  "a manifest that is missing or is no JSON object": [
    [files({ [MANIFEST]: undefined }), MANIFEST],
    [files({ [MANIFEST]: "" }), MANIFEST],
    [files({ [MANIFEST]: '{\n  "name": "Notes",\n}\n' }), MANIFEST, /line 3|:3\b/],
    [files({ [MANIFEST]: "[]" }), MANIFEST, "object"],
    [files({ [MANIFEST]: Buffer.from([0xff, 0xfe, 0x7b, 0x00]) }), MANIFEST],
  ],
  "a missing, unknown or mistyped field": [
    ...["name", "author", "category", "description", "icon"].map((key) => [
      fields({ [key]: undefined }),
      key,
    ]),
    [fields({ permissions: [] }), "permissions"],
    [fields({ $schema: "schema.json" }), "$schema"],
    [fields({ name: 7 }), "name", "string"],
    [fields({ version: null }), "version"],
    [fields({ main: undefined }), "main", "skills", "systemPrompt"],
  ],
  "a field that breaks its rule": [
    [fields({ name: "" }), "name"],
    [fields({ name: `${"🚀".repeat(64)}x` }), "name", "128"],
    [fields({ author: "a".repeat(81) }), "author", "80"],
    [fields({ author: " Ada" }), "author", "space"],
    [fields({ author: "Ada\u202Eetc" }), "author"],
    [fields({ author: "Ada\u0007etc" }), "author"],
    [fields({ category: "games" }), "category", "developer-tools"],
    [fields({ description: "d".repeat(513) }), "description", "512"],
    ...["v1.0.0", "1.0", "01.0.0"].map((version) => [fields({ version }), "version"]),
  ],
  "an entry point that cannot be run": [
    [fields({ main: "absent.ts" }), "absent.ts"],
    [fields({ main: "index.py" }, { "index.py": "" }), "main", ".mjs"],
    [fields({ main: "index.d.ts" }, { "index.d.ts": "" }), "main"],
    [fields({ main: "folder.js" }, { "folder.js/inner.js": "" }), "folder.js"],
  ],
  "an icon that is not a whole, square, small PNG": [
    [icon(undefined), "icon.png"],
    [fields({ icon: "icon.svg" }, { "icon.svg": "<svg/>" }), "icon", ".png"],
    [icon("a placeholder"), "icon", "PNG"],
    [icon(Buffer.from("ffd8ffe000104a464946", "hex")), "icon", "PNG"],
    [icon(png(64).subarray(0, -20)), "icon", "PNG"],
    [icon(png(64, { rows: 32 })), "icon", "PNG"],
    [icon(png(8, { height: 9 })), "icon", "square"],
    [icon(png(2049)), "icon", /2,?048/],
    [icon(png(8, { padding: 4 * KIB * KIB })), "icon", "4 MiB"],
  ],
  "bad skills or a bad system prompt": [
    [fields({ skills: "absent" }), "skills", "absent"],
    [fields({ skills: "index.ts" }), "skills"],
    [fields({ skills: "." }), "skills"],
    [fields({ systemPrompt: "Be brief." }), "systemPrompt"],
    [fields({ systemPrompt: { text: "" } }), "systemPrompt"],
    [fields({ systemPrompt: { text: "Be brief.", path: "index.ts" } }), "systemPrompt"],
    [fields({ systemPrompt: { path: "absent.md" } }), "absent.md"],
    [fields({ systemPrompt: { text: "é".repeat(128 * KIB + 1) } }), "systemPrompt", "256 KiB"],
    [fields({ systemPrompt: { path: "p.md" } }, { "p.md": "p".repeat(256 * KIB + 1) }), "256 KiB"],
  ],
  "a bad app": [
    [app({ id: "Board" }), "apps", "id"],
    [app({ colour: "red" }), "colour"],
    [app({ root: "./app" }), "root"],
    [app({ root: "absent" }), "absent"],
    [app({ page: "absent.html" }), "absent.html"],
    [app({ page: "style.css" }, { "app/style.css": "" }), "page", /html/i],
    [app({ sidebar: { label: "Board", order: 1001 } }), "order", /1,?000/],
    [app({ sidebar: { label: "Board", order: 0, icon: "index.html" } }), "icon", "image"],
    [app({}, { "app/notes.txt": "" }), "notes.txt"],
    [app({}, { "app/big.js": "x".repeat(256 * KIB + 1) }), "big.js", "256 KiB"],
    [
      app(
        {},
        numbered(5, (index) => `app/${index}.js`, "x".repeat(250 * KIB)),
      ),
      "1 MiB",
    ],
    [
      app(
        {},
        numbered(64, (index) => `app/${index}.js`, ""),
      ),
      "64",
    ],
    [{ ...app({}), manifest: { apps: [APP, APP] } }, "board"],
    [{ ...app({}), manifest: { apps: [..."abcdefghi"].map((id) => ({ ...APP, id })) } }, "apps", "8"],
  ],
  "a folder over the limits of a copy": [
    [files(numbered(2000, (index) => `many/${index}`, "")), /2,?000/],
    [files({ "big.bin": Buffer.alloc(32 * KIB * KIB) }), "32 MiB"],
  ],
};

/** Installs each case over a running plugin, which must not notice. */
async function assertAllRefused(world, cases) {
  const daemon = await world.serveInstalled("notes", { manifest: { version: "1.0.0" } });
  const before = await daemon.child("plugin/notes");
  const installed = () => readdirSync(world.path("state/plugins"), { recursive: true });
  const filesBefore = installed().filter((name) => name.endsWith(".png"));

  for (const [recipe, ...facts] of cases) {
    const response = await daemon.tryInstall(world.pluginSource("notes", recipe));
    assert.equal(response.status, 422, `Expected a refusal that names ${facts}: ${response.text}`);
    assert.equal(response.body.error.code, "install_failed");
    assertMentions(response.body.error.message, ...facts);
  }

  await daemon.assertUntouched(before);
  assertHas(await daemon.plugin("notes"), { version: "1.0.0", status: "running" });
  const filesAfter = installed().filter((name) => name.endsWith(".png"));
  assert.deepEqual(filesAfter, filesBefore, "no staged copy is left");
}

subject("an invalid plugin is refused with the rule it broke, and the working copy keeps running", () => {
  for (const [name, cases] of Object.entries(REFUSED)) {
    scenario(name, (world) => assertAllRefused(world, cases));
  }

  scenario("a path that leaves the folder, or a symbolic link", (world) => {
    const script = writeFile(world.scratch("outside/index.ts"), "");
    const picture = writeFile(world.scratch("outside/icon.png"), png(8));
    return assertAllRefused(world, [
      [fields({ main: script }), "main", "relative"],
      [fields({ main: "../../outside/index.ts" }), "main", /inside|outside/],
      [fields({ icon: "../../outside/icon.png" }), "icon", /inside|outside/],
      [fields({ skills: "../../outside" }), "skills"],
      [fields({ systemPrompt: { path: "../../outside/index.ts" } }), "systemPrompt"],
      [icon({ link: picture }), "icon.png", "link"],
      [fields({ main: "lib/index.ts" }, { lib: { link: world.scratch("outside") } }), "lib", "link"],
      [files({ "docs/alias.ts": { link: "../index.ts" } }), "alias.ts", "link"],
    ]);
  });
});

subject("a valid plugin", () => {
  scenario("may go to the edge of every rule", async (world) => {
    const daemon = await world.serve();
    const promptOnly = (manifest, contents) => fields({ ...PROMPT_ONLY, ...manifest }, contents);
    const recipes = [
      promptOnly({ name: "🚀".repeat(64), author: "a".repeat(80), description: "語".repeat(512) }),
      promptOnly({ version: "1.0.0-rc.1+build.5", apps: [] }),
      promptOnly({ icon: "./art/Icon.PNG" }, { "art/Icon.PNG": png(1) }),
      promptOnly({}, { "icon.png": png(2048) }),
      promptOnly({ systemPrompt: { path: "p.md" } }, { "p.md": "p".repeat(256 * KIB) }),
      fields({ main: undefined }, { "skills/greet/SKILL.md": SKILL }),
      fields({ main: undefined, skills: "lore" }, { "lore/greet/SKILL.md": SKILL }),
    ];

    for (const [index, recipe] of recipes.entries()) {
      const { folder } = await daemon.install(world.pluginSource(`edge-${index}`, recipe));
      assertHas(await daemon.plugin(folder), { status: "running", logAvailable: false });
    }
    assert.equal(world.processes().length, 1, "without main there is no process");
  });

  scenario("may be saved with a BOM and CRLF", async (world) => {
    const code = 'import { happy } from "happy-plugins";\nconst text: string = "Saved on Windows.";\n';
    const daemon = await world.serveInstalled(
      "notes",
      files({
        [MANIFEST]: withBomAndCrlf(manifestText({ name: "Notes" })),
        "index.ts": withBomAndCrlf(`${code}await happy.ready(text);\nsetInterval(() => {}, 60_000);\n`),
      }),
    );
    await daemon.listsPlugin("notes", { name: "Notes", statusMessage: "Saved on Windows." });
  });

  scenario("lists its apps and their resources while it runs", async (world) => {
    const daemon = await world.serveInstalled("notes", app({}, { "app/a.css": "p{}", "app/.hidden": "" }));

    const { apps } = await daemon.plugin("notes");

    assert.equal(apps.length, 1);
    assertHas(apps[0], {
      id: "notes:board",
      appId: "board",
      pluginFolder: "notes",
      resourceUri: "ui://notes/board/index.html",
      resources: [
        { path: "a.css", uri: "ui://notes/board/a.css", mimeType: "text/css", size: 3 },
        {
          path: "index.html",
          uri: "ui://notes/board/index.html",
          mimeType: "text/html;profile=mcp-app",
          size: 12,
        },
      ],
    });
    assertStatus(await daemon.request("POST", "/supervisor/plugin/notes/stop"), 200);
    await daemon.listsPlugin("notes", { status: "stopped", apps: [] });
  });
});
