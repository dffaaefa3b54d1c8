// `JSON.stringify` quietly turns a Map into `{}` and NaN into `null`. A workflow is told instead.

const MAX_DEPTH = 100;

/** As `JSON.stringify`, but throws for what JSON cannot hold, with its path from `name`. */
export function strictJson(value: unknown, name: string): string {
  const above: { holder: object; path: string }[] = [];
  return JSON.stringify(value ?? null, function (this: object, key: string, member: unknown) {
    while (above.length > 0 && above.at(-1)?.holder !== this) above.pop();
    const parent = above.at(-1)?.path;
    const path = parent === undefined ? name : Array.isArray(this) ? `${parent}[${key}]` : `${parent}.${key}`;
    const found = above.some(({ holder }) => holder === member) ? "a cycle" : unfit(member);
    if (found) throw new TypeError(`The ${name} is not JSON: ${path} is ${found}.`);
    if (typeof member === "object" && member !== null && above.push({ holder: member, path }) > MAX_DEPTH) {
      throw new RangeError(`The ${name} is nested more than ${MAX_DEPTH} deep.`);
    }
    return member;
  });
}

function unfit(value: unknown): string | undefined {
  if (typeof value === "number") return Number.isFinite(value) ? undefined : String(value);
  if (typeof value === "function") return "a function";
  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (["Undefined", "Null", "Boolean", "String", "Array", "Object"].includes(kind)) return undefined;
  return `${/^[AEIO]/.test(kind) ? "an" : "a"} ${kind}`;
}
