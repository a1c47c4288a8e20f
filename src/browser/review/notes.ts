/** What this browser keeps of one worktree's review: unsent comments and "viewed" marks. All its tabs share them. */
import { plainAddress } from "../dom.ts";
import { showToast } from "../toast.ts";
import type { Comment } from "./comments.ts";

interface Kept {
  comments: Comment[];
  /** Each viewed file's path, with the version that was viewed. */
  viewed: [string, string][];
  /** The last send whose outcome is unknown. Sending again repeats it under the same key, so it arrives once. */
  attempt?: { comments: Pick<Comment, "id" | "text">[]; key: string; text: string };
}

function keyOf(task: string): string {
  return `yard.review ${plainAddress(task).pathname}`;
}

export function forgetNotes(task: string): void {
  localStorage.removeItem(keyOf(task));
}

export class Notes {
  readonly #key: string;
  #kept: Kept = { comments: [], viewed: [] };
  readonly #changed: () => void;

  /** `changed` hears of every change, in this tab or another, until `signal` aborts. */
  constructor(task: string, changed: () => void, signal: AbortSignal) {
    this.#key = keyOf(task);
    this.#changed = changed;
    this.#read();
    const hear = ({ key }: StorageEvent): void => {
      if (key !== this.#key) return;
      this.#read();
      changed();
    };
    addEventListener("storage", hear, { signal });
  }

  get comments(): Comment[] {
    return this.#kept.comments;
  }

  /** Those with something in them. */
  get written(): Comment[] {
    return this.comments.filter(({ text }) => text.trim());
  }

  get attempt(): Kept["attempt"] {
    return this.#kept.attempt;
  }

  isViewed(path: string, version: string): boolean {
    return this.#kept.viewed.some(([viewed, at]) => viewed === path && at === version);
  }

  /** A null `version` takes the mark away. */
  setViewed(path: string, version: string | null): void {
    const others = this.#kept.viewed.filter(([viewed]) => viewed !== path);
    this.save({ viewed: version === null ? others : [...others, [path, version]] });
  }

  /** Drops any comment that was begun and left empty. */
  add(comment: Comment): void {
    this.save({ comments: [...this.written, comment] });
  }

  edit(id: string, changes: Partial<Comment>): void {
    this.save({ comments: this.comments.map((each) => (each.id === id ? { ...each, ...changes } : each)) });
  }

  remove(id: string): void {
    this.save({ comments: this.comments.filter((each) => each.id !== id) });
  }

  save(changes: Partial<Kept>): void {
    this.#kept = { ...this.#kept, ...changes };
    try {
      if (this.comments.length + this.#kept.viewed.length === 0) localStorage.removeItem(this.#key);
      else localStorage.setItem(this.#key, JSON.stringify(this.#kept));
    } catch {
      showToast("This browser refuses to store your comments, so a reload would lose them. Send or copy them first.");
    }
    this.#changed();
  }

  #read(): void {
    try {
      this.#kept = { comments: [], viewed: [], ...JSON.parse(localStorage.getItem(this.#key) ?? "{}") };
    } catch {
      // What this page holds is all there is.
    }
  }
}
