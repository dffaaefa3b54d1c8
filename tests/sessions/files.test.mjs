// Reading and writing the files of a project or a workspace.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { assertStatus } from "../support/assertions.mjs";
import { readText, writeFile, writeTree } from "../support/files.mjs";
import { subject } from "../support/scenario.mjs";
import { assertError, staged } from "./support/rules.mjs";

const LIMIT = 32 * 1024 * 1024;

const hashOf = (bytes) => createHash("sha256").update(bytes).digest("hex");
const encoded = (bytes) => Buffer.from(bytes).toString("base64");

/** The file route of the project, or of a new workspace of it. */
async function filesOf(stage, scope = "project") {
  const project = await stage.project();
  const workspace = scope === "workspace" && (await stage.workspace(project, { name: "side" }));
  const route = `/projects/${project.id}${workspace ? `/workspaces/${workspace.id}` : ""}/file`;
  return {
    route,
    folder: (workspace || project).path,
    get: (path) => stage.daemon.request("GET", `${route}?path=${encodeURIComponent(path)}`),
    put: (path, bytes, expectedHash) =>
      stage.daemon.request("PUT", route, { path, content: encoded(bytes), expectedHash }),
  };
}

subject("files", () => {
  for (const scope of ["project", "workspace"]) {
    staged(`a ${scope}'s are read and written under their hashes`, async (stage) => {
      const { folder, get, put } = await filesOf(stage, scope);
      const bytes = Buffer.from([0, 255, 254, 10]);

      assert.deepEqual(assertStatus(await put("a b+é.bin", bytes, null), 200), { hash: hashOf(bytes) });

      for (const path of ["a b+é.bin", join(folder, "a b+é.bin")]) {
        assert.deepEqual(assertStatus(await get(path), 200), {
          content: encoded(bytes),
          hash: hashOf(bytes),
        });
      }
      assertError(await put("a b+é.bin", "x", null), 409);
      assertError(await put("a b+é.bin", "x", hashOf("other")), 409);
      assertError(await put("vanished.txt", "x", hashOf("other")), 409);
      const script = writeFile(join(folder, "run.sh"), "old", 0o755);
      assertStatus(await put("run.sh", "", hashOf("old")), 200);
      assert.deepEqual([readText(script), statSync(script).mode & 0o777], ["", 0o755]);
    });

    staged(`a path that leaves the ${scope} is 403, as is a write to Git's own files`, async (stage) => {
      const { folder, get, put } = await filesOf(stage, scope);
      const secret = writeFile(`${folder}-beside/secret.txt`, "Secret");
      writeTree(folder, {
        "to-file": { link: secret },
        "to-folder": { link: `${folder}-beside` },
        dangling: { link: `${folder}-beside/new.txt` },
        inside: { link: "README.md" },
        "to-git": { link: ".git" },
      });
      const climbing = `../${secret.split("/").slice(-2).join("/")}`;

      for (const path of [climbing, secret, "to-file", "to-folder/secret.txt"]) {
        assertError(await get(path), 403);
        assertError(await put(path, "x", hashOf("Secret")), 403);
      }
      for (const path of ["dangling", "to-folder/new.txt", "../new.txt"])
        assertError(await put(path, "x", null), 403);
      const control =
        scope === "project" ? [".git/config", ".git/hooks/pre-commit", "to-git/config"] : [".git", "to-git"];
      for (const path of control) assertError(await put(path, "x", null), 403, /git/i);

      assert.equal(readText(secret), "Secret");
      assert.ok(!existsSync(`${folder}-beside/new.txt`));
      assert.equal(assertStatus(await get("inside"), 200).hash, hashOf("# Lantern\n"));
    });
  }

  staged("of several writers with the same hash, one wins", async (stage) => {
    const { folder, put } = await filesOf(stage);
    for (const [path, hash] of [
      ["README.md", hashOf("# Lantern\n")],
      ["new.txt", null],
    ]) {
      const answers = await Promise.all(
        [0, 1, 2, 3, 4, 5].map((writer) => put(path, `Writer ${writer}`, hash)),
      );
      const statuses = answers.map(({ status }) => status);
      assert.deepEqual(statuses.toSorted(), [200, 409, 409, 409, 409, 409]);
      assert.equal(readText(join(folder, path)), `Writer ${statuses.indexOf(200)}`);
    }
  });

  staged("more than 32 MiB is 413 either way", async (stage) => {
    const { folder, get, put } = await filesOf(stage);
    truncateSync(writeFile(join(folder, "huge.bin"), ""), LIMIT + 1);
    assertError(await get("huge.bin"), 413);
    assertError(await put("new.bin", Buffer.alloc(LIMIT + 1), null), 413);
    assertStatus(await put("new.bin", Buffer.alloc(LIMIT), null), 200);
  });

  staged("an unknown owner is 404, and any other mistake 400", async (stage) => {
    const { route, folder, get } = await filesOf(stage);
    const { daemon } = stage;
    execFileSync("mkfifo", [join(folder, "pipe")]);
    for (const path of ["missing.txt", ".", "", "pipe", "nul\0byte"]) assertError(await get(path), 400);
    assertError(await daemon.request("GET", route), 400, "path");
    const valid = { path: "new.txt", content: "eA==", expectedHash: null };
    for (const fields of [
      { expectedHash: undefined },
      { content: "eA" },
      { content: "!" },
      { path: undefined },
      { more: 1 },
    ]) {
      assertError(await daemon.request("PUT", route, { ...valid, ...fields }), 400);
    }
    for (const unknown of ["/projects/absent/file", route.replace("/file", "/workspaces/absent/file")]) {
      assertError(await daemon.request("GET", `${unknown}?path=README.md`), 404, "absent");
    }
  });
});
