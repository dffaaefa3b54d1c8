// `docs/openapi.yaml`, and checks of real traffic against it.

import assert from "node:assert/strict";
import { join } from "node:path";
import Ajv from "ajv/dist/2020.js";
import { parse } from "yaml";
import { CHECKOUT, readText } from "../../support/files.mjs";

const METHODS = ["get", "post", "put", "patch", "delete"];

export const description = parse(readText(join(CHECKOUT, "docs/openapi.yaml")));

export function resolve(node) {
  const keys = node?.$ref?.split("/").slice(1);
  return keys ? keys.reduce((inner, key) => inner[key], description) : node;
}

/** Each operation, with its `method`, its `path`, and references to its parameters and body followed. */
export const operations = Object.entries(description.paths).flatMap(([path, item]) =>
  METHODS.filter((method) => method in item).map((method) => ({
    ...item[method],
    method: method.toUpperCase(),
    path,
    parameters: [...(item.parameters ?? []), ...(item[method].parameters ?? [])].map(resolve),
    requestBody: resolve(item[method].requestBody),
  })),
);

/**
 * A copy in which no value may have a key that its schema does not name, so that an answer's new key fails
 * until it is described. A schema that others extend is closed where it is used, not where it is defined.
 */
function closed(schema, isValue = true) {
  const copy = { ...schema };
  if (schema.properties) copy.properties = mapValues(schema.properties, (inner) => closed(inner));
  if (schema.items) copy.items = closed(schema.items);
  if (typeof schema.additionalProperties === "object") {
    copy.additionalProperties = closed(schema.additionalProperties);
  }
  for (const key of ["allOf", "oneOf"]) {
    if (schema[key]) copy[key] = schema[key].map((inner) => closed(inner, false));
  }
  if (schema.$ref) copy.$ref = schema.$ref.split("/").at(-1);
  if (isValue && ["properties", "$ref", "allOf", "oneOf"].some((key) => key in schema)) {
    copy.unevaluatedProperties = false;
  }
  return copy;
}

function mapValues(object, change) {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
}

const ajv = new Ajv({
  strictTypes: false,
  inlineRefs: false,
  schemas: mapValues(description.components.schemas, (schema) => closed(schema, false)),
});
const validators = new Map();

export function validator(schema) {
  if (!validators.has(schema)) validators.set(schema, ajv.compile(closed(schema)));
  return validators.get(schema);
}

function assertFits(schema, value, what) {
  const validate = validator(schema);
  if (validate(value)) return;
  // These only say which alternatives it is not.
  const telling = validate.errors.filter(({ instancePath }) => instancePath !== "/type");
  const complaints = telling.map((it) => `${it.instancePath} ${it.message} ${JSON.stringify(it.params)}`);
  assert.fail(`${what}:\n${complaints.slice(-8).join("\n")}\n${JSON.stringify(value)}`);
}

function operationFor(method, pathname) {
  const matches = ({ path }) => {
    const pattern = path.replace("{path}", ".+").replace(/\{\w+\}/g, "[^/]+");
    return new RegExp(`^${pattern}$`).test(pathname);
  };
  const found = operations.find((operation) => operation.method === method && matches(operation));
  assert.ok(found, `${method} ${pathname} is not described`);
  return found;
}

/** Asserts that an answer is described, and so is the request, if it succeeded. */
export function assertDescribed({ method, path, body }, response) {
  const { pathname, searchParams } = new URL(path, "http://localhost");
  const { parameters, requestBody, responses } = operationFor(method, pathname);
  const what = `${method} ${path}, answered ${response.status}`;

  const isMalformed = response.status === 400 && !(400 in responses);
  const answer = isMalformed ? description.components.responses.Invalid : resolve(responses[response.status]);
  assert.ok(answer, `${what}: the status is not described. ${response.text}`);
  if (answer.content) {
    const mediaType = response.headers["content-type"].split(";")[0];
    const content = answer.content[mediaType] ?? answer.content["*/*"];
    assert.ok(content, `${what}: ${mediaType} is not described`);
    if (content.schema) assertFits(content.schema, response.body, what);
  }

  if (response.status >= 400) return;
  for (const key of searchParams.keys()) {
    const isDescribed = parameters.some((it) => it.in === "query" && it.name === key);
    assert.ok(isDescribed, `${what}: the query's ${key} is not described`);
  }
  if (body === undefined) return assert.ok(!requestBody?.required, `${what}: it needs no body`);
  assert.ok(requestBody, `${what}: the body is not described`);
  assertFits(requestBody.content["application/json"].schema, body, `${what}: its request`);
}

const EVENT = { $ref: "#/components/schemas/Event" };

export function assertEventDescribed({ data: { mutationId: _, ...data }, ...event }) {
  assertFits(EVENT, { ...event, data }, `The event ${event.type}`);
}
