/** Acts on the page's shortcuts, and shows them: `<yard-keys name>` one, `<yard-shortcuts>` all. */
import { openDialog } from "./dialog.ts";
import { on } from "./dom.ts";
import { matchShortcut, SHORTCUTS, type ShortcutName, shortcutKeys } from "./island/shortcuts.ts";
import { stepTab } from "./stage.ts";

function element(tag: string, ...children: (Node | string)[]): HTMLElement {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

class YardKeys extends HTMLElement {
  connectedCallback(): void {
    if (this.shadowRoot) return;
    this.attachShadow({ mode: "open" }).append(shortcutKeys(this.getAttribute("name") as ShortcutName).join(" "));
  }
}

class YardShortcuts extends HTMLElement {
  connectedCallback(): void {
    const rows = (Object.keys(SHORTCUTS) as ShortcutName[]).map((name) =>
      element(
        "div",
        element("dt", SHORTCUTS[name].label),
        element("dd", ...shortcutKeys(name).map((key) => element("kbd", key))),
      ),
    );
    this.replaceChildren(element("dl", ...rows));
  }
}

function act(name: ShortcutName): void {
  if (name === "help") openDialog("shortcuts");
  else if (name === "nextTab") stepTab(1);
  else if (name === "previousTab") stepTab(-1);
  else {
    const button = document.querySelector<HTMLElement>(`[data-shortcut="${name}"]`);
    if (button) button.click();
    else if (name === "newTerminal") openDialog("launch");
  }
}

export function startKeys(): void {
  // These choices act at once, so an arrow only moves among them, and Space chooses.
  on("keydown", 'form[hx-trigger="change"] input[type=radio]', (radio: HTMLInputElement, event) => {
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    const radios = [...(radio.form?.querySelectorAll<HTMLElement>("input[type=radio]") ?? [])];
    radios[radios.indexOf(radio) + (/Up|Left/.test(event.key) ? -1 : 1)]?.focus();
  });
  customElements.define("yard-keys", YardKeys);
  customElements.define("yard-shortcuts", YardShortcuts);
  // A guest has one terminal, and nowhere to go from it.
  if (!document.getElementById("sidebar")) return;
  document.addEventListener("keydown", (event) => {
    const name = matchShortcut(event);
    if (!name || SHORTCUTS[name].scope !== "page") return;
    event.preventDefault();
    if (document.querySelector("dialog[open]")) return;
    if (!event.repeat || name === "nextTab" || name === "previousTab") act(name);
  });
}
