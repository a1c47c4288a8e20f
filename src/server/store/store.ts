import { renameSync, rmSync } from "node:fs";
import { messageOf, type YardError } from "../../protocol/errors.ts";
import { Audit } from "./audit.ts";
import { Credentials } from "./credentials.ts";
import { type Db, openDatabase, storageError } from "./database.ts";
import { Hosts } from "./hosts.ts";
import { Projects } from "./projects.ts";
import { Pulls } from "./pulls.ts";
import { Subscriptions } from "./subscriptions.ts";
import { Tasks } from "./tasks.ts";
import { Terminals } from "./terminals.ts";
import { Users } from "./users.ts";

const RETRY_MS = 1000;
/** Past this the newest are dropped. The next server learns the terminals' states from their hosts. */
const MAX_DEFERRED_WRITES = 10_000;

export class Store {
  users!: Users;
  hosts!: Hosts;
  projects!: Projects;
  terminals!: Terminals;
  credentials!: Credentials;
  subscriptions!: Subscriptions;
  tasks!: Tasks;
  pulls!: Pulls;
  audit!: Audit;
  #db!: Db;
  readonly #migrationsFolder: string;
  readonly #deferred: (() => void)[] = [];
  #retry: Timer | undefined;
  readonly #path: string;
  readonly #report: (line: string) => void;

  constructor(path: string, migrationsFolder: string, report: (line: string) => void) {
    this.#path = path;
    this.#report = report;
    this.#migrationsFolder = migrationsFolder;
    this.#open();
  }

  /** Writes the database to its path again after the file was deleted. The open connection still has every record. */
  writeBack(): void {
    const draft = `${this.#path}.draft`;
    for (const path of [draft, `${this.#path}-wal`, `${this.#path}-shm`]) rmSync(path, { force: true });
    this.#db.$client.run("VACUUM INTO ?", [draft]);
    this.#db.$client.close();
    renameSync(draft, this.#path);
    this.#open();
    this.#report(
      `${this.#path} was deleted while in use, and has been written back. To start afresh, stop yard first.`,
    );
  }

  #open(): void {
    this.#db = openDatabase(this.#path, this.#migrationsFolder);
    this.users = new Users(this.#db);
    this.hosts = new Hosts(this.#db);
    this.projects = new Projects(this.#db);
    this.terminals = new Terminals(this.#db);
    this.credentials = new Credentials(this.#db);
    this.subscriptions = new Subscriptions(this.#db);
    this.tasks = new Tasks(this.#db);
    this.pulls = new Pulls(this.#db);
    this.audit = new Audit(this.#db);
  }

  transaction<T>(work: () => T): T {
    return this.#db.$client.transaction(work).immediate();
  }

  /**
   * Runs a write now or, if the database fails, later and in order. For facts that hold whether or not they are stored.
   */
  eventually(write: () => void): void {
    // If writes are already queued, a retry is due or a flush is running, and this write may have come from that flush.
    if (this.#deferred.length < MAX_DEFERRED_WRITES && this.#deferred.push(write) === 1) this.#flush(true);
  }

  explain(error: unknown): YardError | null {
    return storageError(error, this.#path);
  }

  close(): void {
    this.#flush(false);
    clearTimeout(this.#retry);
    this.#db.$client.close();
  }

  #flush(firstTry: boolean): void {
    clearTimeout(this.#retry);
    for (let write = this.#deferred[0]; write; write = this.#deferred[0]) {
      try {
        write();
      } catch (error) {
        const fault = this.explain(error);
        if (fault) {
          if (firstTry) this.#report(fault.message);
          this.#retry = setTimeout(() => this.#flush(false), RETRY_MS);
          return;
        }
        this.#report(`A record could not be written: ${messageOf(error)}`);
      }
      this.#deferred.shift();
    }
  }
}
