// Assertions on messages and shapes. Wording is free, so messages are checked for their facts.

import assert from "node:assert/strict";

/** Asserts that `text` holds every fact: a string literally, or a regular expression. */
export function assertMentions(text, ...facts) {
  for (const fact of facts) {
    const found = fact instanceof RegExp ? fact.test(text) : text.includes(fact);
    assert.ok(found, `Expected a mention of ${fact} in:\n${text}`);
  }
}

/** Asserts that `text` holds none of the strings. */
export function assertOmits(text, ...strings) {
  for (const string of strings) {
    assert.ok(!text.includes(string), `Did not expect ${JSON.stringify(string)} in:\n${text}`);
  }
}

/** Asserts a closed object: every required key, no unlisted one, and no `null` for "absent". */
export function assertKeys(object, required, optional = []) {
  const keys = Object.keys(object).filter((key) => !optional.includes(key));
  assert.deepEqual(keys.sort(), [...required].sort());
  for (const [key, value] of Object.entries(object)) assert.notEqual(value, null, `${key} is null`);
}

/** Asserts that `object` has the given values, whatever else it has. */
export function assertHas(object, expected) {
  assert.deepEqual(object, { ...object, ...expected });
}

/** Asserts that `text` holds no control character but tab and line feed. */
export function assertPlainText(text) {
  assert.doesNotMatch(text, /[^\P{Cc}\t\n]/u);
}

/** Asserts that a command exited with `code` and that its stderr holds every fact. */
export function assertExit(outcome, code, ...facts) {
  assert.equal(outcome.code, code, `Exit ${outcome.code}:\n${outcome.stdout}${outcome.stderr}`);
  assertMentions(outcome.stderr, ...facts);
}

/** Asserts an HTTP status and returns the body. */
export function assertStatus(response, status) {
  assert.equal(response.status, status, `Status ${response.status}: ${response.text}`);
  return response.body;
}

/** Asserts a refusal of the form `{error: string}` whose message holds every fact. */
export function assertRefused(response, ...facts) {
  assert.ok(response.status >= 400, `Status ${response.status}: ${response.text}`);
  assert.equal(typeof response.body.error, "string", response.text);
  assertMentions(response.body.error, ...facts);
}
