// The Markdown that a run prints.

import type { Each } from "./sampling.ts";

export const OWN = "Mainstay";

/** A goal's words, and how it judges a row's figures. Without the figure that it needs, it gives `NaN`. */
export interface Goal {
  text: string;
  ratio(own: number, others: Each<number>): number;
  isMet?(ratio: number, own: number): boolean;
}

const BEST = "the best peer";

/** Only the ratio to another figure of the row, or to the lowest of them. */
export function beside(other = BEST): Goal {
  const lowest = (figures: number[]) => (figures.length > 0 ? Math.min(...figures) : Number.NaN);
  return {
    text: `none; ratio to ${other}`,
    ratio: (own, others) =>
      own / (other === BEST ? lowest(Object.values(others)) : (others[other] ?? Number.NaN)),
  };
}

export function atMost(times: number, other = BEST): Goal {
  return { ...beside(other), text: `at most ${times}× ${other}`, isMet: (ratio) => ratio <= times };
}

/** A goal in the row's own unit. */
export function upTo(most: number): Goal {
  return { text: `at most ${most}`, ratio: (own) => own / most, isMet: (ratio) => ratio <= 1 };
}

const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
export const count = (amount: number) => amount.toLocaleString("en");

const line = (...cells: string[]) => console.log(`| ${cells.join(" | ")} |`);
const verdict = (isMet: boolean) => (isMet ? "met" : "**missed**");

export function table(title: string, first = OWN, second = "Beside it"): void {
  console.log(`\n### ${title}\n`);
  line("What", first, second, "Ratio", "Goal", "Result");
  line(...Array<string>(6).fill("---"));
}

/** Prints Mainstay's figure beside the others. It must meet every goal. */
export function row(what: string, unit: string, figures: Each<number>, ...goals: Goal[]): void {
  const { [OWN]: own = Number.NaN, ...others } = figures;
  const ratios = goals.map((goal) => goal.ratio(own, others));
  const met = goals.flatMap((goal, at) => goal.isMet?.(ratios[at] ?? Number.NaN, own) ?? []);
  const peers = Object.entries(others).map(([name, figure]) => `${name} ${digits.format(figure)}`);
  line(
    `${what}, ${unit}`,
    digits.format(own),
    peers.join("; ") || "-",
    ratios.map((ratio) => (Number.isFinite(ratio) ? `${digits.format(ratio)}×` : "-")).join("; ") || "-",
    goals.map(({ text }) => text).join("; ") || "none",
    met.length === 0 || ratios.some(Number.isNaN) ? "-" : verdict(met.every(Boolean)),
  );
}

/** How much more a job may cost at ten times the size, with room for noise. */
const GROWTH = { constant: 1.5, linear: 12 };

export function growthRow(what: string, unit: string, job: keyof typeof GROWTH, figures: Each<number>): void {
  const { small = Number.NaN, large = Number.NaN } = figures;
  const [ratio, most] = [large / small, GROWTH[job]];
  const cells = [digits.format(small), digits.format(large), `${digits.format(ratio)}×`];
  line(`${what}, ${unit}`, ...cells, `${job}: at most ${most}×`, verdict(ratio <= most));
}
