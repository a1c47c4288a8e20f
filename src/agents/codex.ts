import { stat } from "node:fs/promises";
import { runChild } from "../programs/run.ts";
import { type Additions, type AgentCommand, PROMPT_SLOT, type Provider } from "./provider.ts";

const HELP_DEADLINE_MS = 5000;

export const codex: Provider = {
  name: "codex",
  label: "Codex",
  npmPackage: "@openai/codex",
  sessionVariables: "CODEX_SANDBOX* CODEX_THREAD_ID CODEX_SESSION_ID CODEX_CI CODEX_MANAGED_*",
  prompt: ["--", PROMPT_SLOT],
  slowKeys: true,
  titles: { busy: /^[\u2801-\u28ff]\s/, asking: /^\[ [!.] \] Action Required/ },
  prepare: codexInTerminal,
};

/** By program and modification time. */
const hasDaemon = new Map<string, boolean>();

/**
 * Newer versions do their work in a background server that all sessions share. It would take the environment of the
 * first terminal and end with it. Older versions refuse the flag that turns it off.
 */
async function codexInTerminal({ argv, env }: AgentCommand): Promise<Additions> {
  const [program = ""] = argv;
  if (argv.some((word) => /^--(no-daemon|remote|cloud)\b/.test(word))) return {};
  const version = `${program}\0${(await stat(program)).ctimeMs}`;
  if (!hasDaemon.has(version)) {
    const help = await runChild([program, "--help"], { cwd: "/", env, deadlineMs: HELP_DEADLINE_MS });
    hasDaemon.set(version, help.stdout.includes("--no-daemon"));
  }
  return { args: hasDaemon.get(version) ? ["--no-daemon"] : [] };
}
