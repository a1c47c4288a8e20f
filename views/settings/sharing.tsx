import type { JSX } from "hono/jsx/jsx-runtime";
import type { Me } from "../../src/protocol/server.ts";
import type { Share } from "../../src/protocol/team.ts";
import type { Terminal } from "../../src/protocol/terminal.ts";
import { isLive } from "../../src/protocol/words.ts";
import { Empty, Item, opensTerminal, Remove } from "../parts.tsx";
import { describePlace, fullNameOf, placeOf } from "../places.ts";
import { ShareState } from "../share.tsx";

interface SharingProps {
  me: Me;
  shares: Share[];
  /** The reader's own terminals that the team may see, ended ones too. */
  withTeam: Terminal[];
}

export function Sharing({ me, shares, withTeam }: SharingProps): JSX.Element {
  if (shares.length === 0 && withTeam.length === 0) {
    return (
      <Empty icon="people" title="Nothing is shared">
        <p>Guest links and terminals that you share with the team are listed here for as long as they give access.</p>
      </Empty>
    );
  }
  return (
    <>
      {shares.length > 0 && (
        <section id="guest-links" class="stack">
          <div>
            <h2>Guest links</h2>
            <p class="muted">A link still shows the last screen after its terminal has ended.</p>
          </div>
          <ul id="guest-link-list" class="records">
            {shares.map((share) => (
              <Item
                id={share.id}
                icon="link"
                title={
                  <span>
                    {share.name} may {share.access}{" "}
                    <a {...opensTerminal({ id: share.terminal })}>{share.terminalName}</a>
                  </span>
                }
                tags={[share.ownerName !== me.name && share.ownerName]}
                detail={<ShareState share={share} />}
              >
                <Remove
                  url={`settings/sharing/${share.id}/revoke`}
                  verb="Revoke"
                  name={`the link of ${share.name} to ${share.terminalName}`}
                  question={`Revoke the link of ${share.name} to ${share.terminalName}? It stops working at once.`}
                />
              </Item>
            ))}
          </ul>
        </section>
      )}
      {withTeam.length > 0 && (
        <section id="with-team" class="stack">
          <h2>Shared with the team</h2>
          <ul id="with-team-list" class="records">
            {withTeam.map((terminal) => (
              <Item
                id={terminal.id}
                icon={terminal.kind}
                title={<a {...opensTerminal(terminal)}>{fullNameOf(terminal)}</a>}
                tags={[!isLive(terminal.state) && "ended"]}
                detail={`Team can ${terminal.sharing} · ${describePlace(placeOf(terminal))}`}
              >
                <Remove
                  url={`settings/sharing/${terminal.id}/stop`}
                  verb="Stop sharing"
                  name={fullNameOf(terminal)}
                  question={`Stop sharing ${fullNameOf(terminal)}? The team loses it, and its guest links are revoked.`}
                />
              </Item>
            ))}
          </ul>
        </section>
      )}
    </>
  );
}
