// Signs the browser in, and then hands over to the shell.
//
// The browser's credential is kept in localStorage, which belongs to this origin, port included, and to all its tabs.

import { ConnectError } from "../sdk/connect/src/index.ts";
import { Live } from "./live.ts";
import { shell } from "./shell.ts";
import { applyTheme } from "./theme.ts";
import { h } from "./ui/dom.ts";
import { messageOf } from "./ui/format.ts";
import { command } from "./ui/parts.ts";
import { redraw, show } from "./ui/screen.ts";
import { showError } from "./ui/toasts.ts";
import type { SignedIn } from "./wire.ts";

const CREDENTIAL = "mainstay.credential";
const SIGN_IN_TIMEOUT_MS = 10_000;
const RUN_OPEN = "Run this in a terminal. It opens a new link that works once.";

let signedIn: AbortController | undefined;

function codeInAddress(): string | null {
  return new URLSearchParams(location.hash.slice(1)).get("code");
}

function storedCredential(): SignedIn | undefined {
  return JSON.parse(localStorage.getItem(CREDENTIAL) ?? "null") ?? undefined;
}

/** A browser that shows a credential which still holds is given that one again. */
async function redeem(code: string): Promise<SignedIn> {
  const token = storedCredential()?.token;
  const response = await fetch("/sign-in", {
    method: "POST",
    headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
    body: JSON.stringify({ code }),
    signal: AbortSignal.timeout(SIGN_IN_TIMEOUT_MS),
  });
  if (response.status === 401) throw new Error("This link has been used, or is more than two minutes old.");
  if (!response.ok) throw new ConnectError(response.status, await response.json().catch(() => undefined));
  return response.json();
}

function showSignIn(title: string, why: string): void {
  signedIn?.abort();
  document.title = "Mainstay";
  const logo = h("img", { src: "/web/icon.svg", alt: "", width: 44, height: 44 });
  show(() =>
    h("main.gate", logo, h("h1", title), h("p", why), command("mainstay open"), h("p.hint", RUN_OPEN)),
  );
}

function enter({ id, token }: SignedIn): void {
  signedIn?.abort();
  signedIn = new AbortController();
  const live = new Live(token, signedIn.signal);
  // The daemon then ends the event stream of every tab, and refuses to open it again.
  const signOut = () => live.client.request("DELETE", `/browsers/${id}`).catch(showError);
  show(shell(live, signOut, signedIn.signal));
  live.client.connectEvents({
    onConnection({ error }) {
      if (!error) return;
      if (!(error instanceof ConnectError && error.status === 401))
        return showSignIn("Cannot connect", error.message);
      if (storedCredential()?.id === id) localStorage.removeItem(CREDENTIAL);
      showSignIn("You are signed out", "This browser’s credential has been revoked.");
    },
  });
}

async function start(): Promise<void> {
  const code = codeInAddress();
  let refusal = "This browser is not signed in.";
  if (code !== null) {
    history.replaceState(null, "", location.pathname);
    try {
      localStorage.setItem(CREDENTIAL, JSON.stringify(await redeem(code)));
    } catch (error) {
      refusal = messageOf(error);
    }
  }
  const credential = storedCredential();
  if (credential) enter(credential);
  else showSignIn("Sign in to Mainstay", refusal);
}

applyTheme();
// A link that is pasted into an open tab changes only the fragment.
addEventListener("hashchange", () => {
  if (codeInAddress() === null) redraw();
  else void start();
});
// Another tab has signed the browser in.
addEventListener("storage", ({ key, newValue }) => {
  if (key === CREDENTIAL && newValue !== null) void start();
});
await start();
