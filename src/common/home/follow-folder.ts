import { type FSWatcher, watch } from "node:fs";
import { identityOf } from "./files.ts";

/**
 * Polling finds what fs.watch misses: a folder that is made later, a change further down, an edit to a link's target.
 */
const POLL_MS = 1000;
/**
 * The pause after a change. An editor empties a file before it writes it, and `rm -r` fails if a file appears
 * meanwhile.
 */
const SETTLE_MS = 50;

/** Calls `look` soon after something in the folder has changed, and once a second in any case. */
export function followFolder(dir: string, look: () => void, events: "all" | "rename" = "all"): Disposable {
  let watcher: FSWatcher | undefined;
  let watched: string | null = null;
  const settled = setTimeout(() => {
    look();
    if (watched === identityOf(dir)) return;
    watcher?.close();
    try {
      watcher = watch(
        dir,
        { persistent: false },
        (event) => (events === "all" || event === events) && settled.refresh(),
      );
      watcher.on("error", () => {});
      watched = identityOf(dir);
    } catch {
      watched = null;
    }
  }, SETTLE_MS).unref();
  const poll = setInterval(() => settled.refresh(), POLL_MS).unref();
  return {
    [Symbol.dispose]() {
      clearInterval(poll);
      watcher?.close();
      clearTimeout(settled);
    },
  };
}
