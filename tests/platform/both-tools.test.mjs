// Start-up, tools, the hook and tracing, on the test host and on the daemon alike.

import assert from "node:assert/strict";
import { application, hanging, numbered, say, tool } from "../sdk/support/samples.mjs";
import { sdk } from "../sdk/support/sdk.mjs";
import { assertMentions, assertOmits, assertStatus } from "../support/assertions.mjs";
import { textOf } from "../support/daemon.mjs";
import { subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { onBothHosts, refused } from "./support/hosts.mjs";

const { Type: T } = sdk;
const echo = tool("echo", (input) => ({ ...say("Echo."), structuredContent: input }));

const tree = T.Recursive((Self) => T.Object({ children: T.Array(Self) }));
const zoo = T.Module({ Legs: T.Integer(), Pet: T.Object({ legs: T.Ref("Legs") }) });
const both = [T.Object({ a: T.Null() }), T.Object({ b: T.Null() })];

// A schema, values that it accepts, and values that it refuses.
const SCHEMAS = [
  [T.Integer({ minimum: 1, exclusiveMaximum: 3 }), [1, 2], [0, 3, 1.5, "1", null]],
  [T.Number({ multipleOf: 0.1, exclusiveMinimum: 0, maximum: 1 }), [0.3, 1], [0.25, 0, 1.1]],
  [T.String({ minLength: 2, maxLength: 2 }), ["ab", "🚀🚀"], ["🚀", "abc"]],
  [T.String({ format: "email" }), ["not an address"], [1]],
  [T.RegExp(/^a+$/i), ["aA"], ["b"]],
  [T.TemplateLiteral([T.Literal("n."), T.Number()]), ["n.1"], ["nx1"]],
  [T.Union([T.Literal("a"), T.Null()]), ["a", null], ["b"]],
  [T.Not(T.String()), [1], ["a"]],
  [T.Never(), [], [null]],
  [
    T.Array(T.Any(), { uniqueItems: true, maxItems: 2 }),
    [[1, "1"]],
    [
      [
        { a: 1, b: 2 },
        { b: 2, a: 1 },
      ],
      [1, 2, 3],
    ],
  ],
  [T.Array(T.Any(), { contains: T.Null(), maxContains: 1 }), [[1, null]], [[1], [null, null]]],
  [T.Tuple([T.String(), T.Number()]), [["a", 1]], [[1, "a"], ["a"], ["a", 1, 2]]],
  [T.Object({ a: T.Optional(T.Null()) }, { additionalProperties: false }), [{}], [{ constructor: 1 }, []]],
  [T.Object({ toString: T.Any() }), [{ toString: 1 }], [{}]],
  [T.Record(T.Integer(), T.Null(), { minProperties: 1 }), [{ 1: null }, { a: 1 }], [{ 1: 1 }, {}]],
  [
    T.Intersect(both, { unevaluatedProperties: false }),
    [{ a: null, b: null }],
    [{ a: null }, { a: null, b: null, c: 1 }],
  ],
  [tree, [{ children: [{ children: [] }] }], [{ children: [{}] }]],
  [zoo.Import("Pet"), [{ legs: 4 }], [{ legs: "4" }]],
  [{ enum: [{ a: [1] }, 2] }, [{ a: [1] }, 2], [{ a: [2] }]],
  [{ type: ["string", "null"] }, ["a", null], [1]],
  [{ oneOf: [{ type: "integer" }, { minimum: 2 }] }, [1, 2.5], [2]],
  [{ if: { type: "string" }, else: { const: 1 } }, ["a", 1], [2]],
  [
    { propertyNames: { maxLength: 1 }, dependentRequired: { a: ["b"] } },
    [{ a: 1, b: 1 }],
    [{ a: 1 }, { cc: 1 }],
  ],
  [{ $defs: { n: { type: "number" } }, items: { $ref: "#/properties/value/$defs/n" } }, [[1]], [["1"]]],
];

subject("start-up", () => {
  onBothHosts("servers and the hook come before ready, which comes once", async ({ client, ready }) => {
    await client.status.set("Loading.");
    await ready();

    await client.status.set("Loaded.");
    await assert.rejects(client.ready("Again."), refused(400));
    await assert.rejects(client.mcp.startServer({ name: "S", tools: [echo] }), refused(400, /ready/));
    await assert.rejects(
      client.hooks.onSystemPrompt(() => ({})),
      refused(400, /ready/),
    );
  });

  onBothHosts("look-alike names and a 17th server are refused", async ({ client }) => {
    const start = (name, tools = [echo]) => client.mcp.startServer({ name, tools });
    await Promise.all(numbered(15, (index) => start(`Desk ${index}`)));

    await assert.rejects(start("desk.0"), refused(409));
    await assert.rejects(start("Twins", [echo, { ...echo, name: "ECHO" }]), refused(400));
    await start("Last");
    await assert.rejects(start("Too many"), refused(400, /16/));
  });

  onBothHosts("a bad request has the status of its fault", async ({ plugin, ready }) => {
    await ready();
    assertStatus(await plugin.request("GET", "/projects", undefined, "wrong"), 401);
    const cases = [
      [404, "GET", "/nothing"],
      [404, "PUT", "/projects"],
      [404, "DELETE", "/mcp/servers/unknown"],
      [200, "DELETE", "/hooks/system-prompt/unknown"],
      [200, "DELETE", "/tracing/subscriptions/unknown"],
      [400, "POST", "/sessions", "{"],
      [400, "POST", "/sessions", { cwd: "/", permissionMode: "full_access" }],
      [400, "POST", "/status", { status: " " }],
      [413, "POST", "/status", { status: "x".repeat(2 ** 20) }],
    ];
    for (const [status, ...request] of cases) {
      const response = await plugin.request(...request);
      assert.equal(response.status, status, `${request.slice(0, 2)}: ${response.text}`);
      assert.equal(typeof response.body.error, status === 200 ? "undefined" : "string");
    }
  });
});

subject("tools", () => {
  onBothHosts("each audience sees and calls its own", async ({ mcp, apps, ready }) => {
    const tools = [echo, ...["model", "app"].map((name) => ({ ...echo, name, visibility: [name] }))];
    await ready({ tools, applications: [application()] });

    const { description, inputSchema } = echo;
    assert.deepEqual(
      await mcp.listTools(),
      ["echo", "model"].map((name) => ({ server: "S", tool: name, description, inputSchema })),
    );
    for (const [caller, own, other] of [
      [mcp, "model", "app"],
      [apps, "app", "model"],
    ]) {
      assert.deepEqual(await caller.callTool("S", "echo", { a: ["é🚀"] }), echo.execute({ a: ["é🚀"] }));
      assert.deepEqual(await caller.callTool("S", own), echo.execute({}));
      await assert.rejects(caller.callTool("S", other), new RegExp(other));
    }
  });

  onBothHosts("the same arguments are valid", async ({ mcp, ready }) => {
    const tools = SCHEMAS.map(([value], index) => ({
      ...echo,
      name: `t${index}`,
      inputSchema: T.Object({ value }),
    }));
    await ready({ tools });

    for (const [index, [schema, good, bad]] of SCHEMAS.entries()) {
      for (const value of [...good, ...bad]) {
        const result = await mcp.callTool("S", `t${index}`, { value });
        const expected = good.includes(value) ? /^Echo/ : /^Invalid arguments.*\/value/;
        assert.match(textOf(result), expected, `${JSON.stringify([value, schema])}: ${textOf(result)}`);
      }
    }
  });

  onBothHosts("a throw and a malformed result are error results", async ({ mcp, ready }) => {
    await ready({
      tools: [tool("throws", () => Promise.reject(new Error("boom"))), tool("mumbles", () => "text")],
    });

    assert.deepEqual(await mcp.callTool("S", "throws"), { ...say("boom"), isError: true });
    assertMentions(textOf(await mcp.callTool("S", "mumbles")), "must be an object");
  });

  onBothHosts("a caller's abort reaches the tool", async ({ mcp, apps, ready }) => {
    const { signals, execute } = hanging();
    await ready({ tools: [tool("hang", execute)], applications: [application()] });

    for (const [index, caller] of [mcp, apps].entries()) {
      const controller = new AbortController();
      const call = assert.rejects(caller.callTool("S", "hang", {}, { signal: controller.signal }), /abort/);
      const signal = await eventually("the call to start", () => signals[index]);
      controller.abort();
      await call;
      await eventually("the tool to be aborted", () => signal.aborted);
    }
  });
});

subject("following sessions", () => {
  onBothHosts(
    "the hook gets both prompts, and may replace the system prompt",
    async ({ client, ready, turn }) => {
      const inputs = [];
      const hook = await client.hooks.onSystemPrompt((input) => {
        inputs.push(input);
        return input.userPrompt.includes("Ahoy") ? { systemPrompt: "Be a pirate." } : {};
      });
      await assert.rejects(
        client.hooks.onSystemPrompt(() => ({})),
        refused(409),
      );
      await ready();

      assertMentions(await turn("Hello", "Be brief."), "Be brief.");
      const replaced = await turn("Ahoy", "Be brief.");

      assertMentions(replaced, "Be a pirate.");
      assertOmits(replaced, "Be brief.");
      assertMentions(inputs[1].systemPrompt, "Be brief.");
      assert.deepEqual([inputs.length, hook.status], [2, "connected"]);
    },
  );

  onBothHosts("there is one subscription at a time, also after ready", async ({ client, ready, turn }) => {
    await ready();
    const [early, late] = [[], []];
    const first = await client.tracing.subscribe((event) => early.push(event));
    await assert.rejects(
      client.tracing.subscribe(() => {}),
      refused(409),
    );

    await first.close();
    await client.tracing.subscribe((event) => late.push(event));
    await turn("Hello", "Be brief.");

    await eventually("the end of the turn", () => late.at(-1).type === "turn_finished");
    assert.deepEqual(
      [early, first.status, late[0].type, late.at(-1).success],
      [[], "closed", "turn_started", true],
    );
  });
});
