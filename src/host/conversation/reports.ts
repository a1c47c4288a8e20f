/** What hooks and `yard notify` say, as the ProgramWatcher takes it. */

import { utf8Tail } from "../../common/text/tail.ts";
import type { Notice, Reply } from "../../protocol/agent.ts";
import { MAX_TEXT_BYTES } from "../../protocol/limits.ts";
import type { AgentReport } from "../agents/provider.ts";
import type { ProgramReport } from "./program-watcher.ts";

export function fromNotice({ status, reply, failed, question }: Notice): ProgramReport {
  const choices = question?.choices.map((choice) => ({
    ...choice,
    keys: [...choice.id, ...(question.enter ? ["Enter"] : [])],
  }));
  const dialog = question && choices && { text: question.text, choices, accepts: choices.length ? undefined : /./s };
  return { status, failed, dialog, reply: reply === undefined ? undefined : replyOf(reply) };
}

/** For a built-in agent whose screen yard cannot read. Null if the report says nothing of its status. */
export function fromHook(report: AgentReport): ProgramReport | null {
  switch (report.type) {
    case "asking":
      return { status: "needs_input", dialog: { text: report.ask.text, choices: [] } };
    case "began":
      return { status: "working" };
    case "interrupted":
      return { status: "idle" };
    case "finished":
      return {
        status: report.helpers?.length ? "working" : "done",
        reply: replyOf(report.reply),
        failed: report.failed,
      };
    default:
      return null;
  }
}

function replyOf(text: string): Reply {
  return { ...utf8Tail(text, MAX_TEXT_BYTES), source: "agent" };
}
