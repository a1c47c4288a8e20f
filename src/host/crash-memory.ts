/** Writes a host's state where its keeper holds it, and reads it back after a crash. `keeper/memory.ts` has the layout. */
import { closeSync } from "node:fs";
import type { z } from "zod";
import type { SavedOnce } from "../common/link/once.ts";
import type { OwnKeeper } from "./keeper/kept.ts";
import { FIELD, HostMemory, type Slot } from "./keeper/memory.ts";
import { type ScreenRecord, Scribe } from "./keeper/scribe.ts";
import { cutOff, type OpenCalls, type SavedCalls } from "./open-calls.ts";
import { type Resident, SavedResident, type Witnesses } from "./residents.ts";
import { SavedHost } from "./saved-host.ts";
import { pack } from "./screen/saved-screen.ts";
import type { Clock } from "./terminal/clock.ts";
import type { ScreenAndRing } from "./terminal/output-saver.ts";
import type { Sequel } from "./terminal/witness.ts";

/** From this many hosts in a row that did not last, what the terminals printed is taken for the cause, and left out. */
const CAREFUL_STRIKES = 3;
const NOTHING = new Uint8Array();
const LF = 0x0a;

const mark = (what: string): string => `\x18\x1b[0m\r\n[yard: the host crashed, and ${what}]\r\n`;

const OwnRecord = SavedHost.omit({ terminals: true, calls: true });

interface StateRecord {
  resident: SavedResident;
  calls: SavedCalls;
  now: number;
  /** A script had the keyboard. */
  typing: boolean;
  /** The place among its typists of the one whose count the header has. */
  counted: number;
}

export class CrashMemory implements Witnesses {
  readonly #memory: HostMemory;
  /** The slots that an earlier program wrote, by their terminals' ids. */
  readonly #earlier = new Map<string, { slot: Slot; record: StateRecord }>();
  readonly #scribes = new Map<string, Scribe>();
  #calls: OpenCalls | undefined;
  #clock: Clock | undefined;

  constructor(readonly keeper: OwnKeeper) {
    this.#memory = new HostMemory(keeper.keeping.memory, keeper.calls);
    for (const slot of this.#memory.used) {
      const record = slot.read("state") as StateRecord;
      this.#earlier.set(record.resident.terminal.options.id, { slot, record });
    }
  }

  serve(calls: OpenCalls, clock: Clock): void {
    this.#calls = calls;
    this.#clock = clock;
  }

  witnessFor(id: string): Scribe {
    const scribe = new Scribe(this.#earlier.get(id)?.slot ?? this.#memory.take(), this.#clock as Clock);
    this.#earlier.delete(id);
    this.#scribes.set(id, scribe);
    return scribe;
  }

  follow({ terminal, watchers }: Resident, save: (output: ScreenAndRing) => SavedResident): void {
    const { id, screen, scriptContext } = terminal;
    const calls = this.#calls as OpenCalls;
    const state = (typist: object | undefined): StateRecord => {
      const { end } = scriptContext.output.ring;
      const resident = save({
        screen: { snapshot: NOTHING, at: end, top: screen.topSoFar, modes: screen.modes },
        ring: { end, packed: NOTHING, since: [] },
      });
      const saved = resident.terminal;
      saved.watchers.transcript = undefined;
      saved.output.pending = [];
      if (saved.pty) saved.pty.unwritten = NOTHING;
      const counted = saved.viewers.typists.findIndex(([, each]) => each === typist);
      const typing = scriptContext.input.taken;
      return { resident, calls: calls.saveOf(terminal), now: scriptContext.output.clock.now(), typing, counted };
    };
    this.#scribes.get(id)?.follow({
      terminal,
      transcript: watchers.transcript,
      state,
      inUse: () => calls.saveOf(terminal).open.length > 0,
    });
  }

  forget(id: string): void {
    const scribe = this.#scribes.get(id);
    scribe?.stop();
    this.#scribes.delete(id);
    if (scribe) this.#memory.giveBack(scribe.slot);
  }

  /** `role` is whatever else the process needs to go on. */
  saveOwn(host: z.infer<typeof OwnRecord>, role: object): void {
    this.#memory.own.write("state", { host, role });
  }

  /** Gives up what belongs to no terminal that was restored, such as one that had only just been started. */
  settle(): void {
    for (const { slot } of this.#earlier.values()) this.#memory.giveBack(slot);
    this.#earlier.clear();
  }

  recover(): { host: SavedHost; role: unknown; sequels: Map<string, Sequel> } {
    const { host: own, role } = this.#memory.own.read("state") as { host: unknown; role: unknown };
    const host: SavedHost = {
      ...OwnRecord.parse(own),
      terminals: [],
      calls: { open: [], keys: [], tickets: [], recent: [] },
    };
    const { ptys, crash } = this.keeper.keeping;
    const unclaimed = new Map(Object.entries(ptys));
    const sequels = new Map<string, Sequel>();
    for (const [id, { slot, record }] of this.#earlier) {
      const { resident, sequel } = rebuild(slot, record, (crash?.strikes ?? 0) >= CAREFUL_STRIKES);
      const { terminal } = resident;
      const [master, slave] = (terminal.pty?.descriptors && ptys[terminal.pid]) || [];
      if (terminal.pty && master !== undefined && slave !== undefined) {
        terminal.pty.descriptors = { master, slave };
        unclaimed.delete(String(terminal.pid));
      } else if (!terminal.exit) continue;
      const calls = record.typing ? cutOff(record.calls) : record.calls;
      host.terminals.push(resident);
      host.now = Math.max(host.now, record.now);
      for (const part of ["open", "keys", "tickets", "recent"] as const)
        (host.calls[part] as object[]).push(...calls[part]);
      sequels.set(id, sequel);
    }
    for (const [pid, descriptors] of unclaimed) {
      this.keeper.drop(Number(pid));
      for (const descriptor of descriptors) closeSync(descriptor);
    }
    const byEnd = (a: SavedOnce[number], b: SavedOnce[number]): number => a.endedAt - b.endedAt;
    for (const entries of [host.calls.keys, host.calls.tickets]) entries.sort(byEnd);
    host.terminals.sort((a, b) => (a.terminal.endedAt ?? "z").localeCompare(b.terminal.endedAt ?? "z"));
    host.worktreeScripts = host.worktreeScripts.filter(
      ({ terminal, failure }) => failure !== undefined || sequels.has(terminal),
    );
    const waits = ({ state, waitsFor }: SavedHost["launches"][number]["facts"]): boolean =>
      state !== "starting" || host.worktreeScripts.some(({ terminal }) => terminal === waitsFor);
    host.launches = host.launches.filter(({ facts }) => !sequels.has(facts.id) && waits(facts));
    return { host, role, sequels };
  }
}

/**
 *   start ……… screen ……… state ……… drawn ……… end
 *                └ drawn in silence ┴ heard again ┴ new to all
 *
 * Where the tail no longer reaches back to the screen, a mark stands for what lay between.
 */
function rebuild(slot: Slot, record: StateRecord, careful: boolean): { resident: SavedResident; sequel: Sequel } {
  const resident = SavedResident.parse(record.resident, { jitless: true });
  const { terminal } = resident;
  const { screen, cols, rows } = slot.read("screen") as ScreenRecord;
  const end = terminal.output.ended ? terminal.ring.end : slot.get("end");
  const start = careful ? end : Math.min(slot.get("start"), end);
  if (careful || screen.at < start) {
    const earlier = careful ? "" : Bun.zstdDecompressSync(screen.snapshot).toString();
    screen.snapshot = pack(earlier + mark("what stood here is lost"));
    screen.at = start + slot.output(start, end).indexOf(LF) + 1;
  }
  const state = Math.max(terminal.ring.end, screen.at);
  const drawn = Math.min(end, Math.max(slot.get("drawn"), state));
  Object.assign(terminal.options, { cols, rows });
  Object.assign(terminal.screen, { snapshot: screen.snapshot, at: screen.at });
  terminal.ring = { start, end: state, packed: pack(NOTHING), since: [slot.output(start, state)] };
  terminal.watchers.transcript = slot.read("transcript") as SavedResident["terminal"]["watchers"]["transcript"];
  if (record.typing) {
    // It may have been typed, and must not be again.
    terminal.watchers.firstPrompt = undefined;
    resident.scripts.agentSender.cutAt = record.now;
  }
  const [, typist] = terminal.viewers.typists[record.counted] ?? [];
  if (typist) typist.typed = Math.max(typist.typed, slot.get("typed"));

  const lost = [
    slot.get("reading") && "some output may be missing here",
    slot.get("unsent") && "some keys may not have arrived",
  ];
  const notice = lost.some(Boolean) && !terminal.exit ? mark(lost.filter(Boolean).join(", and ")) : "";
  slot.header[FIELD.reading] = Number(notice !== "");
  const size = { cols: slot.get("cols"), rows: slot.get("rows") };
  return { resident, sequel: { drawn: slot.output(state, drawn), undrawn: slot.output(drawn, end), size, notice } };
}
