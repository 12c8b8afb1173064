// Light, dark, or as the system has it.

import { fill } from "./dom.js";
import { button } from "./widgets.js";

const THEMES = ["system", "light", "dark"];
const STORED_THEME = "nightfold.theme";
const root = document.documentElement;
root.dataset.theme = localStorage.getItem(STORED_THEME) ?? "system";

export const isDark = () =>
  root.dataset.theme === "system" ? matchMedia("(prefers-color-scheme: dark)").matches : root.dataset.theme === "dark";

export function themeButton() {
  const next = () => {
    root.dataset.theme = THEMES[(THEMES.indexOf(root.dataset.theme) + 1) % THEMES.length];
    localStorage.setItem(STORED_THEME, root.dataset.theme);
    fill(element, `Theme: ${root.dataset.theme}`);
  };
  const element = button(`Theme: ${root.dataset.theme}`, next, { style: "quiet" });
  return element;
}
