/** Compiled for Windows. `probe size` prints its console's size. Otherwise it saves its arguments and stays, as an agent. */
import { dlopen } from "bun:ffi";
import { renameSync, writeFileSync } from "node:fs";

/** Under Wine the standard handles may only write, which is too little to ask for the size. */
function consoleSize(): string {
  const { CreateFileA, GetConsoleScreenBufferInfo } = dlopen("kernel32.dll", {
    CreateFileA: { args: ["ptr", "u32", "u32", "ptr", "u32", "u32", "ptr"], returns: "u64" },
    GetConsoleScreenBufferInfo: { args: ["u64", "ptr"], returns: "i32" },
  }).symbols;
  const [READ_WRITE, SHARED, EXISTING] = [0xc0000000, 3, 3];
  const info = new Int16Array(11);
  GetConsoleScreenBufferInfo(CreateFileA(Buffer.from("CONOUT$\0"), READ_WRITE, SHARED, null, EXISTING, 0, null), info);
  return `${info[0]} by ${info[1]}`;
}

if (process.argv[2] === "size") console.log(consoleSize());
else {
  const file = `C:\\arguments-${process.env.YARD_TERMINAL_ID}.json`;
  writeFileSync(`${file}.new`, JSON.stringify(process.argv.slice(2)));
  renameSync(`${file}.new`, file);
  setInterval(() => {}, 60_000);
}
