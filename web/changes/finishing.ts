// Merging and archiving a workspace: the buttons, the confirmations, and what came of them.

import { ConnectError } from "../../sdk/connect/src/index.ts";
import type { Live } from "../live.ts";
import { type Child, h } from "../ui/dom.ts";
import { messageOf } from "../ui/format.ts";
import { guardedButton } from "../ui/guard.ts";
import { icon } from "../ui/icons.ts";
import { bound, button, notice, segments } from "../ui/parts.ts";
import { Cell } from "../ui/screen.ts";
import type { Merged, MergeRefusal, Workspace } from "../wire.ts";

/** Git and the user's hooks take their time, and the daemon bounds each of their steps. */
const MERGE_TIMEOUT_MS = 3_600_000;

type Step =
  | { kind: "closed" }
  | { kind: "merge" | "archive"; isSent?: boolean; refusal?: string; prompt?: string }
  | { kind: "merged"; merged: Merged };

interface Finishing {
  live: Live;
  route: string;
  /** Sends the agent a message. Left out where none can be sent. */
  tell: ((text: string) => Promise<void>) | undefined;
  onMerged: () => void;
}

export function finishing({ live, route, tell, onMerged }: Finishing) {
  const step = new Cell<Step>({ kind: "closed" });
  const squash = new Cell(false);
  const message = new Cell("");
  const into = new Cell("");
  const close = () => step.set({ kind: "closed" });

  async function send(kind: "merge" | "archive", request: () => Promise<Step>) {
    step.set({ kind, isSent: true });
    try {
      step.set(await request());
    } catch (error) {
      const isRefusal = error instanceof ConnectError && error.status === 409;
      step.set({
        kind,
        refusal: messageOf(error),
        prompt: isRefusal ? (error.body as MergeRefusal).prompt : undefined,
      });
    }
  }

  async function merge(): Promise<Step> {
    const typed = ({ value }: Cell<string>) => value.trim() || undefined;
    const body = { commit: true, squash: squash.value, message: typed(message), into: typed(into) };
    const merged = await live.client.request<Merged>("POST", `${route}/merge`, body, {
      timeoutMs: MERGE_TIMEOUT_MS,
    });
    message.set("");
    onMerged();
    return { kind: "merged", merged };
  }

  async function archive(): Promise<Step> {
    await live.client.request("POST", `${route}/archive`);
    return { kind: "closed" };
  }

  function handOver(prompt: string | undefined): Child {
    if (!prompt || !tell) return undefined;
    const ask = async (): Promise<Step> => {
      await tell(prompt);
      return { kind: "closed" };
    };
    return button("Ask the agent to resolve it", () => send("merge", ask));
  }

  function mergeFields({ targetBranch }: Workspace): Child {
    return [
      h("p", "What is uncommitted is committed first. A conflict changes nothing, and nothing is pushed."),
      !targetBranch &&
        h("input", { "aria-label": "Branch", placeholder: "Branch to merge into", ...bound(into) }),
      h("input", {
        "aria-label": "Commit message",
        placeholder: "Commit message (optional)",
        ...bound(message),
      }),
      h(
        "div",
        segments("Commits", squash, [
          [false, "Keep the commits"],
          [true, "Squash"],
        ]),
      ),
    ];
  }

  function buttons(hasChanges: boolean, isWorking: boolean): Child {
    const isBusy = "isSent" in step.value;
    const title = isWorking && "Wait until the agent has finished";
    return [
      button([icon("archive"), "Archive workspace"], () => step.set({ kind: "archive" }), {
        disabled: isBusy,
      }),
      button([icon("branch"), "Merge"], () => step.set({ kind: "merge" }), {
        class: "primary",
        disabled: isBusy || isWorking || !hasChanges,
        title,
      }),
    ];
  }

  function panel(workspace: Workspace): Child {
    const current = step.value;
    if (current.kind === "closed") return undefined;
    if (current.kind === "merged") {
      const { into, commit, changed } = current.merged;
      const outcome = changed
        ? `Merged into ${into}, at ${commit.slice(0, 10)}.`
        : `${into} has all of it already.`;
      return h("p.finishing.good", { role: "status" }, outcome);
    }
    const { kind, isSent: disabled, refusal, prompt } = current;
    const target = workspace.targetBranch ? ` into ${workspace.targetBranch}` : "";
    const question =
      kind === "merge" ? `Merge “${workspace.name}”${target}?` : `Archive “${workspace.name}”?`;
    const keydown = ({ key }: KeyboardEvent) => {
      if (key === "Escape" && !disabled) close();
    };
    const takeFocus = (element: HTMLElement, isNew: boolean) => {
      if (isNew) element.focus();
    };
    const confirm = () => send(kind, kind === "merge" ? merge : archive);
    return h(
      "div.finishing",
      { key: kind, role: "alertdialog", "aria-label": question, on: { keydown } },
      h("h3", question),
      kind === "merge"
        ? mergeFields(workspace)
        : h(
            "p",
            "Its sessions end for good, and its folder goes unless that holds uncommitted work. The branch stays.",
          ),
      refusal && h("div", { role: "alert" }, notice("bad", refusal)),
      h(
        "div.controls",
        button("Cancel", close, { disabled, drawn: takeFocus }),
        handOver(prompt),
        guardedButton(kind === "merge" ? "Merge now" : "Archive now", route, confirm, {
          class: "primary",
          disabled,
        }),
      ),
    );
  }

  return { buttons, panel };
}
