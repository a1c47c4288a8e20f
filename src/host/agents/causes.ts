import type { Turn } from "../../protocol/agent.ts";

/** What an error's words say of a cause that passes by itself. */
export function passingCause(error: string): Turn["cause"] {
  if (/\b429\b|rate.?limit|too many requests/i.test(error)) return "rate_limit";
  return /\b(529|503)\b|overloaded|high demand/i.test(error) ? "overloaded" : undefined;
}
