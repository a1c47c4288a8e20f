/** The launchd agent, by launchd.plist(5) and launchctl(1). */
import { homedir } from "node:os";
import { join } from "node:path";
import { findHome } from "../../common/home/paths.ts";
import { quote } from "../../common/programs/find.ts";
import type { RoleName } from "../../protocol/roles.ts";
import { type AutostartManager, type Job, MARK } from "./job.ts";
import { runManager } from "./manager-command.ts";

const domain = (): string => `gui/${process.getuid?.()}`;
const labelOf = (role: RoleName): string => `yard.${role}`;
const targetOf = (role: RoleName): string => `${domain()}/${labelOf(role)}`;
const logOf = (role: RoleName): string => (role === "server" ? findHome().serverLog : join(findHome().dir, "join.log"));

function xml(value: unknown, indent = ""): string {
  if (typeof value === "boolean") return `${indent}<${value}/>\n`;
  if (typeof value === "number") return `${indent}<integer>${value}</integer>\n`;
  if (typeof value === "string") return `${indent}<string>${Bun.escapeHTML(value)}</string>\n`;
  const inner = `${indent}  `;
  if (Array.isArray(value))
    return `${indent}<array>\n${value.map((item) => xml(item, inner)).join("")}${indent}</array>\n`;
  const entries = Object.entries(value as object).map(
    ([key, item]) => `${inner}<key>${key}</key>\n${xml(item, inner)}`,
  );
  return `${indent}<dict>\n${entries.join("")}${indent}</dict>\n`;
}

/** Null while launchd has not loaded the job. */
function describeJob(role: RoleName): Promise<string | null> {
  return runManager("launchctl", "print", targetOf(role)).catch(() => null);
}

export const launchd: AutostartManager = {
  path: (role) => join(homedir(), "Library", "LaunchAgents", `${labelOf(role)}.plist`),

  text({ role, yard, args, env }: Job) {
    const job = {
      Label: labelOf(role),
      ProgramArguments: [...yard, ...args],
      EnvironmentVariables: env,
      WorkingDirectory: homedir(),
      RunAtLoad: true,
      // `yard stop` exits with 0, and is to be obeyed.
      KeepAlive: { SuccessfulExit: false },
      AbandonProcessGroup: true,
      // launchd throttles other jobs, and with them every terminal.
      ProcessType: "Interactive",
      SoftResourceLimits: { NumberOfFiles: 10_240 },
      StandardErrorPath: logOf(role),
    };
    return [
      '<?xml version="1.0" encoding="UTF-8"?>',
      '<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">',
      `<!-- ${MARK}, and replaced by the next one. -->`,
      `<plist version="1.0">\n${xml(job)}</plist>\n`,
    ].join("\n");
  },

  async enable(role) {
    await runManager("launchctl", "enable", targetOf(role));
  },

  async start(role) {
    // A job that is loaded keeps its old description.
    if ((await describeJob(role)) !== null) await runManager("launchctl", "bootout", targetOf(role));
    await runManager("launchctl", "bootstrap", domain(), this.path(role));
  },

  pid: async (role) => Number(/^\s*pid = (\d+)/m.exec((await describeJob(role)) ?? "")?.[1]) || null,

  async disable(role, stop, remove) {
    if (stop && (await describeJob(role)) !== null) await runManager("launchctl", "bootout", targetOf(role));
    remove();
  },

  async hints(role) {
    return {
      start: `launchctl bootstrap ${domain()} ${quote(this.path(role))}`,
      stop: `launchctl bootout ${targetOf(role)}`,
      log: `tail ${quote(logOf(role))}`,
    };
  },
};
