/** Why a terminal has its status. Unless `content` is set, it quotes nothing that was typed or shown. */
import type { Explanation } from "../../protocol/agent.ts";
import type { ScriptContext } from "../terminal/terminal.ts";
import type { Watchers } from "./watchers.ts";

export function explain({ output }: ScriptContext, watchers: Watchers, content = false): Explanation {
  const { agent, program, tracker } = watchers;
  const { screen, clock } = output;
  const { view, turns = [], traits, heardAt, held, reason = program.reason } = agent?.state ?? {};
  const ago = (at: number): number => Math.round(clock.now() - at);
  const facts = {
    state: tracker.state,
    agent: agent?.provider.name ?? null,
    size: `${screen.cols}x${screen.rows}`,
    silentMs: Number.isFinite(output.lastAt) ? ago(output.lastAt) : null,
    ending: tracker.last.ending ?? null,
    ...(agent && {
      recognised: agent.recognised,
      reports: traits?.reports ?? false,
      lastReportMs: typeof heardAt === "number" ? ago(heardAt) : null,
      inputBox: view?.input ?? null,
      busy: view?.busy ?? false,
      dialog: Boolean(view?.dialog),
      openTurns: turns.length,
      subagents: turns.flatMap(({ helpers }) => helpers).length,
      openRequests: held?.length ?? 0,
    }),
  };
  return {
    status: tracker.status,
    reason: output.ended ? "Its program has ended." : reason,
    facts,
    evidence: agent?.trail.map(({ at, what }) => ({ agoMs: ago(at), what })) ?? [],
    screen: content ? screen.read({ lines: screen.rows, format: "text" }).text : undefined,
  };
}
