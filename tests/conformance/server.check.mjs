// The server scenarios, through `/mcp/NAME`: each revision against a fixture of each generation.

import { createServer, request } from "node:http";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { scenario } from "../support/scenario.mjs";
import { reasonToSkip, SERVER_FAILURES } from "./expected-failures.mjs";
import { assertVerdict, REVISIONS, referee, scenariosOf, title } from "./referee.mjs";

/** The referee cannot send a token. This adds one, and leaves every other header, Host and Origin too. */
async function addToken(world, daemon) {
  const proxy = createServer((incoming, outgoing) => {
    const headers = [...incoming.rawHeaders, "Authorization", `Bearer ${daemon.token}`];
    const onward = request({
      ...daemon.tcp,
      method: incoming.method,
      path: incoming.url,
      headers,
      agent: false,
    });
    onward.on("response", (response) => {
      outgoing.writeHead(response.statusCode, response.rawHeaders).flushHeaders();
      pipeline(response, outgoing, () => undefined);
    });
    onward.on("error", () => outgoing.destroy());
    outgoing.on("close", () => onward.destroy());
    incoming.pipe(onward);
  });
  await world.listen({ host: "127.0.0.1", port: 0 }, proxy);
  return `http://127.0.0.1:${proxy.address().port}`;
}

for (const revision of REVISIONS) {
  for (const era of ["legacy", "modern"]) {
    scenario(`server scenarios of ${revision}, with a ${era} server behind Mainstay`, async (world, t) => {
      const args = [join(import.meta.dirname, "fixture/server.mjs"), era];
      world.configureServers({ fixture: { command: process.execPath, args } });
      // Only this revision's scenarios ask for the client's roots, which a shared server does not get.
      if (revision === "2026-07-28")
        world.write("config/mainstay.toml", '[servers.fixture]\nscope = "session"\n');
      const url = `${await addToken(world, await world.serve())}/mcp/fixture`;
      const options = ["server", "--url", url, "--requirements", revision];
      const folderOf = await referee(world, `server/${revision}-${era}`, options);

      for (const listed of scenariosOf(revision, "server")) {
        const failure = SERVER_FAILURES[revision][era][listed.name];
        await t.test(title(listed, failure), { skip: reasonToSkip(listed.name) }, () =>
          assertVerdict(folderOf(listed.name), failure?.checks),
        );
      }
    });
  }
}
