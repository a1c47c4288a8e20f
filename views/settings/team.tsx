import type { JSX } from "hono/jsx/jsx-runtime";
import type { Project } from "../../src/protocol/project.ts";
import type { Me } from "../../src/protocol/server.ts";
import type { Host, User } from "../../src/protocol/team.ts";
import type { Terminal } from "../../src/protocol/terminal.ts";
import { isLive, LOCAL_HOST } from "../../src/protocol/words.ts";
import { ErrorSlot, Field, Item, posts, Remove, Select, Submit, TextInput, Time } from "../parts.tsx";
import { fullNameOf, listed } from "../places.ts";
import { Badge, type Look } from "../status.tsx";

interface TeamProps {
  me: Me;
  hosts: Host[];
  /** Empty for a member. */
  users: User[];
  terminals: Terminal[];
}

/** The sentence of a question that names the terminals which a removal ends. */
function ending(affected: Terminal[], until: string): string {
  const live = affected.filter(({ state }) => isLive(state));
  const away = live.filter(({ reachable }) => !reachable).map(fullNameOf);
  const left = away.length > 0 ? ` The jobs in ${listed(away)} cannot be reached, and run on until ${until}.` : "";
  const terminals = live.filter(({ reachable }) => reachable);
  if (terminals.length === 0) return left;
  const [count, them] = terminals.length === 1 ? ["1 terminal", "it"] : [`${terminals.length} terminals`, "them"];
  return ` This ends ${count} and kills every job in ${them}: ${listed(terminals.map(fullNameOf))}.${left}`;
}

function removingUser(
  { id, name }: Pick<User, "id" | "name">,
  { terminals, hosts }: Pick<TeamProps, "terminals" | "hosts">,
): string {
  const own = hosts.filter(({ owner }) => owner === id).map((host) => host.name);
  const heir = hosts.find((host) => host.id === LOCAL_HOST)?.ownerName;
  const passing = own.length > 0 ? ` ${heir} becomes the owner of ${listed(own)}.` : "";
  return `Remove ${name}?${ending(
    terminals.filter(({ owner }) => owner === id),
    "the host is back",
  )} Their logins, tokens and guest links stop working.${passing}`;
}

function removingHost({ id, name }: Host, me: Me, terminals: Terminal[], projects: Project[]): string {
  const own = projects.filter(({ host }) => host === id).map(({ label }) => label);
  const forgetting = own.length > 0 ? ` yard forgets its projects, ${listed(own)}; their files stay.` : "";
  const unseen = me.role === "admin" ? "" : " Any private terminals of administrators on it end too.";
  return `Remove ${name}?${ending(
    terminals.filter(({ host }) => host === id),
    "you stop yard on that machine",
  )}${unseen}${forgetting} To join again it needs a new token.`;
}

const HOST_LOOKS: Record<Host["state"], Look> = {
  online: { mark: "good", words: "Online" },
  unreachable: { mark: "unreachable", words: "Unreachable" },
  never_joined: { mark: "idle", words: "Not joined yet" },
};

function AskAdministrator({ hosts, to }: { hosts: Host[]; to: string }): JSX.Element {
  return (
    <p class="muted">
      To {to}, ask an administrator, such as {hosts.find(({ id }) => id === LOCAL_HOST)?.ownerName}.
    </p>
  );
}

export function People({ me, hosts, users, terminals }: TeamProps): JSX.Element {
  const admin = me.role === "admin";
  return (
    <>
      {admin ? (
        <form id="add-person" class="panel fields" data-reset {...posts("settings/people")}>
          <Field label="Name">
            <TextInput name="name" required />
          </Field>
          <Field label="Role" long>
            <Select
              name="role"
              options={[
                ["member", "Member: sees what is shared"],
                ["admin", "Administrator: opens terminals on any host"],
              ]}
            />
          </Field>
          <Submit>Invite</Submit>
          <ErrorSlot />
        </form>
      ) : (
        <AskAdministrator hosts={hosts} to="invite someone" />
      )}
      <ul id="people" class="records" hidden={users.length === 0}>
        {users.map(({ id, name, role, createdAt }) => (
          <Item
            id={id}
            icon="person"
            title={name}
            tags={[id === me.id && "you"]}
            detail={
              <>
                {role === "admin" ? "Administrator" : "Member"} · added <Time at={createdAt} />
              </>
            }
          >
            {admin && id !== me.id && (
              <>
                <button
                  type="button"
                  class="button small"
                  aria-label={`New login link for ${name}`}
                  {...posts(`settings/people/${id}/link`)}
                >
                  New login link
                </button>
                <Remove
                  url={`settings/people/${id}/remove`}
                  verb="Remove"
                  name={name}
                  question={removingUser({ id, name }, { terminals, hosts })}
                />
              </>
            )}
          </Item>
        ))}
      </ul>
    </>
  );
}

export function Hosts({ me, hosts, users, terminals, projects }: TeamProps & { projects: Project[] }): JSX.Element {
  const admin = me.role === "admin";
  return (
    <>
      {admin ? (
        <form id="add-host" class="panel fields" data-reset {...posts("settings/hosts")}>
          <Field label="Name">
            <TextInput name="name" required placeholder="Another machine" />
          </Field>
          <Field label="Owner">
            <Select name="owner" value={me.id} options={users.map(({ id, name }) => [id, name])} />
          </Field>
          <Submit>Add host</Submit>
          <ErrorSlot />
        </form>
      ) : (
        <AskAdministrator hosts={hosts} to="add a machine of your own" />
      )}
      <ul id="hosts" class="records">
        {hosts.map((host) => (
          <Item
            id={host.id}
            icon="host"
            title={host.name}
            tags={[host.state === "online" && !host.enabled && "terminals disabled", host.renewal && "not renewed"]}
            detail={
              <span data-volatile>
                {[
                  `Owner: ${host.ownerName}`,
                  host.platform,
                  host.version && `yard ${host.version}`,
                  host.maxTerminals && `up to ${host.maxTerminals} terminals`,
                ]
                  .filter(Boolean)
                  .join(" · ")}
              </span>
            }
          >
            <Badge {...HOST_LOOKS[host.state]} />
            {host.canOpen && host.id !== LOCAL_HOST && (
              <Remove
                url={`settings/hosts/${host.id}/remove`}
                verb="Remove"
                name={host.name}
                question={removingHost(host, me, terminals, projects)}
              />
            )}
          </Item>
        ))}
      </ul>
    </>
  );
}
