/** What a page's script and the page routes say to each other. None of it is public API. */

/** Asks a page's own address for its live parts. Each of `REFRESH_DEPTHS` includes those before it. */
export const REFRESH_HEADER = "yard-refresh";
export const REFRESH_DEPTHS = ["attention", "sidebar", "content"] as const;
export type RefreshDepth = (typeof REFRESH_DEPTHS)[number];

/** The ids of the terminals that a refresh must leave on the page: a reply is being typed, or a pane is open. */
export const HELD_HEADER = "yard-held";

/** The theme that the page is in, for a terminal that it opens: a program may ask before the page has attached. */
export const THEME_HEADER = "yard-theme";

/** Marks an answer to htmx as a refusal, whose body belongs in an error slot. */
export const ERROR_HEADER = "yard-error";

/** Marks a dialog that answers a form with a question, so that what was written in the form is still wanted. */
export const ASKS_AGAIN_HEADER = "yard-asks-again";

/** Carries a percent-encoded remark on an action that worked, for the toast. */
export const WARNING_HEADER = "yard-warning";

/** Events that an action raises in the page. Each carries a terminal's `id`, and that of the one it `replaces`. */
export const OPENED_EVENT = "yard:opened";
export const CLOSED_EVENT = "yard:closed";

/** What fills the elements that a page loads while they are in view. */
export interface SlotAnswer {
  /** The markup for each subject. */
  drawn: Record<string, string>;
  /** It may change without any event, so the page asks again. */
  changing: boolean;
}
