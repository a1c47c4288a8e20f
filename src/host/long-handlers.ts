import type { LongHandlers } from "./open-calls.ts";
import type { Scripts } from "./scripting/scripts.ts";
import type { WaitingLaunches } from "./tasks/waiting-launches.ts";

/** Each holds its call until a terminal that waits for its worktree's set-up has started. */
export function longHandlers(waiting: WaitingLaunches, scriptsOf: (id: string) => Scripts): LongHandlers {
  return {
    send: async ({ terminal, actor, request }, signal, progress) => {
      const held = await waiting.holdSend(terminal, request, signal);
      return scriptsOf(terminal).send(actor, held, signal, progress);
    },
    answer: ({ terminal, actor, request }, signal, progress) =>
      scriptsOf(terminal).answer(actor, request, signal, progress),
    wait: async ({ terminal, request }, signal, progress) => {
      const held = waiting.has(terminal) ? await waiting.holdWait(terminal, request, signal) : request;
      return "reason" in held ? held : scriptsOf(terminal).wait(held, signal, progress);
    },
    exec: async ({ terminal, actor, request }, signal, progress) => {
      const held = await waiting.holdExec(terminal, request, signal);
      return scriptsOf(terminal).exec(actor, held, signal, progress);
    },
  };
}
