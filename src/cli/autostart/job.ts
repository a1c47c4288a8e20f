import type { RoleName } from "../../protocol/roles.ts";

/** What systemd or launchd is to keep running. */
export interface Job {
  role: RoleName;
  /** Runs this executable. */
  yard: string[];
  args: string[];
  env: Record<string, string>;
}

/** Each method throws what the manager said when it refused. */
export interface AutostartManager {
  /** The file that describes the job. */
  path(role: RoleName): string;
  text(job: Job): string;
  /** Has it start at each login. */
  enable(role: RoleName): Promise<void>;
  start(role: RoleName): Promise<void>;
  /** The pid of the job's process, while it runs. */
  pid(role: RoleName): Promise<number | null>;
  /** `remove` deletes the file, at the moment that the manager needs. */
  disable(role: RoleName, stop: boolean, remove: () => void): Promise<void>;
  /** Commands and advice for the user. */
  hints(role: RoleName): Promise<{ start: string; stop: string; log: string; advice?: string }>;
}

/** Tells a file that `yard service install` wrote from one that a person did. */
export const MARK = "Written by yard service install";
