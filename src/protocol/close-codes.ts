export const CLOSE = {
  /** After `exit`. */
  normal: 1000,
  /** An unknown or malformed control, or revoked access. */
  policy: 1008,
  tooLarge: 1009,
  /** A slow consumer or an unreachable host: reconnect. */
  tryAgain: 1013,
} as const;
