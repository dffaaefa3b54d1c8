// The error that carries a refusal from the daemon, and the wording of anything thrown.

/** The daemon answered with a status outside 2xx. Bad input and socket failures are other errors. */
export class HappyPluginApiError extends Error {
  override readonly name = "HappyPluginApiError";
  readonly status: number;
  readonly code: string | undefined;
  readonly retryable: boolean = false;
  // Rig fills these in for its compute API. They are declared so that code which reads them compiles.
  declare readonly state: undefined;
  declare readonly phase: undefined;
  declare readonly percent: undefined;
  declare readonly elapsedMs: undefined;
  declare readonly startedAt: undefined;
  declare readonly lastProgressAt: undefined;

  constructor(status: number, message: string, code?: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** Belongs to Rig's compute API, which Mainstay does not have. It is here so that importing it is harmless. */
export class HappyComputeProviderError extends Error {
  override readonly name = "HappyComputeProviderError";
}

/** Never empty and never throws, because the daemon refuses a failure without text. */
export function messageOf(thrown: unknown): string {
  try {
    return String(thrown instanceof Error ? thrown.message || thrown.name : thrown) || "Unknown error.";
  } catch {
    return "Unknown error.";
  }
}
