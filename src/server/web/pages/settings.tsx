import type { JSX } from "hono/jsx/jsx-runtime";
import type { PageContext, View } from "../../../../views/document.tsx";
import { Audit, Pruned } from "../../../../views/settings/audit.tsx";
import { Devices, Tokens, UnusedLinks } from "../../../../views/settings/credentials.tsx";
import { stintsOf } from "../../../../views/settings/drivers.ts";
import { General, ShortcutHelp } from "../../../../views/settings/general.tsx";
import { DeviceLink, Invitation, JoinInstructions, NewToken } from "../../../../views/settings/secrets.tsx";
import { type SectionName, SettingsSection } from "../../../../views/settings/section.tsx";
import { Sharing } from "../../../../views/settings/sharing.tsx";
import { Hosts, People } from "../../../../views/settings/team.tsx";
import { isLoopback } from "../../../common/home/loopback.ts";
import { MAX_PAGE_ITEMS } from "../../../protocol/limits.ts";
import type { Verb } from "../../../protocol/routes.ts";
import type { User } from "../../../protocol/team.ts";
import { isLive } from "../../../protocol/words.ts";
import type { Visit } from "../context.ts";
import { alreadyGone, done, html, listAll, type PageRequest, type PageRoutes, page } from "./responses.tsx";

type Handler = (asked: PageRequest) => Promise<Response>;

function section(
  name: SectionName,
  draw: (asked: PageRequest, context: PageContext) => Promise<JSX.Element>,
  follows?: View["follows"],
): Handler {
  return (asked) =>
    page(asked, async (context) => ({
      title: name === "General" ? "Settings" : name,
      follows,
      content: <SettingsSection name={name}>{await draw(asked, context)}</SettingsSection>,
    }));
}

function removal(verb: Verb): Handler {
  return async ({ visit, id }) => {
    await visit.call(verb, { id }).catch(alreadyGone);
    return done();
  };
}

async function usersOf(visit: Visit): Promise<User[]> {
  return visit.me.role === "admin" ? listAll(visit, "listUsers") : [];
}

function isLoopbackUrl(url: string): boolean {
  return isLoopback(new URL(url).hostname);
}

export const settingsRoutes: PageRoutes = {
  "GET /shortcuts": () => html(<ShortcutHelp />),

  "GET /settings": section("General", async ({ visit }, { me }) => (
    <General me={me} version={(await visit.call("status")).version} />
  )),

  "GET /settings/devices": section("Devices", async ({ visit }, { me }) => (
    <Devices me={me} logins={await listAll(visit, "listLogins")} links={await listAll(visit, "listLoginLinks")} />
  )),
  "POST /settings/devices": async ({ visit }) => {
    const link = await visit.call("createLoginLink");
    return html(<DeviceLink link={link} loopback={isLoopbackUrl(link.url)} />);
  },
  "POST /settings/devices/:id/revoke": removal("revokeLogin"),

  "POST /settings/login-links/:id/revoke": removal("revokeLoginLink"),

  "GET /settings/sharing": section(
    "Sharing",
    async ({ visit }, { me, terminals }) => {
      const ended = await visit.call("listTerminals", { input: { state: "ended", limit: MAX_PAGE_ITEMS } });
      const withTeam = [...terminals.filter(({ state }) => isLive(state)), ...ended.items].filter(
        ({ access, sharing }) => access === "owner" && sharing !== "private",
      );
      return <Sharing me={me} shares={await listAll(visit, "listAllShares")} withTeam={withTeam} />;
    },
    ["terminal"],
  ),
  "POST /settings/sharing/:id/revoke": removal("revokeAnyShare"),
  async "POST /settings/sharing/:id/stop"({ visit, id }) {
    await visit.call("updateTerminal", { id, input: { sharing: "private" } });
    return done();
  },

  "GET /settings/tokens": section("Tokens", async ({ visit }, { me, projects }) => (
    <Tokens me={me} tokens={await listAll(visit, "listTokens")} projects={projects} />
  )),
  "POST /settings/tokens": async ({ visit, fields }) =>
    html(<NewToken token={await visit.call("createToken", { input: fields })} />),
  "POST /settings/tokens/:id/revoke": removal("revokeToken"),

  "GET /settings/people": section(
    "People",
    async ({ visit }, { me, terminals }) => (
      <>
        <People me={me} terminals={terminals} users={await usersOf(visit)} hosts={await listAll(visit, "listHosts")} />
        <UnusedLinks links={await listAll(visit, "listLoginLinks")} />
      </>
    ),
    ["terminal"],
  ),
  async "POST /settings/people"({ visit, fields }) {
    const { name, loginUrl, loginExpiresAt } = await visit.call("createUser", { input: fields });
    return html(
      <Invitation name={name} url={loginUrl} expiresAt={loginExpiresAt} loopback={isLoopbackUrl(loginUrl)} />,
    );
  },
  async "POST /settings/people/:id/link"({ visit, id }) {
    const { url, expiresAt } = await visit.call("createLoginLink", { input: { user: id } });
    return html(
      <Invitation
        name={(await usersOf(visit)).find((user) => user.id === id)?.name ?? visit.me.name}
        url={url}
        expiresAt={expiresAt}
        loopback={isLoopbackUrl(url)}
      />,
    );
  },
  "POST /settings/people/:id/remove": removal("removeUser"),

  "GET /settings/hosts": section(
    "Hosts",
    async ({ visit }, { me, terminals, projects }) => (
      <Hosts
        me={me}
        terminals={terminals}
        projects={projects}
        hosts={await listAll(visit, "listHosts")}
        users={await usersOf(visit)}
      />
    ),
    ["host", "terminal", "project"],
  ),
  "POST /settings/hosts": async ({ visit, fields }) =>
    html(<JoinInstructions host={await visit.call("createHost", { input: fields })} />),
  "POST /settings/hosts/:id/remove": removal("removeHost"),

  "GET /settings/audit": section("Audit", async ({ visit, fields }, { me, terminals }) => {
    const entries = await visit.call("listAudit", { input: fields });
    const ended = await visit.call("listTerminals", { input: { state: "ended", limit: MAX_PAGE_ITEMS } });
    const visible = new Set([...terminals, ...ended.items].map(({ id }) => id));
    const terminal = fields.terminal ? await visit.call("getTerminal", { id: fields.terminal }) : undefined;
    // Anyone else reads only their own entries, from which the others' turns at the keys cannot be told.
    const driving =
      terminal &&
      (terminal.access === "owner" || me.role === "admin") &&
      (await visit.call("listAudit", { input: { terminal: terminal.id, only: "driving", limit: MAX_PAGE_ITEMS } }));
    return (
      <Audit
        page={entries}
        stints={driving ? stintsOf(driving.items) : null}
        me={me}
        terminal={terminal}
        visible={visible}
      />
    );
  }),
  "POST /settings/audit/prune": async ({ visit, fields }) =>
    html(<Pruned {...(await visit.call("pruneAudit", { input: fields }))} />),
};
