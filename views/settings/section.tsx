import type { PropsWithChildren } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { Time } from "../parts.tsx";

export const SECTIONS = {
  General: "settings",
  Devices: "settings/devices",
  Tokens: "settings/tokens",
  Sharing: "settings/sharing",
  People: "settings/people",
  Hosts: "settings/hosts",
  Audit: "settings/audit",
} as const;
export type SectionName = keyof typeof SECTIONS;

export function SettingsSection({ name, children }: PropsWithChildren<{ name: SectionName }>): JSX.Element {
  return (
    <div id="settings" class="page">
      <header class="stack">
        <h1>Settings</h1>
        <nav class="subnav" aria-label="Settings">
          {Object.entries(SECTIONS).map(([label, href]) => (
            <a href={href} aria-current={label === name ? "page" : undefined}>
              {label}
            </a>
          ))}
        </nav>
      </header>
      {children}
    </div>
  );
}

/** When a credential was last used, and when it ends. */
export function Usage({ lastUsedAt, expiresAt }: { lastUsedAt: string | null; expiresAt: string | null }): JSX.Element {
  return (
    <>
      {lastUsedAt ? (
        <>
          Last used <Time at={lastUsedAt} />
        </>
      ) : (
        "Never used"
      )}{" "}
      ·{" "}
      {expiresAt ? (
        <>
          expires <Time at={expiresAt} />
        </>
      ) : (
        "does not expire"
      )}
    </>
  );
}
