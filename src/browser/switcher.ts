/** Filters the switcher's options as you type, and moves among them while the focus stays in its field. */
import { all, byId, on } from "./dom.ts";

const FIELD = ".switcher input";

function options(): HTMLElement[] {
  return all('.switcher [role="option"]:not([hidden])');
}

function select(option: HTMLElement | undefined): void {
  document.querySelector('.switcher [aria-selected="true"]')?.removeAttribute("aria-selected");
  option?.setAttribute("aria-selected", "true");
  option?.scrollIntoView({ block: "nearest" });
  document.querySelector(FIELD)?.setAttribute("aria-activedescendant", option?.id ?? "");
}

function fold(text: string): string {
  return text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
}

function filter(query: string): void {
  const words = fold(query).split(/\s+/);
  const matches = (text: string): boolean => words.every((word) => fold(text).includes(word));
  for (const option of all('.switcher [role="option"]')) {
    option.hidden = !matches(`${option.textContent} ${option.dataset.words ?? ""}`);
  }
  const left = options();
  // A match in the label counts for more than one in the directory or the status.
  select(left.find((option) => matches((option.querySelector(".label") ?? option).textContent)) ?? left[0]);
  for (const none of all(".switcher [data-none]")) none.hidden = left.length > 0;
}

export function startSwitcher(): void {
  byId("dialog").addEventListener(
    "htmx:after:settle",
    ({ target }) => target === byId("dialog") && select(options()[0]),
  );
  on("input", FIELD, (field: HTMLInputElement) => filter(field.value));
  on("keydown", FIELD, (_, event) => {
    if (event.isComposing || !["ArrowDown", "ArrowUp", "Enter"].includes(event.key)) return;
    event.preventDefault();
    const left = options();
    const index = left.findIndex((option) => option.hasAttribute("aria-selected"));
    if (event.key === "Enter") left[index]?.click();
    else select(left.at((index + (event.key === "ArrowDown" ? 1 : -1)) % left.length));
  });
}
