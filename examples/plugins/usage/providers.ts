// The providers' limits, reduced to what the page draws.

import { happy, type Static, Type } from "happy-plugins";

const WINDOWS = [
  ["fiveHour", "5 hours"],
  ["weekly", "Week"],
  ["monthly", "Month"],
] as const;

export const Provider = Type.Object({
  id: Type.String(),
  plan: Type.Optional(Type.String()),
  error: Type.Optional(Type.String()),
  limits: Type.Array(
    Type.Object({ label: Type.String(), usedPercent: Type.Number(), resetsAt: Type.Optional(Type.Number()) }),
  ),
});

export async function readProviders(): Promise<Static<typeof Provider>[]> {
  return (await happy.providers.usage()).map(({ providerId, usage, error }) => ({
    id: providerId,
    plan: usage?.planName ?? undefined,
    error: error ?? undefined,
    limits: WINDOWS.flatMap(([key, label]) => {
      const window = usage?.windows[key];
      return window
        ? [{ label, usedPercent: window.usedPercent, resetsAt: window.resetsAt ?? undefined }]
        : [];
    }),
  }));
}
