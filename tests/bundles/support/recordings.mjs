// Hook payloads and transcript lines recorded from the real agents.

import { readText } from "../../support/files.mjs";
import { fixture } from "./bundles.mjs";
import { HOUR } from "./text.mjs";

/** Shortly before the first recorded line. */
const RECORDED_AT = Date.parse("2026-12-25T17:13:00Z");

/** One shift for all recordings, since a fork repeats its parent's times. */
const SHIFT = Date.now() - HOUR - RECORDED_AT;

/** The lines of a recording, moved into the world's home and to about an hour ago. */
export function recording(world, name) {
  const text = readText(fixture("recordings", `${name}.jsonl`)).replaceAll("/home/me", world.env.HOME);
  const shifted = (key, value) => {
    if (key === "timestamp") return new Date(Date.parse(value) + SHIFT).toISOString();
    return key === "startTime" ? value + SHIFT : value;
  };
  const lines = text.trim().split("\n");
  return lines.map((line) => JSON.parse(line, shifted));
}
