// The stream and the loads: handshake, framing, coming back, and joining a snapshot to the events round it.

import assert from "node:assert/strict";
import { assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { ConnectError, connectRig, loaded, outline, watch } from "./support/client.mjs";
import { CATALOG, emptyState, frame, openMock, SESSION, STATE, TOKEN, TURN } from "./support/mock.mjs";

const STATE_ROUTE = `GET /sessions/${SESSION}/state`;
const FIRST_DELTA = TURN.findIndex(({ data }) => data.event?.type === "thinking_delta");

/** The sample session just after the first delta of its turn. */
function midTurn() {
  const [message] = STATE.transcript.messages;
  const [{ runId, startedAt, groups }] = STATE.transcript.turns;
  const turn = { runId, startedAt, messageIds: [message.id], groups: [{ ...groups[0], endedAt: undefined }] };
  const thought = {
    id: "msg8",
    role: "agent",
    blocks: [{ type: "thinking", thinking: "The tests should " }],
  };
  return {
    ...emptyState(TURN[FIRST_DELTA].id),
    transcript: {
      ...STATE.transcript,
      messages: [message],
      turns: [turn],
      notices: [],
      permissionReviews: [],
    },
    partial: { runId, message: thought },
  };
}

const title = (mock, text) => mock.event("session_title_changed", { status: "ready", title: text });
const titleOf = (_, session) => session.title;

subject("the client's transport", () => {
  for (const [name, publishedFirst] of [
    ["events that arrive during a load", FIRST_DELTA + 2],
    ["events that a snapshot has overtaken", 0],
  ]) {
    scenario(`${name} are applied exactly once`, async (world) => {
      const mock = await openMock(world);
      const witness = await mock.session();
      const answer = mock.hold(STATE_ROUTE);
      const view = watch(witness.rig.connectSession, { sessionId: SESSION });
      await mock.asked(STATE_ROUTE, 2);

      for (const event of TURN.slice(0, publishedFirst)) mock.publish(event);
      if (publishedFirst > 0) await witness.view.until((elements) => elements[1]?.text?.endsWith("broke."));
      await answer(midTurn());
      await view.is("live");
      for (const event of TURN.slice(publishedFirst, FIRST_DELTA + 2)) mock.publish(event);
      await mock.reached(witness.rig);

      assert.equal(outline(view.elements())[1], "thinking The tests should show what broke. …");
      assert.deepEqual(view.elements(), witness.view.elements());
    });
  }

  scenario("a dropped stream resumes from its cursor and loads nothing", async (world) => {
    const mock = await openMock(world);
    const { rig, view } = await mock.session();
    const states = [];
    rig.connectEvents({ onConnection: ({ connection, resumed }) => states.push([connection, resumed]) });
    await mock.reached(rig);
    const cursor = mock.head;

    mock.drop();
    mock.publish(title(mock, "Missed"));

    await view.shows(titleOf, "Missed");
    assert.deepEqual(mock.subscriptions, [null, cursor]);
    assert.equal(mock.sent(STATE_ROUTE).length, 1);
    assert.deepEqual(states, [
      ["live", false],
      ["reconnecting", false],
      ["live", true],
    ]);
    const announced = view.deltas.flatMap(({ connection }) => connection ?? []);
    assert.deepEqual(announced, ["live", "reconnecting", "live"]);
  });

  scenario("frames may be split anywhere, end in CRLF, and sit between comments", async (world) => {
    const mock = await openMock(world);
    const byteByByte = async (...request) => {
      const response = await fetch(...request);
      const transform = (chunk, output) => {
        for (const byte of chunk) output.enqueue(Uint8Array.of(byte));
      };
      return new Response(response.body.pipeThrough(new TransformStream({ transform })), response);
    };
    const { view } = await mock.session({ fetch: byteByByte });

    mock.write(
      `: keepalive\n\nevent: ping\ndata: ?\n\n${frame(title(mock, "Größe 🚀")).replaceAll("\n", "\r\n")}`,
    );

    await view.shows(titleOf, "Größe 🚀");
    assert.equal(mock.subscriptions.length, 1);
  });

  for (const [name, spoil] of [
    ["a frame that is not JSON", (mock) => mock.write("event: update\ndata: {oops\n\n")],
    ["an event without its fields", (mock) => mock.emit("agent_message", {})],
  ]) {
    scenario(`${name} costs a reload and is not met again`, async (world) => {
      const mock = await openMock(world);
      const { view } = await mock.session();
      mock.on(STATE_ROUTE, () => ({ ...STATE, cursor: mock.head }));

      spoil(mock);

      await view.until((elements, { connection }) => elements.length === 10 && connection === "live");
      mock.publish(title(mock, "Later"));
      await view.shows(titleOf, "Later");
    });
  }

  scenario("a load that fails is reported and tried again", async (world) => {
    const mock = await openMock(world);
    const answer = mock.hold("GET /catalog");
    const groups = watch(mock.client().connectGroups);

    await answer([503, { error: "Still starting." }]);
    await answer(CATALOG);

    await groups.is("live");
    assert.deepEqual(
      groups.errors.map(({ status, message }) => [status, message]),
      [[503, "Still starting."]],
    );
    assert.deepEqual(groups.changes[0], [[], { connection: "connecting", sessionsComplete: false }]);
  });

  for (const [name, happen] of [
    ["the stream is back", (mock) => mock.drop()],
    ["the session is created", (mock) => mock.emit("session_created", { session: STATE.session })],
  ]) {
    scenario(`a load that is refused is tried again once ${name}`, async (world) => {
      const mock = await openMock(world);
      mock.on(STATE_ROUTE, () => [404, { error: "There is no such session." }]);
      const view = watch(mock.client().connectSession, { sessionId: SESSION });
      await eventually("the refusal", () => view.errors[0]);
      mock.on(STATE_ROUTE, () => STATE);

      happen(mock);

      await view.is("live");
      assert.equal(view.errors.length, 1);
    });
  }

  scenario("a wrong token closes everything, with the daemon's reason", async (world) => {
    const mock = await openMock(world);
    const rig = mock.client({ token: "wrong" });
    const groups = watch(rig.connectGroups);
    const draft = rig.setDraft(SESSION, "Unsent");

    await groups.is("closed");

    assertHas({ ...groups.errors[0] }, { name: "ConnectError", status: 401 });
    assert.equal((await rig.rejected(draft)).message, "A token is needed.");
    assert.equal(watch(rig.connectInbox).errors[0], groups.errors[0]);
    assert.deepEqual(
      mock.requests.map(({ route }) => route),
      ["GET /events/live"],
    );
  });

  scenario("a stream that answers 503 is asked again", async (world) => {
    const mock = await openMock(world);
    mock.on("GET /events/live", () => [503, { error: "Shutting down." }]);

    const groups = watch(mock.client().connectGroups);

    await mock.asked("GET /events/live", 3);
    assert.equal(groups.state().connection, "connecting");
  });

  for (const [protocolVersion, status] of [
    [4, "server_outdated"],
    [5, "compatible"],
    [6, "client_outdated"],
  ]) {
    scenario(`protocol ${protocolVersion} is ${status}`, async (world) => {
      const mock = await openMock(world);
      mock.hello = { protocolVersion };
      const told = [];
      const rig = mock.client({ onCompatibilityChange: (compatibility) => told.push(compatibility) });
      assert.equal(rig.compatibility().status, "checking");

      await watch(rig.connectGroups).is(status === "compatible" ? "live" : "closed");

      assert.deepEqual(told, [{ status, serverProtocolVersion: protocolVersion }]);
      assert.deepEqual(rig.compatibility(), told[0]);
    });
  }

  scenario("onEvent gets every envelope in order, after the views show it", async (world) => {
    const mock = await openMock(world);
    const { rig, view } = await mock.session();
    const seen = [];
    const hook = rig.connectEvents({ onEvent: (event) => seen.push([event, view.session().title]) });
    const events = [title(mock, "Shown"), mock.event("weather_changed", { sky: "clear" })];

    mock.publish(...events);
    await eventually("both events", () => seen[1]);
    hook.close();
    await mock.reached(rig);

    assert.deepEqual(
      seen,
      events.map((event) => [event, "Shown"]),
    );
  });

  scenario("a listener that throws, rejects or has closed disturbs no other", async (world, t) => {
    const mock = await openMock(world);
    const printed = t.mock.method(console, "error", () => {});
    const rig = mock.client({ onCompatibilityChange: async () => assert.fail("An async option") });
    rig.connectGroups({ onChange: () => assert.fail("A faulty listener") });
    rig.connectGroups({ onChange: async () => assert.fail("An async listener") });
    const [closed, open] = [await loaded(rig.connectGroups), await loaded(rig.connectGroups)];
    closed.close();

    mock.publish(title(mock, "New"));

    await open.shows(([project]) => project.sessions[0].title, "New");
    assert.equal(closed.projects()[0].sessions[0].title, undefined);
    assert.deepEqual(
      new Set(printed.mock.calls.map((call) => call.arguments[1].message)),
      new Set(["A faulty listener", "An async listener", "An async option"]),
    );
  });

  scenario("a listener that acts in its first call is told of that afterwards", async (world) => {
    const mock = await openMock(world);
    const rig = mock.client();
    const [drafts, connections] = [[], []];

    rig.connectSession({
      sessionId: SESSION,
      onChange(_, { draft }) {
        if (draft === undefined && drafts.length === 0) rig.setDraft(SESSION, "New");
        drafts.push(draft);
      },
    });
    assert.deepEqual(drafts, [undefined, "New"]);
    rig.connectEvents({
      onConnection({ connection }) {
        rig.close();
        connections.push(connection);
      },
    });

    assert.deepEqual(connections, ["connecting", "closed"]);
  });

  scenario("request keeps the endpoint's prefix and query, and reports refusals", async (world) => {
    const mock = await openMock(world);
    mock.on("POST /base/things/a%2Fb", ({ url, body }) => ({ query: url.search, body }));
    mock.on("GET /base/stale", () => [409, { error: { code: "stale_generation", message: "Too old." } }]);
    const rig = mock.client({ endpoint: `${mock.endpoint}/base/?via=proxy`, token: `${TOKEN}\n` });

    const answer = await rig.request("POST", "/things/a%2Fb?x=1", { n: 1 });
    const refusal = await rig.request("GET", "/stale").catch((error) => error);

    assert.deepEqual(answer, { query: "?via=proxy&x=1", body: { n: 1 } });
    assert.ok(refusal instanceof ConnectError);
    assert.deepEqual([refusal.status, refusal.code, refusal.message], [409, "stale_generation", "Too old."]);
  });

  scenario("a request ends with its signal, its deadline or the client", async (world) => {
    const mock = await openMock(world);
    mock.hold("GET /slow");
    const rig = mock.client();
    const caller = new AbortController();
    const slow = (options) => rig.request("GET", "/slow", undefined, options).catch(({ message }) => message);
    const [aborted, open] = [slow({ signal: caller.signal }), slow()];

    caller.abort(new Error("Enough."));
    assertMentions(await slow({ timeoutMs: 20 }), "20 ms");
    rig.close();

    assert.equal(await aborted, "Enough.");
    assertMentions(await open, "closed");
    assertMentions(await slow(), "closed");
  });

  scenario("an endpoint or token that cannot work is refused at once, unquoted", async (world) => {
    const { endpoint } = await openMock(world);

    assert.throws(() => connectRig({ endpoint: "unix:/server.sock", token: TOKEN }), /HTTP address/);
    assert.throws(
      () => connectRig({ endpoint, token: "sec\nret" }),
      ({ message }) => assertOmits(message, "sec") ?? message.includes("token"),
    );
  });

  scenario("usage is polled, and a failed reading keeps the last good one", async (world) => {
    const mock = await openMock(world);
    const providers = [{ providerId: "demo", usage: null, checkedAt: null, error: null }];
    const answer = mock.hold("GET /provider-usage");
    const usage = watch(mock.client().connectProviderUsage, { refreshIntervalMs: 10 });
    assert.deepEqual(usage.changes, [[[], { loading: true, loadedAt: null, error: null }]]);

    await answer({ providers });
    await answer([500, { error: "The probe broke." }]);
    await usage.until((_, { error }) => error === "The probe broke.");
    assert.deepEqual(usage.providers(), providers);
    await answer({ providers: [] });

    await usage.shows((shown, { error }) => [shown, error], [[], null]);
  });
});
