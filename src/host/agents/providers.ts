import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { gemini } from "./gemini.ts";
import { opencode } from "./opencode.ts";
import type { Provider } from "./provider.ts";

export const PROVIDERS: Provider[] = [claude, codex, gemini, opencode];

export function providerNamed(name: string): Provider | undefined {
  return PROVIDERS.find((provider) => provider.name === name);
}

/** An agent that was typed into one shell may have started the server on which those in other terminals depend. */
export function isSharedServer(argv: string[]): boolean {
  return PROVIDERS.some((provider) => provider.isSharedServer?.(argv));
}
