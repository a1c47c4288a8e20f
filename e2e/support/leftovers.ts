/** A test that times out is abandoned where it stands, and a detached host would outlive the run. */
export const undisposed = new Set<{ abandon(): void }>();

export function endLeftovers(): void {
  for (const machine of undisposed) machine.abandon();
  undisposed.clear();
}

process.on("exit", endLeftovers);
