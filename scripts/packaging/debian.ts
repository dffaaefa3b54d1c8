// The Debian package. It has no scripts: a daemon is its user's, and only that user restarts it.

import { createHash } from "node:crypto";
import { cpSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import type { LinuxNeeds } from "./linking.ts";
import { NOTICES } from "./notices.ts";
import { DOCUMENTS, MANUAL, ZSH_COMPLETIONS } from "./prefix.ts";
import { NAME, type Release } from "./release.ts";
import { filesUnder, run, write } from "./tools.ts";

const ABOUT = `Mainstay is a local daemon that runs the MCP servers and plugins of coding
agents, and restarts them when they die. It also shows which agents are
waiting for you and what they cost.`;

const COPYRIGHT = `Mainstay's source declares no licence.

${NOTICES} in this folder has the copyright notices and licences of the
work of others that the programs contain.
`;

export function packDebian(
  release: Release,
  needs: LinuxNeeds,
  prefix: string,
  root: string,
  output: string,
): void {
  const usr = join(root, "usr");
  cpSync(prefix, usr, { recursive: true });
  renameSync(join(usr, ZSH_COMPLETIONS), join(usr, "share/zsh/vendor-completions"));
  // Debian sorts a tilde before the release, as SemVer does a hyphen.
  const version = release.version.replaceAll("-", "~");
  const date = release.time.toUTCString().replace("GMT", "+0000");
  const changelog = join(usr, DOCUMENTS, "changelog");
  write(
    changelog,
    `${NAME} (${version}) unstable; urgency=medium\n\n  * See CHANGELOG.md.\n\n -- ${maintainer()}  ${date}\n`,
  );
  write(join(usr, DOCUMENTS, "copyright"), COPYRIGHT);
  const pages = filesUnder(join(usr, MANUAL)).map((page) => join(usr, MANUAL, page));
  run("gzip", "--best", "--no-name", changelog, ...pages);

  const files = filesUnder(root);
  const kibibytes = files.reduce((sum, file) => sum + Math.ceil(statSync(join(root, file)).size / 1024), 0);
  const md5 = (file: string) =>
    createHash("md5")
      .update(readFileSync(join(root, file)))
      .digest("hex");
  write(join(root, "DEBIAN/md5sums"), files.map((file) => `${md5(file)}  ${file}\n`).join(""));
  const fields = {
    Package: NAME,
    Version: version,
    Architecture: run("dpkg", "--print-architecture").trim(),
    Maintainer: maintainer(),
    "Installed-Size": kibibytes,
    Depends: `libc6 (>= ${needs.glibc})${needs.unwinder ? ", libgcc-s1" : ""}`,
    Recommends: "ca-certificates, git",
    Suggests: "nodejs (>= 20.6)",
    Section: "devel",
    Priority: "optional",
    Description: `${release.description.replace(/^An? /, "")}\n${ABOUT.replace(/^/gm, " ")}`,
  };
  const control = Object.entries(fields).map(([name, value]) => `${name}: ${value}\n`);
  write(join(root, "DEBIAN/control"), control.join(""));
  // Ubuntu's default is zstd, which Debian 11 cannot unpack.
  run("dpkg-deb", "--root-owner-group", "-Zxz", "--build", root, output);
}

/** Whoever builds the package, by the variables that Debian's own tools read. dpkg warns of a package with none. */
function maintainer(): string {
  const { DEBFULLNAME, DEBEMAIL } = process.env;
  return DEBFULLNAME && DEBEMAIL ? `${DEBFULLNAME} <${DEBEMAIL}>` : "unknown";
}
