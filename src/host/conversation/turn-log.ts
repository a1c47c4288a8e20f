/** The latest turns of a terminal's agent, in memory only. */
import type { Conversation, Turn } from "../../protocol/agent.ts";
import { MAX_CONVERSATION_CHARS, MAX_CONVERSATION_TURNS } from "../../protocol/limits.ts";
import type { LineMatch } from "../../protocol/scripting.ts";
import type { TurnResult } from "../terminal/status.ts";

/** A match in a long line is given with this much on either side. */
const CONTEXT_CHARS = 200;

export class TurnLog implements Conversation {
  items: Turn[] = [];
  truncated = false;
  /** Hears of each turn as it begins and as it ends. */
  listener = (_: Turn): void => {};

  find(id: string | undefined): Turn | undefined {
    return this.items.findLast((turn) => turn.id === id);
  }

  note(turn: Omit<Turn, "at">): void {
    const known = this.find(turn.id);
    const noted = { ...turn, at: known?.at ?? new Date().toISOString() };
    this.items = known ? this.items.map((other) => (other === known ? noted : other)) : [...this.items, noted];
    this.listener(noted);
    const size = ({ message, reply }: Turn): number => (message?.length ?? 0) + (reply?.text.length ?? 0);
    let chars = this.items.reduce((sum, item) => sum + size(item), 0);
    while (this.items.length > MAX_CONVERSATION_TURNS || (chars > MAX_CONVERSATION_CHARS && this.items.length > 1)) {
      chars -= size(this.items.shift() as Turn);
      this.truncated = true;
    }
  }

  /** For a user's own agent, whose turns have no ids: each message ends the turn before it. */
  begin({ message, from }: Pick<Turn, "message" | "from">): void {
    this.abandon();
    this.note({ id: `m_${newPrefix()}`, message, from, reply: null, ending: null });
  }

  /** A reply that no message asked for is a turn of its own. */
  end({ ending, reply }: TurnResult): void {
    const open = this.items.findLast((turn) => turn.ending === null);
    if (ending && (open || reply)) this.note({ id: `m_${newPrefix()}`, message: null, ...open, reply, ending });
  }

  abandon(): void {
    const open = this.items.at(-1);
    if (open?.ending === null) this.note({ ...open, ending: "unknown" });
  }

  /** The lines that hold this text, whatever its case, oldest first. */
  search(text: string): Omit<LineMatch, "terminal">[] {
    const sought = text.toLowerCase();
    return this.items.flatMap(({ id, message, reply }) =>
      `${message ?? ""}\n${reply?.text ?? ""}`.split("\n").flatMap((line, index) => {
        const at = line.toLowerCase().indexOf(sought);
        if (at < 0) return [];
        const shown = line.slice(Math.max(0, at - CONTEXT_CHARS), at + sought.length + CONTEXT_CHARS);
        return [{ turn: id, line: index, text: shown.toWellFormed() }];
      }),
    );
  }
}

/** Starts the ids that yard makes up for turns. */
export function newPrefix(): string {
  return crypto.randomUUID().slice(-10);
}
