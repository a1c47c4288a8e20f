/** `<yard-time datetime format>`: a time in the reader's zone. It draws in a shadow root, which a morph leaves alone. */
import { all } from "./dom.ts";

const MINUTE_MS = 60_000;
const UNITS = [
  ["day", 1440 * MINUTE_MS],
  ["hour", 60 * MINUTE_MS],
  ["minute", MINUTE_MS],
] as const;

const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const relative = new Intl.RelativeTimeFormat("en");

function fromNow(at: Date): string {
  const ms = at.getTime() - Date.now();
  const unit = UNITS.find(([, size]) => Math.abs(ms) >= size * 0.98);
  return unit ? relative.format(Math.round(ms / unit[1]), unit[0]) : ms > 5000 ? "within a minute" : "just now";
}

class YardTime extends HTMLElement {
  static observedAttributes = ["datetime"];
  readonly #text = this.attachShadow({ mode: "open" }).appendChild(document.createElement("span"));

  attributeChangedCallback(): void {
    this.draw();
  }

  draw(): void {
    const at = new Date(this.getAttribute("datetime") ?? 0);
    this.#text.title = exact.format(at);
    this.#text.textContent = this.getAttribute("format") === "exact" ? this.#text.title : fromNow(at);
  }
}

function redraw(): void {
  if (!document.hidden) for (const time of all<YardTime>('yard-time[format="relative"]')) time.draw();
}

customElements.define("yard-time", YardTime);
setInterval(redraw, MINUTE_MS);
document.addEventListener("visibilitychange", redraw);
