// The compile-time half of `Type`: the TypeScript type that each schema stands for.

export interface Options {
  $id?: string;
  title?: string;
  description?: string;
  default?: unknown;
  examples?: unknown;
  [keyword: string]: unknown;
}

export interface StringOptions extends Options {
  minLength?: number;
  maxLength?: number;
  pattern?: string;
  format?: string;
}

export interface NumberOptions extends Options {
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: number;
  exclusiveMaximum?: number;
  multipleOf?: number;
}

export interface ArrayOptions extends Options {
  minItems?: number;
  maxItems?: number;
  uniqueItems?: boolean;
  contains?: TSchema;
}

export interface ObjectOptions extends Options {
  additionalProperties?: TSchema | boolean;
  minProperties?: number;
  maxProperties?: number;
}

export interface IntersectOptions extends Options {
  unevaluatedProperties?: TSchema | boolean;
}

/** A JSON Schema. `static` and `decoded` are for the compiler and do not exist at run time. */
export interface TSchema<Json = unknown, Decoded = Json> extends Options {
  readonly static: Json;
  readonly decoded: Decoded;
}

/** The type of the JSON that a schema accepts. */
export type Static<T extends { static: unknown }> = T["static"];

/** The same after transforms: the type that a tool's `execute` receives. */
export type StaticDecode<T extends { static: unknown }> = T extends { decoded: infer Decoded }
  ? Decoded
  : T["static"];

/** A schema from `Type` or TypeBox says what a handler receives; one written by hand does not. */
export type Input<Schema, Otherwise> = Schema extends { static: unknown } ? StaticDecode<Schema> : Otherwise;

type Side = "static" | "decoded";
type Flatten<T> = { [K in keyof T]: T[K] } & {};

export type Primitive = string | number | boolean;
export type Properties = Record<string, TSchema>;

export type IsOptional = { readonly "~optional": true };
export type IsReadonly = { readonly "~readonly": true };
export type Modifiers<T> = (T extends IsOptional ? IsOptional : unknown) &
  (T extends IsReadonly ? IsReadonly : unknown);
export type Without<T, Mark> = { [K in keyof T as K extends keyof Mark ? never : K]: T[K] } extends infer Rest
  ? Extract<Rest, TSchema>
  : never;

type KeysWith<P, Mark> = { [K in keyof P]: P[K] extends Mark ? K : never }[keyof P];
type WithOptional<T, K extends keyof T> = Omit<T, K> & Partial<Pick<T, K>>;
type WithReadonly<T, K> = Omit<T, K & keyof T> & Readonly<Pick<T, K & keyof T>>;
type Fields<P extends Properties, S extends Side> = Flatten<
  WithReadonly<
    WithOptional<{ -readonly [K in keyof P]: P[K][S] }, KeysWith<P, IsOptional>>,
    KeysWith<P, IsReadonly>
  >
>;

export interface TObject<P extends Properties = Properties>
  extends TSchema<Fields<P, "static">, Fields<P, "decoded">> {
  type: "object";
  properties: P;
  required?: string[];
}

export interface TLiteral<T extends Primitive> extends TSchema<T> {
  const: T;
}

export interface TArray<T extends TSchema> extends TSchema<T["static"][], T["decoded"][]> {
  type: "array";
  items: T;
}

type Each<T extends readonly TSchema[], S extends Side> = { -readonly [I in keyof T]: T[I][S] };
type All<T extends readonly TSchema[], S extends Side> = T extends readonly [
  infer First extends TSchema,
  ...infer Rest extends TSchema[],
]
  ? First[S] & All<Rest, S>
  : unknown;

/** What `Type.Rest` gives back. */
type Has<T extends readonly TSchema[]> = { readonly "~members": [...T] };
export type MembersOf<T> = T extends { "~members": infer Members } ? Members : [];

export type TTuple<T extends readonly TSchema[]> = TSchema<Each<T, "static">, Each<T, "decoded">> & Has<T>;
export type TUnion<T extends readonly TSchema[]> = TSchema<T[number]["static"], T[number]["decoded"]> &
  Has<T>;
export type TIntersect<T extends readonly TSchema[]> = TSchema<All<T, "static">, All<T, "decoded">> & Has<T>;
export type TComposite<T extends readonly TSchema[]> = TSchema<
  Flatten<All<T, "static">>,
  Flatten<All<T, "decoded">>
>;

type RecordKey<K> = unknown extends K ? string : K extends boolean ? `${K}` : K & PropertyKey;
export type TRecord<K extends TSchema, V extends TSchema> = TSchema<
  Record<RecordKey<K["static"]>, V["static"]>,
  Record<RecordKey<K["static"]>, V["decoded"]>
>;

/** Keys are given as an array, or as a schema of literals. */
export type Keys = readonly PropertyKey[] | TSchema;
export type KeysIn<K extends Keys> = K extends TSchema
  ? K["static"] & PropertyKey
  : K extends readonly (infer Key extends PropertyKey)[]
    ? Key
    : never;

type PickEach<T, K> = T extends unknown ? Flatten<Pick<T, K & keyof T>> : never;
type OmitEach<T, K extends PropertyKey> = T extends unknown ? Flatten<Omit<T, K>> : never;

// An object stays a `TObject`, so that its `properties` can be spread into another.
export type TPick<T extends TSchema, K extends PropertyKey> = T extends {
  properties: infer P extends Properties;
}
  ? TObject<Pick<P, K & keyof P>>
  : TSchema<PickEach<T["static"], K>, PickEach<T["decoded"], K>>;
export type TOmit<T extends TSchema, K extends PropertyKey> = T extends {
  properties: infer P extends Properties;
}
  ? TObject<Omit<P, K>>
  : TSchema<OmitEach<T["static"], K>, OmitEach<T["decoded"], K>>;
export type TPartial<T extends TSchema> = T extends { properties: infer P extends Properties }
  ? TObject<{ [K in keyof P]: P[K] & IsOptional }>
  : TSchema<Partial<T["static"]>, Partial<T["decoded"]>>;
export type TRequired<T extends TSchema> = T extends { properties: infer P extends Properties }
  ? TObject<{ [K in keyof P]: Without<P[K], IsOptional> }>
  : TSchema<Required<T["static"]>, Required<T["decoded"]>>;

type At<T, K> = Required<T>[K & keyof T];
export type TIndex<T extends TSchema, K extends Keys> =
  K extends TSchema<EachKey, unknown>
    ? TSchema<AtEachKey<T["static"]>, AtEachKey<T["decoded"]>>
    : TSchema<At<T["static"], KeysIn<K>>, At<T["decoded"], KeysIn<K>>>;

// Placeholders for types that are known only to an enclosing builder, which has `Fill` replace them.
/** The whole type, inside `Type.Recursive`. */
export type Self = { readonly "~self": true };
/** The key, inside `Type.Mapped`. */
export type EachKey = { readonly "~key": true };
type AtEachKey<T> = { readonly "~at": T };
/** A schema of the same `Type.Module`. */
type Named<Name> = { readonly "~name": Name };

type Fill<T, Known> = T extends Self | EachKey | AtEachKey<unknown> | Named<unknown>
  ? Filled<T, Known>
  : T extends readonly unknown[]
    ? number extends T["length"]
      ? Fill<T[number], Known>[]
      : { [I in keyof T]: Fill<T[I], Known> }
    : T extends Record<string, unknown>
      ? { [K in keyof T]: Fill<T[K], Known> }
      : T;

type Filled<T, Known> = [T, Known] extends [Self, { whole: infer Whole }]
  ? Fill<Whole, Known>
  : [T, Known] extends [EachKey, { key: infer Key }]
    ? Key
    : [T, Known] extends [AtEachKey<infer Source>, { key: infer Key }]
      ? At<Source, Key>
      : [T, Known] extends [Named<infer Name>, { names: infer Names }]
        ? Fill<Names[Name & keyof Names], Known>
        : T;

export type TRecursive<T extends TSchema> = TSchema<
  Fill<T["static"], { whole: T["static"] }>,
  Fill<T["decoded"], { whole: T["decoded"] }>
>;

export type TMapped<K extends PropertyKey, V extends TSchema> = TObject<{
  [Key in K]: TSchema<Fill<V["static"], { key: Key }>, Fill<V["decoded"], { key: Key }>> & Modifiers<V>;
}>;

export type TRef<T> = T extends TSchema ? TSchema<T["static"], T["decoded"]> : TSchema<Named<T>>;

type Imported<P extends Properties, Name extends keyof P, S extends Side> = Fill<
  P[Name][S],
  { names: { [K in keyof P]: P[K][S] } }
>;
export interface TModule<P extends Properties> {
  Import<Name extends keyof P>(
    name: Name,
    options?: Options,
  ): TSchema<Imported<P, Name, "static">, Imported<P, Name, "decoded">>;
}

type Case = "upper" | "lower" | "capital" | "small";
type Respelt<T, C extends Case> = T extends string
  ? string extends T
    ? T
    : { upper: Uppercase<T>; lower: Lowercase<T>; capital: Capitalize<T>; small: Uncapitalize<T> }[C]
  : T;
export type TRespelt<T extends TSchema, C extends Case> = TSchema<Respelt<T["static"], C>>;

export type Joined<T extends readonly TSchema[]> = T extends readonly [
  infer First extends TSchema,
  ...infer Rest extends TSchema[],
]
  ? `${First["static"] & Primitive}${Joined<Rest>}`
  : "";
