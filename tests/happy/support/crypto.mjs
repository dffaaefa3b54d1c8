// The phone's cryptography, on TweetNaCl and Node's own AES and HMAC. It shares no code with the daemon's.

import { createCipheriv, createDecipheriv, createHash, createHmac, randomBytes } from "node:crypto";
import nacl from "tweetnacl";

export const base64 = (bytes) => Buffer.from(bytes).toString("base64");
export const bytesOf = (text) => Buffer.from(text, "base64");

export function derive(seed, usage, name) {
  const root = createHmac("sha512", `${usage} Master Seed`).update(seed).digest();
  return createHmac("sha512", root.subarray(32)).update(`\0${name}`).digest().subarray(0, 32);
}

/** The pair to which sessions' and machines' keys are wrapped. */
export function contentKeys(master) {
  const seed = derive(master, "Happy EnCoder", "content");
  return nacl.box.keyPair.fromSecretKey(createHash("sha512").update(seed).digest().subarray(0, 32));
}

export function signIn(master, challenge = randomBytes(32)) {
  const { publicKey, secretKey } = nacl.sign.keyPair.fromSeed(master);
  const signature = nacl.sign.detached(challenge, secretKey);
  return { publicKey: base64(publicKey), challenge: base64(challenge), signature: base64(signature) };
}

export function boxTo(recipient, plaintext, secret = randomBytes(32), nonce = randomBytes(24)) {
  const { publicKey } = nacl.box.keyPair.fromSecretKey(secret);
  return Buffer.concat([publicKey, nonce, nacl.box(plaintext, nonce, recipient, secret)]);
}

export function unwrap(wrapped, secret) {
  const bundle = bytesOf(wrapped);
  if (bundle.length !== 105 || bundle[0] !== 0) return undefined;
  const key = nacl.box.open(bundle.subarray(57), bundle.subarray(33, 57), bundle.subarray(1, 33), secret);
  return key ? Buffer.from(key) : undefined;
}

function secretbox(key, plaintext, nonce = randomBytes(24)) {
  return Buffer.concat([nonce, nacl.secretbox(plaintext, nonce, key)]);
}

/** `variant` is `dataKey` or `legacy`. */
export class Cipher {
  constructor(variant, key) {
    this.isLegacy = variant === "legacy";
    this.key = key;
  }

  seal(value, nonce = randomBytes(this.isLegacy ? 24 : 12)) {
    const plaintext = Buffer.from(JSON.stringify(value));
    if (this.isLegacy) return base64(secretbox(this.key, plaintext, nonce));
    const aes = createCipheriv("aes-256-gcm", this.key, nonce);
    return base64(Buffer.concat([Buffer.of(0), nonce, aes.update(plaintext), aes.final(), aes.getAuthTag()]));
  }

  /** `undefined` for a bundle that cannot be read. */
  open(sealed) {
    try {
      return JSON.parse(Buffer.from(this.#decrypt(bytesOf(sealed))));
    } catch {
      return undefined;
    }
  }

  #decrypt(bundle) {
    if (this.isLegacy) return nacl.secretbox.open(bundle.subarray(24), bundle.subarray(0, 24), this.key);
    if (bundle.length < 29 || bundle[0] !== 0) return undefined;
    const aes = createDecipheriv("aes-256-gcm", this.key, bundle.subarray(1, 13));
    aes.setAuthTag(bundle.subarray(-16));
    return Buffer.concat([aes.update(bundle.subarray(13, -16)), aes.final()]);
  }

  sealAttachment(bytes, nonce) {
    return secretbox(derive(this.key, "Happy Blobs", this.isLegacy ? "master" : "session"), bytes, nonce);
  }
}
