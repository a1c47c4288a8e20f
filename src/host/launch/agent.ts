import { loginsFolder } from "../../common/home/paths.ts";
import { programName } from "../../common/programs/find.ts";
import type { Env } from "../../common/programs/run.ts";
import { SessionId } from "../../protocol/agent.ts";
import { YardError } from "../../protocol/errors.ts";
import { type Mode, REPORT_COMMAND } from "../../protocol/words.ts";
import { type AgentCommand, MODEL_SLOT, PROMPT_SLOT, type Provider, SESSION_SLOT } from "../agents/provider.ts";
import { providerNamed } from "../agents/providers.ts";
import type { Enclosure } from "../sandbox/enclosure.ts";
import { ownCommandPath } from "./environment.ts";
import type { Plan } from "./plan.ts";

/** Agents start hooks in a new session, where /dev/tty is gone, so the terminal's device is noted on the way in. */
const NOTE_TTY = ["/bin/sh", "-c", 'YARD_TTY=$(tty) && export YARD_TTY; exec "$@"', "sh"];

export interface AgentRequest {
  prompt: string | undefined;
  /** The manifest's way to pass a prompt. */
  template: string[] | undefined;
  model: string | undefined;
  /** The manifest's way to choose a model. */
  modelTemplate: string[] | undefined;
  mode: Mode | undefined;
  /** The manifest's arguments for each mode. */
  modes: Partial<Record<Mode, string[]>> | undefined;
  /** The conversation to continue. */
  session: string | undefined;
  /** The manifest's way to do that. */
  resumeTemplate: string[] | undefined;
  env: Env;
  cwd: string;
  homeDir: string;
  enclosure?: Enclosure;
}

/** Adds reporting, the model, and the first prompt or the conversation to continue, to an agent's bare command. */
export async function equipAgent(plan: Plan, request: AgentRequest): Promise<Plan> {
  const { prompt, template, env, homeDir, enclosure } = request;
  const [program = "", ...own] = plan.argv;
  const provider = providerNamed(programName(program));
  const model = modelArguments(request.model, request.modelTemplate ?? provider?.model);
  const packed =
    enclosure &&
    (await provider?.pack({
      login: { ...enclosure.login, ...plan.env },
      folders: [enclosure.top, plan.cwd ?? request.cwd],
      logins: loginsFolder(homeDir, provider.name),
      mode: request.mode,
    }));
  if (packed) enclosure.bring(packed);
  // An agent whose prompts are off has its mode in those arguments.
  const chosen =
    packed?.args && !request.modes ? {} : modeAdditions(request, provider, { ...env, ...packed?.env, ...plan.env });
  const mode = { args: chosen.args, env: { ...packed?.env, ...chosen.env } };
  const posix = process.platform !== "win32";
  // Without its hooks, on a full disk for instance, an agent still works.
  const reporter = [ownCommandPath(homeDir), REPORT_COMMAND, provider?.name ?? ""];
  const setting = {
    argv: plan.argv,
    env: { ...env, ...plan.env, ...mode.env },
    cwd: plan.cwd ?? request.cwd,
    homeDir,
    reporter,
    model: request.model,
    enclosure,
  };
  const resume = await resumeArguments(request, provider, setting);
  const added = posix ? await provider?.prepare?.(setting).catch(() => undefined) : undefined;
  // Other accounts can read a process's arguments, so a built-in agent's first prompt is typed like any other.
  const inArguments = template !== undefined || !provider;
  const text = prompt?.trim() && (inArguments ? prompt : typeable(prompt));
  const first = text && inArguments ? promptArguments(text, template ?? [PROMPT_SLOT], !!provider) : [];
  return {
    ...plan,
    argv: [
      ...(posix ? NOTE_TTY : []),
      program,
      ...(added?.args ?? []),
      ...(packed?.args ?? []),
      ...own,
      ...(added?.setsModel ? [] : model),
      ...(mode.args ?? []),
      ...resume,
      ...first,
    ],
    env: { ...plan.env, ...mode.env, ...added?.env },
    provider,
    reports: added?.reports,
    resumable: (request.resumeTemplate ?? provider?.resume) !== undefined,
    contested: added?.contested,
    prompt: text ? { text, inArguments } : undefined,
    session: resume.length > 0 ? request.session : undefined,
  };
}

function modelArguments(model: string | undefined, template: string[] | undefined): string[] {
  if (model === undefined) return [];
  if (template) return template.map((word) => word.replaceAll(MODEL_SLOT, () => model));
  throw new YardError(
    "invalid_request",
    `yard does not know how to give this agent a model. Add model = ["--model", "${MODEL_SLOT}"] to its table in yard.toml.`,
  );
}

function modeAdditions(
  { mode, modes }: AgentRequest,
  provider: Provider | undefined,
  env: Env,
): { args?: string[]; env?: Env } {
  if (mode === undefined) return {};
  const additions = modes?.[mode] ? { args: modes[mode] } : provider?.mode(mode, env);
  if (additions) return additions;
  throw new YardError(
    "invalid_request",
    provider
      ? `${provider.label} cannot be started in the mode ${mode}. Start it without one, and send it /${mode}.`
      : `yard does not know how to start this agent in the mode ${mode}. Add modes = { ${mode} = ["--flag"] } to its table.`,
  );
}

/** None for an agent that yard knows no way to resume. */
async function resumeArguments(
  { session, resumeTemplate }: AgentRequest,
  provider: Provider | undefined,
  command: AgentCommand,
): Promise<string[]> {
  const template = resumeTemplate ?? provider?.resume;
  if (session === undefined || !template) return [];
  const wayOut = "Start a new conversation on the terminal's page, or with `yard resume --fresh`.";
  if (!SessionId.safeParse(session).success || (session.startsWith("-") && template.some(startsWithSession))) {
    throw new YardError("conflict", `The session id ${JSON.stringify(session)} could be read as an option. ${wayOut}`);
  }
  if (!resumeTemplate && (await provider?.hasSession?.(session, command).catch(() => null)) === false) {
    throw new YardError(
      "not_found",
      `The conversation is gone: ${provider?.label} no longer has ${session}. ${wayOut}`,
    );
  }
  return template.map((word) => word.replaceAll(SESSION_SLOT, () => session));
}

function startsWithSession(word: string): boolean {
  return word.startsWith(SESSION_SLOT);
}

/** A terminal takes no control character as text. */
function typeable(prompt: string): string {
  return Bun.stripANSI(prompt)
    .replace(/\r\n?/g, "\n")
    .replace(/[^\P{Cc}\n\t]/gu, "");
}

function promptArguments(prompt: string, template: string[], known: boolean): string[] {
  return template.map((word, index) => {
    if (word !== PROMPT_SLOT) return word.replaceAll(PROMPT_SLOT, () => prompt);
    const afterDashes = known && template[index - 1] === "--";
    if (prompt.startsWith("-") && !afterDashes) return ` ${prompt}`;
    // Even after `--`, `claude update` is a subcommand. No subcommand's name holds a space.
    return /\s/.test(prompt) ? prompt : `${prompt} `;
  });
}
