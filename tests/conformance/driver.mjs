// The "client" that the referee starts for a client scenario: `node driver.mjs URL`.
//
// It configures URL as a remote server of a throwaway Mainstay, and takes the scenario's steps through
// `mainstay mcp serve --server`. It never talks to URL itself, and it speaks only the `initialize`
// generation, so all that the referee sees is Mainstay's own work. Where Mainstay asks for a login, it
// runs `mainstay mcp login` and visits the address, as a user would.

import assert from "node:assert/strict";
import { beginLogin } from "../moving/support/browser.mjs";
import { assertExit } from "../support/assertions.mjs";
import { eventually } from "../support/wait.mjs";
import { World } from "../support/world.mjs";
import { load } from "./referee.mjs";

const { Client } = load("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = load("@modelcontextprotocol/sdk/client/stdio.js");
const { ElicitRequestSchema } = load("@modelcontextprotocol/sdk/types.js");

/** How often this user signs in before giving up. */
const MOST_LOGINS = 3;
/** The scenarios that have no user to sign in. */
const FOR_MACHINES = /^auth\/(client-credentials-|enterprise-managed-|wif-)/;

const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");

async function call(client, name, args = {}) {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, JSON.stringify(result));
}

/** Calls every tool that Mainstay offers, at once, so one that it should have withheld is called too. */
function callAll(client, tools) {
  const sample = ({ type }) => ({ string: "sample", number: 2, integer: 2 })[type];
  const argumentsFor = ({ properties, required = [] }) =>
    Object.fromEntries(required.map((key) => [key, sample(properties[key])]));
  return Promise.all(tools.map(({ name, inputSchema }) => call(client, name, argumentsFor(inputSchema))));
}

/** What follows `tools/list` in the scenarios for which `callAll` is not right. */
const STEPS = {
  async "http-standard-headers"(client, tools) {
    await callAll(client, tools);
    for (const { uri } of (await client.listResources()).resources) await client.readResource({ uri });
    for (const { name } of (await client.listPrompts()).prompts) await client.getPrompt({ name });
  },
  async "http-custom-headers"(client) {
    for (const toolCall of context.toolCalls) await call(client, toolCall.name, toolCall.arguments);
  },
  "json-schema-ref-no-deref": (_, tools) => assert.equal(tools.length, 1),
  "json-schema-2020-12-preservation"(client, tools) {
    const schema = tools.find(({ name }) => name === "json_schema_2020_12_tool").inputSchema;
    return call(client, "json_schema_echo", { schema });
  },
};

function configure(world, url) {
  const entry = { url };
  Object.assign(world.env, { CLIENT_ID: context.client_id, CLIENT_SECRET: context.client_secret });
  if (context.client_secret && !LOGIN_FLAGS[scenario]) {
    Object.assign(entry, {
      oauth_client_id_env_var: "CLIENT_ID",
      oauth_client_secret_env_var: "CLIENT_SECRET",
    });
  }
  world.configureServers({ referee: entry });
}

async function takeSteps(world, daemon) {
  const settled = await eventually("the server to connect or fail", async () => {
    const child = await daemon.child("mcp/referee");
    return (child?.state === "running" || child?.lastExit) && child;
  });
  assert.equal(settled.state, "running", settled.lastExit?.reason);
  if (!scenario.startsWith("auth/")) assert.equal(settled.lastExit, undefined);
  const client = new Client({ name: "driver", version: "1.0.0" }, { capabilities: { elicitation: {} } });
  // A user who accepts a form without touching it.
  client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: {} }));
  const args = ["mcp", "serve", "--server", "referee"];
  try {
    await client.connect(
      new StdioClientTransport({ command: world.binary, args, env: world.env, cwd: world.scratch() }),
    );
    const { tools } = await client.listTools();
    await (STEPS[scenario] ?? callAll)(client, tools);
  } finally {
    await client.close();
  }
}

/** What the user has to tell `mcp login` in the scenarios in which no client is to be registered. */
const LOGIN_FLAGS = {
  "auth/pre-registration": ["--client-id", context.client_id, "--client-secret-env-var", "CLIENT_SECRET"],
  "auth/basic-cimd": ["--client-id", "https://conformance-test.local/client-metadata.json"],
};

async function signIn(world) {
  const login = await beginLogin(world, "referee", LOGIN_FLAGS[scenario]);
  assertExit(await login.consent(), 0);
}

const world = new World();
try {
  configure(world, process.argv.at(-1));
  const daemon = await world.serve();
  for (let logins = 0; ; logins++) {
    try {
      await takeSteps(world, daemon);
      break;
    } catch (error) {
      const mayLogIn = logins < MOST_LOGINS && !FOR_MACHINES.test(scenario);
      if (!mayLogIn || !error.message.includes("mainstay mcp login")) throw error;
      await signIn(world);
    }
  }
  console.log("Finished.");
} finally {
  await world.close();
}
