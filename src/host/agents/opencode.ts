import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { z } from "zod";
import { writeHomeFile } from "../../common/home/files.ts";
import type { Choice } from "../../protocol/agent.ts";
import { passingCause } from "./causes.ts";
import { offersFlag } from "./help.ts";
import plugin from "./opencode-plugin.js" with { type: "text" };
import { opencodeScreen } from "./opencode-screen.ts";
import { packOpenCode } from "./packing.ts";
import {
  type Additions,
  type AgentCommand,
  type AgentReport,
  MODEL_SLOT,
  type Provider,
  SESSION_SLOT,
} from "./provider.ts";

const text = z.string().optional();
const ids = { session: text, turn: text };
const Report = z.discriminatedUnion("type", [
  z.object({ type: z.literal("began"), ...ids, message: text }),
  z.object({ type: z.literal("interrupted"), ...ids }),
  z.object({
    type: z.literal("asking"),
    permission: text,
    subject: text,
    always: z.array(z.string()).default([]),
    thread: text,
  }),
  z.object({
    type: z.literal("finished"),
    ...ids,
    reply: z.string(),
    failed: z.boolean().optional(),
    status: z.unknown().optional(),
  }),
]);

export const opencode: Provider = {
  name: "opencode",
  label: "OpenCode",
  npmPackage: "opencode-ai",
  sessionVariables: "OPENCODE OPENCODE_PID OPENCODE_SESSION_ID YARD_OPENCODE_PID",
  model: [`--model=${MODEL_SLOT}`],
  mode(mode, env) {
    const own = Bun.JSONC.parse(env.OPENCODE_CONFIG_CONTENT || "{}") as { permission?: object | string };
    const permission = typeof own.permission === "string" ? { "*": own.permission } : own.permission;
    const added = mode === "plan" ? { default_agent: "plan" } : { permission: { ...permission, edit: "allow" } };
    return { env: { OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...own, ...added }) } };
  },
  resume: [`--session=${SESSION_SLOT}`],
  screen: opencodeScreen,
  isSharedServer: ([program = "", ...args]) => /opencode[^/]*$/.test(program) && args.includes("--service"),
  pack: packOpenCode,
  prepare,
  announces: true,
  report,
  decide: (_, { choice }) => ({ reply: { 1: "once", 2: "always" }[choice ?? ""] ?? "reject" }),
};

function report(payload: unknown): AgentReport | null {
  const said = Report.parse(payload);
  if (said.type === "finished") {
    const { status, ...finished } = said;
    return { ...finished, cause: passingCause(`${status}`) };
  }
  if (said.type !== "asking") return said;
  const { permission, subject, always, thread } = said;
  if (permission === undefined) return null;
  const choices: Choice[] = [
    { id: "1", label: "Allow once", effect: "allow" },
    ...(always.length > 0
      ? [{ id: "2", label: `Always allow ${always.join(", ")}`, effect: "allow_always" as const }]
      : []),
    { id: "3", label: "Reject", effect: "deny" },
  ];
  const text = `${subject}\n\nPermission required: ${permission}`;
  return { type: "asking", ask: { kind: "permission", text, choices, thread } };
}

/**
 * OpenCode adds the plugins of inline configuration to those of the user's files. Version 2 has no flag for the model,
 * and works in a background server that all sessions share, which would keep the first terminal's environment.
 */
async function prepare(command: AgentCommand): Promise<Additions> {
  const { argv, env, homeDir, model } = command;
  const second = await offersFlag(command, "--standalone");
  // Neither another server nor --pure would load the plugin.
  if (argv.some((word) => /^(attach|--pure|--server(=.*)?)$/.test(word))) return {};
  const own = Bun.JSONC.parse(env.OPENCODE_CONFIG_CONTENT || "{}") as { plugin?: unknown[] };
  // Version 2 takes only a folder.
  const folder = dirname(await writeHomeFile(join(homeDir, "agents", "opencode"), "index.js", plugin));
  const config = { ...own, ...(second && model && { model }), plugin: [...(own.plugin ?? []), pathToFileURL(folder)] };
  return {
    args: second && !argv.includes("--standalone") ? ["--standalone"] : [],
    env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(config) },
    reports: true,
    setsModel: second,
  };
}
