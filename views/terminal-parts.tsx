import type { JSX } from "hono/jsx/jsx-runtime";
import type { Share } from "../src/protocol/team.ts";
import type { Terminal } from "../src/protocol/terminal.ts";
import { IconButton, posts } from "./parts.tsx";
import { fullNameOf } from "./places.ts";
import { SandboxTag } from "./tasks/sandbox.tsx";

export function CloseButton({ terminal }: { terminal: Terminal }): JSX.Element {
  const label = `Close ${fullNameOf(terminal)}`;
  return <IconButton icon="close" label={label} class="small" {...posts(`terminals/${terminal.id}/close`)} />;
}

/** Who besides its owner may see it, in a few words. Empty for a private terminal. */
export function sharingOf({ id, sharing }: Terminal, shares: Share[]): string {
  const { length } = shares.filter((share) => share.terminal === id);
  const parts = [
    sharing !== "private" && `Team can ${sharing}`,
    length > 0 && `${length} guest ${length === 1 ? "link" : "links"}`,
  ];
  return parts.filter(Boolean).join(", ");
}

/** Whose it is and who else sees it, where that is worth saying. */
export function Tags({ terminal, shares }: { terminal: Terminal; shares: Share[] }): JSX.Element {
  const { id, access, keep, ownerName } = terminal;
  const sharing = access === "owner" && sharingOf(terminal, shares);
  const [firstExpiry] = shares.flatMap((share) => (share.terminal === id ? share.expiresAt : [])).sort();
  return (
    <>
      <SandboxTag of={terminal} />
      {keep && <span class="tag">Kept</span>}
      {sharing && (
        <span class="tag shared" data-expires={firstExpiry}>
          {sharing}
        </span>
      )}
      {access !== "owner" && <span class="clip">Owner: {ownerName}</span>}
    </>
  );
}
