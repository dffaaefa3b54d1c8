// JSON whose numbers stay as they were written. A double cannot hold an id such as 1234567890123456789.

/** A reviver for `JSON.parse`. A number that would be written back differently becomes raw JSON. */
export function exactNumbers(_: string, value: unknown, { source }: { source?: string } = {}): unknown {
  return typeof value === "number" && source && source !== String(value) ? JSON.rawJSON(source) : value;
}

export function parseExactly(text: string): unknown {
  return JSON.parse(text, exactNumbers);
}

export function isNumber(value: unknown): boolean {
  return typeof value === "number" || JSON.isRawJSON(value);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** A string as it is, and anything else as JSON. */
export function textOf(value: unknown, indent?: number): string {
  return typeof value === "string" ? value : JSON.stringify(value ?? null, null, indent);
}
