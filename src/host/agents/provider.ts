import type { Env } from "../../common/programs/run.ts";
import type { Choice, Question, Turn, Values } from "../../protocol/agent.ts";
import type { Mode } from "../../protocol/words.ts";
import type { Enclosure, Luggage } from "../sandbox/enclosure.ts";

/** Stands for the first prompt in a list of arguments. */
export const PROMPT_SLOT = "{prompt}";
export const MODEL_SLOT = "{model}";
export const SESSION_SLOT = "{session}";

/** An agent's command before yard adds to it. */
export interface AgentCommand {
  argv: string[];
  env: Env;
  cwd: string;
  homeDir: string;
  /** A command that passes its standard input to the provider's `report`, and prints what `decide` gives. It never fails. */
  reporter: string[];
  model?: string;
  /** Set in a sandbox, whose program must not be run outside, nor its settings read. */
  enclosure?: Enclosure;
}

/** An agent's way into a sandbox. */
export interface Trip {
  /** The user's environment outside. */
  login: Env;
  /** Those that it must trust without asking. */
  folders: string[];
  /** Where `yard sandbox login` keeps its login. */
  logins: string;
  mode: Mode | undefined;
}

/** `args` turn its own prompts off. */
export type Packed = Luggage & { args?: string[] };

export interface Additions {
  args?: string[];
  env?: Env;
  /** With these additions the agent reports the end of each turn. */
  reports?: boolean;
  /** They choose the model, in a version that lacks the provider's arguments for it. */
  setsModel?: boolean;
  /** The user has a hook that may answer a request first, and yard is not told when it does. */
  contested?: boolean;
}

/** A question as its agent sent it, on a connection that stays open for the answer. */
export interface Ask extends Omit<Question, "id"> {
  /** The subagent that asks. */
  thread?: string;
  /** The agent draws no dialog for it until that connection is let go. */
  undrawn?: boolean;
  /** Denying it ends the turn, with no report. */
  denialEnds?: boolean;
}

/** A choice's id, or a form's values that have been checked against its fields. */
export type Decision = { choice: string; values?: undefined } | { choice?: undefined; values: Values };

export interface Finished {
  type: "finished";
  session?: string;
  turn?: string;
  reply: string;
  failed?: boolean;
  cause?: Turn["cause"];
  /** The subagents that are still at work. */
  helpers?: string[];
  /** For an agent that does not announce its turns: the message that it answered. */
  message?: string;
  /** For the same: how long ago that turn began. */
  ageMs?: number;
  /** It may be a subagent's, so it counts only if it names a message of an open turn. */
  doubtful?: boolean;
}

/** One thing that an agent says of itself. `turn` is the agent's own id for a turn of its main thread. */
export type AgentReport = { session?: string } & (
  | /** `empty`: nothing has been said in the conversation yet, so there is nothing to resume. */
  { type: "session"; empty?: boolean }
  /** `helper` is the subagent whose end made the agent prompt itself. */
  | { type: "began"; turn?: string; message?: string; helper?: string }
  /** The tool calls of a thread are over, and it goes back to its model with whatever messages are queued. */
  | { type: "step"; turn?: string; thread?: string }
  | { type: "interrupted"; turn?: string }
  | { type: "asking"; ask: Ask }
  | Finished
);

export interface OpenSession {
  session: string;
  /** Nothing has been said in it yet. */
  empty: boolean;
}

export interface AgentScreen {
  /** The lines in view, without trailing spaces. */
  lines: string[];
  cols: number;
  /** `line` is an index into `lines`. */
  cursor: { line: number; col: number; visible: boolean };
  title: string;
  /** The line with SGR sequences for its colours and attributes. */
  styled(line: number): string;
}

export interface DialogChoice extends Choice {
  /** The names of the keys that pick it. Without them, the selection is moved to it and Enter is pressed. */
  keys?: string[];
  /** Its place in the menu, from 0. */
  index?: number;
}

export interface Dialog {
  text: string;
  choices: DialogChoice[];
  /** The `index` of the choice that Enter would pick. */
  selected?: number;
  /** The keys that move the selection back and forth, if not Up and Down. */
  arrows?: [string, string];
  /** It says that it does not show all that it asks about. */
  cut?: boolean;
  /** Its choices are a model's or a server's own, so none of them is a permission. */
  form?: boolean;
  /** It is a text field, which Enter submits. */
  typed?: boolean;
  /** Once it is answered, it may be drawn in another form before it closes. That is no new question. */
  lingers?: boolean;
  /** The text that may be sent to it, such as "yes" to `Continue? [y/N]`. Any other is refused. */
  accepts?: RegExp;
}

/** What an agent's screen says of its state. */
export interface AgentView {
  /** Null unless its input box has the keyboard. `draft` is text in that box, as opposed to a placeholder. */
  input: "empty" | "draft" | null;
  /** The first line of that text. */
  draft?: string;
  /** It has drawn itself, but takes no message yet. */
  starting?: boolean;
  /** It looks at rest, but also looks so between two steps of starting, such as before its question about the folder. */
  unsettled?: boolean;
  busy: boolean;
  dialog: Dialog | null;
}

/** The last turn, as far as the screen shows it. */
export interface Exchange {
  /** The message as it is drawn. Null once it has left the screen. */
  message: string | null;
  /** The text at the top of the screen once the message's beginning has left it. It may be the rest of that message. */
  remnant?: string;
  /** Null while nothing stands below the message. */
  ending: "replied" | "failed" | "interrupted" | null;
  reply: string;
  /** False when the reply begins above what is kept. */
  whole: boolean;
}

/** How yard reads one agent's screen. Nothing that a model writes may pass for an input box or a dialog. */
export interface ScreenReader {
  /** Whether this is the agent's screen, in a terminal where yard did not start it. */
  recognises(screen: AgentScreen): boolean;
  view(screen: AgentScreen): AgentView;
  /** `lines` end with those in view. Null before the first turn. */
  exchange(lines: string[]): Exchange | null;
  /** For an agent that leaves its busy title up if a turn ends during a resize: whether the screen says that it rests. */
  beliesTitle?(screen: AgentScreen): boolean;
}

/** All that yard knows about one coding agent. */
export interface Provider {
  /** The name of its program. */
  name: string;
  label: string;
  npmPackage: string;
  /** The variables by which it tells its own children that they run under it. `*` stands for any ending. */
  sessionVariables: string;
  /** The arguments that choose a model. */
  model: string[];
  /** What starts it in one of its own modes. Null for a mode in which it cannot be started. */
  mode(mode: Mode, env: Env): { args?: string[]; env?: Env } | null;
  /** The arguments that continue the conversation with the `session` of its reports. They come after all others. */
  resume?: string[];
  /** Whether it still has that conversation. Null where yard cannot tell, which leaves it to the agent to say. */
  hasSession?(session: string, command: Pick<AgentCommand, "argv" | "env" | "enclosure">): Promise<boolean | null>;
  /** For an agent that reports its session late: the conversations that it is in, by the paths of its open files. */
  openSessions?(paths: string[]): OpenSession[];
  /** How its title begins while it works, and while it asks. */
  titles?: { busy: RegExp; asking?: RegExp };
  screen: ScreenReader;
  /** With `prepare`'s additions, it reports the beginning of each turn and sends its questions. */
  announces?: boolean;
  /** For how long it ignores keys after it has drawn a dialog. */
  dialogGuardMs?: number;
  /**
   * It reads Enter as a new line until it has drawn itself once more after a paste, which a busy machine delays. So a
   * space follows the paste, and Enter waits until that is drawn.
   */
  guardsPastes?: boolean;
  /** It takes a message whose first request failed out of what its model is shown. */
  dropsFailed?: boolean;
  /**
   * The key that puts a message into its own queue in mid-turn. Only for an agent that keeps this key from a dialog
   * that opens at the same moment. For any other, yard holds the message until the turn is over.
   */
  queueKey?: string;
  /** The key that empties its input box. */
  clearKey?: string;
  /** Where the user may have given Enter another meaning. */
  keySettings?: string;
  /** Whether this command line is a background server that its sessions share, so that no terminal may end it. */
  isSharedServer?(argv: string[]): boolean;
  /** The user's model settings and instructions, for a sandbox. Throws if it would have no login there. */
  pack(trip: Trip): Promise<Packed>;
  /** What this one launch adds. */
  prepare?(command: AgentCommand): Promise<Additions>;
  /** Reads what a hook gave to `reporter`. Null for what says nothing about the conversation on the screen. */
  report?(payload: unknown, sandboxed?: boolean): AgentReport | null;
  /** The answer to a payload that `report` read as `asking`. */
  decide?(payload: unknown, decision: Decision, sandboxed?: boolean): unknown;
}
