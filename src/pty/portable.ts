import type { SpawnPty } from "../protocol/pty.ts";

export function loadPortableDriver(): SpawnPty {
  throw new Error("it is not part of this build");
}
