import type { JSX } from "hono/jsx/jsx-runtime";
import type { Ending } from "../src/protocol/agent.ts";
import type { Terminal } from "../src/protocol/terminal.ts";
import { isLive } from "../src/protocol/words.ts";

const RING = "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9";

const MARKS = {
  working: { tone: "accent", line: RING, fill: "M7 2.5a4.5 4.5 0 0 1 0 9z" },
  asking: { tone: "warn", line: "M7 2l5 5-5 5-5-5z", fill: "M7 2l5 5-5 5-5-5z" },
  good: { tone: "ok", line: "M2.5 7.5l3 3 6-7", fill: null },
  idle: { tone: "muted", line: RING, fill: null },
  ended: { tone: "muted", line: "M3.5 3.5h7v7h-7z", fill: "M3.5 3.5h7v7h-7z" },
  failed: { tone: "danger", line: "M3.5 3.5l7 7m0-7l-7 7", fill: null },
  unreachable: { tone: "danger", line: `${RING}M4 10l6-6`, fill: null },
} as const;

/** A state as people see it: a shape, a colour and words. */
export interface Look {
  mark: keyof typeof MARKS;
  words: string;
}

const STATUS_LOOKS: Record<Terminal["status"], Look> = {
  working: { mark: "working", words: "Working" },
  needs_input: { mark: "asking", words: "Needs input" },
  done: { mark: "good", words: "Done" },
  idle: { mark: "idle", words: "Idle" },
};

/** A turn that is over without a reply does not get the tick of one that is done. */
const ENDING_LOOKS: Partial<Record<Ending, Look>> = {
  interrupted: { mark: "ended", words: "Turn interrupted" },
  not_taken: { mark: "failed", words: "Not taken" },
  unknown: { mark: "ended", words: "Stopped" },
};

export function lookOf(terminal: Terminal): Look {
  const { state, status, outcome, ending, reachable, exitCode, signal, controlRequests, cutOff } = terminal;
  if (isLive(state) && !reachable) return { mark: "unreachable", words: "Unreachable" };
  if (terminal.parked) return { mark: "idle", words: "Parked" };
  switch (state) {
    case "starting":
      return { mark: "working", words: "Starting" };
    case "running":
      if (controlRequests && status !== "needs_input") return { mark: "asking", words: "Control requested" };
      if (cutOff) return { mark: "asking", words: "Turn cut off" };
      if (status === "done" && ending && ENDING_LOOKS[ending]) return ENDING_LOOKS[ending];
      return outcome === "failed" ? { mark: "failed", words: "Failed" } : STATUS_LOOKS[status];
    case "exited":
      if (signal) return { mark: "failed", words: `Killed by ${signal}` };
      return { mark: exitCode ? "failed" : "ended", words: exitCode === null ? "Exited" : `Exited with ${exitCode}` };
    case "terminated":
      return { mark: "ended", words: "Closed" };
    case "expired":
      return { mark: "ended", words: "Expired" };
    case "interrupted":
      return { mark: "failed", words: "Interrupted" };
    case "failed":
      return { mark: "failed", words: "Failed to start" };
  }
}

function Shape({ mark }: Pick<Look, "mark">): JSX.Element {
  const { tone, line, fill } = MARKS[mark];
  return (
    <svg class={`status tone-${tone}`} viewBox="0 0 14 14" aria-hidden="true">
      <path d={line} />
      {fill && <path d={fill} fill="currentColor" stroke="none" />}
    </svg>
  );
}

/** The shape alone, with its words for screen readers. */
export function Mark({ mark, words }: Look): JSX.Element {
  return (
    <>
      <Shape mark={mark} />
      <span class="sr-only">{words}: </span>
    </>
  );
}

export function Badge({ mark, words }: Look): JSX.Element {
  return (
    <span class={`badge tone-${MARKS[mark].tone}`}>
      <Shape mark={mark} />
      {words}
    </span>
  );
}
