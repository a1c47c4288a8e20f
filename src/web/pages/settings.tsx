import type { JSX } from "hono/jsx/jsx-runtime";
import type { PageContext, View } from "../../../views/document.tsx";
import { Audit, Pruned } from "../../../views/settings/audit.tsx";
import { Devices, Tokens } from "../../../views/settings/credentials.tsx";
import { General, ShortcutHelp } from "../../../views/settings/general.tsx";
import { DeviceLink, Invitation, JoinInstructions, NewToken } from "../../../views/settings/secrets.tsx";
import { type SectionName, SettingsSection } from "../../../views/settings/section.tsx";
import { Hosts, People } from "../../../views/settings/team.tsx";
import { isLoopback } from "../../home/loopback.ts";
import type { Verb } from "../../protocol/routes.ts";
import type { User } from "../../protocol/team.ts";
import type { Visit } from "../context.ts";
import { done, html, listAll, type PageRequest, type PageRoutes, page } from "./responses.tsx";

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
    await visit.call(verb, { id });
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
    <Devices me={me} logins={await listAll(visit, "listLogins")} />
  )),
  "POST /settings/devices": async ({ visit }) => {
    const link = await visit.call("createLoginLink");
    return html(<DeviceLink link={link} loopback={isLoopbackUrl(link.url)} />);
  },
  "POST /settings/devices/:id/revoke": removal("revokeLogin"),

  "GET /settings/tokens": section("Tokens", async ({ visit }, { me, projects }) => (
    <Tokens me={me} tokens={await listAll(visit, "listTokens")} projects={projects} />
  )),
  "POST /settings/tokens": async ({ visit, fields }) =>
    html(<NewToken token={await visit.call("createToken", { input: fields })} />),
  "POST /settings/tokens/:id/revoke": removal("revokeToken"),

  "GET /settings/people": section("People", async ({ visit }, { me }) => (
    <People me={me} users={await usersOf(visit)} hosts={await listAll(visit, "listHosts")} />
  )),
  async "POST /settings/people"({ visit, fields }) {
    const { name, loginUrl } = await visit.call("createUser", { input: fields });
    return html(<Invitation name={name} url={loginUrl} loopback={isLoopbackUrl(loginUrl)} />);
  },
  async "POST /settings/people/:id/link"({ visit, id }) {
    const { url } = await visit.call("createLoginLink", { input: { user: id } });
    return html(
      <Invitation
        name={(await usersOf(visit)).find((user) => user.id === id)?.name ?? visit.me.name}
        url={url}
        loopback={isLoopbackUrl(url)}
      />,
    );
  },
  "POST /settings/people/:id/remove": removal("removeUser"),

  "GET /settings/hosts": section(
    "Hosts",
    async ({ visit }, { me }) => (
      <Hosts me={me} hosts={await listAll(visit, "listHosts")} users={await usersOf(visit)} />
    ),
    ["host"],
  ),
  "POST /settings/hosts": async ({ visit, fields }) =>
    html(<JoinInstructions host={await visit.call("createHost", { input: fields })} />),
  "POST /settings/hosts/:id/remove": removal("removeHost"),

  "GET /settings/audit": section("Audit", async ({ visit, fields }, { me, terminals }) => {
    const entries = await visit.call("listAudit", { input: fields });
    const ended = await visit.call("listTerminals", { input: { state: "ended" } });
    const names = new Map([...terminals, ...ended.items].map(({ id, name }) => [id, name]));
    return <Audit me={me} page={entries} terminal={fields.terminal} names={names} />;
  }),
  "POST /settings/audit/prune": async ({ visit, fields }) =>
    html(<Pruned {...(await visit.call("pruneAudit", { input: fields }))} />),
};
