/** The `[agents.NAME]` tables of config.toml. They are the user's own, so they need no review, and are read for each launch. */
import { join } from "node:path";
import { readSettingsText, settingsPath } from "../../common/home/settings-file.ts";
import type { Env } from "../../common/programs/run.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import { type ManifestAgent, parseUserAgents } from "./manifest.ts";

export const USER_FILE = "config.toml";

export interface UserAgents {
  agents: Map<string, ManifestAgent>;
  /** No agent starts past it, since the table at fault may be the one that limits that agent. */
  fault?: YardError;
}

export function readUserAgents(env: Env): UserAgents {
  const path = settingsPath();
  try {
    const agents = parseUserAgents(path, readSettingsText(path));
    for (const { command } of agents.values()) {
      if (command[0]?.startsWith("~/")) command[0] = join(env.HOME ?? "", command[0].slice(2));
    }
    return { agents };
  } catch (error) {
    return { agents: new Map(), fault: new YardError("invalid_request", messageOf(error)) };
  }
}
