// Fills a session with turns, as fast as its agent answers.

import assert from "node:assert/strict";
import { once } from "node:events";
import { inTime } from "../../support/wait.mjs";

/** Runs `count` turns, each as soon as the last has ended. Returns their run ids. */
export async function converse({ stream }, chat, count) {
  const [runIds, answers] = [[], []];
  let read = stream.frames.length;
  while (runIds.length < count) {
    answers.push(chat.send(`Turn ${runIds.length}`));
    while (runIds.length < answers.length) {
      await inTime("the next event", once(stream.response, "data"));
      for (; read < stream.frames.length; read++) {
        const { type, data } = stream.frames[read].data.event;
        assert.notEqual(type, "run_error", data.errorMessage);
        if (type === "run_finished") runIds.push(data.runId);
      }
    }
  }
  await Promise.all(answers);
  return runIds;
}
