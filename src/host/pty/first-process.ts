/** What process 1 of a sandbox owes to its terminal and to its children. Linux only. */
import { dlopen } from "bun:ffi";
import { constants } from "node:os";
import { C_LIBRARY } from "./posix.ts";

const [SIG_DFL, SIG_IGN] = [0, 1];
const [P_ALL, P_PID] = [0, 1];
const [WNOHANG, WSTOPPED, WEXITED, WNOWAIT] = [1, 2, 4, 0x1000000];
/** `siginfo_t` in 32-bit words, and where its pid lies. */
const [SIGINFO_WORDS, SIGINFO_PID] = [32, 4];

const c = dlopen(C_LIBRARY, {
  kill: { args: ["i32", "i32"], returns: "i32" },
  setpgid: { args: ["i32", "i32"], returns: "i32" },
  signal: { args: ["i32", "u64"], returns: "u64" },
  tcsetpgrp: { args: ["i32", "i32"], returns: "i32" },
  waitid: { args: ["i32", "i32", "ptr", "i32"], returns: "i32" },
}).symbols;

/** In a process group of its own, so that neither Ctrl-C nor `kill 0` reaches a process outside. */
export function takeForeground(): void {
  c.setpgid(0, 0);
  c.signal(constants.signals.SIGTTOU, SIG_IGN);
  c.tcsetpgrp(0, process.pid);
  c.signal(constants.signals.SIGTTOU, SIG_DFL);
}

/** The child's pid, or 0 for none. */
function childThat(state: number, pid?: number): number {
  const info = new Int32Array(SIGINFO_WORDS);
  c.waitid(pid ? P_PID : P_ALL, pid ?? 0, info, state | WNOHANG);
  return info[SIGINFO_PID] as number;
}

/** Bun collects the program itself. No shell is there to continue it after Ctrl-Z, so that is done at once. */
export function collectOrphans(program: number): void {
  process.on("SIGCHLD", () => {
    if (childThat(WSTOPPED, program)) c.kill(0, constants.signals.SIGCONT);
    for (let pid = childThat(WEXITED | WNOWAIT); pid && pid !== program; pid = childThat(WEXITED | WNOWAIT))
      childThat(WEXITED, pid);
  });
}
