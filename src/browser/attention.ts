/** Counts the terminals that need you in the tab's title and icon, and announces each new one. */
import { all, byId } from "./dom.ts";
import { h } from "./island/dom.ts";
import { REFRESHED_EVENT } from "./live.ts";
import { notify, withdraw } from "./notifications.ts";
import { isShown } from "./stage.ts";
import { isLeader } from "./stream.ts";
import { showToast } from "./toast.ts";

function countIcon(count: number, failed: boolean): string {
  const svg =
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8" fill="${failed ? "#ff8c8c" : "#f0b03c"}"/>` +
    '<text x="16" y="24" text-anchor="middle" font-family="sans-serif" font-size="22" font-weight="700" fill="#1a1e26">' +
    `${count > 9 ? "9+" : count}</text></svg>`;
  return `data:image/svg+xml,${encodeURIComponent(svg)}`;
}

function waiting(): Map<string, HTMLDataElement> {
  return new Map(
    all<HTMLDataElement>("#attention data").map((item) => [
      `${item.value} ${item.dataset.need} ${item.dataset.event}`,
      item,
    ]),
  );
}

function holds(items: Map<string, HTMLDataElement>, id: string): boolean {
  return [...items.values()].some(({ value }) => value === id);
}

export function startAttention(): void {
  const icon = document.querySelector('link[rel="icon"]') as HTMLLinkElement;
  const plainIcon = icon.href;
  let known = waiting();
  void withdraw((id) => !holds(known, id));

  const update = (): void => {
    const now = waiting();
    const count = now.size;
    const failed = all('#attention [data-need="failed"]').length;
    document.title = `${count ? `(${count}) ` : ""}${failed ? `${failed} failed · ` : ""}${byId("content").dataset.title} · yard`;
    const href = count ? countIcon(count, failed > 0) : plainIcon;
    if (icon.href !== href) icon.href = href;
    for (const button of all(".menu-button")) button.dataset.count = count ? String(count) : "";
    navigator.setAppBadge?.(count).catch(() => {});

    for (const [key, { value: id, dataset, textContent, title }] of now) {
      const card = known.has(key) ? undefined : document.querySelector(`#waiting-${id}[data-urgent]`);
      const { top = 0, bottom = 1 } = card?.getBoundingClientRect() ?? {};
      if (top > innerHeight || bottom < 0) {
        const link = h("a", {
          class: "news",
          href: `${location.pathname}${location.search}#waiting-${id}`,
          "data-action": "dismiss-toast",
        });
        link.append(`${textContent} ${dataset.need}.`);
        showToast(link);
      }
      if (known.has(key) || !isLeader() || (document.hasFocus() && isShown(id))) continue;
      void notify(id, `${textContent} ${dataset.need}`, title, "own" in dataset);
    }
    const before = known;
    if ([...before.keys()].some((key) => !now.has(key))) void withdraw((id) => holds(before, id) && !holds(now, id));
    known = now;
  };
  update();
  document.addEventListener(REFRESHED_EVENT, update);
}
