/** iOS lays its keyboard over the page and shrinks only the visual viewport. A pinch does too, and is left alone. */
function followViewport(viewport: VisualViewport): void {
  const { style } = document.documentElement;
  const covered = viewport.scale <= 1.01 && viewport.height < innerHeight - 1;
  style.setProperty("--viewport-height", covered ? `${viewport.height}px` : "");
  style.setProperty("--viewport-top", covered ? `${viewport.offsetTop}px` : "");
}

export function startViewport(): void {
  const viewport = window.visualViewport;
  for (const type of ["resize", "scroll"]) viewport?.addEventListener(type, () => followViewport(viewport));
}
