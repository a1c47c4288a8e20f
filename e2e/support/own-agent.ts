import { join } from "node:path";
import { until } from "./poll.ts";
import type { Yard } from "./yard.ts";

/** What `pose` offers, each by the line that picking it types. */
export const CHOICES = { y: "Yes", a: "Yes, and do not ask again", n: "No" };

/**
 * An agent of the user's own, for yard.toml. `ask TEXT` makes it pose a question, `say FILE` and `fail` end a turn, and
 * every line that it reads is appended to the file that is named after its terminal.
 */
export const OWN_AGENT = {
  "yard.toml": '[agents.own]\ncommand = ["sh", "agent.sh"]\nmodel = ["{model}"]\n',
  "agent.sh": `echo "model:$1"; yard notify idle
while read -r line; do
  printf '%s\\n' "$line" >> "$YARD_TERMINAL_ID"
  yard notify working
  case $line in
    "ask "*) yard notify --question "\${line#ask }" --allow 'y=${CHOICES.y}' --always 'a=${CHOICES.a}' --deny 'n=${CHOICES.n}' ;;
    "say "*) yard notify done --reply "\${line#say }" ;;
    fail) yard notify done --failed ;;
    "exit "*) $line ;;
    print) echo "only on the screen"; yard notify done ;;
    *) yard notify done ;;
  esac
done`,
};

/** Starts `OWN_AGENT` in a project that has it. */
export async function ownAgent(yard: Yard, project: { id: string; path: string }, name: string) {
  const agent = await yard.newShell({ kind: "agent", provider: "own", project: project.id, name });
  await until(async () => (await agent.get()).status === "idle");
  const log = join(project.path, agent.id);
  return Object.assign(agent, {
    async pose(text: string) {
      await agent.send(`ask ${text}`, { wait: { status: "needs_input" } });
      return (await agent.get()).question;
    },
    /** The lines that it has read, apart from those that made it ask. */
    async heard() {
      const text = await Bun.file(log)
        .text()
        .catch(() => "");
      return text.split("\n").filter((line) => line && !line.startsWith("ask "));
    },
  });
}
