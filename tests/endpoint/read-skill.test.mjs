// How skills reach the model.

import assert from "node:assert/strict";
import { join } from "node:path";
import { assertMentions, assertOmits } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { connect } from "./support/client.mjs";
import { CLIENTS } from "./support/pairings.mjs";
import { skillText, userRoot, writeSkill } from "./support/skills.mjs";

/** As much of a server's instructions as Claude Code passes on to the model. */
const PASSED_ON = 4096;

const catalogOf = async (client) => (await client.definition("read_skill")).description;

async function serveWithSkill(world) {
  const location = writeSkill(userRoot(world), "deploy");
  await world.serve();
  return { location, directory: join(location, ".."), client: await connect(world) };
}

subject("a client is told of its own project's skills, and can read them", () => {
  for (const kind of CLIENTS) {
    scenario(kind.title, async (world) => {
      writeSkill(userRoot(world), "everywhere");
      writeSkill(world.scratch("ours/.agents/skills"), "our-release");
      writeSkill(world.scratch("theirs/.agents/skills"), "their-release");
      await world.serve();
      const client = await connect(world, { ...kind, cwd: world.scratch("ours") });

      const [{ instructions }, catalog] = [client.greeting, await catalogOf(client)];
      assertMentions(instructions, "read_skill", "everywhere", "our-release");
      assertMentions(catalog, "Use for everywhere.", "Use for our-release.");
      assertOmits(instructions + catalog, "their-release");
      assertMentions(await client.ask("read_skill", { name: "our-release" }), "The steps of our-release.");
      await client.failure("read_skill", { name: "their-release" });
    });
  }
});

subject("read_skill", () => {
  scenario("gives the whole file as it is now, and says where it is", async (world) => {
    const { client, directory } = await serveWithSkill(world);
    await client.ask("read_skill", { name: "deploy" });
    const body = `${"A step.\n".repeat(5000)}The last step.`;
    writeSkill(userRoot(world), "deploy", skillText("deploy", "Ships it.", body));
    assertMentions(await client.ask("read_skill", { name: "deploy" }), body, directory);
  });

  scenario("gives a file beside the skill, and none outside its folder", async (world) => {
    const { client, directory } = await serveWithSkill(world);
    const outside = writeFile(join(directory, "../private.txt"), "not for the model");
    writeFile(join(directory, "reference/steps.md"), "The details.");
    writeFile(join(directory, "shortcut"), { link: outside });
    const read = (path) => ({ name: "deploy", path });

    assertMentions(await client.ask("read_skill", read("reference/steps.md")), "The details.");
    for (const path of ["../private.txt", outside, "shortcut", "absent.md"]) {
      assertOmits(await client.failure("read_skill", read(path)), "not for the model");
    }
  });

  scenario("suggests the skill that a misspelt name is near", async (world) => {
    const { client } = await serveWithSkill(world);
    assertMentions(await client.failure("read_skill", { name: "deplyo" }), "deplyo", "deploy");
  });

  scenario("finds a skill that was written after the agent connected", async (world) => {
    const { client } = await serveWithSkill(world);
    await catalogOf(client);
    writeSkill(userRoot(world), "fresh");
    assertMentions(await client.ask("read_skill", { name: "fresh" }), "The steps of fresh.");
    assertMentions(await catalogOf(client), "fresh");
  });

  scenario("gives the built-in skill", async (world) => {
    const { client } = await serveWithSkill(world);
    assertMentions(await client.ask("read_skill", { name: "local-plugin-icon" }), "PNG");
  });

  scenario("gains the skill of a plugin that is installed, and the agent is told", async (world) => {
    const { client } = await serveWithSkill(world);
    await catalogOf(client);
    const recipe = {
      manifest: { main: undefined },
      files: { "skills/lesson/SKILL.md": skillText("lesson") },
    };
    await world.connect().install(world.pluginSource("tutor", recipe));

    await client.hears("tools/list_changed");
    assertMentions(await catalogOf(client), "Use for lesson.");
    assertMentions(await client.ask("read_skill", { name: "lesson" }), "The steps of lesson.");
  });

  scenario("waits for the slow plugin that has the skill, after its death or the daemon's", async (world) => {
    const slow = `import { happy } from "happy-plugins";
      setTimeout(() => happy.ready("Ready."), 2500);
      setInterval(() => {}, 60_000);`;
    const files = { "skills/lesson/SKILL.md": skillText("lesson"), "index.ts": slow };
    const daemon = await world.serveInstalled("tutor", { files });
    const client = await connect(world);
    const read = () => client.ask("read_skill", { name: "lesson" });

    await daemon.killChild("plugin/tutor");
    assertMentions(await read(), "The steps of lesson.");
    await daemon.kill("SIGKILL");
    assertMentions(await read(), "The steps of lesson.");
  });

  scenario("reads any of a great many skills, and the instructions stay short", async (world) => {
    for (let index = 0; index < 600; index++) {
      writeSkill(userRoot(world), `skill-${index}`, skillText(`skill-${index}`, "word ".repeat(200)));
    }
    const { client } = await serveWithSkill(world);
    assert.ok(client.greeting.instructions.length <= PASSED_ON, client.greeting.instructions);
    assertMentions(await client.ask("read_skill", { name: "skill-99" }), "The steps of skill-99.");
  });
});
