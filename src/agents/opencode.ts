import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { writeHomeFile } from "../home/files.ts";
import { YARD_OSC } from "../protocol/words.ts";
import { type Additions, type AgentCommand, MODEL_SLOT, PROMPT_SLOT, type Provider } from "./provider.ts";

export const opencode: Provider = {
  name: "opencode",
  label: "OpenCode",
  npmPackage: "opencode-ai",
  sessionVariables: "OPENCODE OPENCODE_PID",
  prompt: [`--prompt=${PROMPT_SLOT}`],
  model: [`--model=${MODEL_SLOT}`],
  prepare: opencodePlugin,
};

const OPENCODE_PLUGIN = `import { writeFileSync } from "node:fs";

export const Yard = async () => {
  const busy = new Set();
  const asking = new Set();
  let last;
  return {
    async event({ event: { type, properties } }) {
      const { sessionID, status, id, requestID } = properties ?? {};
      if (type === "session.status") status.type === "idle" ? busy.delete(sessionID) : busy.add(sessionID);
      else if (/^(permission|question)\\.asked$/.test(type)) asking.add(id);
      else if (/^(permission|question)\\.(replied|rejected)$/.test(type)) asking.delete(requestID);
      else return;
      if (!busy.size) asking.clear();
      const now = asking.size ? "needs_input" : busy.size ? "working" : "done";
      if (now === last) return;
      last = now;
      try {
        writeFileSync(process.env.YARD_TTY, "\\x1b]${YARD_OSC};status;" + now + "\\x07");
      } catch {}
    },
  };
};
`;

/** OpenCode adds the plugins of inline configuration to those of the user's files. */
async function opencodePlugin({ env, homeDir }: AgentCommand): Promise<Additions> {
  const own = Bun.JSONC.parse(env.OPENCODE_CONFIG_CONTENT || "{}") as { plugin?: unknown[] };
  const path = await writeHomeFile(join(homeDir, "agents"), "opencode.js", OPENCODE_PLUGIN);
  const plugin = [...(own.plugin ?? []), pathToFileURL(path).href];
  return { env: { OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...own, plugin }) } };
}
