/** The lines to ask a host for: more than a digest shows, since it leaves out the empty ones. */
export const PREVIEW_LINES = 32;

/** Lines that only take up room: blanks, vim's tildes, and the rules and box edges that agents draw. */
const FILLER = /^[\s~\u2500-\u257f]*$/;

/** The last `count` lines of a screen that say something, with the gaps and rules of a wide screen closed up. */
export function digest(screen: string, count: number): string {
  return screen
    .split("\n")
    .filter((line) => !FILLER.test(line))
    .slice(-count)
    .map((line) => line.replace(/(?<=\S) {16,}/g, "   ").replace(/([\u2500-\u257f])\1{8,}/g, "$1$1$1"))
    .join("\n");
}
