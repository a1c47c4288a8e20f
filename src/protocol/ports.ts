/** The TCP ports on which a terminal's processes listen. */
import { z } from "zod";
import { MAX_LISTED_PORTS } from "./limits.ts";

export const ListeningPort = z.object({
  port: z.number().int().min(1).max(65535),
  address: z.union([z.ipv4(), z.ipv6()]).describe("0.0.0.0 and :: stand for every address of the host"),
  pid: z.number().int(),
});
export type ListeningPort = z.infer<typeof ListeningPort>;

export const TerminalPorts = z.object({
  ports: z.array(ListeningPort).max(MAX_LISTED_PORTS),
  /** A program other than an idle shell runs in the terminal, so the list may change without any event. */
  changing: z.boolean(),
});
export type TerminalPorts = z.infer<typeof TerminalPorts>;

export const ForwardQuery = z.object({ port: z.coerce.number<number>().int().min(1).max(65535) });
