/** Hands files to the worker in `colours.ts`, one at a time. A file that it cannot finish stays plain. */
import type { ColourRequest, Piece } from "./colours.ts";

const PATIENCE_MS = 10_000;

let worker: Worker | undefined;
let queue: Promise<unknown> = Promise.resolve();

function ask(request: ColourRequest): Promise<Piece[][] | null> {
  worker ??= new Worker(document.querySelector<HTMLMetaElement>('meta[name="colours"]')?.content ?? "");
  const { promise, resolve } = Promise.withResolvers<Piece[][] | null>();
  const giveUp = (): void => {
    worker?.terminate();
    worker = undefined;
    resolve(null);
  };
  const timer = setTimeout(giveUp, PATIENCE_MS);
  worker.onerror = giveUp;
  worker.onmessage = ({ data }) => resolve(data);
  worker.postMessage(request);
  return promise.finally(() => clearTimeout(timer));
}

/** `wanted` is asked when the file's turn comes, since it may have changed again by then. */
export function coloursOf(request: ColourRequest, wanted: () => boolean): Promise<Piece[][] | null> {
  const turn = queue.then(() => (wanted() ? ask(request) : null));
  queue = turn;
  return turn;
}
