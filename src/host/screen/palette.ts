import { colorsOf } from "../../common/themes/themes.ts";
import type { ColorRequest } from "../../common/xterm/host-emulator.ts";
import type { Colors } from "../../protocol/colors.ts";

const INDEXED = 256;
/** xterm numbers the foreground, background and cursor colours after the indexed ones; OSC 10 to 12 name them. */
const FIRST_SPECIAL_OSC = 10;

const BACKGROUND = INDEXED + 1;
const DARK = colorsOf("dark");
const CUBE_START = 16;
const GREY_START = 232;

/** The colours that a program has changed. */
export class Palette {
  readonly #changed = new Map<number, number>();

  /** Returns the answer, without its terminator, if the request is a question. */
  handle({ type, index, color }: ColorRequest, defaults: Colors = DARK): string | undefined {
    if (index === undefined) {
      for (const known of this.#changed.keys()) if (known < INDEXED) this.#changed.delete(known);
    } else if (type === 0) return describe(index, this.#changed.get(index) ?? defaultColor(index, defaults));
    else if (color) this.#changed.set(index, rgb(...color));
    else this.#changed.delete(index);
    return undefined;
  }

  snapshot(): string {
    return [...this.#changed].map(([index, color]) => `${describe(index, color)}\x1b\\`).join("");
  }
}

function fromHex(color: string): number {
  return Number.parseInt(color.slice(1), 16);
}

function rgb(red: number, green: number, blue: number): number {
  return (red << 16) | (green << 8) | blue;
}

function describe(index: number, color: number): string {
  const name = index < INDEXED ? `4;${index}` : FIRST_SPECIAL_OSC + index - INDEXED;
  const channels = [16, 8, 0].map((shift) => (((color >> shift) & 0xff) * 0x101).toString(16).padStart(4, "0"));
  return `\x1b]${name};rgb:${channels.join("/")}`;
}

function defaultColor(index: number, { foreground, background, ansi = DARK.ansi }: Colors): number {
  if (index >= INDEXED) return fromHex(index === BACKGROUND ? background : foreground);
  if (index < CUBE_START) return fromHex(ansi[index] as string);
  if (index >= GREY_START) return (8 + (index - GREY_START) * 10) * 0x010101;
  const level = (place: number): number => {
    const step = Math.floor((index - CUBE_START) / place) % 6;
    return step === 0 ? 0 : 55 + step * 40;
  };
  return rgb(level(36), level(6), level(1));
}
