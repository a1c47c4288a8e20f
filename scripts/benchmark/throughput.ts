/** How fast `cat` of a file reaches the controller. A run that loses a byte or leaves a wrong screen is an error. */
import { readFileSync, statSync } from "node:fs";
import { Unicode11Addon } from "@xterm/addon-unicode11/lib/addon-unicode11.mjs";
import { Terminal as Xterm } from "@xterm/headless";
import { DEFAULT_SCROLLBACK_LINES } from "../../src/protocol/limits.ts";
import { type Field, interleave, RIVALS, type Rival, type YardContender } from "./contenders.ts";
import { MB, median, type Row, spreads, timed, times } from "./figures.ts";
import { COLS, print, ROWS, Session } from "./session.ts";
import { type Work, workFile } from "./work.ts";

export const DONE = "FINISHED";
/** Far more than fills the history, or the screen many times over. */
const REFERENCE_BYTES = 1.5 * MB;

/** Returns the milliseconds that it took. Nothing is printed afterwards. */
export function cat(session: Session, file: string): Promise<number> {
  return session.time(`cat ${file}; ${print(DONE)}; exec sleep 600\r`, DONE);
}

/** yard may put off drawing, so its time runs until its screen has been read too. */
export async function yardSpeed(contender: YardContender, file: string): Promise<number> {
  await using terminal = await contender.open();
  using session = await Session.open(terminal.address);
  const recorded = prepare(session, file);
  const elapsed = await timed(async () => {
    await cat(session, file);
    await contender.yard.client.terminals.read(terminal.id, { lines: 1 });
  });
  const output = checkBytes("yard", recorded(), file);
  using late = await Session.open(terminal.address, DONE);
  if ((await render(late.snapshot)) !== (await render(output.subarray(-REFERENCE_BYTES)))) {
    throw new Error(`yard's screen or history is wrong after ${file}.`);
  }
  return megabytesPerSecond(file, elapsed);
}

async function speed(field: Field, name: Rival, file: string): Promise<number> {
  if (name === "yard") return yardSpeed(field.yard, file);
  await using terminal = await field[name].open();
  using session = await Session.open(terminal.address);
  const recorded = prepare(session, file);
  const elapsed = await cat(session, file);
  // tmux sends pictures of its screen rather than the output.
  if (name === "ttyd") checkBytes(name, recorded(), file);
  return megabytesPerSecond(file, elapsed);
}

/** The client shares the cores, so it allocates and collects before the clock starts. */
function prepare(session: Session, file: string): () => Buffer {
  const recorded = session.record(Math.ceil(statSync(file).size * 1.5));
  Bun.gc(true);
  return recorded;
}

function megabytesPerSecond(file: string, milliseconds: number): number {
  return statSync(file).size / MB / (milliseconds / 1000);
}

function checkBytes(name: string, received: Buffer, file: string): Buffer {
  const expected = Buffer.from(readFileSync(file, "latin1").replaceAll("\n", "\r\n") + DONE, "latin1");
  const output = received.subarray(-expected.length);
  if (!output.equals(expected)) throw new Error(`${name} did not deliver every byte of ${file}.`);
  return output;
}

/** A hash of every cell's text and colours, history included, as an xterm without any of yard's code draws them. */
async function render(data: string | Uint8Array): Promise<number | bigint> {
  const xterm = new Xterm({ cols: COLS, rows: ROWS, scrollback: DEFAULT_SCROLLBACK_LINES, allowProposedApi: true });
  xterm.loadAddon(new Unicode11Addon());
  xterm.unicode.activeVersion = "11";
  await new Promise<void>((resolve) => xterm.write(data, resolve));
  const buffer = xterm.buffer.active;
  const cell = buffer.getNullCell();
  const cells = [buffer.cursorX, buffer.cursorY];
  for (let y = 0; y < buffer.length; y++) {
    const line = buffer.getLine(y);
    for (let x = 0; line?.getCell(x, cell); x++) {
      cells.push(cell.getCode(), cell.getFgColor(), cell.getBgColor(), cell.isBold() | (cell.isDim() >> 1));
    }
  }
  xterm.dispose();
  return Bun.hash(Int32Array.from(cells));
}

async function race(field: Field, work: Work, megabytes: number): Promise<Record<Rival, number[]>> {
  const file = workFile(field.dir, work, megabytes);
  return interleave(RIVALS, field.size(7, 1), (name) => speed(field, name, file));
}

export async function logs(field: Field): Promise<Row[]> {
  const megabytes = field.size(50, 20);
  const samples = await race(field, "logs", megabytes);
  const toTtyd = median(samples.yard) / median(samples.ttyd);
  const toTmux = median(samples.yard) / median(samples.tmux);
  const goal = {
    target: "≥ 1.5× ttyd, ≥ 5× ttyd + tmux",
    result: `${times(toTtyd)} ttyd, ${times(toTmux)} ttyd + tmux`,
    met: toTtyd >= 1.5 && toTmux >= 5,
  };
  return [{ measure: `${megabytes} MB of coloured logs`, ...spreads(samples, "MB/s"), goal }];
}

export async function redraws(field: Field): Promise<Row[]> {
  const megabytes = field.size(30, 10);
  const samples = await race(field, "redraws", megabytes);
  const ratio = median(samples.yard) / median(samples.tmux);
  const goal = { target: "≥ 1.5× ttyd + tmux", result: `${times(ratio)} ttyd + tmux`, met: ratio >= 1.5 };
  return [{ measure: `${megabytes} MB of full-screen redraws`, ...spreads(samples, "MB/s"), goal }];
}
