// What becomes of a schema on its way to the daemon, and of arguments on their way to `execute`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Type as TypeBox } from "@sinclair/typebox";
import { runtimeUrl, sdk } from "./support/sdk.mjs";

const { decoderFor } = await import(runtimeUrl("schema/decode.js"));
const { toJsonSchema } = await import(runtimeUrl("schema/export.js"));
const { assertValid } = await import(runtimeUrl("schema/validate.js"));

const via = (T, schema, decode) => T.Transform(schema).Decode(decode).Encode(String);
const date = (T) => via(T, T.String(), (text) => new Date(text));
const twice = (T) => via(T, T.Number(), (value) => value * 2);
const label = (T, schema, name) => via(T, schema, () => name);
const either = (T, first, second) => T.Array(T.Union([label(T, first, "first"), label(T, second, "second")]));
const both = ["first", "second"];

// Name, schema, input, what `execute` receives.
const cases = [
  ["a property", (T) => T.Object({ at: date(T) }), { at: "1970", more: 1 }, { at: new Date(0), more: 1 }],
  ["no absent property", (T) => T.Object({ at: T.Optional(date(T)) }), {}, {}],
  ["no default", (T) => T.Object({ n: T.Optional(T.Number({ default: 1 })) }), {}, {}],
  ["array items", (T) => T.Array(twice(T)), [1, 2], [2, 4]],
  ["tuple items", (T) => T.Tuple([T.Number(), twice(T)]), [1, 1], [1, 2]],
  [
    "record values",
    (T) => T.Record(T.String(), twice(T)),
    { a: 1, constructor: 2 },
    { a: 2, constructor: 4 },
  ],
  ["extra properties", (T) => T.Object({}, { additionalProperties: twice(T) }), { a: 1 }, { a: 2 }],
  ["inside out", (T) => via(T, T.Object({ n: twice(T) }), ({ n }) => n + 1), { n: 5 }, 11],
  ["stacked transforms", (T) => via(T, twice(T), (n) => n + 1), 5, 11],
  ["a nullable value", (T) => T.Array(T.Union([twice(T), T.Null()])), [1, null], [2, null]],
  [
    "each part of an intersection",
    (T) => T.Intersect([T.Object({ at: date(T) }), T.Object({ n: twice(T) })]),
    { at: "1970", n: 1 },
    { at: new Date(0), n: 2 },
  ],
  [
    "every level of a recursive value",
    (T) => T.Recursive((Self) => T.Object({ n: twice(T), next: T.Optional(Self) })),
    { n: 1, next: { n: 2 } },
    { n: 2, next: { n: 4 } },
  ],
  ["a union by number kind", (T) => either(T, T.Integer(), T.Number()), [1, 1.5], both],
  ["a union by range", (T) => either(T, T.Number({ exclusiveMinimum: 0 }), T.Number()), [1, 0], both],
  ["a union by pattern", (T) => either(T, T.RegExp(/^a/i), T.String()), ["Ab", "b"], both],
  ["a union by character", (T) => either(T, T.RegExp(/^.$/u), T.String()), ["🚀", "ab"], both],
  ["a union by emoji", (T) => either(T, T.RegExp(/[😀-😎]/u), T.String()), ["😁", "🚀"], both],
  [
    "a union by a loose pattern",
    (T) => either(T, T.String({ pattern: "\\@" }), T.String()),
    ["@", "a"],
    both,
  ],
  ["a union by key", (T) => either(T, T.Object({ a: T.Any() }), T.Object({})), [{ a: 1 }, { b: 1 }], both],
  [
    "a union by tag",
    (T) => either(T, T.Object({ is: T.Literal("a") }), T.Object({ is: T.Literal("b") })),
    [{ is: "a" }, { is: "b" }],
    both,
  ],
];

for (const [builder, T] of Object.entries({ Type: sdk.Type, TypeBox })) {
  for (const [name, build, input, expected] of cases) {
    test(`${builder} decodes ${name}`, () => assert.deepEqual(decoderFor(build(T))(input), expected));
  }

  test(`${builder}'s tuples and expressions are sent as JSON Schema 2020-12`, () => {
    assert.deepEqual(toJsonSchema(T.Tuple([T.RegExp(/a/i)])), {
      type: "array",
      prefixItems: [{ type: "string", pattern: "(?i:a)" }],
      minItems: 1,
      maxItems: 1,
    });
  });
}

test("a schema written by hand, or in an older dialect, is sent as it is", () => {
  const { Type } = sdk;
  const older = Type.Object(
    { a: Type.Tuple([Type.Null()]) },
    { $schema: "http://json-schema.org/draft-07/schema#" },
  );
  const byHand = { type: "object", properties: { a: { items: [true] } }, default: { type: "RegExp" } };
  for (const schema of [older, byHand]) {
    assert.deepEqual(toJsonSchema(schema), JSON.parse(JSON.stringify(schema)));
  }
});

test("a schema that is derived from a recursive one, or points at another, takes it along", () => {
  const { Type } = sdk;
  const tree = Type.Recursive((Self) => Type.Object({ n: twice(Type), below: Type.Array(Self) }));
  const below = (n) => ({ below: [{ n, below: [] }] });
  for (const schema of [
    Type.Partial(tree),
    Type.Pick(tree, ["below"]),
    Type.Composite([Type.Omit(tree, ["n"])]),
    Type.Object({ below: Type.Index(tree, ["below"]) }),
    Type.Object({ below: Type.Array(Type.Ref(tree)) }),
  ]) {
    assert.deepEqual(decoderFor(schema)(below(1)), below(2));
    for (const form of [schema, toJsonSchema(schema)]) {
      assertValid(form, below(1), "It");
      assert.throws(() => assertValid(form, { below: [{ below: [] }] }, "It"), /\/below\/0 must .*n/);
    }
  }
  assert.equal(toJsonSchema(Type.Object({ tree, part: Type.Partial(tree) })).$defs, undefined);
});

test("a key named __proto__ stays a key", () => {
  const decoded = decoderFor(sdk.Type.Object({ n: twice(sdk.Type) }))(JSON.parse('{"__proto__":{"a":1}}'));
  assert.deepEqual([Object.keys(decoded), decoded.a], [["__proto__"], undefined]);
});

test("a field that the parts of an object share is decoded once", () => {
  const { Type } = sdk;
  const base = { n: twice(Type), set: via(Type, Type.Object({ n: twice(Type) }), ({ n }) => new Set([n])) };
  const parts = [Type.Object(base), Type.Object({ ...base, more: twice(Type) })];
  for (const schema of [Type.Intersect(parts), Type.Composite(parts)]) {
    const decoded = decoderFor(schema)({ n: 1, set: { n: 2 }, more: 3 });
    assert.deepEqual(decoded, { n: 2, set: new Set([4]), more: 6 });
  }
});

test("a recursive union is read a few times a level, even with its tag last", () => {
  const { Type } = sdk;
  const schema = Type.Recursive((Self) =>
    Type.Union(
      ["and", "or"].map((op) =>
        Type.Object({ args: Type.Array(Self), op: label(Type, Type.Literal(op), op) }),
      ),
    ),
  );
  const DEPTH = 40;
  let reads = 0;
  const level = (args) => ({
    get args() {
      assert.ok(++reads < 10 * DEPTH, "The value is read over and over.");
      return args;
    },
    op: "or",
  });
  let value = level([]);
  for (let depth = 1; depth < DEPTH; depth++) value = level([value]);

  assert.equal(JSON.stringify(decoderFor(schema)(value)), JSON.stringify(value));
});
