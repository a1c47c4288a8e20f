import { readFileSync } from "node:fs";
import { join } from "node:path";

/** The code blocks of one language in a guide. */
export function blocksOf(guide: string, language = "sh"): string[] {
  const text = readFileSync(join(import.meta.dir, `../../docs/guides/${guide}.md`), "utf8");
  return Array.from(text.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs")), ([, code = ""]) => code);
}
