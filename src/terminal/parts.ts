import { YardError } from "../protocol/errors.ts";
import type { Actor } from "../protocol/host.ts";
import { TYPING_GUARD_MS } from "../protocol/limits.ts";
import type { Pty } from "../protocol/pty.ts";
import type { Control } from "./control.ts";
import type { Input } from "./input.ts";
import type { Output } from "./output.ts";
import type { Prompt } from "./prompt.ts";
import type { Attention } from "./status.ts";

/** What scripts work on. */
export interface Parts {
  pty: Pty;
  input: Input;
  output: Output;
  control: Control;
  attention: Attention;
  /** Null unless the program is a shell with marks. */
  prompt: Prompt | null;
}

export function assertLive({ output }: Parts): void {
  if (output.ended)
    throw new YardError("terminal_ended", "This terminal has ended. Its last screen can still be read.");
}

/** The control rule for scripts. */
export function assertMayDrive(parts: Parts, actor: Actor, force: boolean): void {
  assertLive(parts);
  if (force && actor.owner) return;
  const forcing = actor.owner ? "or force it" : "as only its owner may force it";
  const { controller } = parts.control;
  if (controller && controller.user !== actor.id) {
    throw new YardError("controlled", `${controller.name} has control of this terminal. Ask them for it, ${forcing}.`);
  }
  if (parts.output.clock.now() - parts.input.typedAt < TYPING_GUARD_MS) {
    throw new YardError(
      "controlled",
      `Someone typed in this terminal in the last ${TYPING_GUARD_MS / 1000} s. Try again in a moment, ${forcing}.`,
    );
  }
}

export function framePaste(text: string): string {
  return `\x1b[200~${text}\x1b[201~`;
}
