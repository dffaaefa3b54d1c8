// Never run: `npm run typecheck` fails when a schema stops standing for the type written beside it.

import { Type as TypeBox } from "@sinclair/typebox";
import {
  defineHappyPluginApplicationAction,
  defineMcpTool,
  happy,
  type Static,
  type StaticDecode,
  type TSchema,
  Type,
} from "happy-plugins";

type Equal<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

declare function is<Expected>(): <S extends TSchema>(
  schema: S,
  ...mismatch: Equal<Static<S>, Expected> extends true ? [] : [Static<S>]
) => void;

const user = Type.Object({ id: Type.Readonly(Type.Integer()), nick: Type.Optional(Type.String()) });
const pet = Type.Object({ legs: Type.Number() });
const size = Type.Union([Type.Literal("s"), Type.Literal("m")]);

is<{ readonly id: number; nick?: string }>()(user);
is<"s" | "m">()(size);
is<"a" | 2>()(Type.Enum({ A: "a", B: 2 }));
is<(string | null)[]>()(Type.Array(Type.Union([Type.String(), Type.Null()])));
is<[string, boolean]>()(Type.Tuple([Type.String(), Type.Boolean()]));
is<Record<string, number>>()(Type.Record(Type.String(), Type.Number()));
is<Record<"s" | "m", number>>()(Type.Record(size, Type.Number()));
is<Static<typeof user> & Static<typeof pet>>()(Type.Intersect([user, pet]));
is<{ readonly id: number; nick?: string; legs: number }>()(Type.Composite([user, pet]));
is<{ readonly id: number; nick?: string; legs: number }>()(
  Type.Object({ ...user.properties, ...pet.properties }),
);
is<{ readonly id?: number; nick?: string }>()(Type.Partial(user));
is<{ readonly id: number; nick: string }>()(Type.Required(user));
is<{ nick?: string }>()(Type.Pick(user, ["nick"]));
is<{ nick?: string }>()(Type.Omit(user, Type.Literal("id")));
is<"id" | "nick">()(Type.KeyOf(user));
is<number>()(Type.Index(pet, ["legs"]));
is<"m">()(Type.Exclude(size, Type.Literal("s")));
is<`${"s" | "m"}-${number}`>()(Type.TemplateLiteral([size, Type.Literal("-"), Type.Number()]));
is<{ readonly a: readonly [1] }>()(Type.Const({ a: [1] }));
is<Date>()(Type.Unsafe<Date>({ type: "string" }));
is<"S" | "M">()(Type.Uppercase(size));
is<"Ab">()(Type.Capitalize(Type.Literal("ab")));
is<boolean>()(Type.Extends(size, Type.String(), Type.Boolean(), Type.Null()));
is<[number, "s", "m"]>()(Type.Tuple([Type.Number(), ...Type.Rest(size)]));
is<{ s: "s"[]; m: "m"[] }>()(Type.Mapped(size, (key) => Type.Array(key)));
is<{ id?: number | null; nick?: string | null }>()(
  Type.Mapped(Type.KeyOf(user), (key) => Type.Optional(Type.Union([Type.Index(user, key), Type.Null()]))),
);
const zoo = Type.Module({ Pet: pet, Home: Type.Object({ pets: Type.Array(Type.Ref("Pet")) }) });
is<{ pets: { legs: number }[] }>()(zoo.Import("Home"));
// @ts-expect-error: shows that a mismatch is noticed.
is<string>()(size);

const tree = Type.Recursive((Self) => Type.Object({ name: Type.String(), children: Type.Array(Self) }));
export const deepName = (root: Static<typeof tree>): string | undefined =>
  root.children[0]?.children[0]?.name;

const date = Type.Transform(Type.String())
  .Decode((text) => new Date(text))
  .Encode((value) => value.toISOString());
const dated = Type.Object({ at: Type.Optional(date) });
is<{ at?: string }>()(dated);
export const decodes: Equal<StaticDecode<typeof dated>, { at?: Date }> = true;

const about = { name: "tool", description: "A tool." };
const say = (text: string) => ({ content: [{ type: "text" as const, text }] });

await happy.mcp.startServer({
  name: "Inputs",
  tools: [
    defineMcpTool({ ...about, inputSchema: dated, execute: ({ at }) => say(at?.toISOString() ?? "") }),
    defineMcpTool({ ...about, inputSchema: { type: "object" }, execute: ({ any }) => say(String(any)) }),
    defineMcpTool({
      ...about,
      inputSchema: TypeBox.Object({ word: TypeBox.String() }),
      execute: ({ word }) => say(word),
    }),
    // @ts-expect-error: the schema has no such property.
    defineMcpTool({ ...about, inputSchema: pet, execute: ({ wings }) => say(wings) }),
  ],
});

const action = { name: "count", inputSchema: dated, outputSchema: pet };

await happy.ui.startApplication({
  id: "inputs",
  title: "Inputs",
  entry: "index.html",
  resources: [],
  actions: [
    defineHappyPluginApplicationAction({ ...action, execute: ({ at }) => ({ legs: at?.getDay() ?? 0 }) }),
    // @ts-expect-error: the output is not what its schema says.
    defineHappyPluginApplicationAction({ ...action, execute: () => ({ legs: "four" }) }),
  ],
});

// A handler may end without a `return`.
await happy.hooks.onSystemPrompt(({ userPrompt }) => {
  console.log(userPrompt);
});
await happy.tracing.subscribe((event) => event.type === "turn_finished" && event.stopReason.length);
