import type { JSX } from "hono/jsx/jsx-runtime";
import type { IssuedShare, Share } from "../src/protocol/team.ts";
import type { Terminal } from "../src/protocol/terminal.ts";
import { isLive } from "../src/protocol/words.ts";
import {
  Choice,
  Copyable,
  ErrorSlot,
  Field,
  Item,
  Notice,
  type Option,
  posts,
  Select,
  Sheet,
  Submit,
  TextInput,
  Time,
} from "./parts.tsx";
import { fullNameOf } from "./places.ts";
import { sharingOf } from "./terminal-parts.tsx";

const TEAM_CHOICES = [
  ["private", "Private", "Only you. Choosing this also revokes the guest links."],
  ["watch", "Team can watch", "Everyone with an account sees its screen and history."],
  ["drive", "Team can drive", "They can also take control and type."],
] as const;

const ACCESS: Option[] = [
  ["watch", "Watch"],
  ["drive", "Drive"],
];

const LIFETIMES: Option[] = [
  ["15m", "15 minutes"],
  ["1h", "1 hour"],
  ["8h", "8 hours"],
  ["1d", "1 day"],
  ["7d", "7 days"],
];

export interface ShareDialogProps {
  terminal: Terminal;
  shares: Share[];
  issued?: IssuedShare;
}

export function ShareDialog({ terminal, shares, issued }: ShareDialogProps): JSX.Element {
  const at = `terminals/${terminal.id}`;
  const sharing = sharingOf(terminal, shares);
  return (
    <Sheet title={`Share ${fullNameOf(terminal)}`}>
      <Notice>
        <p>
          <strong>Driving a shell is full access to that host's account.</strong> Whoever drives can read, change and
          delete whatever you can on {terminal.hostName}. Whoever watches sees the history too.
        </p>
      </Notice>
      {sharing && (
        <div id="sharing-now" class="row wrap">
          <strong class="record">Shared now: {sharing}</strong>
          <button type="button" class="button danger" {...posts(`${at}/sharing?sharing=private`)}>
            Stop sharing
          </button>
        </div>
      )}
      <form
        id="team-sharing"
        class="stack"
        hx-trigger="change"
        data-revert
        {...posts(`${at}/sharing`)}
        hx-sync="queue last"
        hx-swap="innerMorph"
      >
        <fieldset class="stack">
          <legend class="sr-only">Team access</legend>
          {TEAM_CHOICES.map(([value, label, hint]) => (
            <Choice
              id={`sharing-${value}`}
              type="radio"
              name="sharing"
              value={value}
              checked={terminal.sharing === value && !(value === "private" && shares.length > 0)}
              label={label}
              hint={hint}
            />
          ))}
        </fieldset>
        <ErrorSlot />
      </form>
      <div class="divided stack">
        <div>
          <h3>Guest links</h3>
          <p class="hint">A link gives one guest this terminal and nothing else.</p>
        </div>
        <form class="fields" hidden={!isLive(terminal.state)} {...posts(`${at}/shares`)}>
          <Field label="Guest's name">
            <TextInput name="name" placeholder="guest" />
          </Field>
          <Field label="Access">
            <Select name="access" options={ACCESS} />
          </Field>
          <Field label="Expires in">
            <Select name="expiresIn" options={LIFETIMES} value="1h" />
          </Field>
          <Submit>Create link</Submit>
          <ErrorSlot />
        </form>
        {issued && <Copyable text={issued.url} what="the guest link" autofocus />}
        {issued && <p class="hint">Copy it now: it is shown only once.</p>}
        {shares.length > 0 && (
          <ul class="records">
            {shares.map((share) => (
              <Item
                id={share.id}
                icon="link"
                title={share.name}
                tags={[`may ${share.access}`]}
                detail={<ShareState share={share} />}
              >
                <button
                  type="button"
                  class="button small danger"
                  aria-label={`Revoke ${share.name}`}
                  {...posts(`${at}/shares/${share.id}/revoke`)}
                >
                  Revoke
                </button>
              </Item>
            ))}
          </ul>
        )}
      </div>
    </Sheet>
  );
}

export function ShareState({ share }: { share: Share }): JSX.Element {
  return (
    <span data-expires={share.expiresAt}>
      {share.claimed ? "Opened" : "Not opened yet"} · expires <Time at={share.expiresAt} />
    </span>
  );
}
