import type { JSX } from "hono/jsx/jsx-runtime";
import type { Project } from "../../src/protocol/project.ts";
import type { Me } from "../../src/protocol/server.ts";
import type { Login, Token, UnusedLoginLink } from "../../src/protocol/team.ts";
import { Icon } from "../icon.tsx";
import {
  Empty,
  ErrorSlot,
  Field,
  Item,
  type Option,
  posts,
  Remove,
  Select,
  Submit,
  TextInput,
  Time,
} from "../parts.tsx";
import { Usage } from "./section.tsx";

const SCOPES: Option[] = [
  ["full", "Everything"],
  ["agents", "Agents only"],
  ["read", "Read only"],
];

const LIFETIMES: Option[] = [
  ["", "Never"],
  ["1d", "In 1 day"],
  ["30d", "In 30 days"],
  ["365d", "In 1 year"],
];

export function Devices({ me, logins, links }: { me: Me; logins: Login[]; links: UnusedLoginLink[] }): JSX.Element {
  return (
    <>
      <div class="stack">
        <div class="row wrap">
          <p class="record muted">Browsers that are logged in. Logging one out disconnects it at once.</p>
          <button type="button" class="button primary" {...posts("settings/devices")}>
            <Icon name="device" />
            Log in a phone
          </button>
        </div>
        <ErrorSlot />
      </div>
      <ul id="logins" class="records">
        {logins.map((login) => (
          <Item
            id={login.id}
            icon="device"
            title={login.device}
            tags={[login.current && "this browser", login.user !== me.id && login.userName, login.push && "notified"]}
            detail={
              <>
                <Usage {...login} />
                {login.push?.failure && ` · The last notification failed: ${login.push.failure}`}
              </>
            }
          >
            <Remove
              url={`settings/devices/${login.id}/revoke`}
              verb="Log out"
              name={login.device}
              question={`Log out ${login.current ? "this browser" : `${login.device} of ${login.userName}`}? It will need a new login link.`}
            />
          </Item>
        ))}
      </ul>
      <UnusedLinks links={links} />
    </>
  );
}

export function UnusedLinks({ links }: { links: UnusedLoginLink[] }): JSX.Element | null {
  if (links.length === 0) return null;
  return (
    <section id="unused-links" class="stack">
      <div>
        <h2>Unused login links</h2>
        <p class="muted">Each logs in whoever opens it first. Making a new one does not end the others.</p>
      </div>
      <ul id="unused-link-list" class="records">
        {links.map(({ id, userName, createdAt, expiresAt }) => (
          <Item
            id={id}
            icon="link"
            title={`Login link for ${userName}`}
            detail={
              <span data-expires={expiresAt}>
                Made <Time at={createdAt} /> · expires <Time at={expiresAt} />
              </span>
            }
          >
            <Remove
              url={`settings/login-links/${id}/revoke`}
              verb="Revoke"
              name={`the login link for ${userName}`}
              question={`Revoke this login link for ${userName}? Nobody can then log in with it.`}
            />
          </Item>
        ))}
      </ul>
    </section>
  );
}

export function Tokens({ me, tokens, projects }: { me: Me; tokens: Token[]; projects: Project[] }): JSX.Element {
  const projectName = (id: string): string => projects.find((project) => project.id === id)?.label ?? "one project";
  return (
    <>
      <form id="add-token" class="panel fields" data-reset {...posts("settings/tokens")}>
        <Field label="Name">
          <TextInput name="name" required placeholder="What it is for" />
        </Field>
        <Field label="Scope">
          <Select name="scope" options={SCOPES} />
        </Field>
        <Field label="Project">
          <Select name="project" options={[["", "Any"], ...projects.map(({ id, label }): Option => [id, label])]} />
        </Field>
        <Field label="Expires">
          <Select name="expiresIn" options={LIFETIMES} />
        </Field>
        <Submit>Create token</Submit>
        <ErrorSlot />
      </form>
      {tokens.length === 0 ? (
        <Empty icon="token" title="No tokens">
          <p>A token lets a script, the SDK or an MCP client act as you. The CLI on the server's machine needs none.</p>
        </Empty>
      ) : (
        <ul id="tokens" class="records">
          {tokens.map((token) => (
            <Item
              id={token.id}
              icon="token"
              title={token.name}
              tags={[
                SCOPES.find(([scope]) => scope === token.scope)?.[1],
                token.project && projectName(token.project),
                token.user !== me.id && `for ${token.userName}`,
              ]}
              detail={<Usage {...token} />}
            >
              <Remove
                url={`settings/tokens/${token.id}/revoke`}
                verb="Revoke"
                name={token.name}
                question={`Revoke the token ${token.name}? Whatever uses it stops working at once.`}
              />
            </Item>
          ))}
        </ul>
      )}
    </>
  );
}
