/** A viewer's colours, which the host gives to programs that ask. Each is `#rrggbb`. */
export interface Colors {
  foreground: string;
  background: string;
  /** Colours 0 to 15. */
  ansi?: string[];
}
