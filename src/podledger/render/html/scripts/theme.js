// The reader's choice of light or dark outlasts a reload.
const THEME_KEY = "podledger-theme";

/** A viewer's frame may be denied storage. The switch then works until the page is closed. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export function restoreTheme() {
  const theme = withStorage((storage) => storage.getItem(THEME_KEY));
  if (theme === "light" || theme === "dark") document.documentElement.dataset.theme = theme;
}

/** Going back to the system's theme forgets the choice, so that the page follows the system again. */
export function switchTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
  dataset.theme = theme;
  withStorage((storage) => (theme === system ? storage.removeItem(THEME_KEY) : storage.setItem(THEME_KEY, theme)));
}
