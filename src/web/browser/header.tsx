import type { ComponentChildren, JSX } from "preact";
import { Icon } from "./icons.js";

const THEME_KEY = "stowage-theme";

/** A browser may refuse to store anything, and the theme then lasts until the page is left. */
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

export function restoreTheme(): void {
  const theme = withStorage((storage) => storage.getItem(THEME_KEY));
  if (theme) document.documentElement.dataset.theme = theme;
}

function switchTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const theme = isDark ? "light" : "dark";
  dataset.theme = theme;
  withStorage((storage) => storage.setItem(THEME_KEY, theme));
}

export function Header({ children }: { children: ComponentChildren }): JSX.Element {
  return (
    <header class="masthead">
      <span class="brand">
        <Icon name="logo" />
        <span class="roomy">Stowage</span>
      </span>
      {children}
      <button type="button" class="button quiet" onClick={switchTheme} aria-label="Switch between light and dark">
        <Icon name="theme" />
      </button>
    </header>
  );
}
