import { z } from "zod";
import { Duration, Name, Ref, Timestamp } from "./common.ts";
import { ROLES, SCOPES } from "./words.ts";

export const User = z.object({ id: z.string(), name: z.string(), role: z.enum(ROLES), createdAt: Timestamp });
export type User = z.infer<typeof User>;

export const CreateUser = z.strictObject({ name: Name, role: z.enum(ROLES).default("member") });
export type CreateUser = z.infer<typeof CreateUser>;

export const InvitedUser = User.extend({ loginUrl: z.string(), loginExpiresAt: Timestamp });
export type InvitedUser = z.infer<typeof InvitedUser>;

export const Token = z.object({
  id: z.string(),
  name: z.string(),
  user: z.string(),
  userName: z.string(),
  scope: z.enum(SCOPES),
  project: z.string().nullable(),
  createdAt: Timestamp,
  lastUsedAt: Timestamp.nullable(),
  expiresAt: Timestamp.nullable(),
});
export type Token = z.infer<typeof Token>;

export const CreateToken = z.strictObject({
  name: Name.default("token"),
  user: Ref.optional(),
  scope: z.enum(SCOPES).default("full"),
  project: Ref.optional(),
  expiresIn: Duration.optional(),
});
export type CreateToken = z.infer<typeof CreateToken>;

export const IssuedToken = Token.extend({ token: z.string().describe("Shown this once") });
export type IssuedToken = z.infer<typeof IssuedToken>;

/** A browser that is logged in. */
export const Login = z.object({
  id: z.string(),
  user: z.string(),
  userName: z.string(),
  device: z.string(),
  current: z.boolean(),
  push: z
    .object({ service: z.string(), failure: z.string().nullable().describe("Why the last message was not taken") })
    .nullable()
    .describe("Its Web Push subscription"),
  createdAt: Timestamp,
  lastUsedAt: Timestamp.nullable(),
  expiresAt: Timestamp.nullable(),
});
export type Login = z.infer<typeof Login>;

export const CreateLoginLink = z.strictObject({ user: Ref.optional() });
export const LoginLink = z.object({ id: z.string(), url: z.string(), expiresAt: Timestamp });
export type LoginLink = z.infer<typeof LoginLink>;

export const UnusedLoginLink = Login.pick({ id: true, user: true, userName: true, createdAt: true }).extend({
  expiresAt: Timestamp,
});
export type UnusedLoginLink = z.infer<typeof UnusedLoginLink>;

const ShareAccess = z.enum(["watch", "drive"]);

export const Share = z.object({
  id: z.string(),
  terminal: z.string(),
  terminalName: z.string(),
  ownerName: z.string().describe("Of the terminal"),
  access: ShareAccess,
  name: z.string(),
  claimed: z.boolean().describe("Whether a guest has opened the link"),
  createdAt: Timestamp,
  expiresAt: Timestamp,
});
export type Share = z.infer<typeof Share>;

export const CreateShare = z.strictObject({
  access: ShareAccess,
  expiresIn: Duration.optional(),
  name: Name.default("guest").describe("What other viewers see the guest called"),
});
export type CreateShare = z.infer<typeof CreateShare>;

export const IssuedShare = Share.extend({ url: z.string() });
export type IssuedShare = z.infer<typeof IssuedShare>;

export const Host = z.object({
  id: z.string(),
  name: z.string(),
  owner: z.string(),
  ownerName: z.string(),
  state: z.enum(["online", "unreachable", "never_joined"]),
  canOpen: z.boolean().describe("Whether the caller may open terminals on it"),
  enabled: z.boolean().describe("Whether terminals are switched on, on the server and on this host"),
  version: z.string().nullable(),
  renewal: z.string().nullable().describe("If it runs another build than the server: why, and how to renew it"),
  obstacle: z.string().nullable().describe("Why it is not linked, where that is known: words to follow its name"),
  platform: z.string().nullable(),
  pty: z.string().nullable(),
  workspace: z.string().nullable(),
  idleTimeoutMs: z.number().nullable(),
  maxTerminals: z.number().nullable(),
  createdAt: Timestamp,
});
export type Host = z.infer<typeof Host>;

export const CreateHost = z.strictObject({ name: Name, owner: Ref.optional() });
export type CreateHost = z.infer<typeof CreateHost>;

export const IssuedHost = Host.extend({
  token: z.string().describe("Shown this once"),
  command: z.string().describe("What to run on the other machine"),
});
export type IssuedHost = z.infer<typeof IssuedHost>;
