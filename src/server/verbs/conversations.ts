/** Reading what an agent said and asks. Each takes the right to read its screen. */
import { YardError } from "../../protocol/errors.ts";
import { findTerminal } from "../access/terminal-access.ts";
import { readFromHost } from "./ask-host.ts";
import type { VerbTable } from "./context.ts";

export const conversationVerbs = {
  reply(call) {
    const row = findTerminal(call, call.id, "watch");
    return readFromHost(call, row, "reply", { terminal: row.id });
  },

  async conversation(call) {
    const row = findTerminal(call, call.id, "watch");
    const { items, truncated } = await readFromHost(call, row, "conversation", { terminal: row.id });
    const { last = items.length } = call.input;
    return { items: items.slice(-last), truncated: truncated || items.length > last };
  },

  question(call) {
    const row = findTerminal(call, call.id, "watch");
    const { question } = call.fleet.states.of(row);
    if (question && !call.fleet.online(row.hostId)) {
      throw new YardError(
        "host_unreachable",
        `${row.hostName} does not answer, so yard cannot tell what is asked now.`,
      );
    }
    return { question, given: call.givenQuestions.give(call.caller, row.id, question) };
  },

  explain(call) {
    const row = findTerminal(call, call.id, "watch");
    return readFromHost(call, row, "explain", { terminal: row.id, content: call.input.content });
  },
} satisfies Partial<VerbTable>;
