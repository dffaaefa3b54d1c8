// An application as a plugin describes it to `happy.ui.startApplication`.

import type { Input } from "../schema/types.js";
import type { HappyReconnectingRegistration } from "../wire/reconnect.js";

export type HappyPluginAppMediaType =
  | "text/html"
  | "text/css"
  | "text/javascript"
  | "application/json"
  | "image/svg+xml"
  | "image/png"
  | "image/jpeg"
  | "image/webp"
  | "font/woff2";

export interface HappyPluginApplicationResource {
  path: string;
  mediaType: HappyPluginAppMediaType;
  encoding: "utf8" | "base64";
  body: string;
}

export interface HappyPluginApplicationNavigation {
  label: string;
  /** From -1000 to 1000; lower comes first. */
  order: number;
  /** The path of an image among the resources. */
  icon?: string | undefined;
}

type Output<Schema> = Schema extends { static: infer Json } ? Json : unknown;

export interface HappyPluginApplicationAction<
  InputSchema extends object = object,
  OutputSchema extends object = object,
> {
  name: string;
  /** Any JSON Schema. Input that does not match never reaches `execute`. */
  inputSchema: InputSchema;
  /** Any JSON Schema. Output that does not match fails the call. */
  outputSchema: OutputSchema;
  execute(
    input: Input<InputSchema, unknown>,
    context: { signal: AbortSignal },
  ): Output<OutputSchema> | PromiseLike<Output<OutputSchema>>;
}

/** An action of any input, as an application's list holds them. */
export interface AnyAction extends Omit<HappyPluginApplicationAction, "execute"> {
  execute(input: never, context: { signal: AbortSignal }): unknown;
}

export interface HappyPluginApplicationOptions {
  id: string;
  title: string;
  /** The path of the HTML resource that is shown. */
  entry: string;
  /** By default the title, at order 0. */
  navigation?: HappyPluginApplicationNavigation | undefined;
  /** 1 to 64, of 256 KiB each and 1 MiB together. */
  resources: readonly HappyPluginApplicationResource[];
  /** Up to 32. */
  actions?: readonly AnyAction[] | undefined;
}

/** An application as it crosses the socket. */
export interface HappyPluginApplicationRegistration extends Omit<HappyPluginApplicationOptions, "actions"> {
  actions?: string[] | undefined;
}

export interface HappyPluginApplication extends HappyReconnectingRegistration {
  readonly id: string;
  /** The plugin's generation, which clients name in every request. */
  readonly generation: string;
}
