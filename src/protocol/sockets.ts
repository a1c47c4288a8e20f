/** The seams between WebSockets and the code that speaks over them. */

/** A socket, whichever side dialled. */
export interface Socket {
  /** Copies `data`. */
  send(data: string | Uint8Array): void;
  close(code: number, reason: string): void;
  /** Drops the connection without waiting for the other end. */
  terminate(): void;
}

/** What a socket's owner calls. */
export interface SocketListener {
  message(data: string | Uint8Array): void;
  closed(code: number, reason: string): void;
}

/** The viewer's own socket. */
export interface ViewerSocket {
  /** Copies `data`. False when the socket had to queue it: the stream is then told when it has `drained`. */
  send(data: string | Uint8Array): boolean;
  pause(): void;
  resume(): void;
  close(code: number, reason: string): void;
}

export type Connect = (socket: Socket) => SocketListener;
