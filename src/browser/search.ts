import { on } from "./dom.ts";

/** Keeps the overview's query in its address, so that Back and a reload find it again. */
export function startSearch(): void {
  on("input", "#search", ({ value }: HTMLInputElement) => {
    const address = new URL(location.href);
    if (value) address.searchParams.set("q", value);
    else address.searchParams.delete("q");
    history.replaceState(null, "", address);
  });
}
