/** Screens of the real agents. `RECORD=1 scripts/test e2e/agents` makes them again. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { agentScreen } from "../../../src/host/conversation/follower.ts";
import { Screen } from "../../../src/host/screen/screen.ts";

export function recording(name) {
  return JSON.parse(readFileSync(join(import.meta.dir, "recordings", `${name}.json`), "utf8"));
}

/** What a provider's reader makes of one. */
export function readRecording(provider, name) {
  return readScreen(provider, recording(name));
}

export function readScreen({ screen: reader }, { cols = 120, rows = 32, title = "", data }) {
  const screen = new Screen({ cols, rows, scrollback: 100 });
  screen.write(Buffer.from(data));
  const shown = agentScreen(screen, title);
  return { ...reader.view(shown), exchange: reader.exchange(shown.lines), recognised: reader.recognises(shown) };
}
