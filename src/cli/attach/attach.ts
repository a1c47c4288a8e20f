import type { Client, Terminal } from "../../client/index.ts";
export function windowSize(): { cols: number; rows: number } {
  return { cols: 80, rows: 24 };
}
export async function attach(_c: Client, _t: Terminal, _f: object): Promise<void> {
  throw new Error("attach is not built yet");
}
