import { LinkifyIt, REBuilder } from "linkify-it";

/**
 * Stops at the characters that programs print around an address and that none holds unescaped: quotes, tags, box
 * borders.
 */
const CANDIDATE = /https?:\/\/[^\s"<>`\u2500-\u259f]+/gi;

class Patterns extends REBuilder {
  /** Compose names its services with underscores. */
  override get_domain(): RegExp {
    return new RegExp(`(?:${this.get_pseudo_letter().source}|[-_]){1,63}`);
  }
}

const linkify = new LinkifyIt({ urlAuth: true, rebuilder: new Patterns() });

/** The web addresses in a line of output. Where one ends is linkify-it's decision. */
export function findAddresses(text: string): { index: number; address: string }[] {
  const found: { index: number; address: string }[] = [];
  const candidates = new RegExp(CANDIDATE);
  for (let candidate = candidates.exec(text); candidate; candidate = candidates.exec(text)) {
    const { index } = candidate;
    // An address in 'quotes' or **stars** ends at the same mark.
    const mark = /['*]/.exec(text.charAt(index - 1))?.[0];
    const address = linkify.matchAtStart((mark && candidate[0].split(mark)[0]) ?? candidate[0])?.raw;
    if (address) found.push({ index, address });
    candidates.lastIndex = index + (address?.length ?? 1);
  }
  return found;
}
