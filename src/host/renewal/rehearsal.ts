import { loadPtyDriver } from "../pty/driver.ts";
import { Residents } from "../residents.ts";
import type { SavedHost } from "../saved-host.ts";

/** Restores and draws each terminal, with no process behind it. Changes nothing outside this process. */
export async function rehearse(saved: SavedHost): Promise<void> {
  await Promise.all([loadPtyDriver(saved.settings.pty), import("../pty/libc.ts")]);
  const clock = { now: () => saved.now, after: () => () => {} };
  for (const resident of saved.terminals) {
    const { terminal } = new Residents(
      clock,
      () => {},
      async () => ({}),
    ).restore(resident);
    terminal.describe();
    terminal.screen.redraw();
    terminal.scriptContext.output.ring.view(0, 0);
    terminal.screen.dispose();
  }
}
