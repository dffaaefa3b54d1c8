// `Type` against the real TypeBox: the same calls must give the same JSON.

import assert from "node:assert/strict";
import { test } from "node:test";
import { JsonTypeBuilder, Type as TypeBox } from "@sinclair/typebox";
import { sdk } from "./support/sdk.mjs";

const { Type } = sdk;
const json = (schema) => JSON.parse(JSON.stringify(schema));
const note = { description: "A note." };
const same = (value) => value;

const user = (T) =>
  T.Object(
    { id: T.Integer(), name: T.String(), nick: T.Optional(T.String()) },
    { $id: "User", title: "User", additionalProperties: false },
  );
const pet = (T) => T.Object({ id: T.String(), nick: T.Optional(T.Null()), legs: T.Number() });
const sizes = (T) => T.Union([T.Literal("s"), T.Literal("m"), T.Literal("l")]);

const cases = [
  (T) => T.String({ minLength: 1, format: "email", default: "a@example.com" }),
  (T) => T.String({ type: "number" }),
  (T) => T.Number({ exclusiveMinimum: 0 }),
  (T) => T.Integer({ multipleOf: 2 }),
  (T) => [T.Boolean(note), T.Null(note), T.Any(note), T.Unknown(note), T.Never(note)],
  (T) => [T.Literal("a", note), T.Literal(0), T.Literal(false)],
  (T) => T.Not(T.String(), note),
  (T) => T.Unsafe({ type: "string", enum: ["a", "b"] }),
  (T) => T.Enum({ A: "a", B: "b", Alias: "a" }, note),
  (T) => [T.Enum({ A: 0, B: 1, 0: "A", 1: "B" }), T.Enum({ A: 1 }), T.Enum({})],
  (T) => T.Array(T.String(), { uniqueItems: true, contains: T.Literal("a") }),
  (T) => [T.Tuple([T.String(), T.Number()], note), T.Tuple([])],
  (T) => [user(T), T.Object({}), T.Object({}, { additionalProperties: T.Number() })],
  (T) => T.Object({ a: T.Readonly(T.Null()), b: T.ReadonlyOptional(T.Null()) }),
  (T) => T.Object({ a: T.Optional(T.Optional(T.Null()), false), b: T.Optional(T.Null(), true) }),
  (T) => T.Object({ ...user(T).properties, extra: T.Boolean() }),
  (T) => T.Object({ a: T.Union([T.Optional(T.Null()), T.String()]), b: T.Union([T.Optional(T.Null())]) }),
  (T) => [sizes(T), T.Union([sizes(T), T.Null()], note), T.Union([T.Null()], note), T.Union([], note)],
  (T) => T.Intersect([user(T), pet(T)], { unevaluatedProperties: false }),
  (T) => [T.Intersect([T.String(), pet(T)]), T.Intersect([pet(T)], note), T.Intersect([])],
  (T) =>
    [T.String(), T.Number(), T.Integer(), T.Any(), T.Never()].map((key) => T.Record(key, T.Null(), note)),
  (T) => [sizes(T), T.Literal("a"), T.Boolean(), T.Null()].map((key) => T.Record(key, T.Null(), note)),
  (T) => [T.String({ pattern: "^x-" }), T.RegExp(/^x-/)].map((key) => T.Record(key, T.Null())),
  (T) => T.Record(T.TemplateLiteral([T.Literal("n"), T.Number()]), T.Null()),
  (T) => T.Record(T.TemplateLiteral([T.Literal("size-"), sizes(T)]), T.Null()),
  (T) => T.Record(T.Enum({ A: "a", B: "b" }), T.Optional(T.Null())),
  (T) => [T.Partial(user(T)), T.Partial(user(T), note), T.Partial(T.String())],
  (T) => [T.Partial(T.Union([user(T), pet(T)])), T.Partial(T.Intersect([user(T), pet(T)]))],
  (T) => T.Partial(T.Record(sizes(T), T.Number())),
  (T) => [T.Required(user(T), note), T.Required(T.Partial(T.Union([user(T), pet(T)])))],
  (T) => [T.Pick(user(T), ["name", "id"]), T.Pick(user(T), ["nick", "missing"], note), T.Pick(user(T), [])],
  (T) => [T.Pick(user(T), T.Literal("id")), T.Pick(T.Intersect([user(T), pet(T)]), ["id", "legs"])],
  (T) => [T.Omit(user(T), ["id"], note), T.Omit(user(T), T.KeyOf(pet(T)))],
  (T) => T.Omit(T.Union([user(T), pet(T)]), ["id"]),
  (T) => [T.KeyOf(user(T), note), T.KeyOf(T.Union([user(T), pet(T)])), T.KeyOf(T.Object({}))],
  (T) => [T.KeyOf(T.Tuple([T.Null(), T.Null()])), T.KeyOf(T.Array(T.Null()))],
  (T) => [T.Index(user(T), ["name"], note), T.Index(user(T), ["id", "name"]), T.Index(user(T), ["missing"])],
  (T) => [T.Index(T.Array(pet(T)), T.Number()), T.Index(T.Tuple([T.Null(), T.String()]), [1])],
  (T) => T.Index(T.Union([user(T), pet(T)]), ["id"]),
  (T) => T.Composite([user(T), pet(T)], { additionalProperties: false }),
  (T) => T.Composite([user(T), T.Object({ nick: T.String({ minLength: 1 }) })]),
  (T) => [T.Exclude(sizes(T), T.Literal("m"), note), T.Exclude(sizes(T), T.String())],
  (T) => [T.Extract(sizes(T), T.Literal("m")), T.Extract(T.Union([T.Integer(), T.Null()]), T.Number())],
  (T) => T.Const({ a: 1, list: ["x", null], nested: { on: true } }, note),
  (T) => T.Recursive((Self) => T.Object({ children: T.Array(Self) }), { $id: "Tree", ...note }),
  (T) => [T.Ref("User", note), T.Ref(user(T))],
  (T) => T.TemplateLiteral([T.Literal("a.b/"), sizes(T), T.Integer(), T.String(), T.Boolean()], note),
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the placeholders are the builder's own syntax.
  (T) => [T.TemplateLiteral("on${open|close}-${number}${string}${boolean}"), T.TemplateLiteral("a.b")],
  (T) => T.Object({ at: T.Transform(T.Optional(T.String())).Decode(same).Encode(same) }),
  (T) => [T.Uppercase(sizes(T), note), T.Lowercase(T.Literal("AB")), T.Uppercase(T.String())],
  (T) => [T.Capitalize(T.Literal("ab"), note), T.Uncapitalize(T.Literal("AB"))],
  (T) => T.Capitalize(T.TemplateLiteral([T.Literal("size-"), sizes(T)])),
  (T) => [
    T.Rest(sizes(T)),
    T.Rest(T.Tuple([pet(T)])),
    T.Rest(T.Intersect([user(T), pet(T)])),
    T.Rest(pet(T)),
  ],
  (T) => [T.Mapped(sizes(T), (key) => T.Array(key), note), T.Mapped(["a", "b"], () => T.Optional(T.Null()))],
  (T) => T.Mapped(T.KeyOf(pet(T)), (key) => T.Optional(T.Index(pet(T), key))),
  (T) => T.Mapped(sizes(T), (key) => T.Extends(key, T.Literal("m"), T.String(), T.Null())),
  (T) => T.Module({ Pet: pet(T), Home: T.Object({ pets: T.Array(T.Ref("Pet")) }) }).Import("Home", note),
  (T) => T.Extends(T.Any(), T.String(), T.Literal(1), T.Literal(2), note),
  (T) => T.Exclude(T.Union([user(T), pet(T), T.Null()]), T.Object({ legs: T.Number() })),
  (T) => T.Extract(T.Union([T.Array(sizes(T)), T.Array(T.Null()), pet(T)]), T.Array(T.String())),
  (T) => T.Exclude(T.TemplateLiteral([T.Literal("size-"), sizes(T)]), T.Literal("size-m")),
];

for (const build of cases) {
  test(`equals TypeBox: ${String(build).replace(/\s+/g, " ").slice(7, 100)}`, () => {
    assert.deepEqual(json(build(Type)), json(build(TypeBox)));
  });
}

test("every builder of TypeBox that describes JSON is there", () => {
  const builders = Object.getOwnPropertyNames(JsonTypeBuilder.prototype).filter(
    (name) => name !== "constructor",
  );
  assert.deepEqual(Object.keys(Type).sort(), [...builders, "RegExp"].sort());
});

test("Extends decides as TypeBox does", () => {
  const operands = (T) => [
    ...[T.Unknown(), T.String(), T.Number(), T.Integer(), T.Boolean(), T.Null()],
    ...[T.Literal("s"), T.Literal(1), T.Literal(true), sizes(T), T.Union([T.String(), T.Null()])],
    ...[T.Array(T.String()), T.Array(sizes(T)), T.Tuple([T.String()]), T.Tuple([T.Literal("s"), T.Null()])],
    ...[
      T.Pick(pet(T), ["id", "legs", "nick"]),
      T.Object({ id: T.String() }),
      T.Object({ id: sizes(T), legs: T.Integer() }),
    ],
  ];
  // TypeBox never takes the parts of an intersection together, so one is compared on the right only.
  const both = (T) => T.Intersect([T.Object({ id: T.String() }), T.Object({ legs: T.Number() })]);
  assert.equal(Type.Extends(both(Type), pet(Type), Type.Literal(true), Type.Literal(false)).const, true);
  const verdicts = (T) =>
    operands(T).flatMap((left) =>
      [...operands(T), both(T)]
        .filter((right) => T.Extends(left, right, T.Literal(true), T.Literal(false)).const)
        .map((right) => `${JSON.stringify(left)} extends ${JSON.stringify(right)}`),
    );
  const [ours, theirs] = [verdicts(Type), verdicts(TypeBox)];
  assert.deepEqual(
    ours.filter((verdict) => !theirs.includes(verdict)),
    [],
  );
  assert.deepEqual(
    theirs.filter((verdict) => !ours.includes(verdict)),
    [],
  );
});

test("either builder takes the other's schemas", () => {
  const expected = json(TypeBox.Pick(user(TypeBox), ["id", "nick"]));
  assert.deepEqual(json(Type.Pick(user(TypeBox), ["id", "nick"])), expected);
  assert.deepEqual(json(TypeBox.Pick(user(Type), ["id", "nick"])), expected);
});

test("builders leave their arguments as they were", () => {
  const schema = user(Type);
  for (const build of [Type.Partial, Type.Required, Type.Optional, Type.Readonly]) build(schema);
  assert.deepEqual(schema, user(Type));
});

test("RegExp is a string with a pattern, and keeps the flags that change what matches", () => {
  assert.deepEqual(json(Type.RegExp(/^a+$/gu, note)), { ...note, type: "string", pattern: "^a+$" });
  assert.equal(Type.RegExp(/^a+$/i).pattern, "(?i:^a+$)");
  assert.equal(Type.RegExp("b").pattern, "b");
});

test("unnamed recursive schemas get different names", () => {
  const [one, two] = [1, 2].map(() => Type.Recursive((Self) => Type.Array(Self)));
  assert.equal(one.items.$ref, one.$id);
  assert.notEqual(one.$id, two.$id);
});

test("what JSON Schema cannot say is refused by name", () => {
  assert.throws(() => Type.Const({ a: undefined }), /Type\.Const/);
  assert.throws(() => Type.Ref(Type.String()), /Type\.Ref/);
  assert.throws(() => Type.Partial(Type.Ref("User")), /Type\.Ref\("User"\)/);
  assert.throws(() => Type.TemplateLiteral([pet(Type)]), /Type\.TemplateLiteral/);
});
