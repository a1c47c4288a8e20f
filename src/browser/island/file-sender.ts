import { messageOf } from "../../protocol/errors.ts";
import { MAX_UPLOAD_BYTES } from "../../protocol/limits.ts";
import { upload } from "./api.ts";
import { h } from "./dom.ts";
import type { Notices } from "./notices.ts";

/** Resolves to undefined, without running `work`, if this viewer may not type. */
type WithControl = <T>(work: () => Promise<T>) => Promise<T | undefined>;

/** Sends files to the terminal's host, one at a time so that their paths come in order. */
export class FileSender {
  readonly #url: URL;
  readonly #notices: Notices;
  readonly #withControl: WithControl;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(url: URL, notices: Notices, withControl: WithControl) {
    this.#url = url;
    this.#notices = notices;
    this.#withControl = withControl;
  }

  choose(chosen: (files: File[]) => void): void {
    const input = h("input", { type: "file", multiple: "" });
    input.addEventListener("change", () => chosen([...(input.files ?? [])]));
    input.click();
  }

  /** The host types the file's path. */
  async send(file: File): Promise<void> {
    await this.#enqueue(file, true);
  }

  /** Resolves to the quoted path for the caller to place, or to undefined if the file was not sent. */
  store(file: File): Promise<string | undefined> {
    return this.#enqueue(file, false);
  }

  async #enqueue(file: File, insert: boolean): Promise<string | undefined> {
    if (file.size > MAX_UPLOAD_BYTES)
      return this.#fail(file, `Files can be at most ${MAX_UPLOAD_BYTES / 2 ** 20} MiB.`);
    const done = this.#queue.then(() => this.#withControl(() => this.#run(file, insert)));
    this.#queue = done;
    return done;
  }

  async #run(file: File, insert: boolean): Promise<string | undefined> {
    const cancel = new AbortController();
    const actions = { Cancel: () => cancel.abort() };
    const progress = (share: number): void => this.#notices.progress("upload", share);
    this.#notices.show("upload", { text: `Sending ${file.name}`, actions, stay: "task" });
    progress(0);
    try {
      return await upload(this.#url, file, { insert, signal: cancel.signal, progress });
    } catch (error) {
      return cancel.signal.aborted ? undefined : this.#fail(file, messageOf(error));
    } finally {
      this.#notices.hide("upload");
    }
  }

  #fail(file: File, cause: string): undefined {
    const text = `${file.name} was not sent. ${cause}`;
    this.#notices.show(`upload:${file.name}`, { text, stay: "sticky", tone: "danger" });
  }
}
