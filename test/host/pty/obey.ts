// The program of everywhere.test.ts: it says what it was given, and obeys the lines that are typed.
import { createInterface } from "node:readline";

const say = (word: string, value: unknown) => console.log(`${word}:${value}:end`);
const size = () => process.stdout.getWindowSize().join("x");

process.stdout.on("resize", () => say("resized", size()));
createInterface({ input: process.stdin, terminal: false }).on("line", (line) => {
  if (line === "exit") process.exit(42);
  if (line === "child") say("child", Bun.spawn([process.execPath, "-e", "await Bun.sleep(60_000)"]).pid);
  else say("read", encodeURI(line));
});
say("args", JSON.stringify(process.argv.slice(2)));
say("cwd", process.cwd());
say("given", process.env.GIVEN);
say("size", size());
