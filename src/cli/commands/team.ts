/** Who and what may use the server: people, tokens, devices, guests and remote hosts. */

import { Argument, type Command } from "commander";
import { createClient, type Host, type Input, type Share, type Terminal } from "../../client/index.ts";
import type { Roles } from "../../protocol/roles.ts";
import { ROLES, type Role, SCOPES, SHARINGS, type Sharing } from "../../protocol/words.ts";
import { EXIT, Exit } from "../exit.ts";
import { choice, oneName, recordCommand } from "../flags.ts";
import { canAsk, confirm } from "../input.ts";
import { everything, type ListFlags, listCommand, printList } from "../lists.ts";
import { type JsonFlag, note, print, printJson, report, reportValue, safe } from "../output.ts";
import { relative } from "../table.ts";
import { addJoin } from "./serve.ts";

const DRIVE_WARNING = "Whoever drives a terminal has full access to the account that it runs under on its host.";

const SHARE_EXAMPLES = `
Examples:
  yard share demo                            one guest watches for an hour
  yard share demo --drive --expires-in 15m   one guest may type
  yard share team demo watch                 everyone on this server may watch

${DRIVE_WARNING}`;

type RemovalFlags = JsonFlag & { yes?: boolean };

/** Names the terminals that a removal would end, and asks. Scripts are not asked. */
async function confirmClosing(
  flags: RemovalFlags,
  question: string,
  ends: (terminal: Terminal) => boolean,
): Promise<void> {
  if (flags.yes || flags.json || !canAsk()) return;
  const { terminals } = createClient();
  const doomed = (await everything((paging) => terminals.list({ ...paging, state: "live" }))).filter(ends);
  if (doomed.length === 0) return;
  note(`This ends these terminals and every job in them: ${doomed.map(({ name }) => name).join(", ")}.`);
  if (!(await confirm(safe(question)))) throw new Exit(EXIT.failed, "Nothing was removed.");
}

function addTokens(token: Command): void {
  recordCommand(token, "create [name]", "Make a token, and write only it to stdout")
    .option("--name <name>", "the same as the argument")
    .addOption(choice("--scope <scope>", "everything (the default), agent terminals only, or reading only", SCOPES))
    .option("--project <project>", "limit it to this project")
    .option("--user <user>", "make it for someone else")
    .option("--expires-in <duration>", "such as 12h or 30d (default: never)")
    .action(async (name: string | undefined, { json, ...flags }: JsonFlag & Input<"createToken">) => {
      const issued = await createClient().tokens.create({ ...flags, name: oneName(name, flags.name) });
      reportValue(
        { json },
        issued,
        issued.token,
        `It is shown this once. To revoke it: yard token revoke ${issued.id}`,
      );
    });
  listCommand(token, "ls", "List tokens").action((flags: ListFlags) =>
    printList(
      flags,
      createClient().tokens.list,
      {
        ID: (row) => row.id,
        NAME: (row) => row.name,
        USER: (row) => row.userName,
        SCOPE: (row) => row.scope,
        PROJECT: (row) => row.project,
        USED: (row) => relative(row.lastUsedAt),
        EXPIRES: (row) => relative(row.expiresAt),
      },
      "No tokens. Make one with `yard token create`.",
    ),
  );
  recordCommand(token, "revoke <token>", "Revoke a token, by id or name").action(
    async (ref: string, flags: JsonFlag) => {
      const revoked = await createClient().tokens.revoke(ref);
      report(flags, revoked, `Revoked the token ${revoked.name}.`);
    },
  );
}

function addUsers(user: Command): void {
  recordCommand(user, "add <name>", "Invite a person, and print their one-time login link")
    .addOption(choice("--role <role>", "administrators open terminals on every host (default: member)", ROLES))
    .action(async (name: string, flags: JsonFlag & { role?: Role }) => {
      const invited = await createClient().users.create({ name, role: flags.role });
      const remark = `Send ${invited.name} this link. It works once, and expires ${relative(invited.loginExpiresAt)}; \`yard open --user ${invited.id}\` makes another.`;
      reportValue(flags, invited, invited.loginUrl, remark);
    });
  listCommand(user, "ls", "List people").action((flags: ListFlags) =>
    printList(
      flags,
      createClient().users.list,
      {
        ID: (row) => row.id,
        NAME: (row) => row.name,
        ROLE: (row) => row.role,
        ADDED: (row) => relative(row.createdAt),
      },
      "No people.",
    ),
  );
  recordCommand(user, "remove <user>", "Remove a person, revoke their access and close their terminals")
    .alias("rm")
    .option("-y, --yes", "do not ask first")
    .action(async (ref: string, flags: RemovalFlags) => {
      await confirmClosing(flags, `Remove ${ref}?`, ({ owner, ownerName }) => [owner, ownerName].includes(ref));
      const removed = await createClient().users.remove(ref);
      report(flags, removed, `Removed ${removed.name}.`);
    });
}

function addDevices(device: Command): void {
  listCommand(device, "ls", "List logged-in browsers").action((flags: ListFlags) =>
    printList(
      flags,
      createClient().logins.list,
      {
        ID: (row) => row.id,
        USER: (row) => row.userName,
        DEVICE: (row) => row.device,
        USED: (row) => relative(row.lastUsedAt),
        EXPIRES: (row) => relative(row.expiresAt),
        NOTIFIED: ({ push }) => (push ? (push.failure ? "failing" : "yes") : "no"),
      },
      "No browser is logged in. `yard open` logs one in.",
    ),
  );
  recordCommand(device, "revoke <device>", "Log a browser out").action(async (ref: string, flags: JsonFlag) => {
    const revoked = await createClient().logins.revoke(ref);
    report(flags, revoked, `Logged out ${revoked.device} of ${revoked.userName}.`);
  });
  recordCommand(device, "test <device>", "Send a browser a test notification").action(
    async (ref: string, flags: JsonFlag) => {
      const login = await createClient().push.test(ref);
      report(flags, login, `${login.push?.service} has taken a test notification for ${login.device}.`);
    },
  );
  recordCommand(device, "mute <device>", "Stop notifying a browser").action(async (ref: string, flags: JsonFlag) => {
    const login = await createClient().push.unsubscribe(ref);
    report(flags, login, `Nothing is pushed to ${login.device} of ${login.userName}.`);
  });
  listCommand(device, "links", "List login links that nobody has opened").action((flags: ListFlags) =>
    printList(
      flags,
      createClient().logins.listLinks,
      {
        ID: (row) => row.id,
        USER: (row) => row.userName,
        MADE: (row) => relative(row.createdAt),
        EXPIRES: (row) => relative(row.expiresAt),
      },
      "No login link is waiting to be opened.",
    ),
  );
  recordCommand(device, "revoke-link <link>", "End an unused login link").action(
    async (id: string, flags: JsonFlag) => {
      const revoked = await createClient().logins.revokeLink(id);
      report(flags, revoked, `Revoked a login link for ${revoked.userName}.`);
    },
  );
}

async function listShares(terminal: string | undefined, flags: ListFlags): Promise<void> {
  const { shares } = createClient();
  await printList<Share>(
    flags,
    terminal ? (paging) => shares.list(terminal, paging) : shares.listAll,
    {
      ID: (row) => row.id,
      TERMINAL: (row) => row.terminalName,
      GUEST: (row) => row.name,
      ACCESS: (row) => row.access,
      OPENED: (row) => (row.claimed ? "yes" : "no"),
      EXPIRES: (row) => relative(row.expiresAt),
    },
    "No guest links. Make one with `yard share TERMINAL`.",
  );
}

function addShares(share: Command): void {
  share.addHelpText("after", SHARE_EXAMPLES);
  share
    .command("link <terminal>", { isDefault: true })
    .description("Print a link that lets one guest watch; `link` may be left out")
    .option("--drive", "let the guest type too")
    .option("--expires-in <duration>", "such as 15m or 2d (default: 1h)")
    .option("--name <name>", "what other viewers see the guest called")
    .option("--json", "print the API's answer as JSON")
    .action(async (ref: string, flags: JsonFlag & { drive?: boolean; expiresIn?: string; name?: string }) => {
      const { drive, expiresIn, name } = flags;
      const link = await createClient().shares.create(ref, { access: drive ? "drive" : "watch", expiresIn, name });
      const remark = `It admits one guest and expires ${relative(link.expiresAt)}. To end it: yard share revoke ${link.id}`;
      reportValue(flags, link, link.url, remark);
      if (drive) note(DRIVE_WARNING);
    });
  recordCommand(share, "team <terminal>", "Set what everyone on this server may do with a terminal")
    .addArgument(new Argument("<sharing>", "what they may do").choices(SHARINGS))
    .action(async (ref: string, sharing: Sharing, flags: JsonFlag) => {
      const terminal = await createClient().terminals.update(ref, { sharing });
      const { name } = terminal;
      report(flags, terminal, sharing === "private" ? `${name} is private.` : `The team may ${sharing} ${name}.`);
      if (sharing === "drive") note(DRIVE_WARNING);
    });
  listCommand(share, "ls [terminal]", "List guest links").action(listShares);
  recordCommand(share, "revoke <share>", "End a guest link").action(async (id: string, flags: JsonFlag) => {
    const revoked = await createClient().shares.revoke(id);
    report(flags, revoked, `Revoked the link of ${revoked.name}.`);
  });
}

function addHosts(host: Command, roles: Roles): void {
  recordCommand(host, "add <name>", "Register a machine, and write only its token to stdout")
    .option("--owner <user>", "who, besides administrators, may open terminals on it")
    .action(async (name: string, flags: JsonFlag & { owner?: string }) => {
      const issued = await createClient().hosts.create({ name, owner: flags.owner });
      if (flags.json) return void printJson(issued);
      print(safe(issued.token));
      note(
        `\nThe token is shown this once. On ${issued.name}, run this, or put the token in a --token-file:\n  ${issued.command}`,
      );
    });
  listCommand(host, "ls", "List hosts").action((flags: ListFlags) =>
    printList<Host>(
      flags,
      createClient().hosts.list,
      {
        ID: (row) => row.id,
        NAME: (row) => row.name,
        STATE: ({ state }) => ({ text: state.replace("_", " "), style: state === "online" ? "green" : "yellow" }),
        TERMINALS: ({ enabled, maxTerminals }) =>
          maxTerminals === null ? "not known yet" : enabled ? `up to ${maxTerminals}` : "off",
        OWNER: (row) => row.ownerName,
        VERSION: (row) => row.version,
        PLATFORM: (row) => row.platform,
        WORKSPACE: (row) => row.workspace,
      },
      "No hosts.",
    ),
  );
  recordCommand(host, "remove <host>", "Remove a host, which ends its terminals and their jobs")
    .alias("rm")
    .option("-y, --yes", "do not ask first")
    .action(async (ref: string, flags: RemovalFlags) => {
      await confirmClosing(flags, `Remove ${ref}?`, ({ host, hostName }) => [host, hostName].includes(ref));
      const removed = await createClient().hosts.remove(ref);
      report(flags, removed, `Removed the host ${removed.name}.`);
    });
  addJoin(host, roles);
}

export function addTeam(program: Command, roles: Roles): void {
  addShares(program.command("share").description("Share a terminal with a guest or the team"));
  addUsers(program.command("user").description("Invite and remove people"));
  addTokens(program.command("token").description("Make and revoke API tokens"));
  addDevices(program.command("device").description("List and log out browsers"));
  addHosts(program.command("host").description("Use terminals on other machines"), roles);
}
