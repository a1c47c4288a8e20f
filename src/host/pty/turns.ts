/** How long reading /proc may keep the thread before typing gets a turn. */
const TURN_MS = 1;

/** Visits each item, and pauses whenever it has had the thread for a turn. */
export async function inTurns<T>(items: Iterable<T>, visit: (item: T) => void): Promise<void> {
  let deadline = performance.now() + TURN_MS;
  for (const item of items) {
    visit(item);
    if (performance.now() < deadline) continue;
    await new Promise(setImmediate);
    deadline = performance.now() + TURN_MS;
  }
}
