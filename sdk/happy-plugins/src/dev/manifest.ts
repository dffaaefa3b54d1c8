// Checks the shape of a manifest and its applications, for a dev run without Mainstay. Installing checks more:
// the icon's pixels, the skills folder and the prompt's size.

import { existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type BundledFile, checkBundle, naming, navigation, resourcePath } from "../apps/bundle.js";
import { happyPluginAppResourceMediaType, MEDIA_TYPES } from "../apps/rules.js";
import { messageOf } from "../errors.js";
import { HAPPY_PLUGIN_MAX_APPS } from "../limits.js";
import {
  distinct,
  isRecord,
  list,
  object,
  oneOf,
  optional,
  rule,
  type Shape,
  text,
  textUpTo,
} from "../wire/shape.js";

const UNSUPPORTED = ["docker", "compute", "interceptDomains"];

const NUMBER = "(0|[1-9]\\d*)";
const LABEL = `(${NUMBER}|\\d*[A-Za-z-][\\dA-Za-z-]*)`;
const SEMVER = new RegExp(
  `^${NUMBER}(\\.${NUMBER}){2}(-${LABEL}(\\.${LABEL})*)?(\\+[\\dA-Za-z-]+(\\.[\\dA-Za-z-]+)*)?$`,
);

function matching(expected: string, pattern: RegExp): Shape<string> {
  return rule(expected, (value): value is string => typeof value === "string" && pattern.test(value));
}

const author = rule(
  "1 to 80 characters, with no control characters and no space at either end",
  (value): value is string =>
    typeof value === "string" &&
    value.length <= 80 &&
    value === value.trim() &&
    /^[^\p{Cc}\p{Bidi_Control}]+$/u.test(value),
);

const systemPrompt: Shape<unknown> = (value, path) =>
  object(isRecord(value) && "path" in value ? { path: textUpTo(4096) } : { text })(value, path);

const app = object({ ...naming, root: resourcePath, page: resourcePath, sidebar: navigation });

const manifest = object({
  name: textUpTo(128),
  author,
  category: oneOf(
    "automation",
    "collaboration",
    "data",
    "developer-tools",
    "media",
    "productivity",
    "utilities",
    "other",
  ),
  description: textUpTo(512),
  icon: matching("the path of a .png file", /.\.png$/i),
  main: optional(matching("the path of a JavaScript or TypeScript file", /.(\.[cm]?js|(?<!\.d)\.[cm]?ts)$/i)),
  version: optional(matching("a semantic version such as 1.0.0", SEMVER)),
  skills: optional(text),
  systemPrompt: optional(systemPrompt),
  apps: optional(distinct(list(app, 0, HAPPY_PLUGIN_MAX_APPS), ({ id }) => id)),
});

/** Does nothing if `folder` has no manifest. */
export function checkManifestIn(folder: string): void {
  const path = join(folder, "happy.plugin.json");
  if (!existsSync(path)) return;
  try {
    const value: unknown = JSON.parse(readFileSync(path, "utf8").replace(/^\ufeff/, ""));
    const unsupported = UNSUPPORTED.find((key) => isRecord(value) && key in value);
    if (unsupported) throw new Error(`${unsupported} is not supported.`);
    if (existsSync(join(folder, "Dockerfile")))
      throw new Error("A Dockerfile asks for docker, which is not supported.");
    for (const { id, root, page, sidebar } of manifest(value, "manifest").apps ?? []) {
      if (!lstatSync(join(folder, root), { throwIfNoEntry: false })?.isDirectory()) {
        throw new Error(`The root of the app "${id}", ${root}, must be a folder.`);
      }
      checkBundle(`The app "${id}"`, filesUnder(join(folder, root), ""), page, sidebar.icon);
    }
  } catch (cause) {
    throw new Error(`${path}: ${messageOf(cause)}`, { cause });
  }
}

function filesUnder(root: string, prefix: string): BundledFile[] {
  const names = readdirSync(join(root, prefix)).filter((name) => !name.startsWith("."));
  return names.flatMap((name) => {
    const path = resourcePath(prefix + name, `The path of ${JSON.stringify(prefix + name)}`);
    const found = lstatSync(join(root, path));
    if (found.isDirectory()) return filesUnder(root, `${path}/`);
    if (!found.isFile()) throw new Error(`${path} must be an ordinary file.`);
    const mediaType = happyPluginAppResourceMediaType(path);
    if (!mediaType) throw new Error(`${path} must end in one of ${[...MEDIA_TYPES.keys()].join(" ")}.`);
    return [{ path, mediaType, bytes: found.size }];
  });
}
