import type { Question } from "../../protocol/agent.ts";
import type { Caller } from "./caller.ts";

/** Forgetting one costs its reader a second look at the question. */
const REMEMBERED = 10_000;

/** Which questions each credential has been given, so that an answer that names none cannot reach one that nobody read. */
export class GivenQuestions {
  readonly #given = new Set<string>();

  /** Returns whether the caller had been given it before. */
  give({ credential, shares }: Caller, terminal: string, question: Question | null | undefined): boolean {
    if (!question) return false;
    const key = JSON.stringify([credential?.id, shares.map(({ id }) => id), terminal, question.id]);
    const before = this.#given.delete(key);
    this.#given.add(key);
    if (this.#given.size > REMEMBERED) this.#given.delete(this.#given.values().next().value as string);
    return before;
  }
}
