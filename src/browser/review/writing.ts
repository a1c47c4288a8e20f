/**
 * Marks `root` with `data-writing` while a comment's box has the keyboard. A press elsewhere takes the keyboard before
 * it becomes a click, so the mark stays until that click is over: the press then lands on what it was aimed at.
 */
export function followWriting(root: HTMLElement, ended: () => void, signal: AbortSignal): void {
  let pressing = false;
  const check = (): void => {
    const writing = root.contains(document.activeElement) && document.activeElement?.matches(".comment textarea");
    if (writing) root.toggleAttribute("data-writing", true);
    else if (!pressing && root.hasAttribute("data-writing")) {
      root.removeAttribute("data-writing");
      ended();
    }
  };
  const release = (): void => {
    pressing = false;
    setTimeout(check);
  };
  const press = (): void => {
    pressing = true;
  };
  addEventListener("mousedown", press, { signal, capture: true });
  for (const type of ["mouseup", "dragend", "keyup"]) addEventListener(type, release, { signal, capture: true });
  const reveal = (): void => {
    if (root.hasAttribute("data-writing")) document.activeElement?.scrollIntoView({ block: "nearest" });
  };
  visualViewport?.addEventListener("resize", () => requestAnimationFrame(reveal), { signal });
  root.addEventListener("focusin", check, { signal });
  root.addEventListener("focusout", () => setTimeout(check), { signal });
}
