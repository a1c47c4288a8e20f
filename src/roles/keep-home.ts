/** Makes a running process's files in YARD_HOME again, after a person or a cleaning job has deleted them. */
import { existsSync } from "node:fs";
import { followFolder } from "../common/home/follow-folder.ts";
import type { Home } from "../common/home/paths.ts";
import { prepareHome } from "../common/home/prepare.ts";
import { messageOf } from "../protocol/errors.ts";
import { report } from "./process.ts";

/** A step that throws holds back the later ones, so a lock goes before what it guards. */
export function keepHome(home: Home, steps: (() => unknown)[]): Disposable {
  let reported = "";
  const mend = (): void => {
    try {
      if (!existsSync(home.dir)) prepareHome(home);
      for (const step of steps) step();
      reported = "";
    } catch (error) {
      if (reported !== messageOf(error))
        report(`Deleted files of pid ${process.pid} cannot be made again: ${messageOf(error)}`);
      reported = messageOf(error);
    }
  };
  return followFolder(home.dir, mend, "rename");
}

/** A socket's earlier listener is left open: it still carries the connections that it has accepted. */
export function whenMissing(path: string, make: () => unknown): () => unknown {
  return () => existsSync(path) || make();
}
