/** Viewers that only take what they are sent, in a process of their own so that they do not delay the one being timed. */
import { type Address, Session } from "./session.ts";

interface Orders {
  address: Address;
  count: number;
  /** What the screen shows when they have joined. */
  shown: string;
  typed?: string;
}

/** Resolves once all have joined. `leave` resolves to the fewest bytes that any of them received. */
export async function startBystanders(orders: Orders): Promise<{ leave(): Promise<number> }> {
  const report = Promise.withResolvers<number>();
  const joined = Promise.withResolvers<void>();
  const child = Bun.spawn([process.execPath, import.meta.path], {
    ipc: (message) => (message === "joined" ? joined.resolve() : report.resolve(message)),
    onExit: () => joined.reject(new Error("The extra viewers could not join.")),
  });
  child.send(orders);
  await joined.promise;
  return {
    async leave() {
      child.send("leave");
      await child.exited;
      return report.promise;
    },
  };
}

if (import.meta.main) {
  const sessions: Session[] = [];
  process.on("disconnect", () => process.exit());
  process.on("message", async (orders: Orders | "leave") => {
    if (orders === "leave") {
      process.send?.(Math.min(...sessions.map(({ received }) => received)), () => process.exit());
      return;
    }
    while (sessions.length < orders.count) sessions.push(await Session.open(orders.address, orders.shown));
    if (orders.typed) sessions[0]?.type(orders.typed);
    process.send?.("joined");
  });
}
