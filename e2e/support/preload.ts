import { afterAll } from "bun:test";
import { endLeftovers } from "./leftovers.ts";

// `bun test` ends without the process's exit event. A preloaded hook runs once, after the last file.
afterAll(endLeftovers, 60_000);
