/** Leaves a checkpoint for each turn of the agent in one terminal. git's code loads only at the first. */
import { watch } from "node:fs";
import { z } from "zod";
import type { Env } from "../../common/programs/run.ts";
import { UNDONE_NOTE } from "../../common/prompts/check.ts";
import type { Turn } from "../../protocol/agent.ts";
import type { Checkout, Repository } from "../git/repository.ts";

const CARRY_DELAY_MS = 200;

export const SavedRecorder = z.object({
  /** The project's folder in the worktree. */
  path: z.string(),
  project: z.string(),
  /** The files before the turn that is open, or after the last. */
  base: z.object({ tree: z.string(), head: z.string() }).optional(),
  open: z.array(z.string()),
  /** `base` was taken for a message that is about to be sent. */
  fresh: z.boolean().optional(),
});
export type SavedRecorder = z.infer<typeof SavedRecorder>;

export class TurnRecorder {
  /** Resolves when what has happened so far is recorded. */
  settled: Promise<unknown> = Promise.resolve();
  pending = 0;

  constructor(
    readonly saved: SavedRecorder,
    private readonly terminal: string,
    private readonly env: () => Promise<Env>,
  ) {}

  /** Call before a message is typed. Resolves to what the agent must be told with it. */
  async beforeMessage(): Promise<string | undefined> {
    const idle = this.saved.open.length === 0;
    this.saved.fresh = idle;
    return this.#queue(async (repository, checkout) => {
      const { addNotes, readNotes } = await import("../git/notes.ts");
      if (idle) await this.#capture(repository, checkout);
      if (!(await readNotes(checkout)).undone) return undefined;
      await addNotes(checkout, { undone: undefined });
      return UNDONE_NOTE;
    });
  }

  turn({ id, ending }: Pick<Turn, "id" | "ending">): void {
    const { saved, terminal } = this;
    if (!ending) {
      if (saved.open.length === 0 && !saved.fresh)
        void this.#queue((repository, checkout) => this.#capture(repository, checkout));
      Object.assign(saved, { open: [...new Set([...saved.open, id])], fresh: false });
      return;
    }
    saved.open = saved.open.filter((other) => other !== id);
    void this.#queue(async (repository, checkout) => {
      const { addCheckpoint } = await import("../git/checkpoints.ts");
      const before = saved.base;
      const after = await this.#capture(repository, checkout);
      if (before) await addCheckpoint(repository.git, checkout, [before, after], { kind: "turn", turn: id, terminal });
    });
  }

  /** The files as they are now are no turn's doing. */
  rebase(): Promise<unknown> {
    return this.#queue((repository, checkout) => this.#capture(repository, checkout));
  }

  /** Copies each commit out of the sandbox as it is made, so that git outside sees it. Resolves after the last. */
  async followSandbox(ended: Promise<void>, restored: boolean): Promise<void> {
    let due = false;
    const carry = (): Promise<unknown> =>
      this.#queue(async (repository, checkout) => {
        due = false;
        await repository.sandboxOf(checkout)?.carry();
      });
    const onChange = (_: string, name: string | null): void => {
      if (due || name !== "HEAD.lock") return;
      due = true;
      setTimeout(carry, CARRY_DELAY_MS).unref();
    };
    const watcher = await this.#queue(async (repository, checkout) =>
      watch(repository.sandboxOf(checkout)?.innerDir ?? "", { persistent: false }, onChange).on("error", () => {}),
    );
    if (restored) void carry();
    await ended;
    watcher?.close();
    await carry();
  }

  async #capture(repository: Repository, checkout: Checkout): Promise<{ tree: string; head: string }> {
    const { tree, head } = await (await import("../git/keep.ts")).capture(repository, checkout, false);
    this.saved.base = { tree, head };
    return this.saved.base;
  }

  /** A checkpoint that cannot be made holds up no turn. */
  #queue<T>(work: (repository: Repository, checkout: Checkout) => Promise<T>): Promise<T | undefined> {
    this.pending++;
    const done = this.settled
      .then(async () => {
        const repository = await (await import("../git/repository.ts")).Repository.open(
          this.saved.project,
          await this.env(),
        );
        return work(repository, await repository.checkout(this.saved.path));
      })
      .catch(() => undefined)
      .finally(() => this.pending--);
    this.settled = done;
    return done;
  }
}
