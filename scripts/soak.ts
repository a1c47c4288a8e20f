import { Command, InvalidArgumentError } from "commander";
import { soak } from "../e2e/support/soak.ts";

function count(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("Give a whole number above 0.");
  return Number(text);
}

const plan = new Command("scripts/soak")
  .option("--kills <n>", "how often the server is killed", count, 100)
  .option("--crashes <n>", "how often the host is killed", count, 100)
  .option("--renewals <n>", "how often the host becomes another build", count, 100)
  .option("--terminals <n>", "how many terminals print", count, 12)
  .option("--seed <n>", "repeats an earlier run's moves", count, 1 + (Date.now() % 1_000_000))
  .parse()
  .opts<{ kills: number; crashes: number; renewals: number; terminals: number; seed: number }>();

const megabytes = (bytes: number): string => `${Math.round(bytes / 1e6)} MB`;

console.log(
  `Seed ${plan.seed}: ${plan.terminals} terminals, ${plan.kills} kills, ${plan.crashes} crashes, ${plan.renewals} renewals`,
);
const { faults, lines, resumes, resyncs, gaps, hostBytes, keeperBytes, hostDescriptors } = await soak({
  ...plan,
  onRound: (rounds) => rounds % 10 === 0 && console.log(`${rounds} rounds`),
});
console.log(`Viewers checked ${lines} lines, resumed ${resumes} times and were resynced ${resyncs} times`);
console.log(`They passed ${gaps} marked gaps`);
console.log(`Host memory: ${megabytes(hostBytes.early)} early, ${megabytes(hostBytes.late)} late`);
console.log(`Keeper memory: ${megabytes(keeperBytes.before)} before, ${megabytes(keeperBytes.after)} after`);
console.log(`Host descriptors: ${hostDescriptors.before} before, ${hostDescriptors.after} after`);
console.log([...faults, `${faults.length} faults`].join("\n"));
process.exit(faults.length > 0 ? 1 : 0);
