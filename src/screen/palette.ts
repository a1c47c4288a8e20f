import type { ColorRequest } from "../protocol/xterm-internals.ts";

const INDEXED = 256;
/** xterm numbers the foreground, background and cursor colours after the indexed ones; OSC 10 to 12 name them. */
const FIRST_SPECIAL_OSC = 10;

/** Viewers choose their own themes, so programs are told of one dark theme. */
const SPECIAL = [0xd8dee9, 0x0f1115, 0xd8dee9];
const ANSI = [
  0x2e3436, 0xcc0000, 0x4e9a06, 0xc4a000, 0x3465a4, 0x75507b, 0x06989a, 0xd3d7cf, 0x555753, 0xef2929, 0x8ae234,
  0xfce94f, 0x729fcf, 0xad7fa8, 0x34e2e2, 0xeeeeec,
];
const CUBE_START = 16;
const GREY_START = 232;

/** The colours that a program has changed. */
export class Palette {
  private readonly changed = new Map<number, number>();

  /** Returns the answer, without its terminator, if the request is a question. */
  handle({ type, index, color }: ColorRequest): string | undefined {
    if (index === undefined) {
      for (const known of this.changed.keys()) if (known < INDEXED) this.changed.delete(known);
    } else if (type === 0) return describe(index, this.changed.get(index) ?? defaultColor(index));
    else if (color) this.changed.set(index, rgb(...color));
    else this.changed.delete(index);
    return undefined;
  }

  snapshot(): string {
    return [...this.changed].map(([index, color]) => `${describe(index, color)}\x1b\\`).join("");
  }
}

function rgb(red: number, green: number, blue: number): number {
  return (red << 16) | (green << 8) | blue;
}

function describe(index: number, color: number): string {
  const name = index < INDEXED ? `4;${index}` : FIRST_SPECIAL_OSC + index - INDEXED;
  const channels = [16, 8, 0].map((shift) => (((color >> shift) & 0xff) * 0x101).toString(16).padStart(4, "0"));
  return `\x1b]${name};rgb:${channels.join("/")}`;
}

function defaultColor(index: number): number {
  if (index >= INDEXED) return SPECIAL[index - INDEXED] as number;
  if (index < CUBE_START) return ANSI[index] as number;
  if (index >= GREY_START) return (8 + (index - GREY_START) * 10) * 0x010101;
  const level = (place: number): number => {
    const step = Math.floor((index - CUBE_START) / place) % 6;
    return step === 0 ? 0 : 55 + step * 40;
  };
  return rgb(level(36), level(6), level(1));
}
