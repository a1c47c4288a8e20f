/** Showing an agent's question, and reading an answer to it from a command line. */
import type { Field, Input, Question } from "../client/index.ts";
import { CUT_QUESTION, leadOf } from "../common/conversation/wording.ts";
import { EXIT, Exit } from "./exit.ts";
import { safe, safeLines } from "./output.ts";

function describeField({ id, text, multiple, free, optional, options }: Field): string {
  const ways = [options.length > 0 && (multiple ? "any of these" : "one of these"), free && "your own text"];
  return [
    `${safe(id)}: ${safeLines(text)}  (${ways.filter(Boolean).join(", or ")}${optional ? "; optional" : ""})`,
    ...options.map(({ id, label, description }) => safe(`  ${id}: ${label}${description && ` - ${description}`}`)),
  ].join("\n");
}

export function describeQuestion(question: Question): string {
  const { choices, fields, truncated } = question;
  const lines = choices.map(
    ({ id, label, effect }) => `  ${safe(id)}: ${safe(label)}${effect === "other" ? "" : `  [${effect}]`}`,
  );
  const ways = fields?.length ? fields.map(describeField) : [lines.join("\n")];
  return [safeLines(leadOf(question)), truncated && `[${CUT_QUESTION}]`, ...ways].filter(Boolean).join("\n\n");
}

export function howToAnswer(ref: string, { id, choices, fields = [] }: Question): string {
  const picks = fields.map(({ id, options, multiple }) =>
    options.length > 0 && fields.length === 1
      ? multiple
        ? "ID,ID"
        : "ID"
      : `--value ${id}=${options.length > 0 ? "ID" : "TEXT"}`,
  );
  if (picks.length === 0 && choices.length === 0) return `yard send ${ref} --keys KEY`;
  return `yard answer ${ref} ${picks.join(" ") || "CHOICE"} --question ${id}`;
}

function idsIn(word: string): string[] {
  return word.split(",").map((id) => id.trim());
}

/**
 * One word may be a choice. Otherwise `pairs` name their fields, and `words` pick options of the remaining ones in order.
 * Whether that fills the form is for its host to say.
 */
export function readAnswer(
  question: Question | null,
  words: string[],
  pairs: string[],
): Pick<Input<"answer">, "choice" | "values"> {
  const { choices = [], fields = [] } = question ?? {};
  const [word = ""] = words;
  const isChoice = fields.length === 0 || word === "allow" || word === "deny" || choices.some(({ id }) => id === word);
  if (words.length === 1 && pairs.length === 0 && isChoice) return { choice: word };
  if (question && fields.length === 0) throw new Exit(EXIT.usage, "This question is no form. Give one choice.");

  const values = new Map<string, string | string[]>();
  for (const pair of pairs) {
    // An MCP server names its own fields, and may put = in a name.
    const field = fields.find(({ id }) => pair.startsWith(`${id}=`));
    const id = field?.id ?? /^([^=]+)=/.exec(pair)?.[1];
    if (id === undefined)
      throw new Exit(EXIT.usage, `--value takes FIELD=TEXT, and ${JSON.stringify(pair)} names no field.`);
    if (values.has(id)) throw new Exit(EXIT.usage, `--value names ${id} twice. For several options: ${id}=1,3`);
    const text = pair.slice(id.length + 1);
    const picked = idsIn(text).every((each) => field?.options.some((option) => option.id === each));
    values.set(id, picked ? idsIn(text) : text);
  }
  const open = fields.filter(({ id }) => !values.has(id));
  if (question && words.length > open.length) {
    throw new Exit(EXIT.usage, "There are more answers than fields. Join one field's options with commas, as in 1,3.");
  }
  for (const [index, each] of words.entries()) {
    const field = open[index];
    if (field) values.set(field.id, field.options.length > 0 ? idsIn(each) : each);
  }
  return { values: Object.fromEntries(values) };
}
