// The scripted model as a test sees it. The top of scripted-model.mjs says what a prompt can make it do.

import { join } from "node:path";
import { readJsonLines, writeFile } from "../support/files.mjs";
import { eventually } from "../support/wait.mjs";

/** A prompt whose turn outlasts any test. */
export const ENDLESS = "SLEEP 600000";

/** Makes the model ask for all the calls of its prompt in one reply. */
export const TOGETHER = "TOGETHER";

/** The line of a prompt that makes the model call a tool and answer with its result. */
export function call(tool, args) {
  return `CALL ${tool} ${JSON.stringify(args)}`;
}

/** Claude tells the model the names of its MCP tools, and Codex has them looked up by a script. */
export const LIST_TOOLS = {
  claude: "SAY hello",
  codex: call("exec", "text(ALL_TOOLS.map((tool) => tool.name))"),
};

export function occurrences(request, text) {
  return JSON.stringify(request).split(text).length - 1;
}

/** Side requests, such as for a title, offer no tools or ask for JSON. */
function isOfTurn(request) {
  return occurrences(request, '"tools":[{') > 0 && !request.text?.format;
}

export async function startModel(world, headers = {}) {
  const log = writeFile(world.scratch("model-requests.jsonl"), "");
  const script = join(import.meta.dirname, "scripted-model.mjs");
  const args = [script, "--log", log, "--headers", JSON.stringify(headers)];
  const [url] = await world.spawn(process.execPath, args).prints(/^http:\S+(?=\n)/);
  /** The body of every request so far. Gemini names the model in the path alone. */
  const requests = () =>
    readJsonLines(log).map(({ path, body }) => ({ model: path.match(/\/models\/([^:]+):/)?.[1], ...body }));
  const turnRequests = () => requests().filter(isOfTurn);
  return {
    url,
    requests,
    turnRequests,

    /** Waits for the first request of a turn that holds `text`, and returns it. */
    modelGets: (text) =>
      eventually(`the model to get "${text}"`, () =>
        turnRequests().find((request) => occurrences(request, text) > 0),
      ),
  };
}
