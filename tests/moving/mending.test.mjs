// What `import` and `connect` make of an entry or a server that the user has changed since.

import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { actions, giveServers, moveIn, program, runEntry, serversIn } from "./support/settings.mjs";

const withToken = (TOKEN) => ({ lab: program("lab", { env: { TOKEN } }) });

subject("a server that has been changed", () => {
  scenario("is taken over once it has the env_file that connect advised", async (world) => {
    const file = giveServers(world, "claude", withToken(`$\{LAB_TOKEN}`));
    assert.equal((await moveIn(world, "claude")).lab, "kept");

    const keys = writeFile(world.scratch("lab.env"), "LAB_TOKEN=open-sesame\n");
    appendFileSync(world.path("config/mainstay.toml"), `env_file = "${keys}"\n`);
    await world.output(["reload"]);

    assert.deepEqual(await actions(world, ["connect", "claude"]), { lab: "replaced" });
    const client = await runEntry(world, serversIn(file).lab);
    assertHas((await client.json("surroundings")).env, { TOKEN: "open-sesame" });
  });

  scenario("is not confused with another agent's, which has an env file of its own", async (world) => {
    const envFile = writeFile(world.scratch("prod.env"), "LAB_TOKEN=production\n");
    world.writeProfile("export LAB_TOKEN=mine");
    giveServers(world, "cursor", { lab: { ...withToken(`$\{env:LAB_TOKEN}`).lab, envFile } });
    await world.output(["mcp", "import"]);
    const file = giveServers(world, "claude", withToken(`$\{LAB_TOKEN}`));

    await moveIn(world, "claude");

    assertHas((await (await runEntry(world, serversIn(file).lab)).json("surroundings")).env, {
      TOKEN: "mine",
    });
  });

  scenario("in happy.toml alone is said to differ, and not to be missing", async (world) => {
    giveServers(world, "claude", withToken("first"));
    await world.output(["mcp", "import"]);
    world.write("config/happy.toml", readText(world.path("config/happy.toml")).replace("first", "second"));

    assertMentions(await world.output(["connect", "claude"]), /Kept lab .* differs/);
  });

  scenario("in the agent is imported with the command that removes its old form", async (world) => {
    const file = giveServers(world, "claude", withToken("old"));
    await moveIn(world, "claude");
    giveServers(world, "claude", { ...serversIn(file), ...withToken("new") });

    assertMentions(await world.output(["mcp", "import"]), "lab-2", "mainstay mcp remove lab`");
    await world.output(["mcp", "remove", "lab"]);
    await actions(world, ["connect", "claude"]);

    const { lab, mainstay } = serversIn(file);
    assertHas((await (await runEntry(world, lab)).json("surroundings")).env, { TOKEN: "new" });
    assert.deepEqual(mainstay.args, ["mcp", "serve", "--except-imported", "--except", "lab-2"]);
  });
});

subject("a server that is removed after connect", () => {
  scenario("is not handed back to its agent unasked, and its entry is named", async (world) => {
    const file = giveServers(world, "claude", { lab: program("lab"), other: program("other") });
    const original = readText(file);
    await moveIn(world, "claude");
    const connected = readText(file);

    const printed = await world.output(["mcp", "remove", "lab"]);

    assertMentions(printed, "entry lab in ~/.claude.json", "mainstay disconnect claude");
    assert.doesNotMatch(printed, /other/);
    assert.equal(readText(file), connected);
    await world.output(["disconnect", "claude"]);
    assert.equal(readText(file), original);
  });
});

subject("a server whose name looks like a flag", () => {
  scenario("works in both of the agent's entries", async (world) => {
    const file = giveServers(world, "claude", { "-lab": program("lab") });
    await moveIn(world, "claude");

    const { "-lab": lab, mainstay } = serversIn(file);
    assert.equal(await (await runEntry(world, lab)).ask("echo", { text: "Here." }), "Here.");
    assert.ok((await (await runEntry(world, mainstay)).names()).includes("plugin_list"));
  });
});
