/** How long a key counts as looking: long enough for a quick command to finish, too short to move to another window. */
const KEY_MS = 500;

/**
 * Whether someone is looking at the window. Only its own report of having focus lasts: under tmux without
 * `focus-events` no report ever comes, and a window that was typed in may be hidden a moment later.
 */
export class WindowFocus {
  /** The outer terminal's last report. */
  reported: boolean | undefined;
  looking = false;
  #key: Timer | undefined;
  readonly #changed: () => void;

  constructor(changed: () => void) {
    this.#changed = changed;
  }

  report(focused: boolean): void {
    this.reported = focused;
    this.#set(focused);
  }

  keyPressed(): void {
    this.#set(true);
    if (!this.reported) this.#key = setTimeout(() => this.#set(false), KEY_MS).unref();
  }

  #set(looking: boolean): void {
    clearTimeout(this.#key);
    if (looking === this.looking) return;
    this.looking = looking;
    this.#changed();
  }
}
