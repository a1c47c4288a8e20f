/** What this browser keeps of one worktree's review: unsent comments and "viewed" marks. All its tabs share them. */
import { plainAddress } from "../dom.ts";
import { showToast } from "../toast.ts";
import type { Comment } from "./comments.ts";

export interface KeptNotes {
  /** Tells this worktree from an earlier one that had the same branch, and so the same address. */
  identity?: string;
  /** The version that the Changes page last showed. */
  looked?: string;
  comments: Comment[];
  /** Each viewed file's path, with the digest that it had. */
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

/** With `identity`, nothing that was kept for another worktree. */
export function readNotes(task: string, identity?: string): KeptNotes {
  const none = { comments: [], viewed: [], identity };
  try {
    const kept: KeptNotes = { ...none, ...JSON.parse(localStorage.getItem(keyOf(task)) ?? "{}") };
    return identity === undefined || kept.identity === identity ? kept : none;
  } catch {
    return none;
  }
}

export function writtenOf({ comments }: KeptNotes): Comment[] {
  return comments.filter(({ text }) => text.trim());
}

/** Empty until `open` says which worktree the page shows. */
export class Notes {
  readonly #task: string;
  #kept: KeptNotes = { comments: [], viewed: [] };
  readonly #changed: () => void;

  /** `changed` hears of every change, in this tab or another, until `signal` aborts. */
  constructor(task: string, changed: () => void, signal: AbortSignal) {
    this.#task = task;
    this.#changed = changed;
    const hear = ({ key }: StorageEvent): void => {
      const { identity } = this.#kept;
      if (key !== keyOf(task) || identity === undefined) return;
      this.#kept = readNotes(task, identity);
      changed();
    };
    addEventListener("storage", hear, { signal });
  }

  /** The page shows this version of this worktree. */
  open(identity: string, version: string): void {
    if (identity !== this.#kept.identity) this.#kept = readNotes(this.#task, identity);
    if (version === this.#kept.looked) return;
    this.#kept.looked = version;
    this.#store();
  }

  get comments(): Comment[] {
    return this.#kept.comments;
  }

  /** Those with something in them. */
  get written(): Comment[] {
    return writtenOf(this.#kept);
  }

  get attempt(): KeptNotes["attempt"] {
    return this.#kept.attempt;
  }

  isViewed(path: string, digest: string): boolean {
    return this.#kept.viewed.some(([viewed, at]) => viewed === path && at === digest);
  }

  /** A null `digest` takes the mark away. */
  setViewed(path: string, digest: string | null): void {
    const others = this.#kept.viewed.filter(([viewed]) => viewed !== path);
    this.save({ viewed: digest === null ? others : [...others, [path, digest]] });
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

  save(changes: Partial<KeptNotes>): void {
    this.#kept = { ...this.#kept, ...changes };
    this.#store();
    this.#changed();
  }

  #store(): void {
    try {
      localStorage.setItem(keyOf(this.#task), JSON.stringify(this.#kept));
    } catch {
      if (this.comments.length === 0) return;
      showToast("This browser refuses to store your comments, so a reload would lose them. Send or copy them first.");
    }
  }
}
