/** The real Claude Code, against the mock model: how soon yard has its question and its reply, and what parking frees. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { doing, startAgentWorld } from "../../e2e/support/agent-world.ts";
import { until } from "../../e2e/support/poll.ts";
import { writeFiles } from "../../test/host/launch/files.ts";
import type { Field } from "./contenders.ts";
import { figure, median, type Row, residentMb, spread } from "./figures.ts";

function within(measure: string, samples: number[]): Row {
  const goal = { target: "≤ 100 ms", result: `${figure(median(samples))} ms`, met: median(samples) <= 100 };
  return { measure, yard: spread(samples, "ms"), goal };
}

/** The processes that carry one of these terminals' ids. */
function processesOf(terminals: (string | null)[]): number[] {
  const carries = (pid: string): boolean => {
    try {
      const variables = readFileSync(`/proc/${pid}/environ`, "utf8");
      return terminals.some((id) => variables.includes(`YARD_TERMINAL_ID=${id}\0`));
    } catch {
      return false;
    }
  };
  return readdirSync("/proc").filter(carries).map(Number).filter(Boolean);
}

export async function agents(field: Field): Promise<Row[]> {
  await using world = await startAgentWorld(["claude"]);
  const { yard, project, dir, config } = world;
  // PreToolUse comes just before yard's hook. One on PermissionRequest itself could answer, so yard would wait for it.
  const stamp = (name: string) => [{ hooks: [{ type: "command", command: `date +%s%3N > ${join(dir, name)}` }] }];
  const hooks = { PreToolUse: stamp("asked"), Stop: stamp("stopped") };
  const settings = { ...JSON.parse(config[".claude/settings.json"]), hooks };
  writeFiles(yard.userHome, { ".claude/settings.json": JSON.stringify(settings) });
  const since = (name: string): number => Date.now() - Number(readFileSync(join(dir, name), "utf8"));

  const agent = await world.start("claude");
  const questions: number[] = [];
  const replies: number[] = [];
  for (let round = 0; round < field.size(21, 3); round++) {
    const { question } = await world.ask(agent, doing({ run: `touch ${round}` }, { say: "Done." }));
    if (!question) throw new Error("Claude Code did not ask.");
    questions.push(since("asked"));
    await world.answer(agent, question, "allow");
    replies.push(since("stopped"));
  }

  const { tasks } = yard.client;
  const count = field.size(20, 2);
  for (let made = 0; made < count; made++)
    await tasks.add({ project: project.id, provider: "claude", prompt: "say hello" });
  await yard.cli(["config", "park_after", "1s"]);
  const list = async () => (await tasks.list()).items;
  await until(async () => (await list()).every(({ parked }) => parked), "all to be parked", 300_000);
  await Bun.sleep(3000);
  const held = residentMb(processesOf((await list()).map(({ terminal }) => terminal)));
  const live = residentMb(processesOf([agent.id]));

  return [
    within("From Claude Code's hook until its question can be answered", questions),
    within("From Claude Code's Stop hook until its reply is returned", replies),
    {
      measure: `Agents' memory for ${count} parked tasks`,
      yard: `${figure(held)} MB`,
      goal: { target: "none", result: `${figure(held)} MB; one at rest has ${figure(live)} MB`, met: held === 0 },
    },
  ];
}
