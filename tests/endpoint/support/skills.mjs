// Writes skills, and asks the command line about them.

import { join } from "node:path";
import { writeFile } from "../../support/files.mjs";

export function skillText(name, description = `Use for ${name}.`, body = `The steps of ${name}.`) {
  return `---\nname: ${name}\ndescription: ${description}\n---\n\n${body}\n`;
}

export function userRoot(world, folder = ".agents") {
  return join(world.env.HOME, folder, "skills");
}

/** Writes `folder/SKILL.md` under a root and returns its path. */
export function writeSkill(root, folder, text = skillText(folder)) {
  return writeFile(join(root, folder, "SKILL.md"), text);
}

/** What `skills list` says: `skills` by name, and `skipped` as a reason by path. */
export async function listedSkills(world, cwd) {
  const { skills, skipped } = await world.json(["skills", "list"], { cwd });
  return {
    skills: Object.fromEntries(skills.map((skill) => [skill.name, skill])),
    skipped: Object.fromEntries(skipped.map(({ path, reason }) => [path, reason])),
  };
}

/** The names of the skills that are not built in. */
export function ownNames({ skills }) {
  return Object.keys(skills)
    .filter((name) => skills[name].source !== "builtin")
    .sort();
}
