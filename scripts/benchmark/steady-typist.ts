/** Types without end in a process of its own, so that the work of making a load does not count as its echo. */
import { KEY, openRawCat, PAUSE_MS } from "./echo.ts";
import type { Address } from "./session.ts";

export interface SteadyTypist extends Disposable {
  /** The round trip, in milliseconds, of each key that was typed during `work`. */
  during(work: () => Promise<unknown>): Promise<number[]>;
}

export async function startSteadyTypist(address: Address, warmUpKeys?: number): Promise<SteadyTypist> {
  let answer = Promise.withResolvers<number[]>();
  const child = Bun.spawn([process.execPath, import.meta.path], {
    ipc: (samples) => answer.resolve(samples),
    onExit: () => answer.reject(new Error("The typist lost its terminal.")),
  });
  const ask = (order: unknown): Promise<number[]> => {
    answer = Promise.withResolvers();
    child.send(order);
    return answer.promise;
  };
  await ask({ address, warmUpKeys });
  return {
    async during(work) {
      await ask("report");
      await work();
      return ask("report");
    },
    [Symbol.dispose]: () => child.kill(),
  };
}

if (import.meta.main) {
  let asked = true;
  process.on("disconnect", () => process.exit());
  process.on("message", async (order: { address: Address; warmUpKeys?: number } | "report") => {
    asked = true;
    if (order === "report") return;
    const session = await openRawCat(order.address, order.warmUpKeys);
    // A report waits for the key that is under way, which may be the one that stalled.
    for (const samples: number[] = []; ; await Bun.sleep(PAUSE_MS)) {
      samples.push(await session.time(KEY, KEY));
      if (asked) process.send?.(samples.splice(0));
      asked = false;
    }
  });
}
