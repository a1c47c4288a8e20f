/** The small pieces that pages are made of. */
import type { Child, PropsWithChildren } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Terminal } from "../src/protocol/terminal.ts";
import { Icon, type IconName } from "./icon.tsx";
import { labelOf } from "./places.ts";

/** Shows the failure of any action inside its parent element. */
export function ErrorSlot(): JSX.Element {
  return <output class="error" role="alert" hx-morph-skip />;
}

/** The attributes of a button that opens the dialog served at `url`. */
export function opensDialog(url: string): Record<string, string> {
  return { "hx-get": url, "hx-target": "#dialog", "aria-haspopup": "dialog" };
}

/** The attributes of a form or button that acts. Whatever markup comes back is a dialog. */
export function posts(url: string): Record<string, string> {
  return { "hx-post": url, "hx-target": "#dialog", "hx-sync": "drop" };
}

/** For an action that checks files out, or runs the user's hooks or teardown, which may take minutes. */
export function postsPatiently(url: string): Record<string, string> {
  return { ...posts(url), "hx-config": "timeout:0" };
}

type IconButtonProps = { icon: IconName; label: string; class?: string; [attribute: string]: unknown };

export function IconButton({ icon, label, class: extra = "", ...attributes }: IconButtonProps): JSX.Element {
  return (
    <button type="button" class={`button quiet square ${extra}`} aria-label={label} title={label} {...attributes}>
      <Icon name={icon} />
    </button>
  );
}

/** A button that takes something away, after asking `question`. */
export function Remove(props: { url: string; verb: string; name: string; question: string }): JSX.Element {
  return (
    <button
      type="button"
      class="button small danger"
      aria-label={`${props.verb} ${props.name}`}
      hx-confirm={props.question}
      data-verb={props.verb}
      {...posts(props.url)}
    >
      {props.verb}
    </button>
  );
}

export function Submit({ children, plain }: PropsWithChildren<{ plain?: boolean }>): JSX.Element {
  return (
    <button type="submit" class={plain ? "button" : "button primary"}>
      {children}
    </button>
  );
}

/** A `long` field gets a row of its own on a phone. */
export function Field({
  label,
  hint,
  long,
  children,
}: PropsWithChildren<{ label: string; hint?: string; long?: boolean }>): JSX.Element {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is among the children
    <label class={long ? "field long-field" : "field"}>
      {label}
      {children}
      {hint && <span class="hint">{hint}</span>}
    </label>
  );
}

/** A field for names, paths and branches, which a phone must not correct. */
export function TextInput(attributes: JSX.IntrinsicElements["input"]): JSX.Element {
  return <input autocomplete="off" autocapitalize="off" spellcheck={false} {...attributes} />;
}

export type Option = readonly [value: string, label: string];

type SelectProps = { name: string; options: readonly Option[]; value?: string | null; [attribute: string]: unknown };

export function Select({ options, value, ...attributes }: SelectProps): JSX.Element {
  return (
    <select {...attributes}>
      {options.map(([option, label]) => (
        <option value={option} selected={option === value}>
          {label}
        </option>
      ))}
    </select>
  );
}

export function Choice({
  label,
  hint,
  ...input
}: {
  label: string;
  hint: string;
  [name: string]: unknown;
}): JSX.Element {
  return (
    <label class="choice">
      <input type="checkbox" {...input} />
      <span>
        {label}
        <span class="hint">{hint}</span>
      </span>
    </label>
  );
}

export function Copyable({ text, what, autofocus }: { text: string; what: string; autofocus?: boolean }): JSX.Element {
  return (
    <div class="copyable">
      <code>{text}</code>
      <button type="button" class="button small" data-action="copy" aria-label={`Copy ${what}`} autofocus={autofocus}>
        <Icon name="copy" />
        <span aria-live="polite">Copy</span>
      </button>
    </div>
  );
}

/** A message from the service, in which backticks set off commands. */
export function Prose({ text }: { text: string }): JSX.Element {
  return <>{text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code class="inline">{part}</code> : part))}</>;
}

export function Notice({ children }: PropsWithChildren): JSX.Element {
  return (
    <div class="notice">
      <Icon name="warning" />
      <div class="stack">{children}</div>
    </div>
  );
}

export function Empty({ icon, title, children }: PropsWithChildren<{ icon: IconName; title: string }>): JSX.Element {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function PageHead({ title, lead, children }: PropsWithChildren<{ title: string; lead?: Child }>): JSX.Element {
  return (
    <header class="page-head">
      <div class="heading">
        <h1>{title}</h1>
        {lead && <p class="muted">{lead}</p>}
      </div>
      {children}
      <ErrorSlot />
    </header>
  );
}

type ItemProps = PropsWithChildren<{ id?: string; icon: IconName; title: Child; tags?: Child[]; detail: Child }>;

/** One row of a `records` list. Its children are its actions. */
export function Item({ id, icon, title, tags = [], detail, children }: ItemProps): JSX.Element {
  return (
    <li id={id && `item-${id}`}>
      <Icon name={icon} />
      <div class="record">
        <div class="row wrap">
          {title}
          {tags.map((tag) => tag && <span class="tag">{tag}</span>)}
        </div>
        <div class="hint">{detail}</div>
      </div>
      {children && <div class="row push">{children}</div>}
      <ErrorSlot />
    </li>
  );
}

/** What a dialog holds. */
export function Sheet({ title, children }: PropsWithChildren<{ title: string }>): JSX.Element {
  return (
    <div class="sheet stack">
      <header class="row">
        <h2 id="dialog-title">{title}</h2>
        <IconButton icon="close" label="Close dialog" class="push" data-action="dismiss" />
      </header>
      {children}
      <ErrorSlot />
    </div>
  );
}

export function Cancel({ label = "Cancel" }: { label?: string }): JSX.Element {
  return (
    <button type="button" class="button" data-action="dismiss">
      {label}
    </button>
  );
}

/** The browser shows it in its own time zone: as "5 minutes ago" unless `exact`. */
export function Time({ at, exact }: { at: string; exact?: boolean }): JSX.Element {
  return (
    <yard-time datetime={at} format={exact ? "exact" : "relative"}>
      {at}
    </yard-time>
  );
}

export function TerminalLabel({ terminal }: { terminal: Terminal }): JSX.Element {
  const { main, detail } = labelOf(terminal);
  return (
    <span class="label">
      <span class="clip">{main}</span> {detail && <span class="clip muted">{detail}</span>}
    </span>
  );
}

/** The attributes of a link that the terminal page follows without loading. */
export function opensTerminal({ id, kind }: Pick<Terminal, "id"> & Partial<Terminal>): Record<string, string> {
  return { href: `terminals/${id}`, "data-terminal": id, ...(kind === "agent" && { "data-agent": "" }) };
}

export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}
