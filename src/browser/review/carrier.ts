/** Works out where each comment stands in a version, from the diff since the version on which it was written. */
import type { FileEdits } from "../../common/pages/review.ts";
import { fetchPart } from "../paced.ts";
import { type Comment, carry, type Placed, type Shown } from "./comments.ts";

interface Asked {
  to: string;
  /** Undefined until the answer has come. Null if the server could not say. */
  edits?: FileEdits | null;
}

export class Carrier {
  readonly #task: string;
  readonly #answered: () => void;
  /** By their queries. */
  readonly #asked = new Map<string, Asked>();

  constructor(task: string, answered: () => void) {
    this.#task = task;
    this.#answered = answered;
  }

  /** Undefined while the server is being asked. `answered` hears when it has been. */
  place(comment: Comment, to: Shown): Placed | undefined {
    if (!comment.on) return carry(comment, null);
    if (comment.on.version === to.version || comment.on.digest === to.digest) return comment;
    const { edits } = this.#ask(comment.on.version, comment.path, to.version);
    return edits === undefined ? undefined : carry(comment, edits);
  }

  /** In the worktree's files as they are now, which may be newer than any that the page has shown. */
  async placeNow(comments: Comment[], shown: (comment: Comment) => Placed): Promise<Placed[]> {
    const answers = new Map<string, Promise<FileEdits | null>>();
    const placeOne = async (comment: Comment): Promise<Placed> => {
      if (!comment.on) return shown(comment);
      const query = String(new URLSearchParams({ from: comment.on.version, path: comment.path }));
      if (!answers.has(query)) answers.set(query, this.#fetch(query));
      const edits = await answers.get(query);
      return edits ? carry(comment, edits) : shown(comment);
    };
    return Promise.all(comments.map(placeOne));
  }

  /** Drops what is known of other versions than these, and the failures, which are then tried again. */
  keepOnly(versions: Set<string>): void {
    for (const [query, { to, edits }] of this.#asked) {
      if (!versions.has(to) || edits === null) this.#asked.delete(query);
    }
  }

  #ask(from: string, path: string, to: string): Asked {
    const query = String(new URLSearchParams({ from, path, to }));
    const known = this.#asked.get(query);
    if (known) return known;
    const asked: Asked = { to };
    this.#asked.set(query, asked);
    void this.#fetch(query).then((edits) => {
      asked.edits = edits;
      this.#answered();
    });
    return asked;
  }

  async #fetch(query: string): Promise<FileEdits | null> {
    const answer = await fetchPart(`${this.#task}/edits?${query}`);
    return "text" in answer ? JSON.parse(answer.text) : null;
  }
}
