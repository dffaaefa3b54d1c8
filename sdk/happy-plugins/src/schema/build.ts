// The builders that make a schema from scratch or wrap others.

import {
  KIND,
  make,
  mapValues,
  marked,
  type Node,
  nodeOf,
  OPTIONAL,
  READONLY,
  TARGET,
  TRANSFORM,
  typed,
} from "./marks.js";
import type * as T from "./types.js";
import type { Options, TSchema } from "./types.js";

export function string(options?: T.StringOptions): TSchema<string> {
  return make("String", options, { type: "string" });
}

export function number(options?: T.NumberOptions): TSchema<number> {
  return make("Number", options, { type: "number" });
}

export function integer(options?: T.NumberOptions): TSchema<number> {
  return make("Integer", options, { type: "integer" });
}

export function boolean(options?: Options): TSchema<boolean> {
  return make("Boolean", options, { type: "boolean" });
}

export function nil(options?: Options): TSchema<null> {
  return make("Null", options, { type: "null" });
}

// biome-ignore lint/suspicious/noExplicitAny: `any` is what this schema stands for.
export function any(options?: Options): TSchema<any> {
  return make("Any", options, {});
}

export function unknown(options?: Options): TSchema<unknown> {
  return make("Unknown", options, {});
}

export function never(options?: Options): TSchema<never> {
  return make("Never", options, { not: {} });
}

export function not(schema: TSchema, options?: Options): TSchema<unknown> {
  return make("Not", options, { not: schema });
}

/** Any JSON Schema, with the static type that the author claims for it. */
export function unsafe<Value = unknown>(schema: Options = {}): TSchema<Value> {
  return typed({ [KIND]: "Unsafe", ...schema });
}

export function literal<const Value extends T.Primitive>(value: Value, options?: Options): T.TLiteral<Value> {
  return make("Literal", options, { const: value, type: typeof value });
}

export function enumeration<const Members extends Record<string, string | number>>(
  members: Members,
  options?: Options,
): TSchema<Members[keyof Members]> {
  // A compiled numeric enum also maps each number back to its name.
  const named = Object.entries(members).filter(([key]) => Number.isNaN(Number(key)));
  return literals(new Set(named.map(([, value]) => value)), options);
}

export function literals<Result extends TSchema>(values: Iterable<T.Primitive>, options?: Options): Result {
  const members = Array.from(values, (value) => literal(value));
  return typed(nodeOf(union(members, options)));
}

export function array<Item extends TSchema>(items: Item, options?: T.ArrayOptions): T.TArray<Item> {
  return make("Array", options, { type: "array", items });
}

export function tuple<const Items extends readonly TSchema[]>(
  items: Items,
  options?: Options,
): T.TTuple<Items> {
  return make("Tuple", options, {
    type: "array",
    ...(items.length > 0 && { items, additionalItems: false }),
    minItems: items.length,
    maxItems: items.length,
  });
}

export function object<P extends T.Properties>(properties: P, options?: T.ObjectOptions): T.TObject<P> {
  const required = Object.entries(properties)
    .filter(([, schema]) => !isOptional(schema))
    .map(([key]) => key);
  return make("Object", options, { type: "object", ...(required.length > 0 && { required }), properties });
}

export function union<const Members extends readonly TSchema[]>(
  members: Members,
  options?: Options,
): T.TUnion<Members> {
  return collapsed(members, options) ?? make("Union", options, { anyOf: members });
}

export function intersect<const Members extends readonly TSchema[]>(
  members: Members,
  options?: T.IntersectOptions,
): T.TIntersect<Members> {
  const closed = options?.unevaluatedProperties !== undefined && options.unevaluatedProperties !== true;
  const objects = closed || members.every((member) => member.type === "object");
  return (
    collapsed(members, options) ??
    make("Intersect", options, { ...(objects && { type: "object" }), allOf: members })
  );
}

/** No members is `Never` and one member is itself; only more than one needs a keyword. */
function collapsed<Result extends TSchema>(
  members: readonly TSchema[],
  options?: Options,
): Result | undefined {
  if (members.length > 1) return undefined;
  const [only = never()] = members;
  return typed({ ...options, ...nodeOf(only) });
}

export function isOptional(schema: TSchema): boolean {
  return nodeOf(schema)[OPTIONAL] !== undefined;
}

export function optional<S extends TSchema, On extends boolean = true>(
  schema: S,
  on?: On,
): On extends true ? S & T.IsOptional : T.Without<S, T.IsOptional> {
  return marked(schema, OPTIONAL, on !== false && "Optional");
}

export function readonly<S extends TSchema, On extends boolean = true>(
  schema: S,
  on?: On,
): On extends true ? S & T.IsReadonly : T.Without<S, T.IsReadonly> {
  return marked(schema, READONLY, on !== false && "Readonly");
}

export function readonlyOptional<S extends TSchema>(schema: S): S & T.IsOptional & T.IsReadonly {
  return readonly(optional(schema));
}

/** The schema that only this JSON value matches. */
export function constant<const Value>(value: Value, options?: Options): TSchema<Value> {
  return typed({ ...options, ...nodeOf(describe(value)) });
}

function describe(value: unknown): TSchema {
  if (value === null) return nil();
  if (Array.isArray(value)) return tuple(value.map(describe));
  if (typeof value === "object") return object(mapValues(value as Record<string, unknown>, describe));
  if (typeof value === "string" || typeof value === "number" || typeof value === "boolean") {
    return literal(value);
  }
  throw new TypeError(`Type.Const takes JSON values, not ${typeof value}.`);
}

let unnamedRecursives = 0;

export function recursive<Body extends TSchema>(
  build: (self: TSchema<T.Self>) => Body,
  options?: Options,
): T.TRecursive<Body> {
  // A bundled TypeBox counts T0, T1 and so on; another prefix keeps the two apart in one schema.
  const $id = options?.$id ?? `Recursive${unnamedRecursives++}`;
  const body = build(make("This", undefined, { $ref: $id, [TARGET]: () => whole }));
  const whole: Node = { ...options, ...nodeOf(body), $id };
  return typed(whole);
}

/** Points at a schema that has an `$id`. One that is only named must appear somewhere in the same input schema. */
export function ref<const Target extends TSchema | string>(
  target: Target,
  options?: Options,
): T.TRef<Target> {
  const $ref = typeof target === "string" ? target : target.$id;
  if ($ref === undefined) throw new TypeError("Type.Ref needs a name, or a schema that has an $id.");
  return make("Ref", options, typeof target === "string" ? { $ref } : { $ref, [TARGET]: () => target });
}

/** Schemas that refer to each other by name, with `Type.Ref`. `Import` gives one, with the others under `$defs`. */
export function namespace<P extends T.Properties>(schemas: P): T.TModule<P> {
  return {
    Import(name, options) {
      const $defs = mapValues(schemas, (schema, $id) => ({ ...($id === name && options), ...schema, $id }));
      return make("Import", undefined, { $defs, $ref: name });
    },
  };
}

export interface TransformBuilder<S extends TSchema> {
  Decode<Decoded>(decode: (value: S["decoded"]) => Decoded): {
    Encode(encode: (value: Decoded) => S["decoded"]): TSchema<S["static"], Decoded> & T.Modifiers<S>;
  };
}

/** `Decode` turns the JSON that a caller sent into what the tool's `execute` receives. */
export function transform<S extends TSchema>(schema: S): TransformBuilder<S> {
  const node = nodeOf(schema);
  const inner = node[TRANSFORM] ?? { Decode: (value) => value, Encode: (value) => value };
  return {
    Decode: (decode) => ({
      Encode: (encode) =>
        typed({
          ...node,
          [TRANSFORM]: {
            Decode: (value) => decode(inner.Decode(value)),
            Encode: (value) => inner.Encode(encode(value as never)),
          },
        }),
    }),
  };
}
