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

export type TTuple<T extends readonly TSchema[]> = TSchema<Each<T, "static">, Each<T, "decoded">>;
export type TUnion<T extends readonly TSchema[]> = TSchema<T[number]["static"], T[number]["decoded"]>;
export type TIntersect<T extends readonly TSchema[]> = TSchema<All<T, "static">, All<T, "decoded">>;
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
export type TIndex<T extends TSchema, K> = TSchema<At<T["static"], K>, At<T["decoded"], K>>;

/** Stands for the whole type inside `Type.Recursive`, until `Unfold` replaces it. */
export type Self = { readonly "~self": true };
type Unfold<T, Whole> = T extends Self
  ? Unfold<Whole, Whole>
  : T extends readonly unknown[]
    ? number extends T["length"]
      ? Unfold<T[number], Whole>[]
      : { [I in keyof T]: Unfold<T[I], Whole> }
    : T extends Record<string, unknown>
      ? { [K in keyof T]: Unfold<T[K], Whole> }
      : T;
export type TRecursive<T extends TSchema> = TSchema<
  Unfold<T["static"], T["static"]>,
  Unfold<T["decoded"], T["decoded"]>
>;

export type Joined<T extends readonly TSchema[]> = T extends readonly [
  infer First extends TSchema,
  ...infer Rest extends TSchema[],
]
  ? `${First["static"] & Primitive}${Joined<Rest>}`
  : "";
