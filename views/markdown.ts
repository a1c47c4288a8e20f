/** An agent's reply as HTML. Its own HTML stays text, it loads nothing, and only web addresses become links. */
import MarkdownIt from "markdown-it";

/** Its own type declarations would bring the browser's globals into the server's code. */
const hljs: {
  getLanguage(name: string): unknown;
  highlight(code: string, options: { language: string }): { value: string };
} = require("highlight.js/lib/common");

/** Colouring a longer block would hold up the server. */
const MAX_COLOURED_CHARS = 20_000;
/** A page is drawn again at each change, and a reply never changes. */
const drawn = new Map<string, string>();
const DRAWN_KEPT = 200;

const markdown = new MarkdownIt({
  linkify: true,
  highlight: (code, language) =>
    code.length <= MAX_COLOURED_CHARS && hljs.getLanguage(language) ? hljs.highlight(code, { language }).value : "",
}).disable("image");
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
markdown.validateLink = (url) => /^https?:\/\//i.test(url);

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
rules.link_open = (tokens, at, options, _, renderer) => {
  tokens[at]?.attrSet("target", "_blank");
  tokens[at]?.attrSet("rel", "noopener noreferrer");
  return renderer.renderToken(tokens, at, options);
};
/** A reply's headings rank below the page's. */
rules.heading_open = () => '<p class="heading">';
rules.heading_close = () => "</p>";

export function markdownHtml(text: string): string {
  const html = drawn.getOrInsertComputed(text, () => markdown.render(text));
  if (drawn.size > DRAWN_KEPT) drawn.delete(drawn.keys().next().value ?? "");
  return html;
}
