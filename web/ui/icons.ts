// The page's icons: strokes on a grid of 16.

import { type Description, h } from "./dom.ts";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5";

const PATHS = {
  overview: "M2.5 2.5h4v3h-4zM4.5 5.5v6.5h4.5M4.5 7.75h4.5M9 6.25h4.5v3h-4.5zM9 10.75h4.5v3h-4.5z",
  sessions:
    "M3.5 2.75h9a1.5 1.5 0 0 1 1.5 1.5v5.5a1.5 1.5 0 0 1-1.5 1.5h-4.5l-3 2.5v-2.5h-1.5a1.5 1.5 0 0 1-1.5-1.5v-5.5a1.5 1.5 0 0 1 1.5-1.5",
  timeline: "M2 4h6M5 8h9M3.5 12h6",
  tools:
    "M13.6 4.4l-2.3 2.3-2-2 2.3-2.3a3.6 3.6 0 0 0-4.5 4.6l-4.5 4.5a1.35 1.35 0 0 0 1.9 1.9l4.5-4.5a3.6 3.6 0 0 0 4.6-4.5z",
  calls: "M2.5 5.25h11l-2.75-2.75M13.5 10.75h-11l2.75 2.75",
  usage: "M3 13.5v-4M6.33 13.5v-8M9.67 13.5v-5.5M13 13.5v-11",
  apps: "M2.5 2.5h4.25v4.25h-4.25zM9.25 2.5h4.25v4.25h-4.25zM2.5 9.25h4.25v4.25h-4.25zM9.25 9.25h4.25v4.25h-4.25z",
  server: "M2.5 3h11v4h-11zM2.5 9h11v4h-11zM5 5h.01M5 11h.01",
  plugin: "M5.75 2v3M10.25 2v3M3.75 5h8.5v2.5a4.25 4.25 0 0 1-8.5 0zM8 11.75v2.5",
  probe: "M1.75 8h3l2-5 2.5 10 2-5h3",
  workflow:
    "M2 6.25h3.5v3.5h-3.5zM10.5 2.5h3.5v3.5h-3.5zM10.5 10h3.5v3.5h-3.5zM5.5 8h2.5M10.5 4.25h-2.5v7.5h2.5",
  skill: "M3 12.5v-9a1.5 1.5 0 0 1 1.5-1.5h8.5v9h-8.5a1.5 1.5 0 0 0 0 3h8.5M6 5h4",
  branch: "M4.5 2v8.5a1.75 1.75 0 1 0 .01 0M11.5 3a1.75 1.75 0 1 0 .01 0M11.5 6.5c0 3.5-2 5.5-5.25 5.75",
  folder: "M2 3.5h4.25l1.5 1.75h6.25v7.5h-12z",
  shield: "M8 1.75l5 1.75v4.25c0 3.25-2 5.25-5 6.5c-3-1.25-5-3.25-5-6.5v-4.25z",
  done: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  busy: "M8 1.75a6.25 6.25 0 1 1-6.25 6.25",
  clock: `${RING}M8 4.75v3.5l2.25 1.25`,
  idle: `${RING}M5.5 8h5`,
  halted: `${RING}M6.25 6.25h3.5v3.5h-3.5z`,
  question: `${RING}M6.25 6.5a1.75 1.75 0 1 1 2.6 1.5c-.55.3-.85.6-.85 1.1M8 11.25h.01`,
  alert: "M8 2l6.5 11.25h-13zM8 6.5v3M8 11.25h.01",
  start: "M5 3.75l7 4.25-7 4.25z",
  stop: "M4.5 4.5h7v7h-7z",
  restart: "M13 8a5 5 0 1 1-1.6-3.67l1.6 1.42M13 2.5v3.25h-3.25",
  close: "M4 4l8 8M12 4l-8 8",
  back: "M10 3.5l-4.5 4.5 4.5 4.5",
  next: "M6 3.5l4.5 4.5-4.5 4.5",
  up: "M8 13v-10M3.75 7.25l4.25-4.25 4.25 4.25",
  down: "M8 3v10M3.75 8.75l4.25 4.25 4.25-4.25",
  add: "M8 3v10M3 8h10",
  subtract: "M3 8h10",
  search: "M7 2.5a4.5 4.5 0 1 0 .01 0M10.25 10.25l3.25 3.25",
  archive: "M2 3h12v3h-12zM3 6v7h10v-7M6.5 8.75h3",
  delete: "M2.5 4.25h11M6 4.25v-2h4v2M3.75 4.25l.75 9.5h7l.75-9.5M6.6 7v4M9.4 7v4",
  leave: "M6.5 2.5h-4v11h4M6.5 8h7.25M11 5.25l2.75 2.75-2.75 2.75",
  light:
    "M8 5.25a2.75 2.75 0 1 0 .01 0M8 1.5v1.25M8 13.25v1.25M1.5 8h1.25M13.25 8h1.25M3.4 3.4l.9.9M11.7 11.7l.9.9M3.4 12.6l.9-.9M11.7 4.3l.9-.9",
  dark: "M13.5 9.5a5.75 5.75 0 1 1-7-7a4.95 4.95 0 0 0 7 7z",
  system: "M2 3h12v8h-12zM5.5 13.5h5M8 11v2.5",
} as const;

export type IconName = keyof typeof PATHS;

const described = new Map<IconName, Description>();

/** The same description each time, so that a redraw skips it. */
export function icon(name: IconName): Description {
  const props = { class: `icon-${name}`, viewBox: "0 0 16 16", "aria-hidden": "true" };
  const known = described.get(name) ?? h("svg.icon", props, h("path", { d: PATHS[name] }));
  described.set(name, known);
  return known;
}
