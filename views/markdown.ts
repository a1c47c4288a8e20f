/** An agent's reply as HTML. Its own HTML stays text, it loads nothing, and only web addresses become links. */
import MarkdownIt from "markdown-it";
import type { Reply } from "../src/protocol/agent.ts";

/** Its own type declarations would bring the browser's globals into the server's code. */
const hljs: {
  getLanguage(name: string): unknown;
  highlight(code: string, options: { language: string }): { value: string };
} = require("highlight.js/lib/common");

/** Colouring a longer block would hold up the server. */
const MAX_COLOURED_CHARS = 20_000;
const MAX_MARKDOWN_CHARS = 200_000;
/** A page is drawn again at each change, and a reply never changes. */
const drawn = new Map<string, string>();
const DRAWN_KEPT = 200;

const markdown = new MarkdownIt({
  linkify: true,
  // As in the terminal: a plain list of lines must not run together.
  breaks: true,
  highlight: (code, language) =>
    code.length <= MAX_COLOURED_CHARS && hljs.getLanguage(language) ? hljs.highlight(code, { language }).value : "",
}).disable("image");
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
const WEB = /^https?:\/\//i;
/** Codex names files by links, as in `[a.ts](src/a.ts#L3)`. No page has those, so they show as their words. */
markdown.validateLink = (url) => WEB.test(url) || /^file:|^[^:]*(:\d+)*$/i.test(url);
markdown.core.ruler.push("links_and_ticks", ({ tokens }) => {
  for (const [at, { children }] of tokens.entries()) {
    let tag = "a";
    for (const token of children ?? []) {
      if (token.type === "link_open") {
        const href = String(token.attrGet("href"));
        tag = WEB.test(href) ? "a" : "code";
        if (tag === "code") token.attrs = [["title", markdown.normalizeLinkText(href)]];
        else token.attrs?.push(["target", "_blank"], ["rel", "noopener noreferrer"]);
      }
      if (token.type.startsWith("link_")) token.tag = tag;
    }
    const first = children?.[0];
    if (tokens[at - 2]?.type === "list_item_open" && first?.type === "text" && /^\[[ xX]\] /.test(first.content))
      first.type = "tick";
  }
});

const { rules } = markdown.renderer;
const { fence } = rules;
rules.fence = (...args) =>
  `<div class="code">${fence?.(...args)
    .trimEnd()
    .replace(
      "<pre",
      '<pre tabindex="0"',
    )}<button type="button" class="button small" data-action="copy"><span>Copy</span></button></div>`;
rules.table_open = () => '<div class="table" tabindex="0"><table>';
rules.table_close = () => "</table></div>";
rules.tick = (tokens, at) => {
  const text = tokens[at]?.content ?? "";
  const state = text[1] === " " ? 'aria-label="To do"' : 'aria-label="Done" checked';
  return `<input type="checkbox" disabled ${state}>${markdown.utils.escapeHtml(text.slice(3))}`;
};
/** A reply's headings rank below the page's. */
rules.heading_open = (tokens, at) => `<p class="heading ${tokens[at]?.tag}">`;
rules.heading_close = () => "</p>";

/** Undefined for a reply that is better shown as it is. */
export function replyHtml({ text, source }: Reply): string | undefined {
  if (source === "screen" || text.length > MAX_MARKDOWN_CHARS) return undefined;
  const html = drawn.getOrInsertComputed(text, () => markdown.render(text));
  if (drawn.size > DRAWN_KEPT) drawn.delete(drawn.keys().next().value ?? "");
  return html;
}
