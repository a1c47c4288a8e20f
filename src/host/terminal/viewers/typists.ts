import { z } from "zod";
import type { AttachOptions } from "../../../protocol/host.ts";

/** One for each page load or `yard attach`. The one that has been away longest is forgotten first. */
const REMEMBERED = 256;

/** A client across all its sockets. From the count of its input bytes it learns which keys to send again. */
export interface Typist {
  typed: number;
}

export const SavedTypists = z.array(z.tuple([z.string(), z.object({ typed: z.number() })]));
export type SavedTypists = z.infer<typeof SavedTypists>;

export class Typists {
  #known: Map<string, Typist> | undefined;

  save(): SavedTypists {
    return [...(this.#known ?? [])];
  }

  restore(saved: SavedTypists): void {
    this.#known = new Map(saved);
  }

  /** A viewer that names no typist gets a new count, which is not remembered. */
  of({ actor, typist: name }: AttachOptions): Typist {
    if (name === undefined) return { typed: 0 };
    this.#known ??= new Map();
    const key = `${actor.id} ${name}`;
    const typist = this.#known.get(key) ?? { typed: 0 };
    this.#known.delete(key);
    this.#known.set(key, typist);
    if (this.#known.size > REMEMBERED) this.#known.delete(this.#known.keys().next().value ?? key);
    return typist;
  }
}
