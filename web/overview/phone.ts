// Pairing with the Happy app, and how sync is doing.

import type { HappyInvitation, HappyStatus } from "../../sdk/connect/src/wire/generated.ts";
import { childOf, type Live } from "../live.ts";
import { type Child, h } from "../ui/dom.ts";
import { count, dotted } from "../ui/format.ts";
import { badge, button, errorOf, type Look, notice, section } from "../ui/parts.ts";
import { Cell, type Render } from "../ui/screen.ts";
import { showError } from "../ui/toasts.ts";

/** The light modules that a scanner needs on each side. */
const MARGIN = 4;
const MODULE_PIXELS = 6;

const LOOKS: Record<HappyStatus["state"], Look> = {
  unpaired: ["Not paired", "idle", "quiet"],
  off: ["Off", "halted", "quiet"],
  connecting: ["Connecting", "busy", "busy"],
  connected: ["Connected", "done", "good"],
  offline: ["Offline", "alert", "warn"],
  needs_pairing: ["Pair again", "alert", "bad"],
};

export function phone(live: Live, signal: AbortSignal): Render {
  const known = live.get<HappyStatus>(signal, "/happy", {
    after: (event) => event.type === "happy_changed" || childOf(event)?.kind === "happy",
  });
  const isBusy = new Cell(false);
  const isUnpairing = new Cell(false);

  function action(label: string, method: string, path: string, body?: object): Child {
    const act = async () => {
      isBusy.set(true);
      await live.client.request(method, path, body).catch(showError);
      isBusy.set(false);
      isUnpairing.set(false);
      known.reload();
    };
    return button(label, act, { key: label, disabled: isBusy.value });
  }

  function controls({ state, relay, invitation }: HappyStatus): Child {
    if (invitation) return action("Cancel", "DELETE", "/happy/pairing");
    if (isUnpairing.value) {
      return [
        action("Forget the keys", "DELETE", "/happy"),
        button("Keep", () => isUnpairing.set(false), { key: "keep" }),
      ];
    }
    return [
      (state === "unpaired" || state === "needs_pairing") &&
        action("Pair", "POST", "/happy/pairing", { relay }),
      relay !== undefined && button("Unpair", () => isUnpairing.set(true), { key: "unpair" }),
    ];
  }

  return () => {
    const status = known.read();
    if (!status) return errorOf(known);
    const { state, invitation, pairingError, terms } = status;
    const head = h(
      "div.row.pairing",
      h("div.titles", h("h3", "Happy app"), h("p.whole", summary(status))),
      badge(LOOKS[state]),
      h("div.controls", controls(status)),
    );
    const card = h("div.card.rows", head, invitation && invite(invitation, terms));
    return section("Phone", undefined, errorOf(known), pairingError && notice("warn", pairingError), card);
  };
}

function summary({ state, reason, relay, sessions }: HappyStatus): string {
  if (state === "unpaired") return "Follow, answer and start your agents from your phone.";
  return dotted(relay, state === "connected" && count(sessions, "session"), reason);
}

function invite({ link, qr, relay }: HappyInvitation, terms: string[]): Child {
  const advice = `Scan the code in the Happy app, or paste the link there. The app has to be set to ${relay}.`;
  return h(
    "div.row.invitation",
    code(qr),
    h(
      "div",
      h("p.whole", advice, " Whoever scans it first can reach your agents."),
      h("code.whole", link),
      terms.map((sentence) => h("p.hint", sentence)),
    ),
  );
}

/** Dark on light in both themes, since not every scanner reads the inverse. */
function code(rows: string[]): Child {
  const side = rows.length + 2 * MARGIN;
  const modules = rows.flatMap((row, y) =>
    [...row].map((module, x) => (module === "1" ? `M${x + MARGIN} ${y + MARGIN}h1v1h-1z` : "")),
  );
  const size = { width: side * MODULE_PIXELS, height: side * MODULE_PIXELS, viewBox: `0 0 ${side} ${side}` };
  return h(
    "svg",
    { ...size, role: "img", "aria-label": "Pairing code", "shape-rendering": "crispEdges" },
    h("rect", { width: side, height: side, fill: "#fff" }),
    h("path", { d: modules.join(""), fill: "#000" }),
  );
}
