import { YardError } from "../../protocol/errors.ts";
import type { Actor } from "../../protocol/host.ts";
import { TYPING_GUARD_MS } from "../../protocol/limits.ts";
import type { ScriptContext } from "../terminal/terminal.ts";

export function assertLive({ output }: ScriptContext): void {
  if (output.ended)
    throw new YardError("terminal_ended", "This terminal has ended. Its last screen can still be read.");
}

/** Throws unless a script may type now, given who has control. */
export function assertMayDrive(context: ScriptContext, actor: Actor, force: boolean): void {
  assertLive(context);
  if (force && actor.owner) return;
  const forcing = actor.owner ? "or force it" : "as only its owner may force it";
  const { controller } = context.control;
  if (controller && controller.user !== actor.id) {
    throw new YardError("controlled", `${controller.name} has control of this terminal. Ask them for it, ${forcing}.`);
  }
  if (context.output.clock.now() - context.input.typedAt < TYPING_GUARD_MS) {
    throw new YardError(
      "controlled",
      `Someone typed in this terminal in the last ${TYPING_GUARD_MS / 1000} s. Try again in a moment, ${forcing}.`,
    );
  }
}

export function bracketPaste(text: string): string {
  return `\x1b[200~${text}\x1b[201~`;
}
