/**
 * A sandboxed worktree's branch exists twice: inside, where its agent commits, and in the repository. Whichever has moved
 * since they last agreed moves the other. No other ref ever leaves the sandbox.
 */
import { cp, mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import AsyncLock from "async-lock";
import { writeHomeFile } from "../../common/home/files.ts";
import { quote } from "../../common/programs/find.ts";
import { messageOf } from "../../protocol/errors.ts";
import { deleteTree, readPlainFile } from "../sandbox/folder.ts";
import type { Git } from "./git.ts";
import { GIVEN, giveConfig, writeSkeleton } from "./sandbox-config.ts";
import { OBJECT_ID, SandboxGit } from "./sandbox-git.ts";
import { noteSandboxed, refsOf } from "./sandbox-lineage.ts";

const carrying = new AsyncLock();
const LISTING = ["for-each-ref", "--format=%(objectname) %(refname)"];

interface Agreement {
  branch: string;
  commit: string;
  /** The branches that it may read, to rebase on them or merge them in. */
  bases: string[];
  /** Their refs, as they were last copied in. */
  given: string;
  /** Why the two do not agree. */
  fault?: string;
  /** A landing's branch is only a name, for its hooks. */
  fixed?: boolean;
}

/** A commit that only the sandbox holds. */
export interface Stray {
  commit: string;
  /** Left out for a stash. */
  branch?: string;
}

export class Sandbox extends SandboxGit {
  /** For the worktree's files. It keeps the branches in step around each command that moves one. */
  readonly git: Git = this.plain.in(this.place.top).through(async (call) => {
    const moves = /^(merge |reset --quiet --mixed|update-ref .*(HEAD|refs\/heads\/))/.test(call.args.join(" "));
    if (moves) await this.carry();
    const result = await this.run(call);
    if (moves) await this.carry();
    return result;
  });

  /** Makes its git directory afresh, with no index. Nothing may be running inside. */
  async make({ branch, commit, bases, fixed }: Omit<Agreement, "given">): Promise<void> {
    const skeleton = join(this.folder, "given/skeleton");
    await deleteTree(this.innerDir);
    await mkdir(join(this.folder, "empty"), { recursive: true });
    await Promise.all([this.giveConfig(), writeSkeleton(skeleton, this.commonDir, branch, commit.length > 40)]);
    await cp(skeleton, this.innerDir, { recursive: true });
    const tags = await this.plain.read([...LISTING, "refs/tags"]);
    await writeFile(join(this.innerDir, "packed-refs"), `${commit} refs/heads/${branch}\n${tags && `${tags}\n`}`);
    await this.#note({ branch, commit, bases, fixed, given: "" });
  }

  giveConfig(): Promise<void> {
    return giveConfig(this.plain, this.commonDir, join(this.folder, "given"), this.plain.env);
  }

  carry(): Promise<void> {
    return carrying.acquire(this.folder, async () => {
      const before = await this.#agreement();
      if (before.fixed) return;
      const { branch, bases } = before;
      const ref = `refs/heads/${branch}`;
      const patterns = [branch, ...bases].flatMap(refsOf).filter((each) => each !== ref);
      const [outer, inner, given] = await Promise.all([
        this.plain.commitOf(ref),
        this.inner.commitOf(ref),
        this.plain.read([...LISTING, ...patterns]),
      ]);
      const now: Agreement = { ...before, given, fault: undefined };
      try {
        if (!outer)
          throw new Error(`The branch ${branch} has been renamed or deleted outside its sandbox. Bring it back.`);
        now.commit = await (inner && OBJECT_ID.test(inner)
          ? this.#reconcile(before, outer, inner)
          : this.#mend(ref, outer));
      } catch (error) {
        now.fault = messageOf(error);
      }
      if (now.commit !== before.commit) {
        const known = given
          .split("\n")
          .flatMap((line) => (line && !line.endsWith(`/${branch}`) ? line.replace(/ .*/, "") : []));
        await noteSandboxed(this.plain, this.commonDir, now.commit, [before.commit, ...known], bases[0]);
      }
      const updates = given.replace(/^(\w+) (.+)$/gm, "update $2 $1");
      if (given && given !== before.given)
        await this.inner.run(["update-ref", "--stdin"], { input: Buffer.from(`${updates}\n`) });
      if (JSON.stringify(now) !== JSON.stringify(before)) await this.#note(now);
    });
  }

  /** Why the repository's branch is not what the worktree's files stand on. Null if it is. */
  async disagreement(): Promise<string | null> {
    await this.carry();
    const { branch, fault } = await this.#agreement();
    const own = `ref: refs/heads/${branch}`;
    if (fault) return fault;
    if ((await this.outer.ask(["symbolic-ref", "HEAD"])) !== `refs/heads/${branch}`)
      return `${this.place.top} is the sandbox of ${branch}, and has been switched from outside. Switch it back.`;
    if (readPlainFile(join(this.innerDir, "HEAD"))?.trim() === own) return null;
    return `In its sandbox, ${this.place.top} has left ${branch}. Run \`${quote("git", "checkout", "-B", branch)}\` there to move the branch to it.`;
  }

  /** Its other branches and its stashes, oldest first, where no ref of the repository holds them. */
  async strays(): Promise<Stray[]> {
    const { given, branch: own } = await this.#agreement();
    const [head, branches, stashes] = await Promise.all([
      this.inner.commitOf("HEAD"),
      this.inner.ask(["for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads"]),
      this.inner.ask(["rev-list", "--walk-reflogs", "refs/stash", "--"]),
    ]);
    const lines = [...(branches ?? "").split("\n"), ...(stashes ?? "").split("\n").reverse()];
    if (head && !branches?.includes(head)) lines.push(`${head} detached`);
    const strays: Stray[] = [];
    for (const [commit = "", branch] of lines.map((line) => line.split(" "))) {
      if (!OBJECT_ID.test(commit) || given.includes(commit)) continue;
      if ((await this.plain.ask(["rev-list", "-1", commit, "--not", "--branches", "--tags", "--remotes"])) !== "")
        strays.push({ commit, branch: branch === own ? `${own}-inside` : branch });
    }
    return strays;
  }

  async giveBack(strays: Stray[]): Promise<void> {
    for (const { commit, branch } of strays)
      await this.inner.run(branch ? ["update-ref", `refs/heads/${branch}`, commit] : ["stash", "store", commit]);
  }

  /** Deletes its files and its record. git would give up where a look at it writes a file meanwhile. */
  demolish(): Promise<void> {
    return carrying.acquire(this.folder, async () => {
      await deleteTree(this.place.top);
      await deleteTree(this.place.gitDir);
    });
  }

  /** Resolves to the commit that both have now. */
  async #reconcile({ branch, commit: agreed }: Agreement, outer: string, inner: string): Promise<string> {
    const ref = `refs/heads/${branch}`;
    if (inner === outer) return outer;
    if (inner !== agreed) await this.bringOut(inner, undefined, agreed);
    const outward = inner !== agreed && (outer === agreed || (await this.plain.isAncestor(outer, inner)));
    if (outward) {
      await this.plain.read(["update-ref", "-m", "commit: in its sandbox", ref, inner, outer]);
      // So that an editor outside sees no staged change.
      await this.outer.run(["read-tree", "--reset", "-i", "HEAD"]);
      return inner;
    }
    if (inner !== agreed && !(await this.plain.isAncestor(inner, outer))) {
      throw new Error(
        `${branch} has got commits both in its sandbox and outside. In a shell of that worktree, commit what is uncommitted, and run \`git merge ${outer}\`.`,
      );
    }
    await this.inner.read(["update-ref", "-m", "moved from outside", ref, outer, inner]);
    if ((await this.inner.ask(["symbolic-ref", "HEAD"])) === ref) await this.inner.run(["reset", "--quiet", "--mixed"]);
    await this.outer.run(["read-tree", "--reset", "-i", "HEAD"]);
    return outer;
  }

  /** The branch inside is gone, or all of its git directory. */
  async #mend(ref: string, commit: string): Promise<string> {
    const whole = (await this.inner.run(["cat-file", "-e", commit])).ok;
    if (!whole) await this.runProgram(["cp", "-Rf", `${GIVEN}/skeleton/.`, this.place.gitDir]);
    await this.inner.read(["update-ref", ref, commit]);
    if (!whole) await this.inner.run(["reset", "--quiet", "--mixed"]);
    return commit;
  }

  async #agreement(): Promise<Agreement> {
    return JSON.parse(await readFile(join(this.folder, "branch.json"), "utf8"));
  }

  async #note(agreement: Agreement): Promise<void> {
    await writeHomeFile(this.folder, "branch.json", JSON.stringify(agreement));
  }
}
