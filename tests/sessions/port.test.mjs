// The loopback port knows who is calling, whatever token is shown.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync } from "node:fs";
import { join } from "node:path";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { IS_ROOT } from "../support/world.mjs";
import { addLabAndReviewer, ECHO } from "./support/review.mjs";
import { staged } from "./support/rules.mjs";

const NOBODY = { uid: 65534, gid: 65534 };
const UNLESS_ROOT = !IS_ROOT && "the tests are not running as root";

/** Bash text that sends one request to the port with the daemon's own token, and prints the answer. */
function request({ tcp, token }, method, path, body = {}) {
  const json = JSON.stringify(body);
  const head = [
    `${method} ${path} HTTP/1.1`,
    "Host: localhost",
    `Authorization: Bearer ${token}`,
    `Content-Length: ${json.length}`,
    "Connection: close",
  ];
  return `exec 3<>/dev/tcp/127.0.0.1/${tcp.port}
printf '%s\\r\\n' ${head.map((line) => `'${line}'`).join(" ")} '' >&3
printf '%s' '${json}' >&3
while IFS= read -r line || [ -n "$line" ]; do echo "$line"; done <&3`;
}

/** Has the session's agent run a script, by way of `launcher`, and returns what it printed. */
function runInAgent(world, chat, script, launcher = "bash") {
  const file = writeFile(world.scratch("script.sh"), script, 0o644);
  return chat.reply([`@shell printed = ${launcher} ${file}`, "@say {{printed}}"]);
}

/** A copy of Bash whose processes hide their descriptors from their own user, as those of `sshd` do. */
function hiddenShell(world, name) {
  const path = join(world.root, "bin", name);
  copyFileSync("/bin/bash", path);
  chmodSync(path, 0o111);
  return path;
}

subject("a driven agent on the port", () => {
  staged(
    "the daemon's token gives it its session's tools, and nothing else",
    async (stage, { reviewer }) => {
      const { world, daemon } = stage;
      const chat = await stage.create();
      const raise = request(daemon, "PATCH", `/sessions/${chat.id}/permissions`, {
        permissionMode: "full_access",
      });

      for (const launcher of ["bash", "env -i setsid --wait bash", "setsid --fork bash"]) {
        assertMentions(
          await runInAgent(world, chat, raise, launcher),
          "403",
          "an agent that Mainstay drives",
        );
      }
      assertMentions(await runInAgent(world, chat, request(daemon, "POST", "/sign-in/codes")), "403");
      const echo = request(daemon, "POST", "/tools/call", { name: ECHO, arguments: { text: "Mine." } });
      assertMentions(await runInAgent(world, chat, echo), "200", "Mine.");

      assertHas(reviewer.requests().at(-1), { tool: ECHO, sessionId: chat.id });
      assert.equal((await chat.current()).permissionMode, "auto");
      const bystander = await world.spawn("bash", ["-c", raise]).finished();
      assertMentions(bystander.stdout, "200 OK");
    },
    { prepare: addLabAndReviewer },
  );

  staged(
    "hiding its descriptors does not help it, and shuts out neither the user nor an SSH forward",
    async (stage) => {
      const { world, daemon } = stage;
      const [hidden, sshd] = [hiddenShell(world, "hidden"), hiddenShell(world, "sshd")];
      const chat = await stage.create({ permissionMode: "full_access" });
      const catalog = request(daemon, "GET", "/catalog");

      assertMentions(await runInAgent(world, chat, catalog, hidden), "403");

      await runInAgent(world, chat, `${hidden} -c 'sleep 500; true' >/dev/null 2>&1 &`);
      for (const shell of ["bash", sshd]) {
        assertMentions((await world.spawn(shell, ["-c", catalog]).finished()).stdout, "200 OK");
      }
    },
    { prepare: (world) => world.dropPrivileges() },
  );
});

subject("another user on the port", () => {
  scenario(
    "they are refused with the right token, and get no page",
    async (world) => {
      const daemon = await world.serve();
      const asNobody = (...what) =>
        execFileSync("/bin/bash", ["-c", request(daemon, ...what)], {
          ...NOBODY,
          cwd: "/",
          encoding: "utf8",
        });

      for (const what of ["GET /catalog", "GET /", "POST /sign-in", "CONNECT /mcp", "GET /events/live"]) {
        assertMentions(asNobody(...what.split(" ")), "403", "only the user who runs it");
      }
    },
    { skip: UNLESS_ROOT },
  );

  scenario(
    "root is let in",
    async (world) => {
      world.dropPrivileges();
      const script = request(await world.serve(), "GET", "/catalog");
      assertMentions(execFileSync("/bin/bash", ["-c", script], { encoding: "utf8" }), "200 OK");
    },
    { skip: UNLESS_ROOT },
  );
});
