// The recorded samples of the Connect wire, and comparing an answer's shape with theirs.

import assert from "node:assert/strict";
import { join } from "node:path";
import { CHECKOUT, readJsonLines, readText } from "../../support/files.mjs";

const FOLDER = join(CHECKOUT, "tests/connect/samples");

export const SAMPLE_EVENTS = readJsonLines(join(FOLDER, "turn-events.jsonl")).map(({ event }) => event);
export const SAMPLE_STATE = JSON.parse(readText(join(FOLDER, "session-state.json")));
export const SAMPLE_CATALOG = JSON.parse(readText(join(FOLDER, "catalog.json")));

/** Objects whose keys are ids or a tool's own. */
const OPEN_OBJECTS = ["arguments", "messageCreatedAt", "messageEventId"];

function kindOf(value) {
  if (Array.isArray(value)) return "array";
  return value === null ? "null" : Number.isInteger(value) ? "integer" : typeof value;
}

/**
 * Where `value` lacks a key of `sample` or has another type for it. More keys are fine. Each item of a
 * sample's array needs some item of the same shape.
 */
function differences(value, sample, path) {
  if (kindOf(value) !== kindOf(sample)) return [`${path} is ${kindOf(value)}, not ${kindOf(sample)}`];
  if (Array.isArray(sample)) {
    return sample.flatMap((item, at) => {
      const each = value.map((candidate) => differences(candidate, item, `${path}[${at}]`));
      return each.sort((a, b) => a.length - b.length)[0] ?? [`${path} is empty`];
    });
  }
  if (kindOf(sample) !== "object" || OPEN_OBJECTS.includes(path.split(".").at(-1))) return [];
  return Object.keys(sample).flatMap((key) => differences(value[key], sample[key], `${path}.${key}`));
}

export function assertShape(value, sample, name = "") {
  assert.deepEqual(differences(value, sample, name), []);
}
