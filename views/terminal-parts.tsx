import type { JSX } from "hono/jsx/jsx-runtime";
import type { Terminal } from "../src/protocol/terminal.ts";
import { IconButton, posts } from "./parts.tsx";
import { labelOf } from "./places.ts";

export function CloseButton({ terminal }: { terminal: Terminal }): JSX.Element {
  const label = `Close ${labelOf(terminal).main}`;
  return <IconButton icon="close" label={label} class="small" {...posts(`terminals/${terminal.id}/close`)} />;
}

/** Whose it is and who else sees it, where that is worth saying. */
export function Tags({ terminal: { access, sharing, keep, ownerName } }: { terminal: Terminal }): JSX.Element {
  return (
    <>
      {keep && <span class="tag">Kept</span>}
      {access === "owner" && sharing !== "private" && <span class="tag">Team can {sharing}</span>}
      {access !== "owner" && <span class="clip">Owner: {ownerName}</span>}
    </>
  );
}
