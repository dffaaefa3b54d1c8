// `happy.ui.startApplication`: registers a bundle and runs its actions. The daemon knows only their names,
// so their schemas are enforced here.

import { decoderFor } from "../schema/decode.js";
import { assertValid } from "../schema/validate.js";
import { Calls } from "../wire/calls.js";
import { keepRegistered } from "../wire/reconnect.js";
import { anything, list, object, openObject, optional, tagged, text } from "../wire/shape.js";
import type { Transport } from "../wire/transport.js";
import { applicationRegistration, MAX_ACTIONS } from "./bundle.js";
import { actionDefinition } from "./rules.js";
import type { AnyAction, HappyPluginApplication, HappyPluginApplicationOptions } from "./types.js";

const withActions = openObject({ actions: optional(list(actionDefinition, 0, MAX_ACTIONS)) });
const registered = object({ generation: text, registrationId: text });

const applicationEvent = tagged({
  request: { requestId: text, action: text, input: anything },
  cancel: { requestId: text },
});

export async function startApplication(
  transport: Transport,
  options: HappyPluginApplicationOptions,
): Promise<HappyPluginApplication> {
  withActions(options, "application");
  const { id, actions = [] } = options;
  const body = applicationRegistration(
    { ...options, actions: actions.map(({ name }) => name) },
    "application",
  );
  const handlers = new Map(actions.map((action) => [action.name, handlerFor(action)]));
  const calls = new Calls(transport, "The action's output");
  let generation = "";

  async function run(action: string, input: unknown, signal: AbortSignal): Promise<unknown> {
    const handler = handlers.get(action);
    if (!handler) throw new Error(`The application "${id}" has no action "${action}".`);
    return handler(input, signal);
  }

  const registration = await keepRegistered(transport, {
    collection: "/ui/applications",
    body,
    answer(value, label) {
      const answer = registered(value, label);
      generation = answer.generation;
      return answer;
    },
    event: applicationEvent,
    onEvent(event, path) {
      if (event.type === "cancel") calls.cancel(event.requestId);
      else
        void calls.answer(`${path}/actions`, event.requestId, (signal) =>
          run(event.action, event.input, signal),
        );
    },
    onEnd: (reason) => calls.abortAll(reason),
  });
  const live = {
    id: { value: id, enumerable: true },
    generation: { get: () => generation, enumerable: true },
  };
  return Object.defineProperties(registration, live) as HappyPluginApplication;
}

function handlerFor(action: AnyAction): (input: unknown, signal: AbortSignal) => Promise<unknown> {
  const decode = decoderFor(action.inputSchema);
  return async (input, signal) => {
    assertValid(action.inputSchema, input, `Invalid input for ${action.name}`);
    // What is checked is what the page gets: dates as text, no `undefined`, and `null` for nothing.
    const output: unknown = JSON.parse(
      JSON.stringify(await action.execute(decode(input) as never, { signal })) ?? "null",
    );
    assertValid(action.outputSchema, output, `Invalid output from ${action.name}`);
    return output;
  };
}
