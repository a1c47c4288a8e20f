import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Machine } from "./yard.ts";

export function settingsFile(machine: Machine): string {
  return join(machine.userHome, ".config", "yard", "config.toml");
}

export function writeSettings(machine: Machine, content: string | Uint8Array): void {
  mkdirSync(dirname(settingsFile(machine)), { recursive: true });
  writeFileSync(settingsFile(machine), content);
}
