import { messageOf } from "../../protocol/errors.ts";
import { MAX_UPLOAD_BYTES } from "../../protocol/limits.ts";
import { upload } from "./api.ts";
import { h } from "./dom.ts";
import type { Notices } from "./notices.ts";

/** Sends files to the terminal's host, one at a time so that their paths are typed in order. */
export class FileSender {
  readonly #url: URL;
  readonly #notices: Notices;
  readonly #holdControl: (work: () => Promise<void>) => Promise<unknown>;
  #queue: Promise<unknown> = Promise.resolve();

  /** `holdControl` runs its work only if this viewer may type. */
  constructor(url: URL, notices: Notices, holdControl: (work: () => Promise<void>) => Promise<unknown>) {
    this.#url = url;
    this.#notices = notices;
    this.#holdControl = holdControl;
  }

  acceptDrops(zone: HTMLElement): void {
    const onDrag = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      zone.toggleAttribute("data-dropping", event.type === "dragover");
      if (event.type === "drop") this.send([...event.dataTransfer.files]);
    };
    for (const type of ["dragover", "dragleave", "drop"] as const) zone.addEventListener(type, onDrag);
  }

  choose(): void {
    const input = h("input", { type: "file", multiple: "" });
    input.addEventListener("change", () => this.send([...(input.files ?? [])]));
    input.click();
  }

  send(files: File[]): void {
    for (const file of files) {
      if (file.size > MAX_UPLOAD_BYTES) this.#fail(file, `Files can be at most ${MAX_UPLOAD_BYTES / 2 ** 20} MiB.`);
      else this.#queue = this.#queue.then(() => this.#holdControl(() => this.#transfer(file)));
    }
  }

  async #transfer(file: File): Promise<void> {
    const cancel = new AbortController();
    const actions = { Cancel: () => cancel.abort() };
    this.#notices.show("upload", { text: `Sending ${file.name}`, actions, stay: "task" });
    this.#notices.progress("upload", 0);
    try {
      await upload(this.#url, file, cancel.signal, (share) => this.#notices.progress("upload", share));
    } catch (error) {
      if (!cancel.signal.aborted) this.#fail(file, messageOf(error));
    }
    this.#notices.hide("upload");
  }

  #fail(file: File, cause: string): void {
    const text = `${file.name} was not sent. ${cause}`;
    this.#notices.show(`upload:${file.name}`, { text, stay: "sticky", tone: "danger" });
  }
}
