import { watch } from "node:fs";
import { dirname } from "node:path";
import { hostSettings, type LoadedSettings, loadSettings, requireWorkspace } from "../home/load-settings.ts";
import { keysOf, SETTINGS, type SettingKey, type Settings, written } from "../home/settings.ts";
import { settingsPath } from "../home/settings-file.ts";
import { messageOf } from "../protocol/errors.ts";
import type { HostSettings } from "../protocol/host.ts";
import type { Flags, RoleName, SettingsReport } from "../protocol/roles.ts";
import { report } from "./process.ts";

/** Finds what the watcher cannot: a folder that is made later, and an edit to the target of a link. */
const POLL_MS = 1000;
/** An editor empties the file before it writes it. */
const SETTLE_MS = 20;

/** The settings of a running server or remote host. The live ones follow the file. */
export class RunningSettings {
  readonly flags: Flags;
  readonly #keys: SettingKey[];
  readonly #cwd = process.cwd();
  readonly #loaded: LoadedSettings;
  #fault: string | null = null;
  #changed: (host: HostSettings) => void = () => {};

  /** Throws if they cannot be started with. */
  constructor(role: RoleName, flags: Flags) {
    this.flags = flags;
    this.#keys = keysOf(role);
    this.#loaded = loadSettings(this.#keys, flags);
    requireWorkspace(this.host.workspace);
  }

  get values(): Settings {
    return this.#loaded.values;
  }

  get host(): HostSettings {
    return hostSettings(this.#loaded, this.#cwd);
  }

  follow(changed: (host: HostSettings) => void): void {
    this.#changed = changed;
    const settled = setTimeout(() => this.reload(), SETTLE_MS).unref();
    let watching = false;
    const look = (): void => {
      if (!watching) watching = watchFolder(dirname(settingsPath()), () => settled.refresh());
      settled.refresh();
    };
    look();
    setInterval(look, POLL_MS).unref();
  }

  /** A broken file changes nothing, and is reported once. */
  reload(): void {
    let fresh: LoadedSettings;
    try {
      fresh = loadSettings(this.#keys, this.flags);
      this.#fault = null;
    } catch (error) {
      if (this.#fault !== messageOf(error)) report(`${messageOf(error)} The earlier settings stay in force.`);
      this.#fault = messageOf(error);
      return;
    }
    const before = this.host;
    for (const key of this.#keys.filter((key) => SETTINGS[key].live)) {
      Object.assign(this.#loaded.values, { [key]: fresh.values[key] });
      this.#loaded.sources[key] = fresh.sources[key];
    }
    if (!Bun.deepEquals(before, this.host)) this.#changed(this.host);
  }

  describe(): SettingsReport {
    const { values, sources } = this.#loaded;
    const settings = this.#keys.map((key) => [key, { value: written(key, values[key]) ?? null, source: sources[key] }]);
    return { file: settingsPath(), fault: this.#fault, settings: Object.fromEntries(settings) };
  }
}

/** False while the folder is missing. */
function watchFolder(dir: string, changed: () => void): boolean {
  try {
    watch(dir, { persistent: false }, changed).on("error", () => {});
    return true;
  } catch {
    return false;
  }
}
