// A scenario in which a real agent runs on a terminal of the daemon's.

import { scenario } from "../support/scenario.mjs";
import { setUp } from "./hooked.mjs";

export const ESCAPE = "\x1b";

/** Runs `body`, and shows the agent's terminal if it fails. */
export function detached(name, agent, body) {
  scenario(name, async (world, t) => {
    const stage = await setUp(world, agent);
    let id;
    const screen = async () => (await world.run(["logs", `session/${id}`])).stdout;
    try {
      await body(world, {
        ...stage,
        screen,
        async run(prompt, ...flags) {
          const args = ["agents", "run", agent.kind, "--detach", "--json", ...flags, "--", prompt];
          ({ id } = JSON.parse(await world.output(args)));
          return id;
        },
        send: (text) => world.output(["agents", "send", id, text]),
        trySend: (text) => world.run(["agents", "send", id, text]),
        press: (keys) => stage.daemon.post(`/agents/${id}/input`, { keys: [...Buffer.from(keys)] }),
      });
    } catch (error) {
      t.diagnostic((await screen()).slice(-3000));
      throw error;
    }
  });
}
