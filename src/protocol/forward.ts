/**
 * A forward is one WebSocket that carries many TCP connections. Each binary frame is one byte of kind, four of
 * connection number, then a payload. The server counts them and passes them on.
 */
export const FORWARD_HEADER_BYTES = 5;

export const FORWARD_FRAME = {
  /** From the client, with a number that no open connection has. Data may follow at once. */
  open: 0,
  data: 1,
  /** No more data comes this way. The other way stays open. */
  end: 2,
  /** The connection is gone. The host's says why, as text. */
  reset: 3,
  /** Four bytes: this much data has been written, so as much more may be sent. */
  credit: 4,
} as const;
