/** An agent's turns and questions in words, the same on every surface. */
import type { Conversation, Ending, Question, Turn } from "../../protocol/agent.ts";

/** Why a turn has no reply that can be relied on. */
export const ENDING_NOTES: Record<Exclude<Ending, "replied">, string> = {
  failed: "The turn failed.",
  interrupted: "The turn was interrupted.",
  not_taken: "It began no turn: the agent took it as a command of its own, or refused it.",
  unknown: "yard has no proof of how the turn ended. Look at the terminal.",
};

export const CUT_QUESTION = "This is not the whole question. Read it in the terminal before you answer.";
export const DROPPED_TURNS = "Earlier turns are no longer kept.";
export const UNKNOWN_MESSAGE = "yard has no copy of this message";

export function notesOn({ ending, reply }: Pick<Turn, "ending" | "reply">): string[] {
  return [
    ending && ending !== "replied" && ENDING_NOTES[ending],
    reply?.source === "screen" &&
      (reply.text
        ? "Read from the screen, so it may differ from the agent's message."
        : "No reply was found on the screen."),
    reply?.truncated && "Its beginning is cut off.",
  ].filter((note) => typeof note === "string");
}

/** The question's text, unless it only repeats what its fields ask. */
export function leadOf({ text, fields = [] }: Question): string {
  return fields.reduce((rest, field) => rest.replace(field.text, ""), text).trim() ? text : "";
}

/** As Markdown. A message is quoted line by line, so that it cannot pass for a reply. */
export function transcriptOf({ items, truncated }: Conversation): string {
  const turns = items.map((turn) => {
    const message = (turn.message ?? `[${UNKNOWN_MESSAGE}]`).trimEnd().replace(/^/gm, "> ");
    const notes = turn.ending ? notesOn(turn) : ["The turn is under way."];
    const heading = `## ${turn.at}${turn.from ? `, from ${turn.from}` : ""}`;
    return [heading, message, turn.reply?.text.trimEnd(), ...notes.map((note) => `[yard: ${note}]`)];
  });
  const parts = [truncated && `[yard: ${DROPPED_TURNS}]`, ...turns.flat()];
  return parts.flatMap((part) => (part ? [`${part}\n`] : [])).join("\n");
}
