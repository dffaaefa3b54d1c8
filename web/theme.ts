// Light, dark or the system's choice. The styles hold both colours of each pair, so only the scheme is set here.

import type { Description } from "./ui/dom.ts";
import { icon } from "./ui/icons.ts";
import { segments } from "./ui/parts.ts";
import { redraw } from "./ui/screen.ts";

const KEY = "mainstay.theme";
const THEMES = ["system", "light", "dark"] as const;

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
systemIsDark.addEventListener("change", redraw);

let chosen = THEMES.find((theme) => theme === localStorage.getItem(KEY)) ?? "system";

export function applyTheme(): void {
  document.documentElement.dataset.theme = chosen;
}

export function shownTheme(): "light" | "dark" {
  if (chosen !== "system") return chosen;
  return systemIsDark.matches ? "dark" : "light";
}

export function themeSwitch(): Description {
  const set = (theme: typeof chosen) => {
    chosen = theme;
    localStorage.setItem(KEY, theme);
    applyTheme();
    redraw();
  };
  return segments(
    "Theme",
    { value: chosen, set },
    THEMES.map((theme) => [
      theme,
      icon(theme),
      { "aria-label": `Use the ${theme} theme`, title: `Use the ${theme} theme` },
    ]),
  );
}
