/** A small app that the real Vite serves from a terminal. */
import { join } from "node:path";
import { writeFiles } from "../../test/host/launch/files.ts";
import { until } from "./poll.ts";
import type { Shell, Yard } from "./yard.ts";

const VITE = join(import.meta.dir, "../../node_modules/vite/bin/vite.js");

/** It counts its visits in a cookie, and shows `word.js`, which it reloads hot. */
export function viteApp(word: string, modules = 1): Record<string, string> {
  const parts = Array.from({ length: modules }, (_, at) => `part${at}.js`);
  return {
    "index.html":
      '<!doctype html><title>App</title><link rel="icon" href="data:,"><h1></h1><script type="module" src="/main.js"></script>',
    "word.js": `export default "${word}";`,
    "main.js": `${parts.map((part) => `import "./${part}";`).join("")} import word from "./word.js";
      const visits = Number(/visits=(\\d+)/.exec(document.cookie)?.[1] ?? 0) + 1;
      document.cookie = "visits=" + visits;
      const show = (text) => (document.querySelector("h1").textContent = text + " " + visits);
      show(word);
      import.meta.hot.accept("./word.js", (next) => show(next.default));`,
    ...Object.fromEntries(parts.map((part) => [part, "export {};"])),
  };
}

export async function portOf(yard: Yard, { id }: Shell): Promise<number> {
  return until(async () => (await yard.client.terminals.ports(id)).items[0]?.port);
}

/** Resolves to its port. */
export async function serveVite(yard: Yard, shell: Shell, folder: string, files = {}): Promise<number> {
  await shell.send(`node ${VITE} --host 127.0.0.1 --port 0 '${writeFiles(folder, files)}'`);
  return portOf(yard, shell);
}
