// Mainstay, runit, pm2 and supervisord, each with the same idle children.

import { readFileSync, utimesSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { anonymousMemory, countWakeUps, memory, ownProcesses } from "./support/accounting.ts";
import { children, started, timeRestart } from "./support/children.ts";
import { Mainstay } from "./support/mainstay.ts";
import { furnished, mixedWork } from "./support/mixed.ts";
import { IS_SMOKE, installed, scaled, startPeers } from "./support/options.ts";
import { adopt, type Command, Place } from "./support/place.ts";
import { atMost, beside, type Goal, OWN, row, table } from "./support/report.ts";
import { type Each, each, interleave } from "./support/sampling.ts";

const CHILDREN = 20;
/** Past the timers that a start leaves behind, and the second after which the peers take a child for started. */
const SETTLE_MS = IS_SMOKE ? 2000 : 17_000;
/** A whole period of pm2's housekeeping. */
const IDLE_MS = IS_SMOKE ? 3000 : 30_000;

interface Supervisor {
  pid: number;
  status: Command;
}

type Start = (place: Place, commands: Each<Command>) => Promise<Supervisor>;

const shellWords = (command: Command) => command.map((word) => `'${word}'`).join(" ");

const mainstay: Start = async (place, commands) => {
  const { pid, binary } = await new Mainstay(commands, place).start();
  return { pid, status: [binary, "status"] };
};

const runit: Start = async (place, commands) => {
  each(commands, (command, name) =>
    place.write(`sv/${name}/run`, `#!/bin/sh\nexec ${shellWords(command)}\n`, 0o755),
  );
  // runsvdir waits a second if its folder has only just changed.
  utimesSync(place.path("sv"), 1, 1);
  const programs = installed("runit/usr/bin");
  Object.assign(place.env, { SVDIR: place.path("sv"), PATH: `${programs}:${place.env.PATH}` });
  const pid = place.background([`${programs}/runsvdir`, "-P", place.path("sv")]);
  return { pid, status: [`${programs}/sv`, "status", ...Object.keys(commands)] };
};

const pm2: Start = async (place, commands) => {
  const apps = each(commands, ([script, ...args], name) => ({ name, script, args, interpreter: "none" }));
  const file = place.write("apps.json", JSON.stringify({ apps: Object.values(apps) }));
  // These keep it from looking for a newer version and from starting its monitoring agent.
  Object.assign(place.env, {
    PM2_DISCRETE_MODE: "1",
    PM2_DISABLE_VERSION_CHECK: "1",
    PM2_NO_INTERACTION: "true",
  });
  const cli: Command = [process.execPath, installed("pm2/node_modules/pm2/bin/pm2")];
  await place.run([...cli, "ping"]);
  const pid = adopt(Number(readFileSync(place.path(".pm2/pm2.pid"), "utf8")));
  await place.run([...cli, "start", file]);
  return { pid, status: [...cli, "status"] };
};

const supervisord: Start = async (place, commands) => {
  const programs = each(
    commands,
    (it, name) => `[program:${name}]\ncommand=${shellWords(it)}\nautorestart=true`,
  );
  const file = place.write(
    "supervisord.conf",
    `[supervisord]
nodaemon=true
[unix_http_server]
file=${place.path("socket")}
[supervisorctl]
serverurl=unix://${place.path("socket")}
[rpcinterface:supervisor]
supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface
${Object.values(programs).join("\n")}`,
  );
  const pid = place.background([installed("supervisord/bin/supervisord"), "-c", file]);
  return { pid, status: [installed("supervisord/bin/supervisorctl"), "-c", file, "status"] };
};

async function launch(start: Start) {
  const place = new Place();
  const commands = children(place, CHILDREN);
  const supervisor = await start(place, commands);
  for (const name of Object.keys(commands)) await started(place, name);
  return { place, ...supervisor };
}

const NEVER: Goal = { text: "0", ratio: () => Number.POSITIVE_INFINITY, isMet: (_, own) => own === 0 };

export async function supervisors(): Promise<void> {
  table(`Supervising ${CHILDREN} children`);
  const peers = await startPeers(each({ runit, pm2, supervisord }, (start) => () => launch(start)));
  const own = await launch(mainstay);
  const all = { [OWN]: own, ...peers };

  await pause(SETTLE_MS);
  const pids = each(all, ({ pid }) => ownProcesses(pid));
  const meters = each(pids, countWakeUps);
  await pause(IDLE_MS);
  const wakeUps = each(meters, (woken) => woken() / (IDLE_MS / 1000));
  row("Idle wake-ups", "a second", wakeUps, NEVER);
  row("Idle memory", "MiB", each(pids, memory), atMost(0.5, "supervisord"));
  row("Of that, anonymous", "MiB", each(pids, anonymousMemory), beside("supervisord"));

  const commands = { ...all, "`/bin/true`": { place: own.place, status: ["/bin/true"] as Command } };
  const status = await interleave(commands, scaled(7), ({ place, status }) => place.time("wall", 5, status));
  row("`status`", "ms", status, atMost(2, "runit"));

  const restart = await interleave(all, scaled(CHILDREN - 1), ({ place }, round) =>
    timeRestart(place, `c${round}`),
  );
  row("SIGKILL to the replacement", "ms", restart, atMost(1, "pm2"), atMost(2, "runit"));

  const busy = await furnished();
  await mixedWork(busy);
  await pause(SETTLE_MS);
  row("The daemon alone, after work with plugins and sessions", "MiB", { [OWN]: memory([busy.pid]) });
}
