// The scenarios that are not run, and those that are known to fail. docs/conformance.md gives the same list.
// A failure names its checks: the test fails if any other check does, or if one of these starts to pass.

/** Why a scenario is left out, or `false`. */
export function reasonToSkip(name) {
  if (name === "server-sse-polling") return "it checks nothing when a quiet call is answered with plain JSON";
  return name.startsWith("tasks-") && "the fixture does not have the tasks extension";
}

/** By revision, then by the generation of the fixture behind Mainstay. */
export const SERVER_FAILURES = {
  "2025-11-25": { legacy: {}, modern: {} },
  "2026-07-28": {
    legacy: {
      "input-required-result-basic-elicitation": {
        reason: "it expects the key user_name, and a legacy server's question has no key",
        checks: ["sep-2322-elicitation-incomplete"],
      },
      "input-required-result-ignore-extra-params": {
        reason: "it answers under the key user_name before any question is asked",
        checks: ["sep-2322-ignore-unexpected-params"],
      },
    },
    modern: {},
  },
};

const DPOP = {
  reason: "tokens are bearer tokens, with no DPoP proof",
  checks: [
    "sep-1932-client-token-request-proof",
    "sep-1932-client-dpop-auth-scheme",
    "sep-1932-client-fresh-proof",
  ],
};

export const CLIENT_FAILURES = {
  "auth/dpop": DPOP,
  "auth/dpop-nonce": {
    ...DPOP,
    checks: [...DPOP.checks, "sep-1932-client-as-nonce", "sep-1932-client-rs-nonce"],
  },
  "auth/client-credentials-jwt": {
    reason: "a client is configured with a secret, not a private key",
    checks: ["client-credentials-jwt-verified"],
  },
  "auth/enterprise-managed-authorization": {
    reason: "there is no token exchange with an identity provider",
    checks: ["complete-flow-token-exchange", "complete-flow-jwt-bearer"],
  },
  "auth/wif-jwt-bearer": {
    reason: "there is no JWT bearer grant",
    checks: ["wif-assertion-verified"],
  },
};
