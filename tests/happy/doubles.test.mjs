// The tests' phone against the vectors, which `cargo test` holds the daemon to as well.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, it } from "node:test";
import { accept } from "./support/app.mjs";
import { base64, boxTo, bytesOf, Cipher, contentKeys, derive, signIn, unwrap } from "./support/crypto.mjs";

const read = (name) => JSON.parse(readFileSync(new URL(`vectors/${name}.json`, import.meta.url)));
const [vectors, shapes] = ["crypto", "shapes"].map(read);
const hex = (text) => Buffer.from(text, "hex");

describe("the phone of the tests", () => {
  it("derives its keys, signs in and answers a pairing as the app does", () => {
    const { account, pairing } = vectors;
    const master = hex(account.masterSecretHex);
    assert.deepEqual(Buffer.from(contentKeys(master).publicKey), hex(account.contentPublicHex));
    assert.deepEqual(signIn(master, bytesOf(account.signIn.challenge)), account.signIn);
    for (const { seedHex, usage, name, keyHex } of vectors.derive) {
      assert.deepEqual(derive(hex(seedHex), usage, name), hex(keyHex));
    }
    for (const { plaintextHex, ephemeralSecretHex, nonceHex, responseB64 } of pairing.answers) {
      const parts = [plaintextHex, ephemeralSecretHex, nonceHex].map(hex);
      assert.equal(base64(boxTo(bytesOf(pairing.publicKeyB64), ...parts)), responseB64);
    }
    for (const { wrappedB64, recipientSecretHex, keyHex } of vectors.wraps) {
      assert.deepEqual(unwrap(wrappedB64, hex(recipientSecretHex)), hex(keyHex));
    }
  });

  it("seals and opens payloads and attachments as the app does", () => {
    for (const { variant, keyHex, nonceHex, plaintext, bundleB64 } of vectors.payloads) {
      const cipher = new Cipher(variant, hex(keyHex));
      assert.equal(cipher.seal(JSON.parse(plaintext), hex(nonceHex)), bundleB64);
      assert.deepEqual(cipher.open(bundleB64), JSON.parse(plaintext));
    }
    for (const { variant, keyHex, bundleB64, why } of vectors.rejects) {
      assert.equal(new Cipher(variant, hex(keyHex)).open(bundleB64), undefined, why);
    }
    for (const { variant, sessionKeyHex, nonceHex, plaintextHex, bundleB64 } of vectors.blobs) {
      const cipher = new Cipher(variant, hex(sessionKeyHex));
      assert.equal(base64(cipher.sealAttachment(hex(plaintextHex), hex(nonceHex))), bundleB64);
    }
  });

  it("accepts what the app accepts, and refuses what the app drops", () => {
    const { machineMetadata: machine, sessionMetadata: session, agentState } = shapes;
    [...shapes.turn, shapes.toolOutput, ...Object.values(shapes.fromPhone)].forEach(accept.message);
    Object.values(agentState).forEach(accept.state);
    accept.machine(machine);
    accept.session(session);

    const misspelt = { r1: { ...agentState.permissionAllowed.completedRequests.r1, status: "cancelled" } };
    const dropped = [
      ...Object.values(shapes.droppedByTheApp).map((record) => () => accept.message(record)),
      () => accept.machine({ ...machine, happyHomeDir: undefined }),
      () => accept.session({ ...session, flavor: null }),
      () => accept.session({ ...session, capabilities: { abort: true } }),
      () => accept.state({ completedRequests: misspelt }),
    ];
    for (const attempt of dropped) assert.throws(attempt, /The app drops/);
  });
});
